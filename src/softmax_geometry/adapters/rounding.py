"""How far a module's own rounded predictions lie from those of its tables."""

import numpy as np
from scipy import special

from ..core.arrays import Array
from ..core.model import SoftmaxModel

NEGLIGIBLE_KL = 1e-4


class RoundedModel(SoftmaxModel):
    """Tables that their module follows only roughly."""

    caveat: str


def gaps(own: Array, rebuilt: Array) -> Array:
    """For each row of two tables of logits: whether their tops differ, and the KL between them."""
    p, log_q = special.softmax(own, axis=1), special.log_softmax(rebuilt, axis=1)
    kl = (special.xlogy(p, p) - p * np.where(p > 0, log_q, 0)).sum(axis=1)
    return np.column_stack([own.argmax(axis=1) != rebuilt.argmax(axis=1), kl])


def caveat(found: Array) -> str | None:
    """What to say of these gaps, if they matter."""
    flips, kl = int(found[:, 0].sum()), float(found[:, 1].mean())
    if not flips and kl < NEGLIGIBLE_KL:
        return None
    return (
        f"the module rounds its output, and so differs from its own tables in {flips:,} of "
        f"{len(found):,} top predictions, with a mean KL of {max(kl, 0):.2g}. Every measure "
        "describes the tables, and leaves that rounding out"
    )
