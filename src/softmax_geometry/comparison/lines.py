"""What a step of a comparison is given, and what it returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..bounds import Bound
from ..core.arrays import Array
from ..core.cautions import UnmetHypothesis
from ..core.identifiability.subspaces import Factored
from ..core.pair import ModelPair
from .scan import Scan
from .sources import Side

SAMPLE = 300
ONE_MASK = "only one model masks some label, so the logit distance is infinite"


@dataclass(frozen=True)
class Subject:
    """The two sides that the steps measure, and the source of their random numbers."""

    a: Side
    b: Side
    rng: np.random.Generator

    @cached_property
    def first(self) -> Factored:
        """A's two tables."""
        return _factored(self.a, "A")

    @cached_property
    def second(self) -> Factored:
        """B's two tables."""
        return _factored(self.b, "B")

    @cached_property
    def pair(self) -> ModelPair:
        """Both models' tables."""
        return ModelPair(self.first, self.second)

    @cached_property
    def scan(self) -> Scan:
        """Both models' predictions, input by input. It needs the same labels."""
        return Scan(self.a, self.b)

    @cached_property
    def sampled_laws(self) -> tuple[Array, Array]:
        """Log-probabilities at evenly spread inputs, of which few are from one sentence."""
        if (n := self.a.inputs) < 3:
            raise UnmetHypothesis("ordering pairs of inputs takes at least 3 inputs")
        rows = np.linspace(0, n - 1, min(n, SAMPLE)).round().astype(int).tolist()
        return self.a.log_probs(rows), self.b.log_probs(rows)

    def require_own_coordinates(self) -> None:
        """Raise if a model's embeddings are known only up to a linear map."""
        for letter, side in (("A", self.a), ("B", self.b)):
            if side.recovered:
                raise UnmetHypothesis(
                    f"{letter} was recovered from its log-probabilities, so its coordinates are "
                    "arbitrary"
                )


def _factored(side: Side, letter: str) -> Factored:
    if side.model is None:
        raise UnmetHypothesis(
            f"{letter} has soft-capped logits, which puts it outside the theorems"
        )
    return Factored(side.model)


@dataclass(frozen=True)
class Lines:
    """Some lines of a report, by key. Each of a step's keys is in one of the first three."""

    measures: dict[str, dict[str, object]] = field(default_factory=dict)
    bounds: dict[str, Bound] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    curves: dict[str, dict[str, Array]] = field(default_factory=dict)
    worst_inputs: list[dict[str, Any]] = field(default_factory=list)

    def __or__(self, other: "Lines") -> "Lines":
        return Lines(
            measures=self.measures | other.measures,
            bounds=self.bounds | other.bounds,
            left_out=self.left_out | other.left_out,
            curves=self.curves | other.curves,
            worst_inputs=self.worst_inputs or other.worst_inputs,
        )
