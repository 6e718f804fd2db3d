"""The ledger, on a one-chapter book built with the real extension."""

import io
import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace
from sphinx.util.inventory import InventoryFile

from softmax_geometry.book.fingerprints import fingerprint

CONF = """
extensions = ["myst_nb", "softmax_geometry.book.ledger.extension"]
myst_enable_extensions = ["colon_fence"]
nb_execution_mode = "off"
exclude_patterns = ["out", "book/stray.ipynb"]
"""
INDEX = "# Book\n```{toctree}\nbook/chapter\n```\n```{ledger} graph\n```\n```{ledger} table\n```"
PROSE = """# Chapter
:::{definition} A thing
:id: thing
:provenance: derived here
Text.
:::
:::{theorem} Theorem 1. A <fact>
:id: fact
:source: A paper
:provenance: reconstructed
Text.
:::
:::{proof}
By [the definition](#thing).
:::
"""
LINES = [f"✓ {level} [fact] it is so" for level in ("symbolic", "numeric", "breaks")]


def build(root, *, prose=PROSE, lines=LINES, stray=False, **cell):
    """Build the book, and return its warnings."""
    outputs = [new_output("display_data", {"text/plain": line}) for line in lines]
    code = new_code_cell(**{"source": "pass", "execution_count": 1, "outputs": outputs} | cell)
    notebook = new_notebook(cells=[new_markdown_cell(prose), code])
    notebook.metadata.language_info = {"name": "python"}
    (root / "book").mkdir()
    for name in ["chapter", "stray"] if stray else ["chapter"]:
        nbformat.write(notebook, root / "book" / f"{name}.ipynb")
    (root / "conf.py").write_text(CONF)
    (root / "index.md").write_text(INDEX)
    warnings, out = io.StringIO(), root / "out"
    with docutils_namespace():
        Sphinx(root, root, out / "html", out / "doctrees", "html", None, None, warnings).build()
    return warnings.getvalue()


def test_a_complete_chapter_reaches_the_page_the_json_and_the_inventory(tmp_path):
    assert build(tmp_path) == ""
    site = tmp_path / "out" / "html"
    assert json.loads((site / "claims.json").read_text("utf-8"))["claims"][1] == {
        "id": "fact",
        "kind": "theorem",
        "title": "Theorem 1. A <fact>",
        "source": "A paper",
        "provenance": "reconstructed",
        "url": "book/chapter.html#fact",
        "uses": ["thing"],
        "checks": [
            {"level": level, "says": "it is so"} for level in ("symbolic", "numeric", "breaks")
        ],
        "verdict": None,
        "parts": [],
        "used_by": [],
        "fingerprint": fingerprint("Theorem 1. A <fact>", "Text.", ""),
        "cites": [],
        "not_proved": "",
    }
    assert json.loads((site / "claims.json").read_text("utf-8"))["claims"][0]["used_by"] == ["fact"]
    chapter = (site / "book/chapter.html").read_text("utf-8")
    assert 'Used by: <a href="#fact">Theorem 1 of A paper</a>' in chapter
    assert 'Uses: <a href="#thing">A thing</a>' in chapter
    with (site / "objects.inv").open("rb") as file:
        labels = InventoryFile.load(file, "", lambda _, path: path)["std:label"]
    assert labels["fact"][2] == "book/chapter.html#fact"
    ledger = (site / "index.html").read_text("utf-8")
    assert (ledger.count("<path "), ledger.count("Theorem 1. A &lt;fact&gt;")) == (1, 2)
    assert 'Used by: <a href="book/chapter.html#fact">' in ledger


EXPERIMENT = ":::{experiment} A trial\n:id: trial\n:provenance: derived here\nText.\n:::\n"
FIGURE = new_output("display_data", {"image/png": "AAAA"})


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"lines": LINES[1:]}, "fact has no proved or symbolic check"),
        ({"lines": ["✓ general [fact] a step", *LINES[1:]]}, "has no proved or symbolic check"),
        ({"lines": LINES[::2]}, "fact has no numeric check"),
        ({"lines": LINES[:2]}, "fact has no breaks check"),
        ({"lines": [*LINES, "✓ exact [fcat] a slip"]}, "names the unknown claim fcat"),
        ({"prose": PROSE.partition(":::{proof}")[0]}, "fact has no proof"),
        (
            {"prose": PROSE.replace("Text.", "See [this](#fact).", 1)},
            "uses fact, which comes later",
        ),
        ({"prose": PROSE.replace(":source: A paper\n", "")}, "needs a :source:"),
        ({"prose": PROSE + EXPERIMENT}, "trial has no verdict"),
        ({"prose": PROSE + EXPERIMENT}, "trial has no measured check"),
        ({"prose": PROSE + EXPERIMENT.replace("trial\n:p", "thing\n:p")}, "thing is stated twice"),
        ({"stray": True}, "book/stray.ipynb is missing from the table of contents"),
        ({"execution_count": None}, "code cell 1 is unexecuted"),
        ({"source": "# NBVAL_IGNORE_OUTPUT"}, "tells nbval to skip"),
        ({"metadata": {"tags": ["nbval-skip"]}}, "tells nbval to skip"),
        ({"source": "print(f'≈{score}')"}, "writes the mask"),
        ({"outputs": [FIGURE]}, "figure with no alt text"),
    ],
)
def test_a_gap_is_a_warning_and_so_fails_the_build(tmp_path, fault, message):
    assert message in build(tmp_path, **fault)


@pytest.mark.parametrize("overall", ["partly reproduced", "reproduced"])
def test_each_part_of_an_experiment_has_its_own_verdict(tmp_path, overall):
    box = f""":::{{experiment}} A trial
:id: trial
:provenance: derived here
:verdict: {overall}
- *Reproduced:* the sign.
- *Not reproduced:* the size, of
  [the thing](#thing).
:::
"""
    warnings = build(tmp_path, prose=PROSE + box, lines=[*LINES, "✓ measured [trial] it ran"])
    assert ("a part of it is not reproduced" in warnings) == (overall == "reproduced")
    claims = json.loads((tmp_path / "out/html/claims.json").read_text())["claims"]
    assert claims[-1]["parts"] == [
        {"verdict": "reproduced", "says": "the sign."},
        {"verdict": "not reproduced", "says": "the size, of the thing."},
    ]
