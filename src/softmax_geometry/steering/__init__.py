"""Change one prediction of a Hugging Face causal model, and disturb the rest as little as may be.

:func:`steer` and :func:`generate` are enough for most uses. The other classes are their parts.
This module needs the ``models`` extra.
"""

try:
    from .generation import generate
    from .metric import Metric
    from .objective import Objective, UnreachableError
    from .site import Layer, Site
    from .solver import iteration_bound
    from .steps import Steering, Step, matched_steps, steer
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"steering needs {error.name}: install softmax-geometry with its 'models' extra"
    ) from error

__all__ = [
    "Layer",
    "Metric",
    "Objective",
    "Site",
    "Steering",
    "Step",
    "UnreachableError",
    "generate",
    "iteration_bound",
    "matched_steps",
    "steer",
]
