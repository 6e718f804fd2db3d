"""Read the book's sources without building it: its settings, its statements and its redirects."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PARTS = ("book", "_config.yml", "_toc.yml")
_STATEMENT = re.compile(r"^:::+\{(\w+)\} (.+)\n:id: (\S+)$", re.MULTILINE)


class Statement(NamedTuple):
    """A box of the book. `page` is its chapter's path from the root, with no suffix."""

    id: str
    kind: str
    title: str
    page: str


def root() -> Path:
    """The folder that holds the book: inside the wheel, or the clone for an editable install."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "chapters", package.parents[1]):
        if all((folder / part).exists() for part in PARTS):
            return folder
    raise FileNotFoundError("this installation of softmax-geometry has no chapters: reinstall it")


def base_url() -> str:
    """Where the site is published, from ``html.baseurl`` in ``_config.yml``. It may be empty."""
    found = re.search(r"^ +baseurl: *[\"']?([^\s\"'#]*)", _text("_config.yml"), re.MULTILINE)
    return found[1] if found else ""


def redirects() -> dict[str, str]:
    """From each address that has moved to its new one, both from the site's root."""
    return json.loads(_text("book/redirects.json"))


def statements_in(markdown: str) -> Iterator[tuple[str, str, str]]:
    """The id, kind and title of each statement in some text."""
    return ((name, kind, title) for kind, title, name in _STATEMENT.findall(markdown))


def statements() -> dict[str, Statement]:
    """Every statement, by its id."""
    found = {}
    for path in sorted(root().glob("book/[!.]*/*.ipynb")):
        page = path.relative_to(root()).with_suffix("").as_posix()
        for cell in json.loads(path.read_text("utf-8"))["cells"]:
            for name, kind, title in statements_in("".join(cell["source"])):
                found[name] = Statement(name, kind, title, page)
    return found


def _text(name: str) -> str:
    return (root() / name).read_text("utf-8")
