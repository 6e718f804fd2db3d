"""The built site, in a real browser. Run `make book` first."""

import json
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml
from playwright.sync_api import sync_playwright
from sphinx.util.inventory import InventoryFile

from softmax_geometry.comparison.catalogue import ITEMS

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[1]
SITE = ROOT / "_build" / "html"
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]

# A formula can fail three ways: it is left as TeX, it is an error, or an unknown macro shows red.
BAD_FORMULAS = """async () => {
    const formulas = [...document.querySelectorAll('.math')];
    if (formulas.length && window.MathJax?.startup) await MathJax.startup.promise;
    const broken = 'mjx-merror, [data-mjx-error], mjx-mtext[style*="red"], [mathcolor="red"]';
    return formulas.filter(f => !f.querySelector('mjx-container') || f.querySelector(broken))
        .map(f => f.textContent);
}"""
# Markup that the parser did not recognise stays in the prose, where no formula check sees it.
STRAY_MARKUP = r"""() => {
    const article = document.querySelector('article')?.cloneNode(true);
    article?.querySelectorAll('.math, pre, code, script').forEach(node => node.remove());
    return article?.textContent.match(/.{0,30}(\$|\\[a-z]+|:::|\]\().{0,30}/g) ?? [];
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    if not (SITE / "claims.json").is_file():
        pytest.fail("the site is not built: run `make book`")
    return SITE


@pytest.fixture(scope="module")
def origin(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH, so the pages were not opened in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def problems(browser, origin, name, edit=None):
    """Open a page, with `edit` applied to its HTML, and list what is wrong with it."""
    found, address = [], f"{origin}{name}.html"

    def route(request):
        if not request.request.url.startswith(origin):
            found.append(f"outside request: {request.request.url}")
            request.abort()
        elif edit and request.request.url == address:
            html = edit((SITE / f"{name}.html").read_text("utf-8"))
            request.fulfill(body=html, content_type="text/html")
        else:
            request.continue_()

    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/*", route)
        page.on("console", lambda m: m.type == "error" and found.append(f"console: {m.text}"))
        page.on("pageerror", lambda error: found.append(f"console: {error}"))
        page.goto(address, wait_until="networkidle")
        found += [f"formula: {text}" for text in page.evaluate(BAD_FORMULAS)]
        found += [f"markup: {text}" for text in page.evaluate(STRAY_MARKUP)]
    return found


@pytest.mark.parametrize("name", [*PAGES, "index", "genindex", "search"])
def test_every_page_typesets_with_no_error_and_no_outside_request(browser, origin, name):
    assert problems(browser, origin, name) == []


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (r'<span class="math">\(\frac{1}\)</span>', "formula"),
        (r'<span class="math">\(\nosuchmacro\)</span>', "formula"),
        ("<p>an unclosed $x</p>", "markup"),
        ("<script>throw new Error('planted')</script>", "console"),
        ('<img src="http://example.invalid/pixel.png">', "outside request"),
    ],
)
def test_a_planted_fault_is_caught(browser, origin, fault, kind):
    found = problems(
        browser, origin, PAGES[0], lambda s: s.replace("</article>", f"{fault}</article>")
    )
    assert any(problem.startswith(kind) for problem in found)


def test_every_statement_has_a_permalink_and_an_inventory_entry(site):
    claims = json.loads((site / "claims.json").read_text("utf-8"))["claims"]
    with (site / "objects.inv").open("rb") as file:
        labels = InventoryFile.load(file, "", lambda _, path: path)["std:label"]
    assert claims
    for claim in claims:
        page, anchor = claim["url"].split("#")
        html = (site / page).read_text("utf-8")
        assert anchor == claim["id"]
        assert html.count(f'id="{anchor}"') == 1
        assert f'href="#{anchor}">#{anchor}</a>' in html
        assert labels[anchor][2] == claim["url"]


def test_every_line_of_a_report_cites_a_claim_and_is_documented(site):
    claims = {c["id"] for c in json.loads((site / "claims.json").read_text("utf-8"))["claims"]}
    assert {item.claim for item in ITEMS.values()} <= claims
    manual = (ROOT / "book/reference/report.md").read_text("utf-8")
    assert [key for key in ITEMS if f"`{key}`" not in manual] == []
