"""Hide known features in real activations. Does a preconditioned autoencoder find more of them?"""

from collections.abc import Sequence

import torch
from scipy import optimize
from torch import Tensor

from ...released.hub import load_network
from ..shared.roster import revisions
from ..shared.training import seeded
from ..sweep import Row, Study
from .autoencoder import Autoencoder, activations, train


def plant(states: Tensor, width: int, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Projected activations with 4 of `count` random directions added to each, and the directions.

    The added signal has half the background's root mean square. Norms are then clipped at their
    95th percentile. At the activations' own width, nothing is projected.
    """
    with seeded(seed):
        background = states - states.mean(0)
        if width != states.shape[1]:
            background = background @ torch.linalg.qr(torch.randn(states.shape[1], width)).Q
        truth = torch.nn.functional.normalize(torch.randn(count, width))
        chosen = torch.rand(len(states), count).topk(4).indices
        signal = (truth[chosen] * (0.5 + torch.rand(len(states), 4, 1))).sum(dim=1)
    data = background / background.std() + 0.5 * signal / signal.square().mean().sqrt()
    norms = data.norm(dim=1, keepdim=True)
    return data * (norms.quantile(0.95) / norms).clamp(max=1), truth


@torch.no_grad()
def scores(coder: Autoencoder, data: Tensor, truth: Tensor) -> Row:
    """The mean matched cosine, the variance explained, and the share of features ever active."""
    cosines = (truth @ coder.decoder.T).abs().cpu().numpy()
    sizes, chosen = coder.encode(data)
    return {
        "recovery": cosines[optimize.linear_sum_assignment(cosines, maximize=True)].mean(),
        "explained": coder.explained(data),
        "alive": len(chosen[sizes > 0].unique()) / len(coder.decoder),
    }


def run(
    *,
    tokens: int,
    width: int,
    steps: int,
    plain: Sequence[Sequence[float]],
    preconditioned: Sequence[Sequence[float]],
    seeds: int,
    device: str,
) -> list[Row]:
    """Each arm tries its pairs of rate and ridge at seed 0, and keeps its best for the others."""
    states = activations(load_network("distilgpt2", device=device), tokens)

    def trial(arm: str, rate: float, ridge: float, seed: int) -> Row:
        data, truth = (table.to(device) for table in plant(states, width, 2 * width, seed))
        coder = train(data, 4 * width, 8, steps=steps, rate=rate, ridge=ridge, seed=seed)
        return {"arm": arm, "seed": seed, "rate": rate, "ridge": ridge} | scores(coder, data, truth)

    rows = []
    for arm, grid in (("plain", plain), ("preconditioned", preconditioned)):
        tried = [trial(arm, rate, ridge, 0) for rate, ridge in grid]
        best = max(tried, key=lambda row: row["recovery"])
        rows += tried + [trial(arm, best["rate"], best["ridge"], s + 1) for s in range(seeds)]
    return rows


_LIVE = {"tokens": 3000, "width": 32, "steps": 300, "seeds": 0}
_LIVE |= {"plain": [[0.01, 0]], "preconditioned": [[0.01, 0.1]]}  # type: ignore[dict-item]

STUDY = Study(
    name="planted",
    run=run,
    settings={
        "tokens": 50_000,
        "width": 128,
        "steps": 2000,
        "plain": [[rate, 0] for rate in (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3)],
        "preconditioned": [[r, ridge] for r in (1e-3, 3e-3, 1e-2, 3e-2) for ridge in (0.01, 1)],
        "seeds": 5,
    },
    jobs=[{}, _LIVE],
    live=_LIVE,
    keys=("width", "arm", "seed", "rate", "ridge"),
    revisions=revisions(["distilgpt2"]),
)
