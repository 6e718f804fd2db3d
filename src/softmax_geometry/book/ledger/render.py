"""The ledger as HTML: a table of claims, and a graph of what uses what."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from html import escape
from itertools import groupby
from textwrap import shorten

from ...checks.blocks import LABELS
from .claims import Claim

Locate = Callable[[str], str]  # from a page's name to its address

ROW, MARGIN, WIDTH = 22, 190, 700
_FORMULA = r'<span class="math notranslate nohighlight">\\(\1\\)</span>'
MOST_UNFOLDED = 4  # a longer list of neighbours is folded away


def typeset(text: str) -> str:
    """Plain words as HTML, with each formula between dollar signs marked for MathJax."""
    return re.sub(r"\$([^$]+)\$", _FORMULA, escape(text))


def link(claim: Claim, locate: Locate) -> str:
    """A claim's title, as a link to it."""
    return f'<a href="{locate(claim.page)}#{claim.id}">{escape(claim.title)}</a>'


def neighbours(claim: Claim, claims: Mapping[str, Claim], locate: Locate) -> str:
    """What a claim uses, and what uses it."""
    items = ""
    for label, names in (("Uses", claim.uses), ("Used by", claim.used_by)):
        links = " · ".join(
            link(replace(claims[name], title=_short_title(claims[name], claim)), locate)
            for name in names
        )
        if len(names) > MOST_UNFOLDED:
            summary = f"<summary>{label} {len(names)} statements</summary>"
            items += f"<li><details>{summary}{links}</details></li>"
        elif names:
            items += f"<li>{label}: {links}</li>"
    return f'<ul class="links">{items}</ul>' if items else ""


def _short_title(claim: Claim, seen_from: Claim) -> str:
    """Its number if it has one, with its paper if that is another. Two papers have a Theorem 5."""
    numbered = re.match(r"(\w+ [\w.]*\d)\. ", claim.title)
    if not numbered:
        return claim.title
    paper = claim.source.partition(",")[0]
    return numbered[1] if seen_from.source.startswith(paper) else f"{numbered[1]} of {paper}"


def _filters(claims: list[Claim]) -> str:
    """A search box and three menus. ``book.js`` hides the rows that do not match."""
    menus = ""
    for name in ("kind", "provenance", "verdict"):
        values = dict.fromkeys(filter(None, (getattr(claim, name) for claim in claims)))
        options = "".join(f"<option>{value}</option>" for value in values)
        menus += f'<select name="{name}" aria-label="{name}"><option value="">any {name}</option>'
        menus += f"{options}</select>"
    words = '<input name="words" type="text" aria-label="Words" placeholder="Words, id or paper">'
    return f'<form class="filters">{words}{menus}<output aria-live="polite"></output></form>'


def _scope(claim: Claim) -> str:
    """What the machine's proof cites, and what it leaves out."""
    notes = [f"The machine's proof cites {', '.join(claim.cites)}."] if claim.cites else []
    if claim.not_proved:
        notes.append(typeset(claim.not_proved))
    return "".join(f'<p class="scope">{note}</p>' for note in notes)


def table(claims: list[Claim], locate: Locate) -> str:
    """One row for each claim, which unfolds to what its checks say."""
    rows, by_id = [], {claim.id: claim for claim in claims}
    for claim in claims:
        counts = Counter(check.level for check in claim.checks)
        badges = " ".join(
            f'<b class="level {level}">{label}{f" ×{counts[level]}" * (counts[level] > 1)}</b>'
            for level, label in LABELS.items()
            if level in counts
        )
        lines = "".join(
            f"<li><i>{LABELS[c.level]}</i>: {escape(c.says)}</li>" for c in claim.checks
        )
        checks = f"<details><summary>{badges}</summary><ul>{lines}</ul></details>" if lines else ""
        standing = " · ".join(filter(None, [claim.kind, claim.provenance, claim.verdict]))
        rows.append(
            f'<tr data-kind="{claim.kind}" data-provenance="{claim.provenance}" data-verdict='
            f'"{claim.verdict or ""}" data-source="{escape(claim.source)}">'
            f"<td>{link(claim, locate)}<br>"
            f"<small><code>{claim.id}</code> {standing}</small>"
            f"{neighbours(claim, by_id, locate)}</td><td>{checks}{_scope(claim)}</td></tr>"
        )
    head = "<thead><tr><th>Statement</th><th>Checks</th></tr></thead>"
    body = f"<tbody>{''.join(rows)}</tbody>"
    return f'{_filters(claims)}<table class="table ledger">{head}{body}</table>'


def graph(claims: list[Claim], locate: Locate) -> str:
    """The claims in reading order, with an arc from each up to those that it uses.

    A list with arcs stays legible at any length, and needs no layout program on the machine.
    """
    shown = [claim for claim in claims if claim.kind != "pitfall"]
    height, y = {}, 0
    for _, chapter in groupby(shown, key=lambda claim: claim.page):
        for claim in chapter:
            height[claim.id] = y = y + ROW
        y += ROW // 2
    groups = []
    for claim in shown:
        here, arcs = height[claim.id], ""
        for there in (height[used] for used in claim.uses if used in height):
            reach = (MARGIN - 8) * ((here - there) / y) ** 0.6
            arcs += (
                f'<path d="M{MARGIN},{here} A{reach:.1f},{(here - there) / 2} 0 0 1 '
                f'{MARGIN},{there}"/><circle class="used" cx="{MARGIN}" cy="{there}" r="8"/>'
            )
        groups.append(
            f'<g class="{claim.kind}">{arcs}<a href="{locate(claim.page)}#{claim.id}">'
            f'<circle cx="{MARGIN}" cy="{here}" r="5"/><text x="{MARGIN + 14}" y="{here + 4}">'
            f"{escape(shorten(claim.title, 72, placeholder='…'))}</text></a></g>"
        )
    return (
        f'<div class="graph"><svg viewBox="0 0 {WIDTH} {y + ROW}" role="group" aria-label="The '
        f'statements in reading order, joined to those that they use">{"".join(groups)}</svg></div>'
    )
