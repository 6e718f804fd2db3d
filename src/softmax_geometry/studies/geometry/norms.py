"""How people finish sentences, and the features by which two laws of completions are compared.

The norms are those of Peelle, Miller, Rogers, Spehar, Sommers and Van Engen (2020), and of their
participants. Some answers are offensive, so no study stores or prints one.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.kernel_approximation import RBFSampler

from ...core.arrays import Array
from ...corpus import sentences
from ...released.encoder import sentence_embeddings
from ..shared.downloads import DataSet
from .completions import normalised

PEELLE = DataSet(
    "peelle-2020",
    "https://raw.githubusercontent.com/jpeelle/sentence-prediction/"
    "6bdd4426c35a76b2b1eecbe904d7277d061ea134/example/",
    {"output.tsv": "35fcd4cee2b8101b2ad8e6da02cb6684032349fcc743ed94db16924f8959195e"},
)
BANDWIDTHS = (0.25, 0.5, 1.0)


class Norm(NamedTuple):
    """A prompt, and everyone's answer to it, in a random order."""

    prompt: str
    answers: list[str]


def parse_peelle(text: str) -> dict[str, list[str]]:
    """Each prompt's answers. About 100 people saw each, so a share of 0.07 is 7 answers.

    Blank answers are dropped, and so are those that the table censors with asterisks.
    """
    found = {}
    for row in csv.DictReader(text.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        answers: list[str] = []
        for i in range(1, int(row["Number_of_Unique_Responses"]) + 1):
            answer, share = row[f"Answer_{i}"], float(row[f"Percent_of_Responses_{i}"])
            if answer != "No Response" and "*" not in answer and answer.strip():
                answers += [normalised(answer)] * round(100 * share)
        found[row["Question"].replace('""', '"').rstrip("_. ")] = answers
    return found


def _speeches() -> dict[str, list[str]]:
    """A stand-in that needs no download: the 32 commonest openings of the book's own sentences."""
    following = defaultdict(list)
    for sentence in sentences():
        words = sentence.split(maxsplit=3)
        if len(words) == 4 and "".join(words[:3]).isalpha():
            following[" ".join(words[:2])].append(words[2].lower())
    commonest = Counter({opening: len(words) for opening, words in following.items()})
    return {opening: following[opening][:100] for opening, _ in commonest.most_common(32)}


def read_folds(
    data: str, folder: Path | None, folds: Sequence[int], size: int, seed: int, skip: int = 0
) -> list[list[Norm]]:
    """Some folds of `size` prompts, from one seeded order of the prompts, after `skip` of them."""
    if data not in ("peelle", "speeches"):
        raise ValueError(f"data must be peelle or speeches, but is {data!r}")
    if data == "peelle":
        table = parse_peelle(PEELLE.file("output.tsv", folder).read_text("utf-8"))
    else:
        table = _speeches()
    if (
        not folds
        or size < 3
        or min(*folds, skip) < 0
        or skip + (max(folds) + 1) * size > len(table)
    ):
        raise ValueError(
            f"folds {list(folds)} of {size} prompts after {skip} cannot be taken from {data}: "
            f"a fold needs 3 prompts, and there are {len(table)} in all"
        )
    rng = np.random.RandomState(seed)
    norms = [Norm(prompt, rng.permutation(table[prompt]).tolist()) for prompt in table]
    norms = [norms[i] for i in rng.permutation(len(norms))[skip:]]
    return [norms[fold * size : (fold + 1) * size] for fold in folds]


def fourier_features(embeddings: Array, seed: int) -> Array:
    """768 features whose inner products estimate the mean of three Gaussian kernels."""
    state = np.random.RandomState(seed)
    samplers = [
        RBFSampler(gamma=0.5 / width**2, n_components=256, random_state=state)
        for width in BANDWIDTHS
    ]
    return np.hstack([each.fit_transform(embeddings) for each in samplers]) / np.sqrt(len(samplers))


def features(texts: Iterable[str], seed: int, device: str) -> dict[str, Array]:
    """The features of each text's meaning. Texts of like length are embedded together."""
    distinct = sorted(set(texts), key=lambda text: (len(text), text))
    batches = [distinct[start : start + 1000] for start in range(0, len(distinct), 1000)]
    embeddings = np.vstack([sentence_embeddings(batch, device=device) for batch in batches])
    return dict(zip(distinct, fourier_features(embeddings, seed), strict=True))


def half_means(answers: Sequence[Sequence[str]], feature: dict[str, Array]) -> list[Array]:
    """Two tables, with a row for each prompt: the mean features of each half of its answers."""
    return [
        np.array([np.mean([feature[text] for text in some[half::2]], axis=0) for some in answers])
        for half in (0, 1)
    ]
