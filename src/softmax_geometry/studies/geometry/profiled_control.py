"""A second control for the profiled loss, whose random directions are drawn in the logits.

This came after the study ``profiled-loss``, where the real path cost less than its control. The
contexts, frames and angles are those of that study's cut ``nearest``, whose real paths these rows
are compared with.

Fixed before the run. The square law is reproduced if every path has an R² of at least 0.999. A
ratio is the real path's slope over the mean slope of the controls. The ratio is reproduced if, for
every teacher, its 95% interval over contexts lies above 1 and meets the published 1.14 to 1.27. It
is partly reproduced if the intervals only lie above 1.
"""

from collections.abc import Sequence

import numpy as np

from ..shared.roster import revisions
from ..sweep import Row, Study
from .profiled_loss import PAIRS, prepare


def run(
    *,
    teacher: str,
    tokens: int,
    rank: int,
    fold: int,
    fractions: Sequence[float],
    draws: int,
    seed: int,
    device: str,
) -> list[Row]:
    """Each direction is a Gaussian logit for every token, weighted as a read-out is."""
    turn = prepare(teacher, "nearest", tokens, rank, fold, device)
    rng = np.random.default_rng(seed)
    rows = []
    for draw in range(draws):
        logits = rng.normal(size=turn.start.shape)
        normals = turn.normals(turn.frame.roots[:, None] * logits)
        rows += [{"draw": draw} | turn.row(normals, fraction) for fraction in fractions]
    return rows


_LIVE = {"teacher": "gpt2", "tokens": 1000, "rank": 8, "fold": 4}

STUDY = Study(
    name="profiled-control",
    run=run,
    settings={
        "tokens": 5000,
        "rank": 32,
        "fold": 100,
        "fractions": [0.125, 0.25, 0.5],
        "draws": 1,
        "seed": 0,
    },
    jobs=[*({"teacher": teacher} for teacher in PAIRS), _LIVE],
    live=_LIVE,
    keys=("teacher", "tokens", "draw", "fraction"),
    revisions=revisions([*PAIRS, *PAIRS.values()]),
)
