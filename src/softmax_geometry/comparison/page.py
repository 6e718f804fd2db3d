"""A report as HTML. Everything that came from a user is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

from . import plots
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

_STYLE = """<style>
.sg-report table{border-collapse:collapse;width:100%;margin:0}
.sg-report th,.sg-report td{text-align:left;vertical-align:top;padding:.4em .6em .4em 0;
border-bottom:1px solid #8885}
.sg-report td{min-width:4.5em}
.sg-report .sg-lines td:first-child{min-width:14em;width:55%}
.sg-report .sg-text{white-space:pre-wrap;overflow-wrap:anywhere;unicode-bidi:plaintext}
.sg-report td.sg-text{min-width:11.5em}
.sg-report .sg-text code{font:inherit;color:inherit;background:none;border:0;padding:0;
white-space:inherit}
.sg-report .sg-summary{border-left:4px solid #0072B2;padding-left:1em;margin:1em 0}
.sg-report summary{cursor:pointer;margin:.8em 0}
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
    return '<div class="sg-wide"><table class="sg-lines">\n' + "\n".join(lines) + "\n</table></div>"


def _worst_inputs(entries: Sequence[Data]) -> str:
    """Texts are set as code, in which a notebook does not read dollar signs as mathematics."""
    with_texts = entries[0]["text"] is not None
    header = ["Row", "KL", *["Input"] * with_texts, "A's likeliest", "B's likeliest"]
    lines = ["".join(f"<th>{name}</th>" for name in header)]
    for entry in entries:
        texts = [excerpt(entry["text"], 300)] if with_texts else []
        texts += ["\n".join(likeliest(entry[key])) for key in ("top_a", "top_b")]
        cells = "".join(f'<td class="sg-text"><code>{escape(text)}</code></td>' for text in texts)
        lines.append(f"<td>{place(entry)}</td><td>{number(entry['kl'])}</td>{cells}")
    rows = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="sg-wide"><table>\n{rows}\n</table></div>'


def _bounds(data: Data) -> list[str]:
    if not data["bounds"]:
        return []
    header = ["", "Bound", "Measured", "Baseline"]
    parts = [_heading("Bounds"), "<p>A bound is informative if it beats its baseline.</p>"]
    if rows := bound_rows(data, informative=True):
        parts.append(_table(header, rows))
    if rows := bound_rows(data, informative=False):
        title = f"Vacuous here: {len(rows)} of {len(data['bounds'])}"
        parts.append(f"<details><summary>{title}</summary>{_table(header, rows)}</details>")
    return parts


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
    opening = "".join(f"<p>{escape(printable(text))}</p>" for text in summary(data))
    parts = [_STYLE, f"<p>{names}<br>{data['inputs']:,} inputs</p>"]
    parts += [f'<div class="sg-summary">{opening}</div>', *_list("Notes", data["notes"])]
    if entries := worst_inputs(data):
        parts += [_heading("Where KL is largest"), _worst_inputs(entries)]
    if rows := measure_rows(data):
        parts += [_heading("Measures"), _table(["", "Value", "Details"], rows)]
    if figures := [_figure(key, curves) for key, curves in data["curves"].items()]:
        parts += [_heading("Plots"), f'<div class="sg-plots">{"".join(figures)}</div>']
    parts += _bounds(data)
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
