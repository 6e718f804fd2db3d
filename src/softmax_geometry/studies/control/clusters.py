"""How much of a model's leading logit modes does a partition of its tokens capture?"""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from ... import batteries
from ...core.arrays import Array
from ...released.hub import load_network
from ..shared.frames import fit_frame
from ..shared.roster import read, revisions
from ..sweep import Row, Study

MODELS = ("gpt2", "pythia-160m", "SmolLM2-135M")


def captures(modes: Array, roots: Array, cells: Any) -> Array:
    """The share of each principal direction of `modes` that is constant on cells, increasing."""
    basis = np.eye(cells.max() + 1)[cells] * roots[:, None]
    basis = basis[:, basis.any(axis=0)]
    inner = (basis / np.linalg.norm(basis, axis=0)).T @ modes
    return np.linalg.eigvalsh(inner.T @ inner)


def partition(modes: Array, roots: Array, cells: int, seed: int) -> Any:
    """Each token's cell, by k-means on its row of `modes`, weighted by its mean probability."""
    means = KMeans(cells, random_state=seed)
    return means.fit_predict(modes / roots[:, None], sample_weight=roots**2)


def run(
    *, model: str, contexts: int, tokens: int, rank: int, cells: int, seeds: int, device: str
) -> list[Row]:
    """A row for each start of k-means. The fresh modes come from as many other contexts."""
    laws = read(load_network(model, device=device), batteries.natural(2 * contexts)).log_probs
    frame = fit_frame(laws[:contexts], tokens, rank)
    fresh, mass = frame.modes_of(laws[contexts:]), frame.roots**2
    rows = []
    for seed in range(seeds):
        found = partition(frame.modes, frame.roots, cells, seed)
        sizes, row = np.bincount(found), {"seed": seed}
        for name, modes, labels in (
            ("", frame.modes, found),
            ("random_", frame.modes, np.random.default_rng(seed).permutation(found)),
            ("fresh_", fresh, found),
        ):
            shares = captures(modes, frame.roots, labels)
            row |= {f"{name}mean": shares.mean(), f"{name}worst": shares[0]}
        small = sizes[found] < 8
        row |= {"small_cells": int((sizes < 8).sum()), "singletons": int((sizes == 1).sum())}
        rows.append(row | {"small_mass": mass[small].sum(), "small_tokens": int(small.sum())})
    return rows


_LIVE = {"model": "distilgpt2", "contexts": 60, "tokens": 1000, "rank": 8, "cells": 32, "seeds": 1}

STUDY = Study(
    name="clusters",
    run=run,
    settings={"contexts": 500, "tokens": 20_000, "rank": 32, "cells": 128, "seeds": 5},
    jobs=[*({"model": name} for name in MODELS), _LIVE],
    live=_LIVE,
    keys=("model", "seed"),
    revisions=revisions([*MODELS, "distilgpt2"]),
)
