"""Steer in short steps towards true capitals, and away from false ones.

A second attempt, made after the `paths` study had found small savings on tokens chosen by rank.
Only the objective differs. It counts as reproduced if, for each model and goal, the geometric mean
of Euclidean over natural path cost is at least 11.5, the least published one, with a 95% interval
above 1.
"""

from collections.abc import Sequence

import numpy as np

from ...released.hub import load_network
from ...steering import Layer, Objective
from ..shared.roster import revisions
from ..sweep import Row, Study
from .editing import capitals
from .paths import MODELS, both_paths


def run(
    *, model: str, facts: int, goals: Sequence[float], cap: float, seed: int, device: str
) -> list[Row]:
    """A row for each fact and goal, with both arms."""
    network, rows = load_network(model, device=device), []
    layer = Layer(network.module, network.tokenizer)
    for index, fact in enumerate(capitals(network.tokenizer, facts, np.random.default_rng(seed))):
        site = layer.at(fact.prompt)
        wanted = Objective([site], [(site.reply(fact.true), site.reply(fact.false))])
        rows += [{"fact": index, **row} for row in both_paths(wanted, goals, cap)]
    return rows


_LIVE = {"model": "distilgpt2", "facts": 1, "goals": [0.05]}

STUDY = Study(
    name="capital-paths",
    run=run,
    settings={"facts": 12, "goals": [0.05, 0.1, 0.2, 0.4], "cap": 0.02, "seed": 0},
    jobs=[*({"model": name} for name in MODELS), _LIVE],
    live=_LIVE,
    keys=("model", "fact", "goal"),
    revisions=revisions([*MODELS, "distilgpt2"]),
)
