"""A Sphinx extension that sends each address in ``book/redirects.json`` to its new place."""

import json
import posixpath
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

_SCRIPT = """<script id="redirects">(function follow(moved) {{
  const to = moved[location.hash] ?? (moved[""] && moved[""] + location.hash);
  if (to) location.replace(to);
  else addEventListener("hashchange", () => follow(moved), {{once: true}});
}})({})</script>"""
_STUB = """<!doctype html><html lang="en"><meta charset="utf-8"><title>This page has moved</title>
<link rel="icon" href="data:,"><body><p>This page has moved: see {}.</p></body></html>"""


def write_redirects(site: Path, redirects: dict[str, str]) -> None:
    """Give each old page a script that leaves it. A page that is gone gets a stub to hold one."""
    pages: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for old, new in redirects.items():
        page, mark, anchor = old.partition("#")
        pages[page][mark + anchor] = posixpath.relpath(new, posixpath.dirname(page) or ".")
    for page, moved in pages.items():
        links = ", ".join(f'<a href="{escape(to)}">{escape(to)}</a>' for to in moved.values())
        path = site / page
        html = path.read_text("utf-8") if path.exists() else _STUB.format(links)
        if '<script id="redirects">' not in html:
            path.parent.mkdir(parents=True, exist_ok=True)
            script = _SCRIPT.format(json.dumps(moved))
            path.write_text(html.replace("</body>", f"{script}</body>"), "utf-8")


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        listed = Path(app.srcdir, "book", "redirects.json").read_text("utf-8")
        write_redirects(Path(app.outdir), json.loads(listed))


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    app.connect("build-finished", _finish)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
