"""Collect statements and checks from every page, fail the build on a gap, and write the ledger."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util import logging

from .. import fingerprints, sources
from ..theorems import stored_proofs
from . import buttons, by_paper, digests, previews, render
from .claims import NEEDS, Check, Claim, faults, parts
from .directives import Ledger, Proof, Statement
from .notebooks import cell_faults, code_cells, find_notebooks, stored_checks, stored_tables

logger = logging.getLogger(__name__)


@dataclass
class _Page:
    claims: list[Claim]
    checks: list[Check]
    faults: list[str]


def _pages(env: Any) -> dict[str, _Page]:
    return vars(env).setdefault("ledger_pages", {})


def _targets(box: Any) -> Iterator[str]:
    for link in box.findall(lambda n: isinstance(n, addnodes.pending_xref | nodes.reference)):
        yield (link.get("reftarget") or link.get("refid") or link.get("refuri", "")).lstrip("#")


def _read_page(app: Sphinx, doctree: Any) -> None:
    page = _pages(app.env)[app.env.docname] = _Page([], [], [])
    for box in doctree.findall(nodes.Element):
        if "claim" in box:
            page.claims.append(box.attributes.pop("claim"))
        elif "proof" not in box:
            continue
        elif not page.claims or page.claims[-1].proved:
            page.faults.append("a proof has no statement of its own before it")
            continue
        else:
            page.claims[-1].proved = True
        page.claims[-1].uses.extend(_targets(box))
    path = Path(app.env.doc2path(app.env.docname))
    written = sources.statements_on(app.env.docname, sources.prose(path)) if page.claims else []
    statements = {statement.id: statement for statement in written}
    for claim in page.claims:
        claim.fingerprint = fingerprints.of_statement(statements[claim.id])
        claim.not_proved = fingerprints.about_the_checks(statements[claim.id].text)
        claim.parts = parts(statements[claim.id].text)
    if path.suffix == ".ipynb":
        cells = code_cells(path)
        page.checks = stored_checks(cells)
        page.faults.extend(cell_faults(cells))
        tables, proofs = stored_tables(path), stored_proofs(path, lemmas=True)
        for claim in page.claims:
            claim.tables = tables.get(claim.id, [])
            records = proofs.get(claim.id, [])
            claim.cites = sorted({name for record in records for name in record["cites"]})
            claim.uses += [name for record in records for name in record["uses"]]


def _in_reading_order(env: Any) -> list[_Page]:
    return [_pages(env)[name] for name in env.collect_relations() if name in _pages(env)]


def _claims(env: Any) -> list[Claim]:
    """All claims in reading order, each with its checks and its links to other claims."""
    pages = _in_reading_order(env)
    stated = [claim for page in pages for claim in page.claims]
    known = {claim.id for claim in stated}
    claims = [
        replace(
            claim,
            uses=[u for u in dict.fromkeys(claim.uses) if u in known and u != claim.id],
            checks=[check for page in pages for check in page.checks if check.claim == claim.id],
        )
        for claim in stated
    ]
    for claim in claims:
        claim.used_by = [user.id for user in claims if claim.id in user.uses]
    return claims


def _audit(app: Sphinx, env: Any) -> None:
    claims = _claims(env)
    known, listed = {claim.id for claim in claims}, env.collect_relations()
    for claim, fault in faults(claims):
        logger.warning(f"{claim.id} {fault}", location=claim.page)
    for name, page in _pages(env).items():
        unknown = sorted({check.claim for check in page.checks} - known)
        for fault in page.faults + [f"a check names the unknown claim {u}" for u in unknown]:
            logger.warning(fault, location=name)
    for path in find_notebooks(Path(app.srcdir, "book")):
        if (name := path.relative_to(app.srcdir).with_suffix("").as_posix()) not in listed:
            logger.warning(f"{name}.ipynb is missing from the table of contents")


def _view(app: Sphinx, name: str, locate: render.Locate) -> str:
    env = app.env
    if name in by_paper.PAPERS:
        return by_paper.table(name, _claims(env), locate)
    if name == "studies":
        return digests.study_times()
    if name in ("chapters", "study-index"):
        pages = [p for p in env.collect_relations() if str(env.doc2path(p)).endswith(".ipynb")]
        titles = {page: env.titles[page].astext() for page in pages}
        if name == "study-index":
            return digests.study_index(Path(app.srcdir), titles, locate)
        return digests.chapter_times(Path(app.srcdir, "book/reference/times.json"), titles, locate)
    return getattr(render if name in ("table", "graph") else digests, name)(_claims(env), locate)


def _show(app: Sphinx, doctree: Any, docname: str) -> None:
    for holder in [node for node in doctree.findall(nodes.container) if "ledger" in node]:
        html = _view(app, holder["ledger"], partial(app.builder.get_relative_uri, docname))
        holder += nodes.raw("", html, format="html")


def _prepare_writing(app: Sphinx, env: Any) -> list[str]:
    """Write every page again, since each names the commit, and what uses its statements."""
    vars(env)["ledger_commit"] = buttons.commit_of_copy(Path(app.srcdir))
    return sorted(env.found_docs)


def _complete_boxes(app: Sphinx, doctree: Any, docname: str) -> None:
    if app.builder.format != "html":
        return
    buttons.add_buttons(app, doctree, docname, vars(app.env)["ledger_commit"])
    claims = {claim.id: claim for claim in _claims(app.env)}
    locate = partial(app.builder.get_relative_uri, docname)
    for box in doctree.findall(nodes.admonition):
        if "statement" in box["classes"] and (claim := claims.get(box["ids"][0])):
            box += nodes.raw("", render.neighbours(claim, claims, locate), format="html")


def _give_boxes_to_search(app: Sphinx, page: str, *_: Any) -> None:
    if page == "search":  # the other pages load them with their first preview
        app.add_js_file(previews.SCRIPT)


def _write_boxes(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        previews.write_boxes(Path(app.outdir), _claims(app.env))


def _write_json(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    claims = [
        {
            "id": claim.id,
            "kind": claim.kind,
            "title": claim.title,
            "source": claim.source,
            "provenance": claim.provenance,
            "url": f"{app.builder.get_target_uri(claim.page)}#{claim.id}",
            "uses": claim.uses,
            "checks": [{"level": check.level, "says": check.says} for check in claim.checks],
            "verdict": claim.verdict,
            "parts": [{"verdict": part.verdict, "says": part.says} for part in claim.parts],
            "used_by": claim.used_by,
            "fingerprint": claim.fingerprint,
            "cites": claim.cites,
            "not_proved": claim.not_proved,
        }
        for claim in _claims(app.env)
    ]
    text = json.dumps({"claims": claims}, ensure_ascii=False, indent=1)
    Path(app.outdir, "claims.json").write_text(text + "\n", encoding="utf-8")


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the directives and the steps that build the ledger."""
    app.setup_extension("softmax_geometry.book.edition")
    for kind in NEEDS:
        app.add_directive(kind, Statement)
    app.add_directive("proof", Proof)
    app.add_directive("ledger", Ledger)
    app.connect("env-purge-doc", lambda _, env, name: _pages(env).pop(name, None))
    app.connect("doctree-read", _read_page)
    app.connect("env-check-consistency", _audit)
    app.connect("env-updated", _prepare_writing)
    app.connect("doctree-resolved", _show)
    app.connect("doctree-resolved", _complete_boxes)
    app.connect("html-page-context", _give_boxes_to_search)
    app.connect("build-finished", _write_boxes)
    app.connect("build-finished", _write_json)
    return {"env_version": 5, "parallel_read_safe": False, "parallel_write_safe": True}
