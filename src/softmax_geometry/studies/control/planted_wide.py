"""Planted features at the full width, in ever larger dictionaries.

A second attempt, made after the `planted` study had left its plain arm with few dead features to
revive. The dictionary doubles until the tuned plain arm leaves most features dead, or the sizes run
out. There the gain counts as reproduced if recovery rises in every seed, and its mean by at least
0.157, which is half of the published rise. A rise in every seed alone is partly reproduced.
"""

from collections.abc import Sequence

from ...released.hub import load_network
from ..shared.roster import revisions
from ..sweep import Row, Study
from .autoencoder import WideAutoencoder, activations, train
from .planted import plant, scores

ACTIVE = 8


def _best(rows: Sequence[Row]) -> Row:
    return max(rows, key=lambda row: row["recovery"])


def run(
    *,
    tokens: int,
    steps: int,
    sizes: Sequence[int],
    rates: Sequence[float],
    ridges: Sequence[float],
    seeds: int,
    device: str,
) -> list[Row]:
    """Seed 0 chooses the size and each arm's settings, which are then run on the other seeds.

    As in the first study, twice as many directions are planted as there are dimensions. The
    preconditioned arm tries every rate with the first ridge, and its best rate with the others.
    """
    states = activations(load_network("distilgpt2", device=device), tokens)
    width = states.shape[1]

    def trial(features: int, rate: float, ridge: float, seed: int = 0) -> Row:
        data, truth = (table.to(device) for table in plant(states, width, 2 * width, seed))
        coder = train(
            data,
            features,
            ACTIVE,
            steps=steps,
            rate=rate,
            ridge=ridge,
            seed=seed,
            kind=WideAutoencoder,
        )
        arm = "preconditioned" if ridge else "plain"
        settings = {"features": features, "arm": arm, "seed": seed, "rate": rate}
        return settings | {"ridge": float(ridge)} | scores(coder, data, truth)

    rows = []
    for features in sizes:
        plain = [trial(features, rate, 0) for rate in rates]
        rows += plain
        if _best(plain)["alive"] < 0.5:
            break
    other = [trial(features, rate, ridges[0]) for rate in rates]
    other += [trial(features, _best(other)["rate"], ridge) for ridge in ridges[1:]]
    rows += other
    for best in (_best(plain), _best(other)):
        rows += [trial(features, best["rate"], best["ridge"], s + 1) for s in range(seeds)]
    return rows


_LIVE = {"tokens": 500, "steps": 20, "sizes": [256], "rates": [0.01], "ridges": [1], "seeds": 0}

STUDY = Study(
    name="planted-wide",
    run=run,
    settings={
        "tokens": 20_000,
        "steps": 300,
        "sizes": [2048, 4096, 8192],
        "rates": [3e-3, 1e-2, 3e-2],
        "ridges": [1, 0.01],
        "seeds": 3,
    },
    jobs=[{}, _LIVE],
    live=_LIVE,
    keys=("tokens", "features", "arm", "seed", "rate", "ridge"),
    revisions=revisions(["distilgpt2"]),
)
