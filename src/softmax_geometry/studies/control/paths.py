"""Steer in short steps, finding the direction again after each."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import optimize

from ... import batteries
from ...core.arrays import Array
from ...released.hub import load_network
from ...steering import Layer, Metric, Objective
from ...steering.objective import kl
from ..shared.roster import revisions
from ..sweep import Row, Study
from .cost_ratio import ranked

MODELS = ("gpt2", "pythia-70m")
MOST_STEPS = 200


def _advance(objective: Objective, here: Array, natural: bool, goal: float, cap: float) -> Array:
    """One step towards a change of `goal`, cut short where its KL would pass `cap`."""
    site, metric, gradient = (
        objective.sites[0],
        Metric(objective.sites, here),
        objective.gradient(here),
    )
    direction = metric.solve(gradient) if natural else gradient
    before = site.log_probs(here)

    def excess(scale: float) -> float:
        return kl(before, site.log_probs(here + scale * direction)) ** 0.5 - cap**0.5

    limit = (cap / metric.cost(direction)) ** 0.5
    if excess(limit) > 0:
        limit = optimize.brentq(excess, 0, limit, rtol=1e-3)
    if objective.change(here + limit * direction) < goal:
        return here + limit * direction
    return objective.match(direction, goal, slope=float(gradient @ direction), start=here)


def follow(
    objective: Objective, natural: bool, goals: Sequence[float], cap: float
) -> Iterator[Row]:
    """At each goal: the steps so far, the sum of their KLs, and the KLs from the start."""
    site, here, steps, cost = objective.sites[0], np.zeros(objective.layer.width), 0, 0.0
    for goal in goals:
        while objective.change(here) < 0.99 * goal:
            if (steps := steps + 1) > MOST_STEPS:
                raise ValueError(f"{MOST_STEPS} steps did not reach a change of {goal}")
            before, here = site.log_probs(here), _advance(objective, here, natural, goal, cap)
            cost += kl(before, site.log_probs(here))
        total, off_target = objective.costs(here)
        yield {"steps": steps, "path": cost, "total": total, "off_target": off_target}


def both_paths(objective: Objective, goals: Sequence[float], cap: float) -> Iterator[Row]:
    """At each goal, what `follow` gives for the natural arm and for the Euclidean one."""
    arms = (follow(objective, natural, goals, cap) for natural in (True, False))
    for goal, natural, euclidean in zip(goals, *arms, strict=True):
        row = {f"natural_{name}": value for name, value in natural.items()}
        row |= {f"euclidean_{name}": value for name, value in euclidean.items()}
        yield {"goal": goal, **row}


def run(
    *, model: str, objective: str, prompts: int, goals: Sequence[float], cap: float, device: str
) -> list[Row]:
    """A row for each prompt and goal, with both arms."""
    network, rows = load_network(model, device=device), []
    layer = Layer(network.module, network.tokenizer)
    for index, text in enumerate(batteries.natural(prompts)):
        wanted = ranked(layer.at(text), objective)
        rows += [{"prompt": index, **row} for row in both_paths(wanted, goals, cap)]
    return rows


_LIVE = {"model": "distilgpt2", "objective": "tail", "prompts": 1, "goals": [0.05, 0.1]}

STUDY = Study(
    name="paths",
    run=run,
    settings={"prompts": 12, "goals": [0.05, 0.1, 0.2, 0.4, 2.0], "cap": 0.02},
    jobs=[*({"model": m, "objective": o} for m in MODELS for o in ("top", "tail")), _LIVE],
    live=_LIVE,
    keys=("model", "objective", "prompt", "goal"),
    revisions=revisions([*MODELS, "distilgpt2"]),
)
