"""The relations that Hernandez et al. (2024) published, each as a template and its pairs.

Their folder `bias` holds stereotypes by design, and is left out. That leaves 40 of 47 relations.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..shared.downloads import DataSet

_CHECKSUMS = Path(__file__).with_suffix(".sha256").read_text("utf-8").splitlines()
RELATIONS = DataSet(
    "relations",
    "https://raw.githubusercontent.com/evandez/relations/"
    "1b9ec3cf2b8368e42bde7e80fcef384312a6ec07/data/",
    {name: checksum for checksum, name in map(str.split, _CHECKSUMS)},
)
KINDS = ("factual", "commonsense", "linguistic")


class Published(NamedTuple):
    """A template with `{}` for the subject, some subjects, and the object of each."""

    template: str
    subjects: list[str]
    objects: list[str]


def parse(text: str, count: int, seed: int) -> Published:
    """A file's first template, and up to `count` random subjects, each with its first object."""
    content = json.loads(text)
    objects: dict[str, str] = {}
    for pair in content["samples"]:  # a subject listed twice would leak into its own test fold
        objects.setdefault(pair["subject"], pair["object"])
    subjects = np.random.RandomState(seed).permutation(list(objects))[:count].tolist()
    return Published(content["prompt_templates"][0], subjects, [objects[s] for s in subjects])


def read_kind(kind: str, folder: Path | None, count: int, seed: int) -> dict[str, Published]:
    """Every relation of one kind, in alphabetical order."""
    if kind not in KINDS:
        raise ValueError(f"kind is {kind!r}; choose from {', '.join(KINDS)}")
    names = sorted(name for name in RELATIONS.checksums if name.startswith(f"{kind}/"))
    return {
        Path(name).stem: parse(RELATIONS.file(name, folder).read_text("utf-8"), count, seed)
        for name in names
    }
