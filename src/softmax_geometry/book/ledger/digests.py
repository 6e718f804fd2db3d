"""The generated reference pages, as HTML: reproductions, pitfalls, studies, and run times."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from .claims import VERDICTS, Claim
from .notebooks import code_cells
from .render import Locate, link, typeset

_STUDY_USED = re.compile(r"""studies\.(?:get|load|recompute)\(\s*["']([\w-]+)["']""")


def html_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], style: str = "ledger"
) -> str:
    """A table whose cells are HTML."""
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{c}</td>" for c in row) + "</tr>" for row in rows)
    return (
        f'<table class="table {style}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )


def _published(claims: list[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim.verdict not in (None, "measured")]


def verdicts(claims: list[Claim], locate: Locate) -> str:
    """Every experiment that repeats a published one, with its verdict and those of its parts."""
    counts = Counter(claim.verdict for claim in _published(claims))
    summary = ", ".join(f"{counts[v]} {v}" for v in VERDICTS if counts[v])
    rows = []
    for claim in _published(claims):
        rows.append([link(claim, locate), f"<b>{claim.verdict}</b>"])
        rows += [[f'<p class="part">{typeset(p.says)}</p>', p.verdict] for p in claim.parts]
    return f"<p>In all: {summary}.</p>" + html_table(["Claim", "Verdict"], rows)


def figures(claims: list[Claim], locate: Locate) -> str:
    """The tables that set the published figures beside ours, as their chapters print them."""
    return "".join(
        f'<p class="digest"><b>{escape(claim.source)}</b><br>{link(claim, locate)}: '
        f"<i>{claim.verdict}</i></p>"
        + "".join(f'<div class="wide">{table}</div>' for table in claim.tables)
        for claim in _published(claims)
        if claim.tables
    )


def pitfalls(claims: list[Claim], locate: Locate) -> str:
    """Every pitfall, with what its check showed."""
    rows = [
        [link(claim, locate).replace("Pitfall: ", ""), escape(claim.checks[0].says)]
        for claim in claims
        if claim.kind == "pitfall" and claim.checks
    ]
    return html_table(["What is true", "What the check shows"], rows)


def chapter_times(path: Path, titles: Mapping[str, str], locate: Locate) -> str:
    """The stored time of each chapter in `titles`, and the versions that it was taken with."""
    stored = json.loads(path.read_text("utf-8"))
    rows = [
        [f'<a href="{locate(page)}">{escape(title)}</a>', stored["seconds"].get(page, "not timed")]
        for page, title in titles.items()
    ]
    minutes = sum(stored["seconds"].values()) / 60
    versions = ", ".join(f"{name} {number}" for name, number in stored["versions"].items())
    about = (
        f"<p>Together they took {minutes:.0f} minutes, on {stored['machine']}, with {versions}.</p>"
    )
    return about + html_table(["Chapter", "Seconds"], rows)


def studies_used(chapter: Path) -> set[str]:
    """The studies that a notebook's code asks for by name."""
    return {name for cell in code_cells(chapter) for name in _STUDY_USED.findall(cell.source)}


def study_index(root: Path, titles: Mapping[str, str], locate: Locate) -> str:
    """Every study, with its own description and the chapters in `titles` that use it."""
    from ... import studies

    used = {page: studies_used(root / f"{page}.ipynb") for page in titles}
    rows = []
    for name in studies.NAMES:
        pages = [page for page in titles if name in used[page]]
        links = [f'<a href="{locate(page)}">{escape(titles[page])}</a>' for page in pages]
        rows.append([f"<code>{name}</code>", escape(studies.description(name)), "; ".join(links)])
    table = html_table(["Name", "What it asks", "Chapters"], rows, style="studies")
    return f'<div class="wide">{table}</div>'


def study_times() -> str:
    """What each study's file says about how it was made."""
    from ... import studies

    found = {name: studies.load(name).attrs for name in studies.NAMES}
    revisions = {m: r for about in found.values() for m, r in about["revisions"].items()}
    versions = Counter(json.dumps(about["versions"]) for about in found.values())
    lines = [
        f"<p>{count} of the {len(found)} were made with "
        + ", ".join(f"{name} {number}" for name, number in json.loads(listed).items())
        + ".</p>"
        for listed, count in versions.items()
    ]
    seconds = {name: a.get("processor_seconds", a["seconds"]) for name, a in found.items()}
    times = [[f"<code>{name}</code>", f"{seconds[name] / 60:.0f}"] for name in found]
    models = [
        [model, f"<code>{revision[:12]}</code>"] for model, revision in sorted(revisions.items())
    ]
    return (
        "".join(lines)
        + html_table(["Study", "Minutes"], times)
        + html_table(["Model", "Revision"], models)
    )
