"""The text of a report's cells, which the terminal and the page share."""

from typing import Any, TypeAlias

from .catalogue import ITEMS

Data: TypeAlias = dict[str, Any]


def printable(text: str) -> str:
    """A user's text, with anything that a terminal would obey written as an escape."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def sentence(message: str) -> str:
    """An error or a warning as a sentence. A symbol such as ψ keeps its case."""
    initial = message[0].upper() if message[0].isascii() else message[0]
    return f"{initial}{message[1:].rstrip('.')}."


def number(value: Any) -> str:
    """Three digits, or more where those would round a value to exactly 1."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | str):
        return str(value)
    if 1000 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:.6g}" if 0.9995 <= value < 1 else f"{value:z.3g}"


def model_line(letter: str, model: Data) -> str:
    """One model's name and size."""
    width = "capped logits" if model["width"] is None else f"width {model['width']}"
    return f"{letter.upper()}: {printable(model['name'])} ({model['labels']:,} labels, {width})"


def _details(measure: Data) -> str:
    def ends(key: str) -> str:
        return " to ".join(f"{end:z.3f}" for end in measure[key])

    parts = []
    if "changed" in measure:
        parts.append(f"{measure['changed']:,} changed")
        parts += [f"{measure['tied']:,} with a tie"] if measure["tied"] else []
    if "median" in measure:
        parts.append(f"median {number(measure['median'])}")
        parts += [f"{100 * float(q):g}% {number(v)}" for q, v in measure["quantiles"].items()]
        parts.append(f"max {number(measure['max'])}")
    if "head" in measure:
        parts += [f"head {number(measure['head'])}", f"body {number(measure['body'])}"]
        parts.append(f"from {measure['inputs']:,} inputs, if coordinates are shared")
    if "interval" in measure:
        parts.append(f"interval {ends('interval')} from {measure['inputs']} inputs")
    if "null" in measure:
        parts.append(f"null {measure['null']:z.3f} ({ends('null_range')})")
    for key in ("held_out", "debiased"):
        if measure.get(key) is not None:
            parts.append(f"{key.replace('_', ' ')} {number(measure[key])}")
    if measure.get("held_out_null_range"):
        parts[-1] += f" (null {ends('held_out_null_range')})"
    return ", ".join(parts)


def measure_rows(data: Data) -> list[tuple[Data, list[str]]]:
    """Each measure, with its value and its details."""
    return [(m, [number(m["value"]), _details(m)]) for m in data["measures"].values()]


def bound_rows(data: Data, *, informative: bool) -> list[tuple[Data, list[str]]]:
    """The informative bounds or the vacuous ones, with the measured values and the baselines."""
    signs = {"upper": "<=", "lower": ">="}
    return [
        (
            b,
            [
                f"{signs[b['side']]} {number(b['value'])}",
                number(b["measured"]),
                number(b["trivial"]),
            ],
        )
        for b in data["bounds"].values()
        if b["informative"] == informative
    ]


def worst_inputs(data: Data) -> list[Data]:
    """The inputs of largest KL, without those at which only float64's rounding differs."""
    return [entry for entry in data.get("worst_inputs", []) if float(entry["kl"]) > 1e-20]


def excerpt(text: str, length: int) -> str:
    """The end of a user's text, which is what a prediction follows."""
    shown = printable(text[-length - 1 :])
    return shown if len(shown) <= length else "..." + shown[3 - length :]


def likeliest(top: list[Data]) -> list[str]:
    """A model's likeliest labels, each with its probability."""
    return [f'"{excerpt(entry["label"], 40)}" {number(entry["probability"])}' for entry in top]


def place(entry: Data) -> str:
    """The row of an input, and how often it occurs."""
    return f"{entry['row']}" + (f" ({entry['repeats']:,} times)" if entry["repeats"] > 1 else "")


def reasons(data: Data) -> list[tuple[str, str]]:
    """The titles of what was left out, grouped by reason."""
    grouped: dict[str, list[str]] = {}
    for key, reason in data["left_out"].items():
        grouped.setdefault(reason, []).append(ITEMS[key].title)
    return [("; ".join(titles), printable(reason)) for reason, titles in grouped.items()]
