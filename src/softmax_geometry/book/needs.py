"""What a chapter says it needs. Run as a program, this lists the shortest that need nothing."""

import json
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from . import sources

# The models that a chapter may download, with the size of their pinned weights.
MEGABYTES = {
    "gpt2": 548,
    "distilgpt2": 353,
    "distilbert-base-uncased-finetuned-sst-2-english": 268,
    "all-MiniLM-L6-v2": 91,
}
_QUICK_SECONDS = 110  # what `make quick` can spare for chapters, once it has built the site


class Needs(NamedTuple):
    """The entry "book" of a notebook's metadata. A chapter with no entry needs nothing."""

    downloads: tuple[str, ...] = ()
    trains: bool = False


def declared(path: Path) -> Needs:
    """The needs in a notebook's metadata."""
    entry = json.loads(path.read_text("utf-8"))["metadata"].get("book", {})
    if unknown := sorted(set(entry) - set(Needs._fields)):
        raise ValueError(f"{path.name} declares {unknown[0]}: the needs are downloads and trains")
    downloads, trains = entry.get("downloads", []), entry.get("trains", False)
    if not isinstance(downloads, list) or not set(downloads) <= set(MEGABYTES):
        raise ValueError(f"{path.name}: downloads must be a list from {', '.join(MEGABYTES)}")
    if not isinstance(trains, bool):
        raise ValueError(f"{path.name}: trains must be true or false")
    return Needs(tuple(downloads), trains)


def quick_chapters() -> list[Path]:
    """The chapters that download nothing and train nothing."""
    notebooks = [path for path in sources.pages().values() if path.suffix == ".ipynb"]
    return [path for path in notebooks if declared(path) == Needs()]


def _shortest(chapters: list[Path], seconds: int) -> list[Path]:
    """As many of some chapters as run in that time, by their stored times."""
    root = sources.root()
    stored = json.loads((root / "book/reference/times.json").read_text("utf-8"))["seconds"]
    times = {c: stored.get(c.relative_to(root).with_suffix("").as_posix(), 0) for c in chapters}
    ordered = sorted(chapters, key=times.__getitem__)
    totals = accumulate(times[chapter] for chapter in ordered)
    return [chapter for chapter, total in zip(ordered, totals, strict=True) if total <= seconds]


if __name__ == "__main__":
    chosen = _shortest(quick_chapters(), _QUICK_SECONDS)
    print(*(path.relative_to(sources.root()) for path in chosen))
