"""Time several routes to one answer, in one run, and check that the answers agree."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def race(
    title: str, routes: Mapping[str, Callable[[], Any]], *, rtol: float, rounds: int = 3
) -> None:
    """Print each route's best time, and its ratio to the first route's. The routes take turns."""
    best, answers = dict.fromkeys(routes, np.inf), {}
    for _ in range(rounds):
        for name, route in routes.items():
            start = time.perf_counter()
            answers[name] = np.asarray(route())
            best[name] = min(best[name], time.perf_counter() - start)
    ours = next(iter(routes))
    print(title)
    for name, seconds in best.items():
        error = np.linalg.norm(answers[name] - answers[ours]) / np.linalg.norm(answers[ours])
        if not error <= rtol:
            raise RuntimeError(f"{name} differs from {ours} by {error:.1e}, so no time compares")
        print(f"  {name:<44}{seconds:7.2f} s {seconds / best[ours]:6.1f}×   differs by {error:.0e}")
