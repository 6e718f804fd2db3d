"""How far apart two models' predictions are: KL divergence and logit distance."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, row_blocks
from ..model import SoftmaxModel, require_comparable
from ..pair import ModelPair
from ..rank import CANCELLED


def kl_divergence(a: SoftmaxModel, b: SoftmaxModel) -> float:
    r""":math:`\mathbb E_x \sum_y p(y \mid x) \log (p(y \mid x) / \tilde p(y \mid x))`.

    It is computed a block of inputs at a time, and is never negative. It is infinite if `b`
    masks a label that `a` does not. A small value says little about representations
    (:ref:`nielsen25-theorem-3-1`).

    Parameters
    ----------
    a, b
        Models of any widths, on the same inputs and labels. `a` has the law :math:`p`.

    Examples
    --------
    >>> a, b = SoftmaxModel([[0]], [[1], [0]]), SoftmaxModel([[1e-4]], [[1], [0]])
    >>> print(f"{kl_divergence(a, b):.6e}")
    1.250000e-09
    """
    require_comparable(a, b)
    if (a.support & ~b.support).any():
        return np.inf
    blocks = row_blocks(n := len(a.embeddings), len(a.support))
    each = (kl_of_rows(a.log_probs(rows), b.log_probs(rows), a.support) for rows in blocks)
    return sum(float(block.sum()) for block in each) / n


def kl_of_rows(log_p: Array, log_q: Array, support: NDArray[np.bool_]) -> Array:
    """Each row's KL divergence. Both tables are finite on `support`, which is p's."""
    outside = np.zeros(len(log_q))
    if not support.all():
        outside = np.exp(log_q[:, ~support]).sum(axis=1)
        log_p, log_q = log_p[:, support], log_q[:, support]
    p, step = np.exp(log_p), log_q - log_p
    each = -np.einsum("ij,ij->i", p, step)
    # Adding Σ(q − p) = 0 makes every term non-negative, so that none cancels another.
    if (near := each < CANCELLED).any():
        p, step = p[near], step[near]
        gain = np.where(step < 1, p * np.expm1(np.minimum(step, 1)), np.exp(log_q[near]) - p)
        each[near] = np.maximum(gain - p * step, 0).sum(axis=1) + outside[near]
    return each


def logit_distance(a: SoftmaxModel, b: SoftmaxModel, *, centre: bool = False) -> float:
    r""":math:`d = (\mathbb E_x \|u(x) - \tilde u(x)\|^2)^{1/2}`, between centred logits.

    The logits :math:`u` have mean zero over labels, and the norm sums over labels
    (:ref:`nielsen26-logit-distance`). They are never formed: the cost is
    :math:`O((n + k)\,m^2)`. Labels that both models mask are left out, and a label that only
    one masks makes the distance infinite.

    Parameters
    ----------
    a, b
        Models of any widths, on the same inputs and labels.
    centre
        Also subtract the difference's mean over inputs, which can only lower the result.

    Examples
    --------
    >>> a, b = SoftmaxModel([[1]], [[3], [-1]]), SoftmaxModel([[1]], [[5], [5]])
    >>> round(logit_distance(a, b) ** 2, 9)
    8.0
    """
    pair = ModelPair.of(a, b)
    return pair.centred_distance if centre else pair.distance
