"""Teach a low-rank adapter eight wrong capitals: how much does it disturb other prompts?"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy import optimize

from ... import batteries
from ...released.hub import load_network
from ..shared.roster import revisions
from ..sweep import Row, Study
from .adapter import Adapted, adam_path, natural_path
from .editing import capitals


def run(
    *,
    model: str,
    gains: Sequence[float],
    grids: Mapping[str, Sequence[Sequence[float]]],
    seeds: int,
    device: str,
) -> list[Row]:
    """Each arm tries its grid at seed 0, and keeps its best for the other seeds.

    A seed draws the facts, the start, 16 other prompts that the Fisher and the penalty both see,
    and 16 held-out ones. A run that misses a gain has an infinite area.
    """
    network, pool, grids = load_network(model, device=device), batteries.natural(2000), dict(grids)
    rows: list[Row] = []
    for seed in range(seeds + 1):
        rng = np.random.default_rng(seed)
        facts, texts = capitals(network.tokenizer, 8, rng), rng.choice(pool, 32, False).tolist()
        answers = torch.tensor([network.tokenizer(f.false)["input_ids"][0] for f in facts])
        seen = Adapted(network, [fact.prompt for fact in facts] + texts[:16])
        held_out, start = Adapted(network, texts[16:]), seen.start(rng)
        for arm, grid in grids.items():
            train = natural_path if arm == "natural" else adam_path
            tried: list[Row] = []
            for size, strength in grid:
                points = at_gains(seen, answers, train(seen, answers, start, size, strength), gains)
                costs = [float(held_out.kl(held_out.log_probs(theta))) for theta in points]
                area = np.trapezoid(costs, gains) if len(costs) == len(gains) else np.inf
                settings = {"arm": arm, "seed": seed, "size": size, "strength": strength}
                tried.append(settings | {"costs": costs, "area": area})
            best = min(tried, key=lambda row: row["area"])
            rows, grids[arm] = rows + tried, [(best["size"], best["strength"])]
    return rows


def at_gains(
    adapted: Adapted,
    answers: torch.Tensor,
    path: Iterator[tuple[torch.Tensor, float]],
    gains: Sequence[float],
) -> list[torch.Tensor]:
    """Where a path first has each of some increasing gains, as far as it gets."""
    found: list[torch.Tensor] = []
    for (before, _), (after, gain) in pairwise(path):
        found += [
            _between(adapted, answers, before, after, g) for g in gains[len(found) :] if g <= gain
        ]
        if len(found) == len(gains):
            break
    return found


def _between(
    adapted: Adapted, answers: torch.Tensor, before: torch.Tensor, after: torch.Tensor, gain: float
) -> torch.Tensor:
    """The point between two iterates that has exactly that gain."""

    def excess(share: float) -> float:
        return float(adapted.gain(adapted.log_probs(before.lerp(after, share)), answers)) - gain

    return before.lerp(after, optimize.brentq(excess, 0, 1, xtol=1e-3))


_LIVE = {
    "model": "distilgpt2",
    "gains": [0.5, 1.0],
    "grids": {"natural": [[1.0, 0.01]], "adam": [[3e-3, 0]]},
    "seeds": 0,
}

STUDY = Study(
    name="lora",
    run=run,
    settings={
        "model": "pythia-70m",
        "gains": [1.0, 2.0, 4.0],
        "grids": {
            "natural": [[s, d] for s in (0.125, 0.25, 0.5) for d in (1e-5, 1e-4, 1e-3)],
            "penalised": [[r, b] for r in (3e-4, 1e-3, 3e-3) for b in (10, 30, 100)],
            "adam": [[rate, 0] for rate in (1e-4, 3e-4, 1e-3)],
        },
        "seeds": 8,
    },
    jobs=[{}, _LIVE],
    live=_LIVE,
    keys=("model", "arm", "seed", "size", "strength"),
    revisions=revisions(["pythia-70m", "distilgpt2"]),
)
