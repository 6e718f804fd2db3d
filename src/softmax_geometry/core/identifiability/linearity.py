"""Linear properties of a model: parallel unembeddings and relational linearity."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Table, as_indices, column_norms
from ..cautions import TooFewSamplesWarning, UnmetHypothesis, warn, warn_if_visible
from ..limits import require_map
from ..model import SoftmaxModel, require_comparable, tables
from ..rank import mean_row, orthonormal, span
from .subspaces import Factorisation


@dataclass(frozen=True)
class Parallelism:
    """Whether two differences of unembeddings are parallel in N."""

    parallel: bool
    """Whether the first is a non-zero multiple of the second, within rounding."""
    beta: float
    """The least-squares multiple. It is 1 if both vanish, and 0 if just one does."""
    residual: float
    """The part of the first pair's log-odds that this multiple misses, from 0 to 1."""


@dataclass(frozen=True)
class RelationalLinearity:
    """Whether a query acts linearly on a model, and on all models with its predictions."""

    linear: bool
    """Whether this model represents the query linearly, within rounding."""
    shared: bool
    """Whether every equivalent model does (:ref:`all-or-none-criterion`)."""
    residual: float
    """The part of the replies' varying log-odds that no affine map of f explains, from 0 to 1."""
    shared_residual: float
    """The part that no affine map of the log-odds before the query explains."""
    matrix: Array = field(repr=False)
    """A least-squares A, of shape (m, m), with its image in Γ."""
    offset: Array = field(repr=False)
    """The matching a, of shape (m,)."""


def _unembeddings(model: SoftmaxModel, labels: Sequence[int], name: str) -> Array:
    chosen = as_indices(labels, name, len(model.support))
    for label in chosen:
        if not model.support[label]:
            raise UnmetHypothesis(
                f"{name} has the masked label {label}, whose log-odds are infinite"
            )
    return model.unembeddings[chosen]


def parallelism(
    model: SoftmaxModel, first: Sequence[int], second: Sequence[int], *, rtol: float | None = None
) -> Parallelism:
    r"""Test whether two pairs of labels have differences that are parallel in :math:`\mathcal N`.

    By :ref:`marconato-lemma-8` that holds when one :math:`\beta \ne 0` gives, for every input,

    .. math:: \log\frac{p(y_1 \mid x)}{p(y_0 \mid x)}
        = \beta \log\frac{p(y_3 \mid x)}{p(y_2 \mid x)}.

    Parameters
    ----------
    model
        Any model.
    first, second
        The label indices (y₀, y₁) and (y₂, y₃).
    rtol
        The relative precision of the two tables; see :func:`numerical_rank`.

    Examples
    --------
    >>> model = SoftmaxModel([[1, 0], [3, 0]], [[0, 0], [2, 5], [1, 0]])
    >>> parallelism(model, (0, 1), (0, 2))
    Parallelism(parallel=True, beta=2.0, residual=0.0)
    """
    f, g = tables(model, rtol)
    sizes = (f.precision + g.precision) * column_norms(f.values)
    odds, noise = [], []
    for name, pair in (("first", first), ("second", second)):
        ends = _unembeddings(model, pair, name)
        if len(ends) != 2:
            raise ValueError(f"{name} must be a pair of labels, but has {len(ends)}")
        odds.append(f.values @ (ends[1] - ends[0]))
        noise.append(2 * np.linalg.norm(sizes * ends))
    vanish = [np.linalg.norm(odds[i]) <= noise[i] for i in range(2)]
    if all(vanish):
        warn_if_visible("both log-odds vanish", float(np.sqrt(np.mean(np.square(odds)))))
    if any(vanish):
        return Parallelism(all(vanish), beta=float(all(vanish)), residual=float(not all(vanish)))
    if (f.values == f.values[0]).all():
        warn(
            "on a single embedding, any two non-zero log-odds are proportional",
            TooFewSamplesWarning,
        )
    beta = float(odds[0] @ odds[1] / (odds[1] @ odds[1]))
    missed = np.linalg.norm(odds[0] - beta * odds[1])
    if parallel := bool(missed <= noise[0] + abs(beta) * noise[1]):
        warn_if_visible("the differences are parallel", missed / np.sqrt(len(f.values)))
    return Parallelism(parallel, beta, residual=float(missed / np.linalg.norm(odds[0])))


def relational_linearity(
    before: SoftmaxModel,
    after: SoftmaxModel,
    replies: Sequence[int] | None = None,
    *,
    rtol: float | None = None,
) -> RelationalLinearity:
    r"""Test whether appending a query acts as an affine map (:ref:`marconato-definition-9`):

    .. math:: P_\Gamma f(s \frown q) = P_\Gamma A f(s) + a \quad\text{for every context } s.

    This is an exact test on the contexts given, and not an estimate for other contexts.

    Parameters
    ----------
    before, after
        One model, on the contexts s and on the strings s⌢q, in the same order.
    replies
        Indices of the labels whose differences span Γ. By default, all of them.
    rtol
        The relative precision of the tables; see :func:`numerical_rank`.

    Warns
    -----
    TooFewSamplesWarning
        If the contexts' embeddings are affinely independent, which makes every query linear.

    Examples
    --------
    The first model of :ref:`marconato-example-d1`, where the query turns t into t + 1:

    >>> g = [[0, 0], [1, 0]]
    >>> before = SoftmaxModel([[t**2, t] for t in range(6)], g)
    >>> after = SoftmaxModel([[t**2, t] for t in range(1, 7)], g)
    >>> found = relational_linearity(before, after)
    >>> found.linear, found.shared
    (True, False)
    """
    require_comparable(before, after, ("before", "after"))
    if not np.array_equal(before.unembeddings, after.unembeddings):
        raise ValueError("before and after must be one model, but their unembeddings differ")
    require_map(before.embeddings.shape[1], before.embeddings.shape[1])
    parts = Factorisation(before, rtol)
    f, g, queried = parts.f, parts.g, tables(after, rtol)[0]
    gamma, labels = parts.span_g, len(g.values)
    if replies is not None:
        chosen = _unembeddings(before, replies, "replies")
        if (labels := len({int(label) for label in replies})) < 2:
            raise ValueError(f"replies needs at least two labels, but has {labels}")
        gamma = span(Table(chosen, g.precision), centre=True)

    varying = span(f, centre=True)
    if varying.rank.value >= len(f.values) - 1:
        warn(
            f"the {len(f.values)} contexts have affinely independent embeddings, so every query "
            f"is linear on them; use many more than {f.values.shape[1] + 1}",
            TooFewSamplesWarning,
        )
    # One column for each direction of Γ, weighted as the replies' own log-odds weigh it.
    target = (queried.values - mean_row(queried.values)) @ gamma.loadings
    sizes = column_norms(queried.values)
    noise = queried.precision * np.linalg.norm(sizes[:, None] * gamma.loadings, axis=0)
    noise += g.precision * np.linalg.norm(sizes * gamma.norms)
    centre = mean_row(f.values)
    centred = f.values - centre

    def fit(readers: Array) -> tuple[bool, float, Array]:
        """Regress on centred @ readers, whose columns are orthonormal."""
        weights = readers @ ((centred @ readers).T @ target)
        missed = np.linalg.norm(target - centred @ weights, axis=0)
        moved = f.precision * np.linalg.norm(varying.norms[:, None] * weights, axis=0)
        moves = (np.linalg.norm(target, axis=0) > 2 * noise).any()
        fraction = float(np.linalg.norm(missed) / np.linalg.norm(target)) if moves else 0.0
        if exact := bool((missed <= 2 * (noise + moved)).all()):
            warn_if_visible("the query is linear", np.sqrt(missed @ missed / len(target) / labels))
        return exact, fraction, weights

    linear, residual, weights = fit(varying.whitener)
    # Centring removes a direction from the log-odds if a combination of them is constant.
    _, spread, turn = np.linalg.svd(centred @ parts.read_f, full_matrices=False)
    readers = parts.read_f @ turn.T
    keep = spread > varying.rank.threshold * np.linalg.norm(
        varying.norms[:, None] * readers, axis=0
    )
    shared, shared_residual, _ = fit(readers[:, keep] / spread[keep])

    basis = orthonormal(gamma.loadings)
    matrix = basis @ np.linalg.solve(gamma.loadings.T @ basis, weights.T)
    offset = basis @ (basis.T @ mean_row(queried.values)) - matrix @ centre
    return RelationalLinearity(linear, linear and shared, residual, shared_residual, matrix, offset)
