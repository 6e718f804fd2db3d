"""The output Fisher: how much each change of the embedding moves the prediction."""

from typing import Any

import numpy as np

from ..arrays import Array, as_floats, as_indices, row_blocks
from ..limits import require_memory
from ..model import SoftmaxModel, require_model, tables


def _law(model: SoftmaxModel, index: int) -> tuple[Array, Array, Array]:
    """The prediction at one input, the unmasked unembeddings, and their mean under it."""
    require_model(model, "model")
    rows = as_indices([index], "index", len(model.embeddings))
    p, g = np.exp(model.log_probs(rows)[0, model.support]), tables(model)[1].values
    return p, g, p @ g


def output_fisher(model: SoftmaxModel, index: int) -> Array:
    r""":math:`\mathcal I_f = \operatorname{Cov}_{y \sim p(\cdot \mid x)}\, g(y)`, of shape (m, m).

    Changing the embedding by a small δ costs a KL of :math:`\frac12 \delta^\top \mathcal I_f
    \delta` (:ref:`output-fisher`). A bias counts as a last dimension, which no input moves.

    Parameters
    ----------
    model
        Any softmax model. The cost is :math:`O(k m^2)`.
    index
        The row of the input x.

    Examples
    --------
    >>> output_fisher(SoftmaxModel([[0]], [[0], [1]]), 0)
    array([[0.25]])
    """
    p, g, mean = _law(model, index)
    what = f"the output Fisher matrix at width {g.shape[1]:,}"
    require_memory(2 * g.shape[1] ** 2, what, "use output_fisher_product")
    result = np.zeros((g.shape[1], g.shape[1]))
    for rows in row_blocks(*g.shape):
        block = g[rows] - mean
        block *= np.sqrt(p[rows, None])
        result += block.T @ block
    return result


def output_fisher_product(model: SoftmaxModel, index: int, vectors: Any) -> Array:
    """:func:`output_fisher` times each of some vectors, at a cost of :math:`O(k m)` for each.

    Parameters
    ----------
    model, index
        As in :func:`output_fisher`.
    vectors
        One vector of shape (m,), or one in each row. The result has the same shape.

    Examples
    --------
    >>> output_fisher_product(SoftmaxModel([[0]], [[0], [1]]), 0, [2])
    array([0.5])
    """
    p, g, mean = _law(model, index)
    v = as_floats(vectors, "vectors")[0]
    if v.ndim not in (1, 2) or v.shape[-1] != g.shape[1] or not np.isfinite(v).all():
        raise ValueError(
            f"vectors must be finite, with shape ({g.shape[1]},) or (count, {g.shape[1]}), "
            f"but has shape {v.shape}"
        )
    result = np.zeros_like(v)
    for rows in row_blocks(*g.shape):
        block = g[rows] - mean
        result += (v @ block.T * p[rows]) @ block
    return result
