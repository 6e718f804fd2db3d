"""What the book says about itself: citations, headline figures, and the list of planted faults."""

import json
import re
from pathlib import Path

import addresses
import mutation
import pytest
import yaml

import softmax_geometry as sg
from softmax_geometry.book import citing, sources

ROOT = Path(__file__).parents[2]
STATEMENTS = sources.statements()


def test_the_base_url_is_read_as_yaml_would(monkeypatch):
    monkeypatch.delenv("BOOK_BASE_URL", raising=False)  # the workflow sets it
    for value in ('""', "https://example.org/x", '"https://example.org/x/"'):
        text = f"html:\n  baseurl: {value}  # a comment\n"
        monkeypatch.setattr(sources, "_text", lambda _, text=text: text)
        assert sources.base_url() == yaml.safe_load(text)["html"]["baseurl"]


def test_the_citation_file_describes_this_version():
    found = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert (found["title"], found["version"]) == (citing.TITLE, sg.__version__)


def test_an_address_is_lost_unless_a_redirect_leads_to_one_that_exists():
    promised, existing = {"a.html", "a.html#x", "b.html#y"}, {"c.html", "c.html#x", "b.html#z"}
    assert addresses.lost(promised, existing, {}) == sorted(promised)
    assert addresses.lost(promised, existing, {"a.html": "c.html", "b.html#y": "b.html#z"}) == []
    assert addresses.lost({"b.html#y"}, existing, {"b.html#y": "gone.html"}) == ["b.html#y"]


def test_only_one_page_speaks_of_the_record():
    pages = [ROOT / "README.md", *ROOT.glob("book/**/*.md"), *ROOT.glob("book/*/*.ipynb")]
    pattern = re.compile(r"\b(NOTE|LIT|THEORY|CLAIM|QUESTION)-\d{3}\b|research record")
    assert [p.name for p in pages if pattern.search(p.read_text("utf-8"))] == ["record.md"]


def glued(page, name):
    cells = json.loads((ROOT / f"book/{page}.ipynb").read_text("utf-8"))["cells"]
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        if output.get("metadata", {}).get("scrapbook", {}).get("name") == name:
            return "".join(*output["data"].values()).strip("'≈")
    raise KeyError(name)


@pytest.mark.parametrize(
    ("words", "page", "name"),
    [
        ("uses all {} of its", "identifiability/released-models", "gpt2_r"),
        ("their predictions at {},", "geometry/agreement", "natural_output"),
        ("geometry at {}.", "geometry/agreement", "natural_middle"),
        ("measured over predicted is {}.", "control/steering", "ratio_median"),
        ("explains {} of the variance", "beyond/relative-error", "certified_share"),
        ("chance is {} and", "beyond/relative-error", "shuffled_share"),
    ],
)
def test_the_readme_quotes_the_chapters_figures(words, page, name):
    readme = " ".join((ROOT / "README.md").read_text("utf-8").split())
    assert words.format(glued(page, name)) in readme


def test_every_theorem_has_a_fault_that_can_still_be_planted():
    faults = mutation.faults()
    for fault in faults:
        compile(mutation.planted(fault, STATEMENTS[fault.claim].page), fault.claim, "exec")
    theorems = {name for name, statement in STATEMENTS.items() if statement.kind == "theorem"}
    assert theorems - {fault.claim for fault in faults} == set()


def test_no_cell_that_a_reader_is_shown_is_over_thirty_lines():
    folded = {"hide-input", "hide-cell", "remove-input", "remove-cell"}
    too_long = [
        (path.name, cell["id"])
        for path in ROOT.glob("book/*/*.ipynb")
        for cell in json.loads(path.read_text("utf-8"))["cells"]
        if cell["cell_type"] == "code" and len(cell["source"]) > 30
        if folded.isdisjoint(cell["metadata"].get("tags", []))
    ]
    assert too_long == []
