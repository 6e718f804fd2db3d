"""The one pass over two models' predictions, from which every line about single inputs is read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import BLOCK_ENTRIES, ROW_CACHE, Array, row_blocks
from ..core.closeness.distances import kl_of_rows
from .sources import Side

TIE = 1e-9  # nats. Labels this close are equally likely, so that rounding does not choose one.


def product_blocks(inputs: int, labels: int) -> Iterator[slice]:
    """Blocks of inputs that are tall enough for a matrix product to run at full speed."""
    return row_blocks(inputs, labels, 4 * BLOCK_ENTRIES)


def tied_for_top(log_probs: Array) -> NDArray[np.bool_]:
    """Which labels are the likeliest in their row. The first of them is the top prediction."""
    return log_probs >= log_probs.max(axis=-1, keepdims=True) - TIE


@dataclass
class LogitSums:
    """Totals over inputs, for two models with one support."""

    squared_gap: float = 0.0
    absolute_gap: float = 0.0
    squared_logits: float = 0.0
    negentropy: float = 0.0
    log_floor: float = 0.0

    def add(self, p: Array, q: Array) -> None:
        """Add two blocks of log-probabilities, which are overwritten to save memory."""
        self.log_floor = min(self.log_floor, p.min(), q.min())
        self.negentropy += _inner(np.exp(p), p)
        p -= p.mean(axis=1, keepdims=True)
        q -= q.mean(axis=1, keepdims=True)
        gap = np.subtract(q, p, out=q)
        self.squared_logits += _inner(p, p)
        self.squared_gap += _inner(gap, gap)
        self.absolute_gap += float(np.abs(gap, out=gap).sum())


def _inner(x: Array, y: Array) -> float:
    """Without BLAS, whose threads take longer to wake than a block this small takes to sum."""
    return float(np.einsum("ij,ij->", x, y))


class Scan:
    """What two models with the same labels predict, with one entry in each array for each input."""

    def __init__(self, a: Side, b: Side) -> None:
        n, self._supports = a.inputs, (a.support, b.support)
        self.kl = np.empty(n)
        self.lost = np.zeros(n)
        """The probability that A gives to labels that B masks."""
        self.changed = np.empty(n, dtype=bool)
        """Whether the two top predictions differ."""
        self.tied = np.empty(n, dtype=bool)
        """Whether either model has several likeliest labels."""
        self.confidence = np.empty(n)
        """The probability that A gives to its top prediction."""
        self.sums = LogitSums() if np.array_equal(a.support, b.support) else None
        for rows in product_blocks(n, len(a.support)):
            self._add_block(np.arange(n)[rows], a.log_probs(rows), b.log_probs(rows))

    def _add_block(self, rows: NDArray[np.intp], p: Array, q: Array) -> None:
        in_a, in_b = self._supports
        lost, possible = np.flatnonzero(in_a & ~in_b), slice(None) if in_a.all() else in_a
        for part in row_blocks(*p.shape, ROW_CACHE):
            here, first, second = rows[part], p[part], q[part]
            tops = tied_for_top(first), tied_for_top(second)
            chosen = tops[0].argmax(axis=1)
            self.changed[here] = chosen != tops[1].argmax(axis=1)
            self.confidence[here] = np.exp(first[np.arange(len(here)), chosen])
            self.tied[here] = _several(tops[0]) | _several(tops[1])
            self.kl[here] = np.inf if len(lost) else kl_of_rows(first, second, in_a)
            self.lost[here] = np.exp(first[:, lost]).sum(axis=1)
            if self.sums:
                self.sums.add(first[:, possible], second[:, possible])


def _several(marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each row has more than one mark, given that each has at least one."""
    if np.count_nonzero(marked) == len(marked):  # far faster than counting by row
        return np.zeros(len(marked), dtype=bool)
    return marked.sum(axis=1) > 1
