"""Do larger models finish sentences more as people do?

After Picozzi 2026, Supplementary Note 19.1, on the norms of Peelle et al. A row is one model on
one fold. The paper's first three sizes have the distances 0.33885, 0.32634 and 0.30841, and the
corrected CKAs 0.82101, 0.82680 and 0.84162. Its prompts and random features are not published.

Fixed before the run, each of these counts as reproduced if it holds:

- The trend. The slope of distance on log size has a 95% interval below zero, and is within half
  of the slope through those three published distances. The sign alone is partly reproduced.
- The distances. Each is within 0.02 of the published one.
- The alignment. Each corrected CKA is within 0.03 of the published one.
"""

from collections.abc import Sequence
from itertools import chain, product
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.closeness.similarity import linear_cka
from ..sweep import Row, Study
from . import completions
from .norms import features, half_means, read_folds


def _distance(x: Array, y: Array) -> float:
    return float(np.square(x - y).sum(axis=1).mean())


def compare_halves(model: Sequence[Array], people: Sequence[Array]) -> Row:
    """Distance and CKA over the four pairings of halves, and between each side's own halves."""
    pairings = list(product(model, people))
    cka = np.mean([linear_cka(x, y) for x, y in pairings])
    model_cka, people_cka = linear_cka(*model), linear_cka(*people)
    return {
        "distance": np.mean([_distance(x, y) for x, y in pairings]),
        "model_halves_distance": _distance(*model),
        "people_halves_distance": _distance(*people),
        "cka": cka,
        "model_halves_cka": model_cka,
        "people_halves_cka": people_cka,
        "alignment": cka / np.sqrt(model_cka * people_cka),
    }


def run(
    *,
    data: str,
    model: str,
    folds: Sequence[int],
    size: int,
    samples: int,
    limit: int,
    seed: int,
    device: str,
    folder: Path | None = None,
) -> list[Row]:
    """Sample a model's completions, and compare their meanings with those of people's answers."""
    if samples < 2 or limit < 1:
        raise ValueError("two halves need at least 2 samples, with a limit of at least 1 token")
    chosen = read_folds(data, folder, folds, size, seed)
    network, rows = completions.load(model, device), []
    for fold, norms in zip(folds, chosen, strict=True):
        prompts, answers = zip(*norms, strict=True)
        rng = np.random.default_rng([seed, fold])
        drawn, cut_off = completions.sample(network, prompts, samples, limit, rng)
        feature = features(chain(*drawn, *answers), seed, device)
        people = half_means(answers, feature)
        own = half_means(drawn, feature)
        others = [np.roll(half, 1, axis=0) for half in people]  # the answers to another prompt
        control = compare_halves(own, others)
        rows.append(
            {"fold": fold, "parameters": network.module.num_parameters(), "cut_off": cut_off}
            | compare_halves(own, people)
            | {f"mismatched_{name}": control[name] for name in ("distance", "alignment")}
        )
    return rows


_MODELS = ("pythia-70m", "pythia-160m", "pythia-410m")
_LIVE = {"data": "speeches", "model": "distilgpt2", "folds": [0], "size": 6, "samples": 8}

STUDY = Study(
    name="human-samples",
    run=run,
    settings={"data": "peelle", "size": 32, "samples": 32, "limit": 8, "seed": 0},
    jobs=[
        _LIVE,
        *({"model": m, "folds": [*range(f, f + 4)]} for f in range(0, 16, 4) for m in _MODELS),
    ],
    live=_LIVE,
    keys=("data", "model", "fold"),
    revisions=completions.revisions([*_MODELS, "distilgpt2", "all-MiniLM-L6-v2"]),
)
