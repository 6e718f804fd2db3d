"""A statement's citation. The site's buttons and the command line both get it from here."""

import re
from difflib import get_close_matches
from importlib.metadata import version

from . import sources
from .sources import Statement

TITLE = "Same Predictions, Same Representations?"
AUTHOR, YEAR = "The softmax-geometry contributors", 2026
_TEX = {"−": "$-$", "–": "--", "∎": "", **{c: f"\\{c}" for c in "_%&#"}}


def address(statement: Statement, base: str) -> str:
    """Its URL. With no base, that is its path from the site's root."""
    return f"{base.rstrip('/')}{'/' * bool(base)}{statement.page}.html#{statement.id}"


def bibtex(statement: Statement, base: str) -> str:
    """A BibTeX entry, whose key is the id."""
    fields = {
        "author": f"{{{AUTHOR}}}",
        "title": f"{{{statement.title.translate(str.maketrans(_TEX))}}}",
        "howpublished": rf"In \emph{{{TITLE}}}, version {version('softmax-geometry')}",
        "note": f"Statement {statement.id}",
        "year": YEAR,
        "url": address(statement, base),
    }
    body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@misc{{{statement.id},\n{body}}}"


def markdown(statement: Statement, base: str) -> str:
    """One line of Markdown."""
    title = re.sub(r"([][_*])", r"\\\1", statement.title)
    return (
        f"[{title}]({address(statement, base)}), `{statement.id}`, in *{TITLE}*, "
        f"version {version('softmax-geometry')}."
    )


def find(name: str) -> Statement:
    """The statement with that id or URL. An id that has been replaced leads to its successor."""
    known, wanted = sources.statements(), name.strip().rpartition("#")[2]
    moved = {
        old.partition("#")[2]: new.partition("#")[2] for old, new in sources.redirects().items()
    }
    if (found := known.get(wanted) or known.get(moved.get(wanted, ""))) is None:
        words = re.sub(r"[\s.]+", "-", wanted.lower())
        near = [i for i in known if words and i.endswith(words)] or get_close_matches(words, known)
        hint = f"did you mean {' or '.join(near[:3])}?" if near else "the book's ledger lists them"
        raise ValueError(f"no statement has the id {wanted!r}: {hint}")
    return found
