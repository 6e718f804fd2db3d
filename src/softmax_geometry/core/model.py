"""The softmax model: a table of embeddings and a table of unembeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import PRECISION, ROW_CACHE, Array, Table, as_floats, as_indices, as_table, row_blocks
from .cautions import UnmetHypothesis
from .limits import require_memory


class SoftmaxModel:
    r"""The model :math:`p(y \mid x) \propto \exp(f(x)^\top g(y))`, on n inputs and k labels.

    The model keeps its own read-only float64 copy of each table. See :ref:`softmax-form`.

    Parameters
    ----------
    embeddings
        Shape (n, m): row x is f(x).
    unembeddings
        Shape (k, m): row y is g(y). This is the layout of ``torch.nn.Linear.weight``.
    bias
        Shape (k,). It counts as one more dimension: the embeddings gain a column of ones, and
        the unembeddings gain the bias. An entry of ``-inf`` masks its label.
    labels
        Names of the k labels. Two models that both have names are compared only if they agree.

    Examples
    --------
    >>> model = SoftmaxModel([[0], [1]], [[0], [1]], bias=[0, np.log(3)])
    >>> model.embeddings.shape
    (2, 2)
    >>> np.exp(model.log_probs()[0])
    array([0.25, 0.75])
    """

    embeddings: Array
    """Shape (n, m), or (n, m + 1) with a bias."""
    unembeddings: Array
    """Shape (k, m), or (k, m + 1) with a bias."""
    support: NDArray[np.bool_]
    """Shape (k,). False for the labels that the bias masks."""
    labels: tuple[str, ...] | None
    """The names of the labels, if they were given."""

    def __init__(
        self,
        embeddings: Any,
        unembeddings: Any,
        bias: Any = None,
        *,
        labels: Sequence[str] | None = None,
    ) -> None:
        f = as_table(embeddings, "embeddings", allow_no_columns=True)
        g = as_table(unembeddings, "unembeddings", allow_no_columns=True)
        (n, m), (k, width) = f.values.shape, g.values.shape
        if width != m:
            suspect = "unembeddings" if k == m else "embeddings" if n == width else None
            raise ValueError(
                f"embeddings have shape {(n, m)} and unembeddings {(k, width)}, but they must be "
                "(inputs, width) and (labels, width) with one width"
                + (f"; the {suspect} look transposed" if suspect else "")
            )
        if labels is not None and len(labels) != k:
            raise ValueError(f"labels has {len(labels)} names, but there are {k} unembeddings")
        self.labels = None if labels is None else tuple(labels)
        self.support = np.ones(k, dtype=bool)
        self._precisions = f.precision, g.precision
        if bias is None:
            self.embeddings, self.unembeddings = f.values.copy(), g.values.copy()
        else:
            offsets, precision = _as_bias(bias, k)
            self.support = offsets > -np.inf
            self._precisions = f.precision, max(g.precision, precision)
            self.embeddings = np.column_stack([f.values, np.ones(n)])
            self.unembeddings = np.column_stack([g.values, offsets])
        for array in (self.embeddings, self.unembeddings, self.support):
            array.flags.writeable = False

    def __repr__(self) -> str:
        (n, m), k = self.embeddings.shape, len(self.unembeddings)
        return f"<{type(self).__name__}: {n} inputs, {k} labels, width {m}>"

    def _rows(self, inputs: slice | Sequence[int]) -> Array:
        if isinstance(inputs, slice):
            return self.embeddings[inputs]
        return self.embeddings[as_indices(inputs, "inputs", len(self.embeddings))]

    def on(self, inputs: slice | Sequence[int]) -> "SoftmaxModel":
        """The same model on some of its inputs, with its masks, names and precision."""
        part = SoftmaxModel(self._rows(inputs), np.zeros((1, self.embeddings.shape[1])))
        part.unembeddings, part.support, part.labels = self.unembeddings, self.support, self.labels
        part._precisions = self._precisions
        return part

    def log_probs(self, inputs: slice | Sequence[int] = slice(None)) -> Array:
        """The (n, k) table of log p(y | x), or the rows that `inputs` selects.

        No other function forms this table. For a language model, ask for a slice at a time.
        """
        rows, k = self._rows(inputs), len(self.unembeddings)
        require_memory(
            len(rows) * k,
            f"the table of {len(rows):,} inputs by {k:,} labels",
            "ask for a part at a time, as in log_probs(slice(0, 1000))",
        )
        with np.errstate(invalid="ignore"):  # BLAS may flag a masked label's -inf
            return normalise(rows @ self.unembeddings.T)


def normalise(logits: Array) -> Array:
    """Turn rows of logits into log-probabilities in place, keeping the digits of those near 0."""
    for rows in row_blocks(len(logits), logits.shape[1], ROW_CACHE):
        block = logits[rows]
        top = np.arange(len(block)), block.argmax(axis=1)
        block -= block[top][:, None]
        others = np.exp(block)
        others[top] = 0
        block -= np.log1p(others.sum(axis=1, keepdims=True))
    return logits


def _as_bias(bias: Any, k: int) -> tuple[Array, float]:
    offsets, arrived = as_floats(bias, "bias")
    if offsets.shape != (k,):
        raise ValueError(f"bias has shape {offsets.shape}, but {k} labels need shape {(k,)}")
    bad = np.flatnonzero(np.isnan(offsets) | (offsets == np.inf))
    if len(bad):
        found = "NaN" if np.isnan(offsets[bad[0]]) else "+inf"
        raise ValueError(f"bias has {found} for label {bad[0]}; only -inf, a mask, is allowed")
    finite = offsets[offsets > -np.inf]
    if not len(finite):
        raise ValueError("bias is -inf everywhere, which leaves no label to predict")
    if np.ptp(finite) >= 1e4:  # its rounding error would swamp every other label's logit
        raise ValueError(
            f"bias runs from {finite.min():.3g} to {finite.max():.3g}, which looks like a mask: "
            "use -inf to mask a label"
        )
    precision = as_table(finite[:, None], "bias").precision
    return offsets, max(precision, PRECISION.get(arrived, 0.0))


def tables(model: SoftmaxModel, rtol: float | None = None) -> tuple[Table, Table]:
    """A model's embeddings, and the unembeddings of its unmasked labels, with their precisions."""
    require_model(model, "model")
    g = model.unembeddings if model.support.all() else model.unembeddings[model.support]
    return (
        Table(model.embeddings, model._precisions[0]).with_precision(rtol),
        Table(g, model._precisions[1]).with_precision(rtol),
    )


def require_model(model: Any, name: str) -> None:
    """Raise unless `model` is a `SoftmaxModel`."""
    if not isinstance(model, SoftmaxModel):
        raise TypeError(
            f"{name} must be a SoftmaxModel, but is a {type(model).__name__}; "
            "use SoftmaxModel(embeddings, unembeddings) or load_model(name, texts)"
        )


def require_comparable(a: Any, b: Any, names: tuple[str, str] = ("a", "b")) -> None:
    """Raise unless two models predict the same labels for the same number of inputs."""
    require_model(a, names[0])
    require_model(b, names[1])
    for what, first, second in (
        ("inputs", a.embeddings, b.embeddings),
        ("labels", a.unembeddings, b.unembeddings),
    ):
        if len(first) != len(second):
            raise ValueError(
                f"{names[0]} has {len(first)} {what} and {names[1]} has {len(second)} (shapes "
                f"{first.shape} and {second.shape}), but they must share their {what}, in order"
            )
    if a.labels is not None and b.labels is not None and a.labels != b.labels:
        y = next(y for y in range(len(a.labels)) if a.labels[y] != b.labels[y])
        raise ValueError(
            f"label {y} is {a.labels[y]!r} in {names[0]} and {b.labels[y]!r} in {names[1]}: "
            "models with different tokenizers or classes do not predict the same thing"
        )


def require_unmasked(a: SoftmaxModel, b: SoftmaxModel, purpose: str) -> None:
    """Raise if either model gives a label probability zero."""
    for name, model in (("a", a), ("b", b)):
        if not model.support.all():
            raise UnmetHypothesis(
                f"{name} masks label {model.support.argmin()}, and infinite log-odds leave "
                f"{purpose} undefined: drop that label from both models"
            )
