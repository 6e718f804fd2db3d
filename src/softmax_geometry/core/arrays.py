"""The one way in for arrays: convert to float64, validate, and note the precision of arrival."""

import operator
import sys
from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]

# The relative error that an entry of each type is taken to carry. Half precision is a storage
# format, so it is allowed one rounding. Single and double precision are what the entries were
# computed in, so they are allowed the roundings of that computation too: about 16 and 1,000.
PRECISION = {"bfloat16": 2.0**-8, "float16": 2.0**-11, "float32": 1e-6, "float64": 1e-13}

BLOCK_ENTRIES = 2**22  # 32 MB of float64
CACHED = 2**18  # 2 MB, for blocks that are read several times
ROW_CACHE = 2**15  # 256 kB, for a few blocks at once that many operations pass over


class Table(NamedTuple):
    """A finite float64 matrix, and the relative error that its entries may carry."""

    values: Array
    precision: float

    def with_precision(self, rtol: float | None) -> "Table":
        """The same values, with the caller's `rtol` in place of the inferred precision."""
        if rtol is None:
            return self
        if not isinstance(rtol, Real) or not 0 <= rtol < 1:
            raise ValueError(f"rtol is a relative error and must lie in [0, 1), but is {rtol!r}")
        return Table(self.values, max(float(rtol), 1e-15))  # our own arithmetic rounds too


def row_blocks(rows: int, width: int, entries: int | None = None) -> Iterator[slice]:
    """Slices that cut `rows` rows of the given width into blocks of bounded size."""
    step = max(1, (entries or BLOCK_ENTRIES) // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


def column_norms(values: Array) -> Array:
    """The Euclidean norm of each column, without overflow or underflow."""
    with np.errstate(over="ignore"):
        squares = np.einsum("ij,ij->j", values, values)
    if ((squares > 1e-280) & (squares < np.inf)).all():
        return np.sqrt(squares)
    largest = np.maximum(values.max(axis=0), -values.min(axis=0))
    unit = np.where(largest > 0, largest, 1.0)
    squares = sum(((values[rows] / unit) ** 2).sum(axis=0) for rows in row_blocks(*values.shape))
    return largest * np.sqrt(squares)


def as_floats(data: Any, name: str) -> tuple[Array, str]:
    """`data` as a float64 array of any shape, with the name of the type that it arrived in."""
    torch = sys.modules.get("torch")  # a tensor can only exist if torch is already loaded
    if torch is not None and isinstance(data, torch.Tensor):
        data = data.detach().cpu().to_dense()
        if data.dtype == torch.bfloat16:  # NumPy has no such type
            return data.double().numpy(), "bfloat16"
        data = data.numpy()
    elif torch and isinstance(data, list | tuple) and data and isinstance(data[0], torch.Tensor):
        rows = [as_floats(row, name) for row in data]
        return as_floats([values for values, _ in rows], name)[0], rows[0][1]
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked entries: fill them, or drop their rows")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows differ in length") from error
    if array.dtype.kind not in "fiub" and array.dtype.name != "bfloat16":
        raise TypeError(
            f"{name} must be an array, a tensor or nested lists of real numbers, "
            f"but is a {type(data).__name__} of {array.dtype.name}"
        )
    return array.astype(np.float64, copy=False), array.dtype.name


def as_table(data: Any, name: str, *, allow_no_columns: bool = False) -> Table:
    """Validate a matrix whose rows are samples. `name` is the argument to blame in an error."""
    values, arrived = as_floats(data, name)
    if values.ndim > 0 and len(values) == 0:
        raise ValueError(f"{name} is empty: it has shape {values.shape}, with no rows")
    if values.ndim != 2:
        hint = {1: "; for a single column, use reshape(-1, 1)", 3: "; pick a token, or flatten"}
        raise ValueError(
            f"{name} must be a matrix with one row per sample, but has shape {values.shape}"
            + hint.get(values.ndim, "")
        )
    if values.shape[1] == 0 and not allow_no_columns:
        raise ValueError(f"{name} is empty: it has shape {values.shape}, with no columns")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        found = "NaN" if np.isnan(values[row, column]) else "an infinity"
        raise ValueError(
            f"{name} of shape {values.shape} has {found} at row {row}, column {column}; "
            "look for missing values or an overflow in half precision. A mask belongs in a bias"
        )
    if arrived not in PRECISION or arrived == "float64":
        arrived = "float32" if _cast_up(values) else "float64"
    return Table(values, PRECISION[arrived])


def _cast_up(values: Array) -> bool:
    """Whether float64 data was float32 before. Integers fit both types, and count as exact."""
    integers = True
    for rows in row_blocks(*values.shape):
        block = values[rows]
        with np.errstate(over="ignore"):
            if not np.array_equal(block, block.astype(np.float32)):
                return False
        integers = integers and np.array_equal(block, np.rint(block))
    return not integers


def as_paired_tables(x: Any, y: Any) -> tuple[Table, Table]:
    """Validate two matrices whose rows describe the same samples."""
    first, second = as_table(x, "x"), as_table(y, "y")
    shapes = first.values.shape, second.values.shape
    if shapes[0][0] != shapes[1][0]:
        transposed = set(shapes[0]) & set(shapes[1])
        raise ValueError(
            f"x has shape {shapes[0]} and y has shape {shapes[1]}, but their rows must be the "
            "same samples" + ("; is one of them transposed?" if transposed else "")
        )
    return first, second


def as_indices(indices: Any, name: str, size: int) -> list[int]:
    """Validate a sequence of positions among `size` items."""
    try:
        found = list(indices)
        if any(isinstance(index, bool) for index in found):
            raise TypeError("True and False are not positions")
        found = [operator.index(index) for index in found]
    except TypeError as error:
        raise TypeError(f"{name} must be a sequence of integers, but is {indices!r}") from error
    for index in found:
        if not 0 <= index < size:
            raise ValueError(f"{name} has index {index}, outside the range 0 to {size - 1}")
    return found
