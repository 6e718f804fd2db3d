"""The one pass over two models' predictions, from which every line about single inputs is read."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import BLOCK_ENTRIES, ROW_CACHE, Array, row_blocks
from ..core.closeness.distances import kl_of_rows
from ..core.model import SoftmaxModel
from .rough import RoughModel
from .sources import Side

TIE = 1e-9  # nats. Labels this close are equally likely, so that rounding does not choose one.
WORST = 10  # how many inputs of largest KL a report lists
LONG = 1e11  # multiplications for both models' logits: a few seconds
ACCURACY = 1e-3  # the largest estimated relative error that an input's KL may keep from float32


def product_blocks(inputs: int, labels: int) -> Iterator[slice]:
    """Blocks of inputs that are tall enough for a matrix product to run at full speed."""
    return row_blocks(inputs, labels, 4 * BLOCK_ENTRIES)


def is_long(*models: SoftmaxModel) -> bool:
    """Whether the models' logits take so long that a shortcut is worth its small error."""
    return sum(model.embeddings.size * len(model.support) for model in models) >= LONG


def tied_for_top(log_probs: Array, margin: float | Array = TIE) -> NDArray[np.bool_]:
    """Which labels are the likeliest in their row. The first of them is the top prediction."""
    return log_probs >= log_probs.max(axis=-1, keepdims=True) - margin


class Scan:
    """What two models with the same labels predict, with one entry in each array for each input."""

    def __init__(self, a: Side, b: Side) -> None:
        self._a, self._b, n = a, b, a.inputs
        self.same_support = np.array_equal(a.support, b.support)
        self.kl = np.empty(n)
        self.lost = np.zeros(n)
        """The probability that A gives to labels that B masks."""
        self.changed = np.empty(n, dtype=bool)
        """Whether the two top predictions differ."""
        self.tied = np.empty(n, dtype=bool)
        """Whether either model has several likeliest labels."""
        self.confidence = np.empty(n)
        """The probability that A gives to its top prediction."""
        # These are for one support: sums over it of centred logits, and log-probabilities on it.
        self.squared_logits, self.squared_gap, self.absolute_gap = np.zeros((3, n))
        self.negentropy, self.log_floor = np.zeros((2, n))

        done = self._try_float32()
        if done.any():  # the extremes are reported one by one, so they get all their digits
            done[np.argsort(-np.where(done, self.kl, 0))[:WORST]] = False
            done[np.where(done, self.log_floor, 0).argmin()] = False
        left = np.flatnonzero(~done)
        for block in product_blocks(len(left), len(a.support)):
            self._measure_exactly(left[block].tolist())

    def _measure_exactly(self, rows: list[int]) -> None:
        """Record some inputs from their float64 log-probabilities."""
        p, q = self._a.log_probs(rows), self._b.log_probs(rows)
        lost = np.flatnonzero(self._a.support & ~self._b.support)
        self.lost[rows] = np.exp(p[:, lost]).sum(axis=1)
        for part in row_blocks(len(p), p.shape[1], ROW_CACHE):
            self._record(rows[part], p[part], q[part], TIE)
            exact = np.inf if len(lost) else kl_of_rows(p[part], q[part], self._a.support)
            self.kl[rows[part]] = exact

    def _try_float32(self) -> NDArray[np.bool_]:
        """Record a long job's inputs from float32, and say for which of them that will do."""
        sides, n, k = (self._a, self._b), len(self.kl), len(self._a.support)
        done = np.zeros(n, dtype=bool)
        models = [s.model for s in sides if s.model and not s.recovered and s.support.all()]
        if len(models) < 2 or not is_long(*models):
            return done
        with np.errstate(all="ignore"):  # an overflow leaves a NaN, which passes no test below
            rough = [RoughModel(model) for model in models]
            for block in product_blocks(n, k):
                (p, error_p), (q, error_q) = (model.log_probs(block) for model in rough)
                rows, error = list(range(n)[block]), np.hypot(error_p, error_q)
                for part in row_blocks(len(p), p.shape[1], ROW_CACHE):
                    self._record(rows[part], p[part], q[part], 10 * error[part, None])
                done[block] = self._accurate(block, error)
                if done[: block.stop].mean() < 0.5:  # models this close are quicker done once
                    break
        return done

    def _accurate(self, rows: slice, error: Array) -> NDArray[np.bool_]:
        """Whether errors of this size in the log-probabilities leave what was recorded intact."""
        kl, mean_gap = self.kl[rows], self.absolute_gap[rows] / len(self._a.support)
        # To first order the errors are weighted by q − p, whose sizes add to at most √(2 KL).
        # The two normalisers add a few roundings of their own.
        kl_error = error * np.sqrt(2 * kl) + 1e-6
        return (
            np.isfinite(kl + self.squared_gap[rows] + self.squared_logits[rows])
            & (kl_error < ACCURACY * kl)
            & (error < ACCURACY * mean_gap)
            & ~self.tied[rows]
            & (np.abs(self.confidence[rows] - 0.5) > 10 * error)
        )

    def _record(self, rows: list[int], p: Array, q: Array, margin: float | Array) -> None:
        """Record a few inputs, whose log-probabilities fit in the processor's cache."""
        tops = tied_for_top(p, margin), tied_for_top(q, margin)
        chosen = tops[0].argmax(axis=1)
        self.changed[rows] = chosen != tops[1].argmax(axis=1)
        self.tied[rows] = _several(tops[0]) | _several(tops[1])
        self.confidence[rows] = np.exp(p[np.arange(len(p)), chosen])
        if not self.same_support:
            return
        if not (possible := self._a.support).all():
            p, q = p[:, possible], q[:, possible]
        law, gap = np.exp(p), p - q
        self.kl[rows] = (law * gap).sum(axis=1)
        self.negentropy[rows] = (law * p).sum(axis=1)
        self.log_floor[rows] = np.minimum(p.min(axis=1), q.min(axis=1))
        self.squared_logits[rows] = np.square(p - p.mean(axis=1, keepdims=True)).sum(axis=1)
        gap -= gap.mean(axis=1, keepdims=True)
        self.absolute_gap[rows] = np.abs(gap).sum(axis=1)
        self.squared_gap[rows] = np.square(gap).sum(axis=1)


def _several(marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each row has more than one mark, given that each has at least one."""
    if np.count_nonzero(marked) == len(marked):  # far faster than counting by row
        return np.zeros(len(marked), dtype=bool)
    return marked.sum(axis=1) > 1
