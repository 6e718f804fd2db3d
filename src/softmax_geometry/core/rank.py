"""The one rank rule, and the factorisation that everything else gets its bases from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg

from .arrays import CACHED, Array, Table, as_table, column_norms, row_blocks
from .cautions import RankWarning, warn

# Below this share of the terms that were subtracted, a difference has lost too many digits.
CANCELLED = 1e-6
LONG_QR = 1e10  # rows × width², from which a QR factorisation takes a second or so


@dataclass(frozen=True)
class Rank:
    """A rank, with the evidence for it."""

    value: int
    """How many singular values lie above the threshold."""
    threshold: float
    """The largest singular value that rounding alone could have produced."""
    singular_values: Array = field(repr=False)
    """Those of the matrix with its columns scaled to unit length, decreasing."""


@dataclass(frozen=True)
class Span:
    """A table X, written as U @ loadings.T where U = X @ whitener has orthonormal columns."""

    rank: Rank
    whitener: Array  # (m, rank)
    loadings: Array  # (m, rank): its columns span the rows of X
    norms: Array  # (m,): of the columns as they arrived, which sets the size of their errors


def mean_row(values: Array) -> Array:
    """The mean of the rows, exact for a constant column."""
    blocks = row_blocks(len(values), values.shape[1], CACHED)
    offsets = sum((values[rows] - values[0]).sum(axis=0) for rows in blocks)
    return values[0] + offsets / len(values)


def root_variance(values: Array) -> float:
    """The root mean square distance of the rows from their mean: the best constant's error."""
    norms = column_norms(values - mean_row(values))
    return float(np.hypot.reduce(norms) / len(values) ** 0.5)


def triangle(*tables: Array, centre: bool = False) -> Array:
    """R of the QR factorisation of the tables side by side, without joining or copying them.

    R has the inner products of the columns, so norms and least squares can use it in place of
    the tall tables. Unlike XᵀX it does not square the condition number.
    """
    width = sum(table.shape[1] for table in tables)
    shift = np.concatenate([mean_row(table) for table in tables]) if centre else 0.0
    if len(tables[0]) <= width or width == 0:
        return linalg.qr(np.hstack(tables) - shift, mode="r")[0][:width]
    result = np.zeros((width, width), order="F")
    for rows in row_blocks(len(tables[0]), width):
        block = np.hstack([table[rows] for table in tables]) - shift
        result = linalg.lapack.dtpqrt(0, min(width, 64), result, block, overwrite_a=True)[0]
    return result


def gram(*tables: Array, centre: bool = False) -> Array:
    """XᵀX for the tables side by side. It is faster than `triangle`, and has half its digits."""
    width = sum(table.shape[1] for table in tables)
    shift = np.concatenate([mean_row(table) for table in tables]) if centre else 0.0
    result = np.zeros((width, width))
    for rows in row_blocks(len(tables[0]), width):
        block = np.hstack([table[rows] for table in tables])
        block -= shift
        result += block.T @ block
    return result


def cross_gram(x: Array, y: Array) -> Array:
    """The block of the centred `gram` that pairs the columns of `x` with those of `y`."""
    mean_x, mean_y, result = mean_row(x), mean_row(y), np.zeros((x.shape[1], y.shape[1]))
    for rows in row_blocks(len(x), x.shape[1] + y.shape[1]):
        result += (x[rows] - mean_x).T @ (y[rows] - mean_y)
    return result


def is_long_qr(*tables: Array) -> bool:
    """Whether the tables are tall, and their `triangle` is slow."""
    rows, width = len(tables[0]), sum(table.shape[1] for table in tables)
    return rows > width and rows * width**2 >= LONG_QR


def quick_triangle(*tables: Array, products: Callable[[], Array]) -> Array:
    """The centred `triangle`, from the centred `gram` where that is faster and keeps ten digits.

    `products` gives that `gram`, which a caller may keep for other uses.
    """
    if is_long_qr(*tables):
        with np.errstate(over="ignore", invalid="ignore"):
            inner = products()
        if np.isfinite(inner).all() and inner.diagonal().min() > 1e-280:
            norms = np.sqrt(inner.diagonal())
            correlations = inner / np.outer(norms, norms)
            values = linalg.eigvalsh(correlations)
            if values[0] > CANCELLED * values[-1]:
                return linalg.cholesky(correlations) * norms
    return triangle(*tables, centre=True)


def span(table: Table, *, centre: bool = False, factor: Array | None = None) -> Span:
    """Factorise a table, keeping the directions that the rule of `numerical_rank` keeps.

    `factor` is the table's columns of a `triangle`, for a caller that already has one.
    """
    norms = column_norms(table.values)
    scale = np.where(norms > 0, norms, 1.0)
    factor = triangle(table.values, centre=centre) if factor is None else factor
    _, singular, vt = linalg.svd(factor / scale, full_matrices=False)
    threshold = table.precision * float(np.sqrt(np.count_nonzero(norms)))
    kept = int((singular > threshold).sum())
    if 0 < kept < len(singular) and singular[kept - 1] < 2 * singular[kept]:
        warn(
            f"the rank rule keeps {kept} of {len(singular)} directions, but the spectrum has no "
            f"gap there: at precision {table.precision:.0e} the rest could be rounding. Pass more "
            "precise data",
            RankWarning,
            rtol_advice=", or choose the cut with rtol",
        )
    directions = vt[:kept].T
    return Span(
        Rank(kept, threshold, singular),
        whitener=directions / singular[:kept] / scale[:, None],
        loadings=directions * singular[:kept] * norms[:, None],
        norms=norms,
    )


def orthonormal(columns: Array) -> Array:
    """An orthonormal basis for the span of independent columns."""
    return np.linalg.qr(columns)[0]


def numerical_rank(x: Any, *, centre: bool = False, rtol: float | None = None) -> Rank:
    r"""Count the directions of `x` that rounding cannot explain.

    Scale each of the :math:`m` non-zero columns to unit length, then centre if asked. If every
    entry has a relative error of at most :math:`\varepsilon`, the error matrix has norm at most
    :math:`\varepsilon\sqrt m`, and no singular value moves further than that. So the rank is

    .. math:: \#\{i : \sigma_i > \varepsilon\sqrt m\}.

    Every function in the package decides rank this way; see :ref:`the-rank-rule`.

    Parameters
    ----------
    x
        Shape (n, m).
    centre
        Subtract the mean row, which gives the rank of the covariance.
    rtol
        :math:`\varepsilon`. By default it follows from the type that `x` arrived in.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(100, 5)).astype(np.float32)
    >>> numerical_rank(x - x.mean(axis=1, keepdims=True)).value
    4
    """
    return span(as_table(x, "x").with_precision(rtol), centre=centre).rank
