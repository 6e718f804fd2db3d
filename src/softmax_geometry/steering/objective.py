"""What steering is asked to change, and what it is charged for."""

import operator
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from ..core.arrays import Array
from .site import Site
from .twin import differentiable

_GROWTH, _TRIES = 1.5, 24


class UnreachableError(ValueError):
    """No step along a direction was found that makes the change that was asked for."""


def kl(log_p: Tensor, log_q: Tensor, without: Sequence[int] = ()) -> float:
    """KL from one prediction to another, summed over any rows, with some tokens left out."""
    if without:
        kept = torch.ones(log_p.shape[-1], dtype=torch.bool, device=log_p.device)
        kept[list(without)] = False
        log_p, log_q = log_p[..., kept].log_softmax(-1), log_q[..., kept].log_softmax(-1)
    return max(0.0, float((log_p.exp() * (log_p - log_q)).sum()))


class _LogOdds:
    """The log-odds of one reply over another at one prompt, summed over their tokens."""

    def __init__(self, site: Site, pair: tuple[int | str, int | str]) -> None:
        first, second = (site._continued(r) if isinstance(r, str) else (r,) for r in pair)
        if first == second:
            raise ValueError("the two replies are the same tokens, so their log-odds are always 0")
        self.site, self.replies = site, (first, second)

    def __call__(self, vector: Any) -> Tensor:
        first, second = self.replies
        if len(first) == len(second) == 1:  # the normaliser cancels, so two rows of the head do
            weight = self.site.layer.head.weight
            contrast = weight[first[0]].double() - weight[second[0]].double()
            return self.site.embeddings(vector)[0].double() @ contrast
        shared = len(list(takewhile(bool, map(operator.eq, first, second))))  # these terms cancel
        return self._log_prob(vector, first, shared) - self._log_prob(vector, second, shared)

    def _log_prob(self, vector: Any, reply: tuple[int, ...], start: int) -> Tensor:
        laws = self.site.layer.read_out(self.site.embeddings(vector, reply[:-1])[start:])
        return laws[list(range(len(laws))), list(reply[start:])].sum()


class Objective:
    """φ: the log-odds of one reply over another, averaged over some prompts.

    Parameters
    ----------
    sites
        One :class:`Site` for each prompt, all of one layer.
    pairs
        For each prompt, the reply to prefer and its rival. Each is a token, as :meth:`Site.reply`
        gives it, or a text, whose log-probability is summed over its tokens.
    """

    def __init__(self, sites: Sequence[Site], pairs: Sequence[tuple[int | str, int | str]]) -> None:
        if not sites or len(sites) != len(pairs):
            raise ValueError(f"there are {len(sites)} prompts and {len(pairs)} pairs of replies")
        self.sites, self.pairs, self.layer = list(sites), list(pairs), sites[0].layer
        self._terms = [_LogOdds(site, pair) for site, pair in zip(sites, pairs, strict=True)]
        self._start = float(self._value(None))

    def _value(self, vector: Any) -> Tensor:
        return torch.stack([term(vector) for term in self._terms]).mean()

    def change(self, vector: Any) -> float:
        """How much adding `vector` changes φ, from running the network."""
        return float(self._value(vector)) - self._start

    def gradient(self, around: Any = None) -> Array:
        """The gradient of φ in the added vector."""
        with differentiable():
            start = np.zeros(self.layer.width) if around is None else np.asarray(around)
            vector = torch.tensor(start, dtype=torch.float64, requires_grad=True)
            total = sum(term(vector) for term in self._terms)
            return torch.autograd.grad(total, vector)[0].numpy() / len(self.sites)  # type: ignore[arg-type]

    def match(self, direction: Array, change: float, *, slope: float, start: Any = None) -> Array:
        """The vector on the line from `start` along `direction` that changes φ by `change`.

        `slope` is the derivative of φ along the direction. The search begins below the step that
        it suggests and grows, so that it finds the nearest crossing that it can see.
        """
        origin = np.zeros_like(direction) if start is None else start
        needed = change - (0.0 if start is None else self.change(start))
        if not abs(slope) > 0:
            raise UnreachableError(
                "the objective has no gradient at this layer, so no step is defined"
            )
        known = {0.0: -1.0}

        def short(scale: float) -> float:
            if scale not in known:
                known[scale] = (self.change(origin + scale * direction) - change) / needed
            return 0.0 if abs(known[scale]) < 1e-4 else known[scale]

        low, high = 0.0, needed / slope / _GROWTH**0.5
        for _ in range(_TRIES):
            if short(high) >= 0:
                scale = optimize.brentq(short, low, high, xtol=1e-5 * abs(high))
                if abs(short(scale) * needed) > 0.01 * abs(change):
                    raise UnreachableError(
                        f"a change of {change:g} cannot be met to 1%: it is lost in the network's "
                        "rounding. Ask for more, or load the model in float64"
                    )
                return origin + scale * direction
            low, high = high, _GROWTH * high
        best = change + needed * np.nanmax(list(known.values()))
        raise UnreachableError(
            f"a change of {change:g} cannot be reached along this direction: the most that was "
            f"found is {best:.3g}. Ask for less, or steer at a later layer"
        )

    def costs(self, vector: Array) -> tuple[float, float]:
        """The mean KL that `vector` causes in the next token: in total, and among the tokens that
        begin neither reply."""
        laws = [(site.log_probs(), site.log_probs(vector)) for site in self.sites]
        openings = [[reply[0] for reply in term.replies] for term in self._terms]
        rest = [kl(*both, tokens) for both, tokens in zip(laws, openings, strict=True)]
        return float(np.mean([kl(*both) for both in laws])), float(np.mean(rest))
