"""How much does k-means capture of modes that have no clusters?

A stronger control for the `clusters` study, added after it, and after a trial on one model had
given about 0.5. The capture counts as evidence of clusters if the real modes beat this null in
every run, and if the null has less than half of their lead over a random partition.
"""

import numpy as np
from scipy import linalg

from ... import batteries
from ...core.arrays import Array
from ...released.hub import load_network
from ..shared.frames import fit_frame
from ..shared.roster import read, revisions
from ..sweep import Row, Study
from .clusters import MODELS, captures, partition


def unclustered(modes: Array, roots: Array, rng: np.random.Generator) -> Array:
    """Modes in which each token's row has a random direction, and about its old length.

    Like real modes, they are then made orthogonal to `roots`, and orthonormal.
    """
    rows = rng.normal(size=modes.shape)
    rows *= (np.linalg.norm(modes, axis=1) / np.linalg.norm(rows, axis=1))[:, None]
    return linalg.polar(rows - np.outer(roots, roots @ rows))[0]


def run(
    *, model: str, contexts: int, tokens: int, rank: int, cells: int, seeds: int, device: str
) -> list[Row]:
    """A row for each seed, which draws the directions and the start of k-means."""
    laws = read(load_network(model, device=device), batteries.natural(contexts)).log_probs
    frame, rows = fit_frame(laws, tokens, rank), []
    for seed in range(seeds):
        modes = unclustered(frame.modes, frame.roots, np.random.default_rng(seed))
        shares = captures(modes, frame.roots, partition(modes, frame.roots, cells, seed))
        rows.append({"seed": seed, "mean": shares.mean(), "worst": shares[0]})
    return rows


_LIVE = {"model": "distilgpt2", "contexts": 60, "tokens": 1000, "rank": 8, "cells": 32, "seeds": 1}

STUDY = Study(
    name="cluster-null",
    run=run,
    settings={"contexts": 500, "tokens": 20_000, "rank": 32, "cells": 128, "seeds": 5},
    jobs=[*({"model": name} for name in MODELS), _LIVE],
    live=_LIVE,
    keys=("model", "seed"),
    revisions=revisions([*MODELS, "distilgpt2"]),
)
