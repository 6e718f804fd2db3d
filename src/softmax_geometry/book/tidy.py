"""Fill in what a chapter shows in Jupyter and its author should not keep in step by hand."""

import re
from ast import literal_eval
from functools import cached_property
from hashlib import sha256
from os.path import relpath
from pathlib import Path
from typing import Any

import nbformat
from pybtex.database import parse_file

from . import markup, sources

GUARD_ID = "needs-the-package"
GUARD = """\
# Stop here, and say what to install, if the book's package is missing.
from importlib.util import find_spec

if not (find_spec("softmax_geometry") and find_spec("myst_nb")):
    raise ModuleNotFoundError(
        "This chapter needs the book's package, softmax-geometry, which is not on PyPI. "
        'Install it with the command under "Run this chapter" on the site of the book, '
        'or run this in a clone of the book: pip install ".[book]"'
    )"""
_FOLDED = {"hide-input", "hide-cell", "remove-input", "remove-cell"}


def book_of(path: Path) -> Path | None:
    """The root of the book that holds a notebook, if any does."""
    for folder in path.resolve().parents:
        if folder.name == "book" and (folder.parent / "_toc.yml").is_file():
            return folder.parent
    return None


def quoted(notebook: Any) -> dict[str, str]:
    """The values that a notebook's cells gave to `quote`."""
    found = {}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if name := output.get("metadata", {}).get("scrapbook", {}).get("name"):
                found[name] = literal_eval(output.data["application/papermill.record/text/plain"])
    return found


def add_guard(notebook: Any) -> None:
    """Put the cell that asks for the package before all other code."""
    code = [place for place, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    if not code:
        return
    if notebook.cells[code[0]].get("id") != GUARD_ID:
        guard = nbformat.v4.new_code_cell(id=GUARD_ID, metadata={"tags": ["remove-cell"]})
        notebook.cells.insert(code[0], guard)
    notebook.cells[code[0]].source = GUARD


def fold(cell: Any) -> None:
    """Have Jupyter fold what the cell's tags hide on the site."""
    tags = set(cell.metadata.get("tags", []))
    for key in ("jupyter", "collapsed"):
        cell.metadata.pop(key, None)
    if tags & _FOLDED:
        cell.metadata["jupyter"] = {"source_hidden": True}
    if "hide-cell" in tags and cell.get("outputs"):
        cell.metadata["jupyter"]["outputs_hidden"] = True
        cell.metadata["collapsed"] = True  # the older name, which JupyterLab also writes


def _split_at_boxes(cell: Any) -> list[Any]:
    """Let each box open a cell that has its id.

    In a notebook that is not yet open, JupyterLab finds a cell's id, but no anchor in its text.
    """
    if cell.cell_type != "markdown":
        return [cell]
    text = cell.source
    boxes = [block for block in markup.blocks(text) if block.kind != "proof"]
    if not boxes:
        return [cell]
    parts = []
    if opening := text[: boxes[0].start].strip():
        name = sha256(f"{cell.id} {opening}".encode()).hexdigest()[:8]
        parts.append(nbformat.v4.new_markdown_cell(opening, id=name, metadata=cell.metadata))
    ends = [box.start for box in boxes[1:]] + [len(text)]
    for box, end in zip(boxes, ends, strict=True):
        source, name = text[box.start : end].strip(), box.options["id"]
        parts.append(nbformat.v4.new_markdown_cell(source, id=name, metadata=cell.metadata))
    return parts


class Book:
    """What the pages of a book offer to each other: numbers, anchors, titles and references."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._prose = {path: sources.prose(path) for path in sources.pages(folder).values()}
        self._quoted: dict[Path, dict[str, str]] = {}

    def tidied(self, path: Path) -> Any:
        """The notebook at `path`, with its numbers, links, citations and folds up to date."""
        notebook = self.requoted(path)
        notebook.cells = [part for cell in notebook.cells for part in _split_at_boxes(cell)]
        for cell in notebook.cells:
            fold(cell)
            if cell.cell_type == "markdown":
                text = markup.replace(markup.LINK, lambda x: self._link(x, path), cell.source)
                cell.source = markup.replace(markup.CITATION, self._citation, text)
        return notebook

    def requoted(self, path: Path) -> Any:
        """The notebook at `path`, with the numbers in its prose as their cells have them."""
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = markup.replace(
                    markup.NUMBER, lambda found: self._number(found, path), cell.source
                )
        return notebook

    def quoting(self, path: Path) -> list[Path]:
        """The other notebooks that quote a number from this one."""
        return [
            other
            for other, cells in self._prose.items()
            if other.suffix == ".ipynb" and any(f"{path.name}::" in cell for cell in cells)
        ]

    def _number(self, found: re.Match[str], path: Path) -> str:
        origin = self._page(path, found["page"])
        if origin not in self._quoted:
            self._quoted[origin] = quoted(nbformat.read(origin, as_version=4))
        if found["name"] not in self._quoted[origin]:
            raise ValueError(f"no cell of {origin.name} quotes {found['name']}")
        opening = found[0][: found.start("shown") - found.start()]
        return f"{opening}{self._quoted[origin][found['name']]}</data>"

    def _link(self, found: re.Match[str], path: Path) -> str:
        words, anchor = found["words"], found["anchor"]
        if anchor in self._anchors and not self._is_only_a_heading(path, found["path"], anchor):
            target, title = self._anchors[anchor]
            if anchor.startswith("equation-"):
                words = title
            elif target != path and target.suffix == ".ipynb":
                anchor = f"cell-id={anchor}"
        else:
            target = self._page(path, found["path"])
            title = self._heading(target, anchor)
            anchor = anchor and title.replace(" ", "-")  # as Jupyter names a heading
        relative = Path(relpath(target, path.parent)).as_posix()
        if not anchor:
            return f"[{words or title}]({relative})"
        return f"[{words or title}]({'' if target == path else relative}#{anchor})"

    def _is_only_a_heading(self, start: Path, relative: str | None, anchor: str) -> bool:
        """Whether a link names a page that has such a heading, and not the statement of that id."""
        target = (start.parent / (relative or "")).resolve()
        if target not in self._prose or target == self._anchors[anchor][0]:
            return False
        sections = sources.sections_on(target.name, self._prose[target])
        return any(markup.slug(section.title) == anchor for section in sections)

    def _page(self, start: Path, relative: str | None) -> Path:
        target = (start.parent / relative).resolve() if relative else start
        if target not in self._prose:
            raise ValueError(f"{relative} is not a page of the book")
        return target

    def _heading(self, path: Path, anchor: str | None) -> str:
        for section in sources.sections_on(path.name, self._prose[path]):
            if not anchor or markup.slug(section.title) == markup.slug(anchor):
                return section.title
        raise ValueError(f"#{anchor} is no statement of the book, and no heading of {path.name}")

    def _citation(self, found: re.Match[str]) -> str:
        works = [self._work(key) for key in found["keys"].split(",")]
        if found["shown"].startswith("("):
            shown = "(" + "; ".join(f"{authors}, {year}" for authors, year in works) + ")"
        else:
            shown = ", ".join(f"{authors} ({year})" for authors, year in works)
        return f'<cite title="{found["keys"]}">{shown}</cite>'

    def _work(self, key: str) -> tuple[str, str]:
        if key not in self._references:
            raise ValueError(f"{key} is not in references.bib")
        entry = self._references[key]
        people = entry.persons.get("author") or entry.persons["editor"]
        names = [
            " ".join(part.render_as("text") for part in p.rich_prelast_names + p.rich_last_names)
            for p in people
        ]
        authors = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
        return authors, entry.fields["year"]

    @cached_property
    def _references(self) -> Any:
        return parse_file(self._folder / "book/reference/references.bib").entries

    @cached_property
    def _anchors(self) -> dict[str, tuple[Path, str]]:
        """The page and the name of every statement and numbered equation."""
        found = {}
        for path, cells in self._prose.items():
            for statement in sources.statements_on(path.name, cells):
                found[statement.id] = path, statement.title
            for equation in markup.find(markup.EQUATION, "\n\n".join(cells)):
                found[f"equation-{equation['label']}"] = path, f"({equation['tag']})"
        return found
