"""The built site, in a real browser. Run `make book` first."""

import json
from pathlib import Path

import addresses
import pytest
import yaml
from sphinx.util.inventory import InventoryFile

from softmax_geometry.book import sources
from softmax_geometry.book.redirects import write_redirects
from softmax_geometry.comparison.catalogue import ITEMS

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]

# A formula can fail three ways: it is left as TeX, it is an error, or an unknown macro shows red.
BAD_FORMULAS = """async () => {
    const formulas = [...document.querySelectorAll('.math, .derivation')];
    if (formulas.length && window.MathJax?.startup) await MathJax.startup.promise;
    const broken = 'mjx-merror, [data-mjx-error], mjx-mtext[style*="red"], [mathcolor="red"]';
    return formulas.filter(f => !f.querySelector('mjx-container') || f.querySelector(broken))
        .map(f => f.textContent);
}"""
# Markup that the parser did not recognise stays in the prose, where no formula check sees it.
STRAY_MARKUP = r"""() => {
    const article = document.querySelector('article')?.cloneNode(true);
    const notProse = '.math, mjx-container, pre, code, script';
    article?.querySelectorAll(notProse).forEach(node => node.remove());
    return article?.textContent.match(/.{0,30}(\$|\\[a-z]+|:::|\]\().{0,30}/g) ?? [];
}"""

# Whatever is cut off sideways with no sign that it scrolls. On a desktop, no formula may scroll.
TOO_WIDE = """async () => {
    for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
    const edge = document.querySelector('article')?.getBoundingClientRect().right;
    const signed = e => [e, e.querySelector('figcaption') ?? e]
        .some(part => getComputedStyle(part, '::before').content.includes('Scroll'));
    const cutOff = [...document.querySelectorAll('article :is(div, pre, figure, mjx-container)')]
        .filter(e => e.checkVisibility() && e.scrollWidth > e.clientWidth + 2)
        .filter(e => getComputedStyle(e).overflowX != 'visible')
        .filter(e => !signed(e) || (e.matches('mjx-container') && innerWidth > 1000));
    const outside = [...document.querySelectorAll('article mjx-math')]
        .filter(f => f.checkVisibility() && !f.closest('.scrolls'))
        .filter(f => f.getBoundingClientRect().right > edge);
    const found = [...cutOff, ...outside].map(e => e.className + ' ' + e.textContent.slice(0, 60));
    return document.documentElement.scrollWidth > innerWidth ? [...found, 'the page'] : found;
}"""

# MathJax gives each glyph a box of the height and depth of its ink, which the browser then rounds
# outwards to whole pixels. So whatever clips must leave 2 pixels above and below. A stretched
# bracket is drawn by clipping its parts, and its whole box stands for them.
CROPPED = """() => [...document.querySelectorAll('article mjx-math')].filter(formula => {
    if (!formula.checkVisibility()) return false;
    const ink = [...formula.querySelectorAll('mjx-c:not(mjx-ext *), mjx-stretchy-v')]
        .map(glyph => glyph.getBoundingClientRect()).filter(box => box.height);
    for (let frame = formula; !frame.matches('article'); frame = frame.parentElement) {
        if (getComputedStyle(frame).overflow == 'visible') continue;
        const {top, left} = frame.getBoundingClientRect();
        const bottom = top + frame.clientTop + frame.clientHeight;
        if (ink.some(box => box.top < top + 2 || box.bottom > bottom - 2 || box.left < left - 0.5))
            return true;
    }
}).map(formula => formula.parentElement.textContent.slice(0, 60))"""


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
        context.set_default_timeout(180_000)  # on a busy core, a long chapter typesets slowly
        page = context.new_page()
        page.route("**/*", route)
        page.on("console", lambda m: m.type == "error" and found.append(f"console: {m.text}"))
        page.on("pageerror", lambda error: found.append(f"console: {error}"))
        page.goto(address, wait_until="networkidle")
        page.wait_for_function("!document.querySelector('article:not(.fitted)')")
        found += [f"formula: {text}" for text in page.evaluate(BAD_FORMULAS)]
        found += [f"markup: {text}" for text in page.evaluate(STRAY_MARKUP)]
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 700})
            found += [f"too wide for {width}: {text}" for text in page.evaluate(TOO_WIDE)]
            found += [f"cropped at {width}: {text}" for text in page.evaluate(CROPPED)]
    return found


@pytest.mark.parametrize("name", [*PAGES, "index", "genindex", "search"])
def test_every_page_typesets_with_no_error_and_no_outside_request(browser, origin, name):
    assert problems(browser, origin, name) == []


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (r'<span class="math">\(\frac{1}\)</span>', "formula"),
        (r'<span class="math">\(\nosuchmacro\)</span>', "formula"),
        (rf'<div class="math">\[{"x" * 120}\]</div>', "too wide"),
        (f'<div style="overflow: auto">{"x" * 200}</div>', "too wide"),
        (r'<p><span class="math" style="overflow: hidden">\(\tilde Z^\top\)</span></p>', "cropped"),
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


def test_a_formula_outside_the_themes_wrappers_is_typeset_and_scrolls_on_a_phone(browser, origin):
    wide = " + ".join([r"\tilde Z^{-\top}"] * 11)
    chain = rf'<div class="derivation"><p>\({wide}\)</p>\[{wide}\]</div></section>'
    assert problems(browser, origin, PAGES[0], lambda s: s.replace("</section>", chain, 1)) == []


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


def test_no_released_address_is_lost_and_every_new_one_is_listed(site):
    existing = addresses.current(site)
    assert addresses.lost(addresses.released(), existing, sources.redirects()) == []
    assert existing - addresses.released() == set(), "run `make addresses`"
    claims = json.loads((site / "claims.json").read_text("utf-8"))["claims"]
    assert {claim["url"] for claim in claims} <= existing


def test_a_moved_page_and_a_moved_statement_lead_to_their_new_places(browser, tmp_path):
    for name in ("kept", "new"):
        (tmp_path / f"{name}.html").write_text("<html><body></body></html>")
    write_redirects(tmp_path, {"part/old.html": "new.html", "kept.html#a": "new.html#b"})
    with browser.new_context() as context:
        for old, new in (
            ("part/old.html#x", "new.html#x"),
            ("kept.html#a", "new.html#b"),
            ("kept.html#other", "kept.html#other"),
        ):
            (page := context.new_page()).goto(f"{tmp_path.as_uri()}/{old}")
            page.wait_for_url(f"{tmp_path.as_uri()}/{new}", timeout=5000)


@pytest.mark.parametrize(
    "name",
    [
        "identifiability/equivalence",
        "closeness/small-kl",
        "closeness/logit-distance",
        "control/natural-step",
    ],
)
def test_a_slider_changes_its_figure_and_its_value(page, origin, name):
    page.goto(f"{origin}book/{name}.html")
    shown, value = page.locator(".slider img:visible"), page.locator(".slider output")
    before = shown.get_attribute("src"), value.inner_text()
    page.locator(".slider input").press("End")
    assert shown.get_attribute("src") != before[0]
    assert before[1] != value.inner_text() == shown.get_attribute("data-value")


def test_every_chapter_offers_its_notebook(site):
    for path in ROOT.glob("book/*/*.ipynb"):
        name = path.relative_to(ROOT).as_posix()
        assert (site / "_sources" / name).read_bytes() == path.read_bytes()
        assert f'href="../../_sources/{name}"' in (site / name).with_suffix(".html").read_text(
            "utf-8"
        )
