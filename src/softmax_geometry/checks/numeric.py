"""Assertions about floating-point numbers."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _moved
from .blocks import CheckFailed, Refuted, record


def finite(value: ArrayLike) -> NDArray[np.float64]:
    """NaN compares false with everything, so it would pass for a refutation."""
    array = np.asarray(value, dtype=float)
    if array.size == 0 or not np.isfinite(array).all():
        raise CheckFailed(f"cannot compare an empty or non-finite value: {value!r}")
    return array


def marked(number: float, spec: str) -> str:
    return f"≈{number:z{spec}}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def _precision(*values: ArrayLike) -> float:
    """The machine epsilon of the coarsest type among the values."""
    types = [np.asarray(value).dtype for value in values]
    floats = [kind for kind in types if np.issubdtype(kind, np.floating)]
    return max(float(np.finfo(kind).eps) for kind in [np.dtype(float), *floats])


def rounding(left: float, right: float, precision: float, scale: float | None = None) -> str:
    """Why the gap between two numbers may be rounding alone, or "" if it is too wide for that."""
    scale = scale or None  # a scale of zero says nothing of the numbers that cancelled
    gap = abs(left - right)
    size = max(abs(left), abs(right)) if scale is None else scale
    last_digits = gap <= min(64 * precision, 0.01) * size
    # With no scale, a small number may be all that is left of a cancellation between larger ones.
    beside_zero = 0 in (left, right) and gap < max(1e-6, precision**0.5)
    both_residues = size < 1e4 * precision and gap > 1e-3 * size
    if last_digits or (scale is None and (beside_zero or both_residues)):
        return f"a gap of {gap:.3g} may be rounding: give close a scale, or rescale the sides"
    return ""


def _worst(gaps: ArrayLike) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(np.argmax(gaps), np.shape(gaps)))


def close(
    left: ArrayLike, right: ArrayLike, *, rtol: float = 1e-9, scale: float | None = None
) -> None:
    """Assert that two numbers or arrays differ nowhere by more than `rtol` times their size.

    Their size is the largest absolute entry of either, unless `scale` gives it; a comparison
    with zero needs `scale`. The shapes must be equal, or one side must be a single number.
    """
    a, b = finite(left), finite(right)
    if a.shape != b.shape and a.ndim and b.ndim:
        raise CheckFailed(f"cannot compare shapes {a.shape} and {b.shape}")
    size = max(np.abs(a).max(), np.abs(b).max()) if scale is None else scale
    allowed = finite(rtol * size)
    a, b = np.broadcast_arrays(a, b)
    index = _worst(np.abs(a - b))
    gap = abs(a[index] - b[index])
    if gap > allowed:
        precision = _precision(left, right)
        doubt = rounding(a[index], b[index], precision, scale)
        if scale is None and min(np.abs(a).max(), np.abs(b).max()) > size / 2:
            doubt = rounding(size, size - gap, precision)  # whole arrays set the scale
        raise Refuted(
            f"the two sides differ by {gap:.3g}, and {allowed:.3g} is allowed",
            instance={"left": a, "right": b, "index": index},
            doubt=doubt,
        )
    record("numeric", note=f"to {rtol:.0e}".replace("e-0", "e-"))


def within(name: str, value: float, low: float, high: float, *, spec: str = ".3g") -> str:
    """Assert that a measured value lies in a band, and return it as text, marked with ≈.

    nbval masks a number with that mark, since its last digits depend on the processor. Only
    assertions produce the mark, so no masked number goes unchecked.
    """
    number = float(finite(value))
    if not low <= number <= high:
        if not low <= high:
            raise CheckFailed(f"the band of {name}, from {low:g} to {high:g}, is empty")
        raise Refuted(
            f"{name} is {number:.6g}, outside its band from {low:g} to {high:g}",
            instance=number,
            doubt=rounding(number, low if number < low else high, _precision(value)),
        )
    text = marked(number, spec)
    finding = f"{name} {text}" if name else ""
    note = f"{finding}, band {low:g} to {high:g}" if name else ""
    record("measured", "numeric", note=note, finding=finding)
    return text


def at_most(left: ArrayLike, right: ArrayLike, *, rtol: float = 1e-9) -> None:
    """Assert that `left` ≤ `right` in every entry, allowing a relative rounding error of `rtol`."""
    a, b = np.broadcast_arrays(finite(left), finite(right))
    over = a > b + finite(rtol) * np.abs(b)
    if over.any():
        index = _worst(np.where(over, a - b, -np.inf))
        raise Refuted(
            f"{a[index]:.9g} exceeds {b[index]:.9g}",
            instance={"left": a, "right": b, "index": index},
            doubt=rounding(a[index], b[index], _precision(left, right)),
        )
    record("numeric")


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        return _moved.attribute(__name__, name)
