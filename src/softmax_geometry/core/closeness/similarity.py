"""How alike two representations of the same samples are."""

from typing import Any

import numpy as np
from scipy import linalg

from ..arrays import Array, Table, as_paired_tables, column_norms
from ..cautions import TooFewSamplesWarning, UnmetHypothesis, warn
from ..pair import ModelPair
from ..rank import Span, gram, mean_row, span, triangle

# Up to this condition number of a correlation matrix, its inverse root keeps about 11 digits.
WELL_CONDITIONED = 1e4


def _constant(name: str, table: Table) -> UnmetHypothesis:
    return UnmetHypothesis(
        f"{name} of shape {table.values.shape} is the same in every row, to the precision "
        f"{table.precision:.0e} of its entries, so nothing can correlate with it"
    )


def require_variation(name: str, table: Table, centred: Span) -> None:
    """Raise if the span of a table's centred columns is empty."""
    if centred.rank.value == 0:
        raise _constant(name, table)


def whitened(name: str, table: Table, centred: Span | None = None) -> Array:
    """An orthonormal basis for the centred columns, whose span a caller may have already."""
    found = centred or span(table, centre=True)
    require_variation(name, table, found)
    basis = (table.values - mean_row(table.values)) @ found.whitener
    # Whitening an ill-conditioned table leaves the basis a little skew; a second pass ends that.
    return linalg.solve_triangular(np.linalg.cholesky(basis.T @ basis), basis.T, lower=True).T


def _from_gram(x: Table, y: Table, joint: Array | None) -> Array | None:
    """The product of the two bases in one pass, or None if a table is nearly singular."""
    n, split = x.values.shape
    if n <= split + y.values.shape[1]:
        return None
    if joint is None:
        with np.errstate(over="ignore", invalid="ignore"):
            joint = gram(x.values, y.values, centre=True)
    if not np.isfinite(joint).all() or joint.diagonal().min() < 1e-280:
        return None
    whiteners = []
    for table, part in ((x, slice(split)), (y, slice(split, None))):
        spread = np.sqrt(joint.diagonal()[part])
        values, vectors = np.linalg.eigh(joint[part, part] / np.outer(spread, spread))
        if values[0] * WELL_CONDITIONED < values[-1]:
            return None
        # The rank rule scales by the norms before centring. It must keep every direction.
        share = spread / np.hypot(spread, np.sqrt(n) * table.values.mean(axis=0))
        if np.sqrt(values[0]) * share.min() <= 2 * table.precision * np.sqrt(len(values)):
            return None
        whiteners.append(vectors / np.sqrt(values) / spread[:, None])
    return whiteners[0].T @ joint[:split, split:] @ whiteners[1]


def _product_of_bases(
    x: Any, y: Any, rtol: float | None, joint: Array | None = None
) -> tuple[Array, int]:
    """The product of the two orthonormal bases, of shape (rank of x, rank of y), and n."""
    first, second = (table.with_precision(rtol) for table in as_paired_tables(x, y))
    product = _from_gram(first, second, joint)
    if product is None:
        product = whitened("x", first).T @ whitened("y", second)
    return product, len(first.values)


def correlations_of(product: Array, n: int) -> Array:
    """The canonical correlations, from the product of two orthonormal bases of n rows."""
    if (forced := sum(product.shape) - n + 1) > 0:
        warn(
            f"the two tables have ranks {len(product)} and {product.shape[1]} on only {n} rows, so "
            f"at least {forced} canonical correlations are forced to 1; use many more rows",
            TooFewSamplesWarning,
        )
    return np.minimum(linalg.svdvals(product), 1.0)


def canonical_correlations(x: Any, y: Any, *, rtol: float | None = None) -> Array:
    r"""The canonical correlations :math:`\kappa_1 \ge \kappa_2 \ge \dots` of two representations.

    They are the singular values of :math:`Q_x^\top Q_y`, where :math:`Q_x` and :math:`Q_y` are
    orthonormal bases for the centred columns, and there are as many as the smaller rank. No
    invertible affine map of either argument changes them. Chance is far from zero unless n is
    far above both widths, so compare with the value for shuffled rows.

    Parameters
    ----------
    x, y
        Shapes (n, m_x) and (n, m_y).
    rtol
        The relative precision of both; see :func:`numerical_rank`.

    Warns
    -----
    TooFewSamplesWarning
        If the two ranks add to more than n − 1, which forces some correlations to 1.

    Examples
    --------
    >>> x = [[1, 1], [1, -1], [-1, 1], [-1, -1], [0, 0]]
    >>> y = [[3, 1], [3, -1], [-3, -1], [-3, 1], [0, 0]]
    >>> canonical_correlations(x, y).round(9)
    array([1., 0.])
    """
    return correlations_of(*_product_of_bases(x, y, rtol))


def embedding_correlations(pair: ModelPair) -> Array:
    """:func:`canonical_correlations` of a pair's embeddings, from its shared inner products."""
    a, b = pair.models
    joint = None if pair.wide else pair.centred_gram
    return correlations_of(*_product_of_bases(a.embeddings, b.embeddings, None, joint))


def mean_cca(x: Any, y: Any, *, rtol: float | None = None, padded: bool = False) -> float:
    r"""The mean :math:`\frac1r \sum_i \kappa_i` of :func:`canonical_correlations`.

    Parameters
    ----------
    x, y, rtol
        As for :func:`canonical_correlations`.
    padded
        By default r is the smaller of the two ranks. If true, r is the rank of `x`, and each
        direction that `y` lacks counts as a correlation of zero. That is the mean which
        :ref:`nielsen26-theorem-3-4` bounds.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 2))
    >>> round(mean_cca(x, x @ [[1, 2], [3, 4]] + 5), 9)
    1.0
    >>> round(mean_cca(x, x[:, :1]), 9), round(mean_cca(x, x[:, :1], padded=True), 9)
    (1.0, 0.5)
    """
    product, rows = _product_of_bases(x, y, rtol)
    correlations = correlations_of(product, rows)
    count = len(product) if padded else len(correlations)
    return float(correlations.sum() / count)


def svd_dissimilarity(x: Any, y: Any) -> float:
    r"""One minus the mean singular value of the matrix :math:`\operatorname{Corr}(x_i, y_j)`.

    See :ref:`nielsen25-definition-4-5`. It lies between 0 and 1. Unlike canonical correlations it
    standardises each column and does not whiten, so it depends on the coordinates.

    Parameters
    ----------
    x, y
        Both of shape (n, m), with no constant column.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 2))
    >>> round(svd_dissimilarity(x, 3 * x[:, ::-1] + 5), 9)
    0.0
    """
    first, second = as_paired_tables(x, y)
    if first.values.shape != second.values.shape:
        raise ValueError(
            f"x has shape {first.values.shape} and y {second.values.shape}: widths must be equal"
        )
    standardised = []
    for name, table in (("x", first), ("y", second)):
        centred = table.values - mean_row(table.values)
        norms = column_norms(centred)
        if (flat := norms <= table.precision * column_norms(table.values)).any():
            raise UnmetHypothesis(
                f"column {flat.argmax()} of {name} is constant: it has no correlation"
            )
        standardised.append(centred / norms)
    n, m = first.values.shape
    if n < m:  # the same singular values, without the zeros, from n × n factors
        standardised = [triangle(columns.T).T for columns in standardised]
    total = float(linalg.svdvals(standardised[0].T @ standardised[1]).sum())
    return max(0.0, 1 - total / m)


def _centred(name: str, table: Table) -> Array:
    """The centred table, at a scale where its fourth powers neither overflow nor vanish."""
    centred = table.values - mean_row(table.values)
    norms = column_norms(centred)
    if (norms <= table.precision * column_norms(table.values)).all():
        raise _constant(name, table)
    return centred / norms.max()


class Kernels:
    """The inner products among two tables' centred Gram matrices, which both kinds of CKA use."""

    def __init__(self, x: Table, y: Table) -> None:
        centred = {"x": _centred("x", x), "y": _centred("y", y)}
        self._diagonals = {name: np.einsum("ij,ij->i", v, v) for name, v in centred.items()}
        self._products = {
            first + second: _kernel_product(centred[first], centred[second])
            for first, second in (("x", "x"), ("y", "y"), ("x", "y"))
        }

    def _hsic(self, first: str, second: str, debiased: bool) -> float:
        """HSIC, up to a factor that depends on n alone."""
        total = self._products[first + second]
        if debiased:  # leave out the terms that pair a sample with itself
            dx, dy = self._diagonals[first], self._diagonals[second]
            n = len(dx)
            total += dx.sum() * dy.sum() / ((n - 1) * (n - 2)) - n / (n - 2) * (dx @ dy)
        return float(total)

    def alignment(self, *, debiased: bool) -> float:
        """:func:`linear_cka`."""
        if debiased and (n := len(self._diagonals["x"])) < 4:
            raise UnmetHypothesis(f"debiased CKA needs at least 4 rows, but x has {n}")
        scale = 1.0
        for name, diagonal in self._diagonals.items():
            own = self._hsic(name, name, debiased)
            if debiased and own <= 1e-12 * diagonal.sum() ** 2:
                raise UnmetHypothesis(
                    f"debiased CKA is undefined: {name} has no structure beyond its individual "
                    "rows (they are equidistant, or all but one are equal)"
                )
            scale *= np.sqrt(own)
        return float(np.clip(self._hsic("x", "y", debiased) / scale, -1.0, 1.0))


def _kernel_product(x: Array, y: Array) -> float:
    """The inner product of XXᵀ and YYᵀ, in the smaller dimension."""
    if len(x) < max(x.shape[1], y.shape[1]):
        return float(np.vdot(x @ x.T, y @ y.T))
    return float(np.linalg.norm(x.T @ y) ** 2)


def linear_cka(x: Any, y: Any, *, debiased: bool = False) -> float:
    r"""Linear centred kernel alignment :cite:p:`kornblith2019`. For centred columns it is

    .. math:: \frac{\|X^\top Y\|_F^2}{\|X^\top X\|_F \, \|Y^\top Y\|_F}.

    Rotations, shifts and a common scale leave it unchanged. Other invertible maps do not, so
    two models with the same predictions can have a low CKA.

    Parameters
    ----------
    x, y
        Shapes (n, m_x) and (n, m_y).
    debiased
        Estimate each of the three terms without bias, which needs n ≥ 4. The plain value is
        close to 1 for unrelated data that is much wider than n. This one is close to 0, and
        may be negative.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 2))
    >>> round(linear_cka(x, 3 * x[:, ::-1] + 5), 9)
    1.0
    """
    return Kernels(*as_paired_tables(x, y)).alignment(debiased=debiased)
