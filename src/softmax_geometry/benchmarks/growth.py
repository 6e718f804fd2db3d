"""How the time grows with the number of inputs."""

from collections.abc import Callable
from functools import partial
from timeit import repeat
from typing import Any

from .. import SoftmaxModel, compare, logit_distance, mean_cca, rep_dissimilarity
from .arrays import tables

_JOBS: dict[str, tuple[Callable[[SoftmaxModel, SoftmaxModel], Any], int, int]] = {
    "logit_distance": (logit_distance, 20_000, 256),
    "mean_cca": (lambda a, b: mean_cca(a.embeddings, b.embeddings), 2, 512),
    "rep_dissimilarity": (partial(rep_dissimilarity, rng=0), 100, 50),
    "compare": (compare, 1000, 64),
}


def run() -> None:
    """Time each job at 10,000 inputs and at ten times as many."""
    print("From 10,000 inputs to 100,000")
    for name, (job, k, m) in _JOBS.items():
        times = []
        for n in (10_000, 100_000):
            f, g, other_f, other_g = tables(n, k, m)
            call = partial(job, SoftmaxModel(f, g), SoftmaxModel(other_f, other_g))
            times.append(min(repeat(call, number=1, repeat=3)))
        title = f"{name}, k = {k:,}, m = {m}"
        print(f"  {title:<44}{times[0]:7.2f} s {times[1]:7.2f} s {times[1] / times[0]:6.1f}×")
