"""A report as HTML. Everything that came from a user is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

from . import plots
from .wording import Data, bound_rows, measure_rows, model_line, printable, reasons

_STYLE = """<style>
.sg-report table{border-collapse:collapse;width:100%;margin:0}
.sg-report th,.sg-report td{text-align:left;vertical-align:top;padding:.4em .6em .4em 0;
border-bottom:1px solid #8885}
.sg-report td{min-width:4.5em}
.sg-report td:first-child{min-width:14em;width:55%}
.sg-report small{display:block;opacity:.8}
.sg-report p,.sg-report li{overflow-wrap:anywhere}
.sg-report .sg-heading{font-size:1.2em;font-weight:bold;margin:1.2em 0 .3em}
.sg-report .sg-wide{overflow-x:auto}
.sg-report .sg-plots{display:grid;gap:1em;grid-template-columns:repeat(auto-fill,minmax(17em,1fr))}
.sg-report figure{margin:0}
.sg-report figcaption{font-size:.85em}
</style>"""

_CAPTIONS = {
    "canonical_correlations": "The canonical correlations of the two embeddings. Trust what stays "
    "high on held-out inputs, and lies above the null.",
    "certificate": "The correlations of A's logits with B's embedding. The certified curve is "
    "guaranteed by the logit distance. It says something where it lies above the shuffled one.",
    "fisher_rao": "Each dot is a pair of inputs, placed by the Fisher-Rao distance between its two "
    "predictions in each model.",
}


def _heading(text: str) -> str:
    return f'<div class="sg-heading" role="heading" aria-level="2">{text}</div>'


def _table(header: Sequence[str], rows: Iterable[tuple[Data, list[str]]]) -> str:
    lines = ["<tr>" + "".join(f"<th>{name}</th>" for name in header) + "</tr>"]
    for item, cells in rows:
        first = f"{escape(item['title'])}<small>{escape(item['meaning'])} "
        first += f"<code>{item['claim']}</code></small>"
        rest = (escape(cell.replace("<= ", "≤\xa0").replace(">= ", "≥\xa0")) for cell in cells)
        lines.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in (first, *rest)) + "</tr>")
    return '<div class="sg-wide"><table>\n' + "\n".join(lines) + "\n</table></div>"


def _figure(key: str, curves: Data) -> str:
    caption = _CAPTIONS[key]
    if key == "fisher_rao":
        drawing = plots.scatter(curves["a"], curves["b"], caption)
    else:
        drawing = plots.correlations(curves, caption)
    return f"<figure>{drawing}<figcaption>{escape(caption)}</figcaption></figure>"


def _list(title: str, entries: Sequence[str]) -> list[str]:
    items = "".join(f"<li>{escape(printable(entry))}</li>" for entry in entries)
    return [_heading(title), f"<ul>{items}</ul>"] if entries else []


def fragment(data: Data) -> str:
    """The report, for a notebook or a page. It takes its colours from its surroundings."""
    names = "<br>".join(escape(model_line(*entry)) for entry in data["models"].items())
    parts = [_STYLE, f"<p>{names}<br>{data['inputs']:,} inputs</p>", *_list("Notes", data["notes"])]
    if rows := measure_rows(data):
        parts += [_heading("Measures"), _table(["", "Value", "Details"], rows)]
    if figures := [_figure(key, curves) for key, curves in data["curves"].items()]:
        parts += [_heading("Plots"), f'<div class="sg-plots">{"".join(figures)}</div>']
    if rows := bound_rows(data):
        parts += [_heading("Bounds"), "<p>A bound is informative if it beats its baseline.</p>"]
        parts.append(_table(["", "Bound", "Measured", "Baseline", "Verdict"], rows))
    parts += _list("Left out", [f"{what}. {why}" for what, why in reasons(data)])
    return '<div class="sg-report">\n' + "\n".join(parts) + "\n</div>"


def page(data: Data) -> str:
    """A whole document."""
    title = escape(" against ".join(printable(model["name"]) for model in data["models"].values()))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>body{{font:16px/1.45 system-ui,sans-serif;max-width:60em;margin:2em auto;padding:0 1em}}
h1{{font-size:1.5em;overflow-wrap:anywhere}}</style>
</head>
<body>
<h1>{title}</h1>
{fragment(data)}
<p><small>Made by softmax-geometry {escape(data["softmax_geometry"])}. Each id names a claim in the
book <i>Same Predictions, Same Representations?</i> Every figure is for these inputs.</small></p>
</body>
</html>
"""
