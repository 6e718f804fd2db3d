"""Two models, with the factorisations and distances that several results share.

Each is computed when it is first asked for, and then kept. None grows with the number of inputs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import BLOCK_ENTRIES, Array, row_blocks
from .identifiability.subspaces import Factored
from .model import SoftmaxModel, require_comparable
from .rank import CANCELLED, cross_gram, gram, is_long_qr, quick_triangle, triangle


@dataclass(frozen=True)
class ModelPair:
    """Two models on the same inputs. What involves both models' labels needs those to agree."""

    a: Factored
    b: Factored

    @staticmethod
    def of(a: SoftmaxModel, b: SoftmaxModel, rtol: float | None = None) -> "ModelPair":
        """The pair of two models, which must share their inputs and their labels."""
        require_comparable(a, b)
        return ModelPair(Factored(a, rtol), Factored(b, rtol))

    @property
    def models(self) -> tuple[SoftmaxModel, SoftmaxModel]:
        """The two models themselves."""
        return self.a.model, self.b.model

    @property
    def same_support(self) -> bool:
        """Whether the models mask the same labels."""
        return np.array_equal(self.a.model.support, self.b.model.support)

    @property
    def wide(self) -> bool:
        """Whether the inner products of all columns would be large, and larger than the tables."""
        width = self.a.f.values.shape[1] + self.b.f.values.shape[1]
        rows = max(len(self.a.f.values), len(self.a.g.values))
        return width > rows and width**2 > BLOCK_ENTRIES

    @cached_property
    def inputs(self) -> Array:
        """The triangle of the two models' embeddings, side by side."""
        return triangle(self.a.f.values, self.b.f.values)

    @cached_property
    def labels(self) -> Array:
        """The triangle of their centred unembeddings, side by side."""
        return quick_triangle(self.a.g.values, self.b.g.values, products=lambda: self._label_gram)

    @cached_property
    def distance(self) -> float:
        """The logit distance."""
        return self._distance(centre=False)

    @cached_property
    def centred_distance(self) -> float:
        """The logit distance, with the difference's mean over inputs removed."""
        return self._distance(centre=True)

    @cached_property
    def centred_gram(self) -> Array:
        """The inner products of the centred columns of both models' embeddings."""
        with np.errstate(over="ignore", invalid="ignore"):
            return gram(self.a.f.values, self.b.f.values, centre=True)

    @cached_property
    def _label_gram(self) -> Array:
        g_a, g_b = self.a.g.values, self.b.g.values
        if not is_long_qr(g_a, g_b):
            return gram(g_a, g_b, centre=True)
        cross = cross_gram(g_a, g_b)  # each model's own block serves its factorisations too
        return np.block([[self.a.label_gram, cross], [cross.T, self.b.label_gram]])

    def _distance(self, *, centre: bool) -> float:
        if not self.same_support:
            return np.inf
        f_a, f_b = self.a.f.values, self.b.f.values
        sign = np.repeat([1.0, -1.0], [f_a.shape[1], f_b.shape[1]])
        square = None if self.wide else self._square_from_grams(sign, centre=centre)
        if square is None:  # slower, but squares nothing
            factor = triangle(f_a, f_b, centre=True) if centre else self.inputs
            square = float(np.linalg.norm(factor * sign @ self.labels.T) ** 2)
        return float(np.sqrt(square / len(f_a)))

    def _square_from_grams(self, sign: Array, *, centre: bool) -> float | None:
        """The sum of the squared distances, or None if this route loses its digits."""
        with np.errstate(over="ignore", invalid="ignore"):
            inputs = self.centred_gram if centre else gram(self.a.f.values, self.b.f.values)
            labels = self._label_gram
            square = sign @ (inputs * labels) @ sign
            terms = np.sqrt(np.diag(inputs) * np.diag(labels)).sum() ** 2
            smallest = min(np.diag(inputs).min(initial=1), np.diag(labels).min(initial=1))
            trusted = np.isfinite(square) and square > CANCELLED * terms and smallest >= 1e-280
        return float(square) if trusted else None

    @cached_property
    def spreads(self) -> list[Array]:
        """For each model, a short row for each label that stands in for its log-probabilities.

        Any combination of the rows, from both models, has the norm that is the standard deviation
        over inputs of the same combination of log-probabilities. So no n × k table is needed.
        """
        n, width = self.a.model.embeddings.shape
        columns = []
        for model in self.models:
            blocks = row_blocks(n, len(model.support))
            first = np.concatenate([model.log_probs(rows)[:, :1].copy() for rows in blocks])
            columns += [model.embeddings, first]  # log p(y|x) = f(x)·(g(y) − g(0)) + log p(0|x)
        factor = triangle(*columns, centre=True) / np.sqrt(n - 1)
        halves = np.split(factor, [width + 1], axis=1)
        return [
            (model.unembeddings - model.unembeddings[0]) @ half[:, :-1].T + half[:, -1]
            for model, half in zip(self.models, halves, strict=True)
        ]
