"""The certificate on Kendall's agreement, with the gaps taken from each model of a pair in turn.

This came after the study ``certificates``, which takes the gaps from the larger model, and whose
certificates fell further short of the agreement than the paper's.

Fixed before the run. The tightness is reproduced if, with the smaller model first, no pair of
different sizes falls short by more than the published 0.17, to two decimals. It is partly
reproduced if that order only narrows the shortfall of every such pair.
"""

import numpy as np

from ... import batteries
from ...core.arrays import Array
from ...core.geometry.rank_stability import rank_certificate
from ...released.hub import load_network
from ..shared.roster import FAMILY, ROSTERS, pair_groups, read, revisions
from ..sweep import Row, Study


def measure(first: Array, second: Array, *, halves: int, seed: int) -> Row:
    """The certificate from the first model's gaps. A seed gives both orders the same samples.

    The margin is a 95% half-width, from the spread over random halves of the inputs.
    """
    rng = np.random.default_rng(seed)
    whole = rank_certificate(first, second, rng=rng)
    shortfalls = []
    for _ in range(halves):
        rows = rng.permutation(len(first))[: len(first) // 2]
        half = rank_certificate(first[rows], second[rows], samples=50_000, rng=rng)
        shortfalls.append(half.kendall - half.certified)
    return {
        "gap": whole.margin,
        "kendall": whole.kendall,
        "certified": whole.certified,
        "shortfall": whole.kendall - whole.certified,
        "shortfall_margin": 1.96 * np.std(shortfalls, ddof=1),
    }


def run(*, roster: str, contexts: int, halves: int, seed: int, device: str) -> list[Row]:
    """Two rows for each pair within a family, on natural text."""
    texts, models = batteries.natural(contexts), ROSTERS[roster]
    laws = [read(load_network(name, device=device), texts).log_probs for name in models]
    return [
        {"first": models[i], "second": models[j]}
        | measure(laws[i], laws[j], halves=halves, seed=seed)
        for pair in pair_groups(models)["within"]
        for i, j in (pair, pair[::-1])
    ]


_LIVE = {"roster": "live", "contexts": 60, "halves": 5}

STUDY = Study(
    name="certificate-orders",
    run=run,
    settings={"contexts": 200, "halves": 10, "seed": 0},
    jobs=[{"roster": "all"}, _LIVE],
    live=_LIVE,
    keys=("roster", "first", "second"),
    revisions=revisions(FAMILY),
)
