"""How far a module's own rounded predictions lie from those of its tables."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..core.arrays import Array
from ..core.model import SoftmaxModel

NEGLIGIBLE_KL = 1e-4


class Rounding(NamedTuple):
    """On how many inputs a module's top prediction is not its tables', and the mean KL."""

    changed: int
    inputs: int
    kl: float

    @property
    def matters(self) -> bool:
        """Whether the tables would mislead about the module."""
        return self.changed > 0 or self.kl >= NEGLIGIBLE_KL

    @property
    def caveat(self) -> str:
        """What to say of it."""
        return (
            f"the module rounds its output, and so differs from its own tables in {self.changed:,} "
            f"of {self.inputs:,} top predictions, with a mean KL of {self.kl:.2g}. Every measure "
            "describes the tables, and leaves that rounding out"
        )


class RoundedModel(SoftmaxModel):
    """Tables that their module follows only roughly."""

    rounding: Rounding


def gaps(own: Array, rebuilt: Array) -> Array:
    """For each row of two tables of logits: whether their tops differ, and the KL between them."""
    p, log_q = special.softmax(own, axis=1), special.log_softmax(rebuilt, axis=1)
    kl = (special.xlogy(p, p) - p * np.where(p > 0, log_q, 0)).sum(axis=1)
    return np.column_stack([own.argmax(axis=1) != rebuilt.argmax(axis=1), kl])


def in_all(found: Array) -> Rounding:
    """The gaps of all the rows together."""
    return Rounding(int(found[:, 0].sum()), len(found), max(float(found[:, 1].mean()), 0.0))
