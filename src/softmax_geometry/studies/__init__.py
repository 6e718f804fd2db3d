"""Experiments too long for a chapter, and their stored results.

A study is a function from settings and a seed to rows. ``make study NAME=…`` sweeps it and stores
the rows. A chapter reads them with `load`, and recomputes a cheap job to show that they are real.
"""

from importlib import import_module
from pathlib import Path

import pandas as pd

from .storage import read
from .sweep import Study, run_study

__all__ = ["NAMES", "Study", "get", "load", "recompute", "run_study"]

NAMES = (
    "width",
    "images",
    "synth",
    "classes",
    "concepts",
    "released-pair",
    "local-kl",
    "profiled-loss",
    "languages",
    "agreement",
    "gauge",
    "certificates",
    "overlap",
    "probes",
    "spectrum",
    "clusters",
    "acquisition",
    "evidence-depth",
    "cost-ratio",
    "paths",
    "reusable",
    "editing",
    "ablation",
    "planted",
    "lora",
    "certified",
    "relations",
    "parallels",
    "selection",
    "procedure",
    "chat",
    "anchors",
)
RESULTS = Path(__file__).with_name("results")


def get(name: str) -> Study:
    """The study of that name."""
    if name not in NAMES:
        raise ValueError(f"there is no study named {name!r}; choose from {', '.join(NAMES)}")
    return import_module(f"{__name__}.{name.replace('-', '_')}").STUDY


def load(name_or_file: str | Path) -> pd.DataFrame:
    """The book's stored rows for a study, or a file's. ``.attrs`` says how they were made."""
    return read(RESULTS / f"{name_or_file}.csv" if name_or_file in NAMES else Path(name_or_file))


def recompute(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run a study's cheap job on the CPU, and return its rows beside the matching stored ones."""
    study, stored = get(name), load(name)
    live = pd.DataFrame(study.rows(study.live, device="cpu"))
    keys = live[list(study.keys)]
    return live, keys.merge(stored, how="inner", validate="one_to_one").loc[keys.index]
