"""Decide whether two models make the same predictions, and find the maps between them."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Table, column_norms, row_blocks
from ..cautions import warn_if_visible
from ..limits import require_map
from ..model import SoftmaxModel
from ..pair import ModelPair
from ..rank import mean_row
from .subspaces import Factorisation


@dataclass(frozen=True)
class Equivalence:
    """The maps of :ref:`marconato-definition-3`, from the second model to the first."""

    embedding_map: Array = field(repr=False)
    """L, of shape (m_a, m_b), so that ``b.embeddings @ L.T`` is ``a.embeddings`` projected on M."""
    unembedding_map: Array = field(repr=False)
    """K, of shape (m_a, m_b), which does the same for differences of unembeddings and N."""
    rank: int
    """The rank of both maps, which is the shared effective complexity."""
    residual: float
    """The root mean square difference between the centred logits, in nats."""


def find_equivalence(
    a: SoftmaxModel, b: SoftmaxModel, *, rtol: float | None = None
) -> Equivalence | None:
    r"""The maps that relate two models with the same predictions, or None if they differ.

    With tildes for `b`, the maps satisfy (:ref:`marconato-theorem-5`)

    .. math:: P_{\mathcal M} f = L \tilde f, \qquad P_{\mathcal N} g_0 = K \tilde g_0, \qquad
        L^\top K = P_{\tilde{\mathcal M}} P_{\tilde{\mathcal N}}.

    The predictions count as equal if rounding can explain the difference between the centred
    logits, for every single input and for every single label.

    Parameters
    ----------
    a, b
        Models of any widths, on the same inputs and labels.
    rtol
        The relative precision of all four tables; see :func:`numerical_rank`.

    Examples
    --------
    >>> a = SoftmaxModel([[2], [6]], [[0], [1]])
    >>> b = SoftmaxModel([[1, 5], [3, -4]], [[0, 1], [2, 1]])
    >>> find_equivalence(a, b).embedding_map.round(9) + 0
    array([[2., 0.]])
    >>> print(find_equivalence(a, SoftmaxModel([[2], [7]], [[0], [1]])))
    None
    """
    return equivalence_of(ModelPair.of(a, b, rtol))


def agree_within_rounding(pair: ModelPair) -> bool:
    """Whether a pair's predictions are equal, which is decided without forming the maps."""
    a, b = pair.a, pair.b
    if not (
        pair.same_support
        and _agree_by_row((a.f, b.f), (a.g, b.g), pair.labels, centre=False)
        and _agree_by_row((a.g, b.g), (a.f, b.f), pair.inputs, centre=True)
    ):
        return False
    warn_if_visible("the models are equivalent", _residual(pair))
    return True


def _residual(pair: ModelPair) -> float:
    inputs, labels, (n, m) = pair.inputs, pair.labels, pair.a.f.values.shape
    difference = inputs[:, :m] @ labels[:, :m].T - inputs[:, m:] @ labels[:, m:].T
    return float(np.linalg.norm(difference) / np.sqrt(n * len(pair.a.g.values)))


def equivalence_of(pair: ModelPair) -> Equivalence | None:
    """:func:`find_equivalence`, from a pair's shared factorisations."""
    if not agree_within_rounding(pair):
        return None
    a, b, inputs, labels = pair.a, pair.b, pair.inputs, pair.labels
    require_map(a.f.values.shape[1], b.f.values.shape[1], copies=2)
    m = a.f.values.shape[1]
    parts_a = Factorisation(a.model, a.rtol, (inputs[:, :m], labels[:, :m]))
    parts_b = Factorisation(b.model, b.rtol, (inputs[:, m:], labels[:, m:]))
    # The ranks differ only if one model resolves a direction that is rounding to the other.
    rank = min(len(parts_a.strengths), len(parts_b.strengths))
    first, second = parts_a.subspaces(rank), parts_b.subspaces(rank)
    return Equivalence(
        embedding_map=_linear_map(inputs, first.M, second.M),
        unembedding_map=_linear_map(labels, first.N, second.N),
        rank=rank,
        residual=_residual(pair),
    )


def _agree_by_row(
    rows: tuple[Table, Table], columns: tuple[Table, Table], joint: Array, *, centre: bool
) -> bool:
    """Whether each row of rows[0] columns[0]ᵀ − rows[1] columns[1]ᵀ is as small as rounding.

    `joint`, the triangle of the two column tables, stands in for them. The error of a logit is
    a sum of one independent error for each coordinate, so they add in squares.
    """
    factors = np.split(joint, [columns[0].values.shape[1]], axis=1)
    shifts = [mean_row(table.values) * centre for table in rows]
    errors = [
        2 * (row.precision + column.precision) * column_norms(column.values)
        for row, column in zip(rows, columns, strict=True)
    ]
    # Centring gives every row a share of every other row's error.
    shared = centre * sum(
        np.linalg.norm(column_norms(table.values) * error) / np.sqrt(len(table.values))
        for table, error in zip(rows, errors, strict=True)
    )
    for block in row_blocks(len(rows[0].values), joint.shape[1]):
        x, y = rows[0].values[block], rows[1].values[block]
        difference = (x - shifts[0]) @ factors[0].T - (y - shifts[1]) @ factors[1].T
        allowed = np.linalg.norm(x * errors[0], axis=1) + np.linalg.norm(y * errors[1], axis=1)
        if (np.linalg.norm(difference, axis=1) > allowed + shared).any():
            return False
    return True


def _linear_map(joint: Array, onto: Array, source: Array) -> Array:
    """The least-squares map from the second table within `source` to the first within `onto`."""
    q, r = np.linalg.qr(joint[:, len(onto) :] @ source)
    return onto @ np.linalg.solve(r, q.T @ joint[:, : len(onto)] @ onto).T @ source.T
