"""The result of `compare`, and its plain forms: a dictionary and a table of text."""

import math
import textwrap
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from ..bounds import Bound
from ..core.arrays import Array
from .catalogue import BOUNDS, ITEMS, MEASURES
from .page import fragment, page
from .summary import summary
from .wording import (
    Data,
    bound_rows,
    excerpt,
    likeliest,
    measure_rows,
    model_line,
    number,
    place,
    printable,
    reasons,
    worst_inputs,
)

FORMAT = 1
_WORST_PRINTED = 5
_WRAPPER = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False)


@dataclass(frozen=True)
class Comparison:
    """What :func:`compare` returns. Each line of the report is in `measures`, `bounds` or
    `left_out`, under a key that :ref:`the-report` lists."""

    models: dict[str, dict[str, Any]]
    """For ``"a"`` and ``"b"``: the name, revision, labels, width, dropped mass and rounding."""
    inputs: int
    """How many inputs both models were given."""
    measures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each has a ``"value"``, and some have more, such as a null or an interval."""
    bounds: dict[str, Bound] = field(default_factory=dict)
    """Each theorem's bound, beside the measured value and a baseline."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each line that does not apply."""
    curves: dict[str, dict[str, Array]] = field(default_factory=dict)
    """The numbers behind the plots."""
    notes: list[str] = field(default_factory=list)
    """Warnings, and anything else that affects how the numbers should be read."""
    worst_inputs: list[dict[str, Any]] = field(default_factory=list)
    """The inputs of largest KL, worst first, with their rows, texts and top predictions."""

    def to_dict(self) -> dict[str, Any]:
        """The report as strict JSON data. An infinity is the string ``"inf"`` or ``"-inf"``."""
        measures = {
            k: MEASURES[k]._asdict() | self.measures[k] for k in MEASURES if k in self.measures
        }
        bounds = {
            key: item._asdict() | asdict(bound) | {"informative": bound.informative}
            for key, item in BOUNDS.items()
            if (bound := self.bounds.get(key))
        }
        data = _strict(
            {
                "format": FORMAT,
                "softmax_geometry": version("softmax-geometry"),
                "models": self.models,
                "inputs": self.inputs,
                "measures": measures,
                "bounds": bounds,
                "left_out": {key: self.left_out[key] for key in ITEMS if key in self.left_out},
                "notes": self.notes,
                "curves": self.curves,
                "worst_inputs": self.worst_inputs,
            }
        )
        return data | {"summary": summary(data)}

    def to_html(self) -> str:
        """One page with its plots, which needs no script and no other file."""
        return page(self.to_dict())

    def _repr_html_(self) -> str:
        return fragment(self.to_dict())

    def __repr__(self) -> str:
        names = " and ".join(repr(model["name"]) for model in self.models.values())
        return f"<Comparison of {names} on {self.inputs} inputs>"

    def __str__(self) -> str:
        data = self.to_dict()
        lines = [model_line(*entry) for entry in data["models"].items()]
        lines += [
            f"{self.inputs:,} inputs",
            "",
            *(_WRAPPER.fill(printable(text)) for text in data["summary"]),
            "",
        ]
        lines += _measures(data) + _worst_inputs(data) + _bounds(data)
        remarks = [f"Left out: {what}. {why}" for what, why in reasons(data)]
        remarks += [f"Note: {printable(note)}" for note in self.notes]
        if remarks:
            lines += ["", *(_WRAPPER.fill(text) for text in remarks)]
        return "\n".join(lines)


def _measures(data: Data) -> list[str]:
    """A table whose last column, the details, is wrapped."""
    rows = measure_rows(data)
    starts = _columns([[item["title"], cells[0], "|"] for item, cells in rows])
    lines = []
    for start, (_, cells) in zip(starts, rows, strict=True):
        margin = len(start) - 1
        details = textwrap.wrap(cells[1], _WRAPPER.width - margin, break_on_hyphens=False)
        lines.append((start[:margin] + f"\n{'':{margin}}".join(details)).rstrip())
    return lines


def _worst_inputs(data: Data) -> list[str]:
    lines = []
    for entry in worst_inputs(data)[:_WORST_PRINTED]:
        text = "" if entry["text"] is None else f': "{excerpt(entry["text"], 70)}"'
        lines.append(f"Row {place(entry)}, KL {number(entry['kl'])}{text}")
        lines += [f"  {x.upper()}: {', '.join(likeliest(entry[f'top_{x}']))}" for x in "ab"]
    return ["", "Where KL is largest, with each model's likeliest labels", *lines] if lines else []


def _bounds(data: Data) -> list[str]:
    lines = []
    if rows := bound_rows(data, informative=True):
        header = ["Informative bound", "", "measured", "baseline", "claim"]
        lines += ["", *_columns([header, *([b["title"], *c, b["claim"]] for b, c in rows)])]
    if titles := [bound["title"] for bound, _ in bound_rows(data, informative=False)]:
        lines += ["", _WRAPPER.fill(f"Vacuous here: {'; '.join(titles)}.")]
    return lines


def _columns(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _strict(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(entry) for entry in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
