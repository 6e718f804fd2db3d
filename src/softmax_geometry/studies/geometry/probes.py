"""Does a topic probe on distances to anchors, fitted on one model, work on another?"""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import scale

from ... import batteries
from ...core.arrays import Array
from ...core.geometry.agreement import consensus
from ..shared.roster import FAMILY, ROSTERS, read_tokens, revisions
from ..sweep import Row, Study
from .geometries import of_model, spelling


def accuracies(features: list[Any], topics: Any, seed: int) -> Any:
    """Entry (i, j): the five-fold accuracy of a probe fitted on table i and scored on table j."""
    found = np.zeros((len(features), len(features)))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(topics, topics):
        for row, source in zip(found, features, strict=True):
            probe = LogisticRegression(max_iter=1000).fit(source[train], topics[train])
            row += [probe.score(target[test], topics[test]) / 5 for target in features]
    return found


def split(topics: Any, anchors: int, seed: int) -> Any:
    """The numbers of the prompts to classify, and of the anchors, as many from every topic."""
    everything = np.arange(len(topics))
    return train_test_split(everything, test_size=anchors, stratify=topics, random_state=seed)


def of_outputs(outputs: list[Array]) -> dict[str, list[Array]]:
    """The output geometries, their residuals and their consensus, by their columns' prefix."""
    shared, residuals = consensus(outputs)
    return {"": outputs, "residual_": list(residuals), "consensus_": [shared]}


def one_draw(
    kinds: dict[str, list[Array]], models: Sequence[str], topics: Any, anchors: int, seed: int
) -> Row:
    """For each kind of geometry, a probe's mean accuracy in its own model and in the others."""
    pairs = list(permutations(range(len(models)), 2))
    across = [(i, j) for i, j in pairs if FAMILY[models[i]] != FAMILY[models[j]]] or pairs
    kept, fixed = split(topics, anchors, seed)
    row: Row = {"seed": seed}
    for name, matrices in kinds.items():
        features = [scale(matrix[np.ix_(kept, fixed)]) for matrix in matrices]
        found = accuracies(features, topics[kept], seed)
        row[f"{name}within"] = found.diagonal().mean()
        if len(found) > 1:
            row[f"{name}across"] = np.mean([found[pair] for pair in pairs])
            row[f"{name}across_families"] = np.mean([found[pair] for pair in across])
    return row


def run(*, roster: str, anchors: int, seeds: int, device: str) -> list[Row]:
    """A row for each seed, which draws the anchors and the folds."""
    (texts, groups), models = batteries.templated(), ROSTERS[roster]
    own = [of_model(*read_tokens(name, texts, device)) for name in models]
    kinds, topics = of_outputs([found["output"] for found in own]), np.array(groups)
    kinds |= {f"{k}_": [found[f"{k}, z-scored"] for found in own] for k in ("middle", "last")}
    rows = []
    for seed in range(seeds):
        kept, _ = split(topics, anchors, seed)
        spelt = accuracies([spelling(texts)[kept]], topics[kept], seed)[0, 0]
        rows.append(one_draw(kinds, models, topics, anchors, seed) | {"spelling": spelt})
    return rows


_LIVE = {"roster": "live", "seeds": 2}

STUDY = Study(
    name="probes",
    run=run,
    settings={"anchors": 40, "seeds": 20},
    jobs=[{"roster": "all"}, _LIVE],
    live=_LIVE,
    keys=("roster", "seed"),
    revisions=revisions(FAMILY),
)
