"""The `lora` study again, with an adapter in every block, and tuned on three seeds.

A second attempt, made after one adapted matrix had given a tie. It counts as reproduced if the 95%
interval for the penalised area over the natural one lies above 1, as in the first. One run of each
arm, on a seed that is not used here, was watched to time it and to place the grids.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch

from ... import batteries
from ...released.hub import load_network
from ..shared.roster import revisions
from ..sweep import Row, Study
from .adapter import adam_path
from .block_adapters import AdaptedBlocks, warm_natural_path
from .editing import capitals
from .lora import at_gains

PATHS = {"natural": warm_natural_path, "penalised": adam_path}
MOST_STEPS = 150


def run(
    *,
    model: str,
    arm: str,
    grid: Sequence[Sequence[float]],
    gains: Sequence[float],
    facts: int,
    others: int,
    length: int,
    tuning: int,
    seeds: int,
    device: str,
) -> list[Row]:
    """The arm tries its grid on the first `tuning` seeds, and keeps its best for `seeds` more.

    The best has the least geometric mean of areas. A seed draws the facts, the start, and twice
    `others` prompts of `length` tokens: half for the Fisher or the penalty, and half held out.
    """
    network, pool = load_network(model, device=device), batteries.natural(2000)

    def trial(size: float, strength: float, seed: int) -> Row:
        rng, tokenizer = np.random.default_rng(seed), network.tokenizer
        drawn, texts = capitals(tokenizer, facts, rng), rng.choice(pool, 2 * others, False).tolist()
        answers = torch.tensor([tokenizer(fact.false)["input_ids"][0] for fact in drawn])
        prompts = tokenizer([fact.prompt for fact in drawn])["input_ids"]
        kept = [sequence[:length] for sequence in tokenizer(texts)["input_ids"]]
        seen = AdaptedBlocks(network, prompts + kept[:others])
        held_out = AdaptedBlocks(network, kept[others:])
        path = islice(PATHS[arm](seen, answers, seen.start(rng), size, strength), MOST_STEPS)
        points = at_gains(seen, answers, path, gains)
        costs = [float(held_out.kl(held_out.log_probs(theta))) for theta in points]
        area = np.trapezoid(costs, gains) if len(costs) == len(gains) else np.inf
        return {"seed": seed, "size": size, "strength": strength, "costs": costs, "area": area}

    tried = [[trial(size, strength, seed) for seed in range(tuning)] for size, strength in grid]
    best = min(tried, key=lambda rows: np.log([row["area"] for row in rows]).mean())[0]
    fresh = [trial(best["size"], best["strength"], tuning + seed) for seed in range(seeds)]
    return [row for rows in tried for row in rows] + fresh


_LIVE = {
    "model": "distilgpt2",
    "arm": "natural",
    "grid": [[0.5, 0.1]],
    "gains": [0.1, 0.2],
    "facts": 1,
    "others": 2,
    "tuning": 1,
    "seeds": 0,
}

STUDY = Study(
    name="lora-blocks",
    run=run,
    settings={
        "model": "pythia-70m",
        "gains": [1.0, 2.0, 4.0],
        "facts": 8,
        "others": 16,
        "length": 4,
        "tuning": 3,
        "seeds": 8,
    },
    jobs=[
        {"arm": "natural", "grid": [[0.25, 1e-4], [0.5, 1e-4], [0.5, 1e-3]]},
        {"arm": "penalised", "grid": [[3e-4, 30], [1e-3, 30], [1e-3, 100]]},
        _LIVE,
    ],
    live=_LIVE,
    keys=("model", "arm", "seed", "size", "strength"),
    revisions=revisions(["pythia-70m", "distilgpt2"]),
)
