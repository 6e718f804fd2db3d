"""A Sphinx extension that prepares the book for paper: what is HTML on the site becomes LaTeX."""

import re
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx.application import Sphinx

_SKIPPED = {"style", "script", "svg", "figure", "form", "ul"}
_WRAPPERS = {"b": nodes.strong, "i": nodes.emphasis, "code": nodes.literal}
# TeX drops the braces around one accented letter, so {\tilde G_0}_y would be a double subscript.
_LONE_ACCENT = re.compile(r"(?<!\\)\{(?=\\(?:tilde|hat|bar|dot)\b)")
_NOT_IN_THE_CODE_FONT = str.maketrans(
    {"ᵀ": "^T", "ᵢ": "_i", "𝒢": "G", "𝓗": "H", "𝒯": "T", "𝒮": "S", "𝔼": "E", "⟨": "<", "⟩": ">"}
)


def _inline(tag: Tag) -> Iterator[nodes.Node]:
    for child in tag.children:
        if not isinstance(child, Tag):
            yield nodes.Text(str(child).replace("\n", " "))
        elif child.name == "a":
            yield nodes.reference("", "", *_inline(child), refuri=child["href"], internal=True)
        elif "math" in child.get_attribute_list("class"):
            yield nodes.math("", child.get_text().removeprefix(r"\(").removesuffix(r"\)"))
        elif child.name in _WRAPPERS:
            yield _WRAPPERS[child.name]("", child.get_text())
        elif child.name not in _SKIPPED:
            yield nodes.Text(". " if child.name == "br" else " ")
            yield from _inline(child)


def _table(tag: Tag) -> nodes.table:
    rows = [
        nodes.row("", *(nodes.entry("", nodes.paragraph("", "", *_inline(c))) for c in cells))
        for cells in (row.find_all(["th", "td"]) for row in tag.find_all("tr"))
    ]
    columns = [nodes.colspec() for _ in rows[0].children]
    parts = nodes.thead("", rows[0]), nodes.tbody("", *rows[1:])
    return nodes.table("", nodes.tgroup("", *columns, *parts, cols=len(columns)))


def _fit(table: nodes.table) -> None:
    """Share the page's width among the columns, by their longest words and cells."""
    rows = [row.children for row in table.findall(nodes.row)]
    for spec, column in zip(table.findall(nodes.colspec), zip(*rows, strict=True), strict=True):
        texts = [cell.astext() for cell in column]
        word = max(len(word) for text in texts for word in ["", *text.split()])
        spec["colwidth"] = 3 + max(min(word * 3 // 2, 30), min(max(map(len, texts[1:])), 36))
    table["classes"] += ["colwidths-given", *["longtable"] * (len(rows) > 9)]


def _blocks(tag: Tag) -> Iterator[nodes.Node]:
    for child in tag.find_all(recursive=False):
        if child.name == "table":
            yield from (_latex(r"\begingroup\footnotesize"), _table(child), _latex(r"\endgroup"))
        elif child.name in ("p", "summary"):  # paper leaves out the rest of a folded tick
            yield nodes.paragraph("", "", *_inline(child))
        elif child.name not in _SKIPPED:
            yield from _blocks(child)


def _latex(text: str) -> nodes.raw:
    return nodes.raw("", text, format="latex")


def _prepare(app: Sphinx, doctree: Any, _: str) -> None:
    if app.builder.format != "latex":
        return
    for cell in list(doctree.findall(nodes.container)):
        if "tag_hide-input" in cell["classes"] or cell.get("prompt_show") == "Show the imports":
            for part in list(
                cell.findall(
                    lambda n: "cell_input" in getattr(n, "attributes", {}).get("classes", [])
                )
            ):
                part.parent.remove(part)
    for raw in list(doctree.findall(nodes.raw)):
        if raw["format"] == "html" and not isinstance(raw.parent, nodes.paragraph):
            raw.replace_self(list(_blocks(BeautifulSoup(raw.astext(), "html.parser"))))
    for code in doctree.findall(nodes.literal_block):
        code.rawsource = code.astext().translate(_NOT_IN_THE_CODE_FONT)
        code[:] = [nodes.Text(code.rawsource)]
    for formula in doctree.findall(lambda node: isinstance(node, nodes.math | nodes.math_block)):
        formula[:] = [nodes.Text(_LONE_ACCENT.sub("{{}", formula.astext()))]
    for table in doctree.findall(nodes.table):
        _fit(table)
    for box in doctree.findall(nodes.admonition):
        if "statement" in box["classes"]:  # the LaTeX writer gives an admonition no label
            label = rf"\phantomsection\label{{\detokenize{{{box['page']}:{box['ids'][0]}}}}}"
            box[0].insert(0, _latex(label))


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension. It runs after the ledger has been drawn."""
    app.connect("doctree-resolved", _prepare, priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
