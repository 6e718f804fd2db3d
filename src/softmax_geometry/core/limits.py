"""Refuse at once a request that cannot fit in memory."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_CONTAINER = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory() -> float:
    """The bytes that this process may use."""
    if sys.platform == "win32":
        return _installed()
    import resource

    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]  # as `ulimit -v` or a scheduler sets it
    return min(_installed(), allowed) if allowed > 0 else _installed()


@cache
def _installed() -> float:
    """The bytes of this machine or its container, or 1 TB if the system does not say."""
    found = []
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        found.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER:
        with suppress(ValueError, OSError):  # "max" means no limit
            found.append(int(Path(path).read_text()))
    return min((size for size in found if size > 0), default=1e12)


def require_memory(numbers: float, what: str, way_out: str) -> None:
    """Raise if that many float64 numbers exceed the memory."""
    if 8 * numbers > memory():
        raise ValueError(
            f"{what} would take {8 * numbers / 1e9:,.1f} GB, but this machine has "
            f"{memory() / 1e9:,.1f} GB: {way_out}"
        )


def require_map(rows: int, columns: int, *, copies: int = 1) -> None:
    """Raise if a result that maps one width to another cannot be held."""
    what = f"a map between the widths {columns:,} and {rows:,}"
    way_out = "narrow the tables first, for example with minimal_model"
    require_memory(copies * rows * columns, what, way_out)
