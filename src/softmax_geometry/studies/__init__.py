"""Experiments too long for a chapter, and their stored results.

A study is a function from settings and a seed to rows. ``make study NAME=…`` sweeps it and stores
the rows. A chapter reads them with `load`, and recomputes a cheap job to show that they are real.
"""

import ast
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from .. import _moved
from .storage import read
from .sweep import Study, run_study

__all__ = ["NAMES", "Study", "get", "load", "recompute", "run_study"]

_MODULES = {
    "width": "closeness.width",
    "images": "closeness.images",
    "synth": "closeness.synth",
    "classes": "closeness.classes",
    "concepts": "closeness.concepts",
    "released-pair": "closeness.released_pair",
    "cifar-10": "closeness.cifar_10",
    "cifar-100": "closeness.cifar_100",
    "local-kl": "geometry.local_kl",
    "profiled-loss": "geometry.profiled_loss",
    "languages": "geometry.languages",
    "agreement": "geometry.agreement",
    "gauge": "geometry.gauge",
    "certificates": "geometry.certificates",
    "overlap": "geometry.overlap",
    "probes": "geometry.probes",
    "certificate-orders": "geometry.certificate_orders",
    "close-topics": "geometry.close_topics",
    "other-distances": "geometry.other_distances",
    "own-templates": "geometry.own_templates",
    "profiled-control": "geometry.profiled_control",
    "human-risk": "geometry.human_risk",
    "human-samples": "geometry.human_samples",
    "spectrum": "control.spectrum",
    "clusters": "control.clusters",
    "acquisition": "control.acquisition",
    "evidence-depth": "control.evidence_depth",
    "cost-ratio": "control.cost_ratio",
    "paths": "control.paths",
    "reusable": "control.reusable",
    "editing": "control.editing",
    "ablation": "control.ablation",
    "planted": "control.planted",
    "lora": "control.lora",
    "capital-paths": "control.capital_paths",
    "cluster-null": "control.cluster_null",
    "selectivity": "control.selectivity",
    "lora-blocks": "control.lora_blocks",
    "planted-wide": "control.planted_wide",
    "certified": "beyond.certified",
    "relative": "beyond.relative",
    "whitened": "beyond.whitened",
    "recovery": "beyond.recovery",
    "population": "beyond.population",
    "relations": "beyond.relations",
    "parallels": "beyond.parallels",
    "selection": "beyond.selection",
    "procedure": "beyond.procedure",
    "chat": "beyond.chat",
    "anchors": "beyond.anchors",
    "published-agreement": "beyond.published_agreement",
    "published-relations": "beyond.published_relations",
}
NAMES = tuple(_MODULES)
RESULTS = Path(__file__).with_name("results")


def get(name: str) -> Study:
    """The study of that name."""
    if name not in NAMES:
        raise ValueError(f"there is no study named {name!r}; choose from {', '.join(NAMES)}")
    return import_module(f"{__name__}.{_MODULES[name]}").STUDY


def description(name: str) -> str:
    """The first line of a study's docstring. It is read from the file, which spares torch."""
    file = Path(__file__).parent.joinpath(*_MODULES[name].split(".")).with_suffix(".py")
    docstring = ast.get_docstring(ast.parse(file.read_bytes()))
    if not docstring:
        raise ValueError(f"the module of the {name} study needs a docstring")
    return docstring.splitlines()[0]


def load(name_or_file: str | Path) -> pd.DataFrame:
    """The book's stored rows for a study, or a file's. ``.attrs`` says how they were made."""
    return read(RESULTS / f"{name_or_file}.csv" if name_or_file in NAMES else Path(name_or_file))


def recompute(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run a study's cheap job on the CPU, and return its rows beside the matching stored ones.

    It is an error if the job returns no rows, or a row that is not stored. If the cheap job is
    the whole of a stored job, it must also return all of that job's rows.
    """
    study, stored = get(name), load(name)
    live = pd.DataFrame(study.rows(study.live, device="cpu"))
    if live.empty:
        raise ValueError(f"the live job of {name} returned no rows")
    keys = live[list(study.keys)]
    matching = keys.merge(stored, how="inner", validate="one_to_one")
    if len(matching) < len(live):
        raise ValueError(f"the live job of {name} returned rows that are not stored")
    if study.live in study.jobs and len(live) < len(_rows_of(study.live, study, stored)):
        raise ValueError(f"the live job of {name} did not return all of its stored rows")
    return live, matching


def _rows_of(job: Mapping[str, object], study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    settings = {**study.settings, **job}
    for key in study.keys:
        if key in settings:
            rows = rows[rows[key] == settings[key]]
    return rows


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        return _moved.attribute(__name__, name)
