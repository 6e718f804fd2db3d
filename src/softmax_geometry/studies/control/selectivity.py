"""Does switching off a feature move only its own tokens? Two predictors, against the outcome.

Three rank correlations are compared. The squared effect per Fisher cost should beat attribution
patching on the chosen tokens' share of the change, and on the agreement of their signs. Patching
should win on the size of the effect. Each counts as reproduced if the lead has a 95% interval above
0, and the winner is at most 0.1 below its published 0.935, 0.746 or 0.987. With the lead alone it
is partly reproduced. The paper calls the objective linear and does not say in what. The verdict is
on probabilities, and log-probabilities are recorded beside them.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ... import batteries
from ...core.arrays import Array
from ...released.hub import Network, load_network
from ...steering import Layer, Site
from ..shared.roster import read, revisions
from ..sweep import Row, Study
from .autoencoder import activations, train


def _removals(
    network: Network, texts: Sequence[str], tokens: int, features: int, steps: int, seed: int
) -> list[dict[int, Array]]:
    """For each text, the step that switches off each active feature of a new autoencoder."""
    data = activations(network, tokens).to(network.module.device)
    unit = float(data.std(dim=0).square().mean().sqrt())
    coder = train(data / unit, features, 32, steps=steps, rate=3e-3, seed=seed)
    coder.requires_grad_(False)
    sizes, chosen = coder.encode(data.new_tensor(read(network, texts).middle) / unit)
    directions = coder.decoder.cpu().numpy()
    return [
        {f: -unit * size * directions[f] for size, f in zip(*row, strict=True) if size > 0}
        for row in zip(sizes.tolist(), chosen.tolist(), strict=True)
    ]


def _moved(site: Site, step: Array) -> Array:
    """The change of every token's probability, from running the network."""
    return (site.log_probs(step).exp() - site.log_probs().exp()).cpu().numpy()


def outcome(site: Site, step: Array, chosen: NDArray[np.intp], signs: Array) -> Row:
    """What a step does to some tokens with expected signs, and what first order predicts."""
    direction = torch.as_tensor(step, dtype=torch.float32)
    _, pushed = torch.autograd.functional.jvp(
        lambda vector: site.embeddings(vector)[0], torch.zeros_like(direction), direction
    )
    p = site.log_probs().exp().cpu().numpy()
    logits = (site.layer.head.weight @ pushed).detach().double().cpu().numpy()
    logs, moved = logits - p @ logits, _moved(site, step)
    return {
        "fisher": p @ logs**2 / 2,
        "linear": signs @ (p * logs)[chosen],
        "linear_in_logs": signs @ logs[chosen],
        "effect": signs @ moved[chosen],
        "effect_in_logs": signs @ np.log1p(moved[chosen] / p[chosen]),
        "share": np.abs(moved[chosen]).sum() / np.abs(moved).sum(),
        "agreement": np.mean(np.sign(moved[chosen]) == signs),
    }


def run(
    *,
    tokens: int,
    features: int,
    steps: int,
    contexts: int,
    selected: int,
    targets: int,
    seed: int,
    device: str,
) -> list[Row]:
    """A row for each held-out context and each selected feature that is active in it.

    As many discovery contexts select the features that are most often active, and for each the
    `targets` tokens whose probabilities it moves most on average, with their signs.
    """
    network, texts = load_network("distilgpt2", device=device), batteries.natural(2 * contexts)
    removals = _removals(network, texts, tokens, features, steps, seed)
    layer = Layer(network.module, network.tokenizer)
    sites, active_in = [layer.at(text) for text in texts], defaultdict(list)
    for index in range(contexts):
        for feature in removals[index]:
            active_in[feature].append(index)

    rows = []
    for feature in sorted(active_in, key=lambda f: (-len(active_in[f]), f))[:selected]:
        usual = np.mean([_moved(sites[i], removals[i][feature]) for i in active_in[feature]], 0)
        chosen = np.argsort(-np.abs(usual))[:targets]
        rows += [
            {"feature": feature, "context": index}
            | outcome(sites[index], removals[index][feature], chosen, np.sign(usual[chosen]))
            for index in range(contexts, 2 * contexts)
            if feature in removals[index]
        ]
    return rows


# An autoencoder that has hardly left its start has the same features on every processor.
_LIVE = {"tokens": 500, "features": 64, "steps": 2, "contexts": 3, "selected": 4}

STUDY = Study(
    name="selectivity",
    run=run,
    settings={
        "tokens": 50_000,
        "features": 2048,
        "steps": 1000,
        "contexts": 36,
        "selected": 71,
        "targets": 10,
        "seed": 0,
    },
    jobs=[{}, _LIVE],
    live=_LIVE,
    keys=("features", "feature", "context"),
    revisions=revisions(["distilgpt2"]),
)
