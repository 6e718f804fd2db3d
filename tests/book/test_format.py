"""The chapters' plain Markdown: how it is read, what the build makes of it, and what is stored."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from softmax_geometry.book import myst, needs, sources, tidy
from softmax_geometry.book.refresh import refresh, refresh_prose

NOTEBOOKS = {page: path for page, path in sources.pages().items() if path.suffix == ".ipynb"}
BOX = """<blockquote id="trial">

**A trial**

It gave:

1. one thing.

**Verdict: measured.**

<small>experiment `trial` · A paper, Table 1 · reconstructed</small>

</blockquote>

*Proof.* Look. ∎"""
DIRECTIVES = """:::{experiment} A trial
:verdict: measured
:source: A paper, Table 1
:provenance: reconstructed
:id: trial

It gave:

1. one thing.
:::
:::{proof}
Look.
:::"""


@pytest.mark.parametrize("text", [BOX, DIRECTIVES])
def test_a_box_is_read_whole_in_either_form(text):
    assert sources.statements_on("page", [text]) == [
        sources.Statement(
            *("trial", "experiment", "A trial", "page", "A paper, Table 1", "reconstructed"),
            verdict="measured",
            text="It gave:\n\n1. one thing.",
            proof="Look.",
        )
    ]


def test_a_box_shown_as_code_is_no_statement():
    assert sources.statements_on("page", [f"```markdown\n{BOX}\n```\n\nEnd with `∎`."]) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("`trial`", "`trail`", "a box is"),
        ("\n\n</blockquote>", "", "a box is"),
        ("**A trial**", "A trial", "a box is"),
        ('<blockquote id="trial">', "", "a box is"),
        ("experiment", "lemma", "the kinds are"),
        (" ∎", "", "a proof opens"),
        ("*Proof.*", "Proof.", "a proof opens"),
        ("∎", "∎\n\n*Proof.* Again. ∎", "no statement of its own"),
    ],
)
def test_a_malformed_box_is_an_error_that_names_its_page(old, new, message):
    with pytest.raises(ValueError, match=f"page: .*{message}"):
        sources.statements_on("page", [BOX.replace(old, new), BOX.replace("trial", "next")])


def test_plain_text_keeps_words_formulas_and_stable_numbers():
    text = (
        'By [$[a]$ *and* b](x.ipynb#cell-id=y), <!-- why -->\n<data value="n">768</data> and '
        '<data value="../x.ipynb::share">≈0.5</data> give $a^* b^*$, says '
        '<cite title="k">K (2020)</cite>.'
    )
    assert sources.plain(text) == "By $[a]$ and b, 768 and share give $a^* b^*$, says K (2020)."


def test_the_addresses_come_from_the_environment_or_else_the_settings(monkeypatch):
    settings = "other:\n  url: no\nrepository:\n  branch: main\n  url: 'https://example.org/r'\n"
    monkeypatch.setattr(sources, "_text", lambda _: settings)
    monkeypatch.setenv("BOOK_BASE_URL", "https://example.org/site")
    monkeypatch.setenv("BOOK_REPOSITORY_URL", "")
    assert sources.base_url() == "https://example.org/site"
    assert sources.repository_url() == "https://example.org/r"


@pytest.fixture
def small_book(tmp_path):
    """Two chapters, as an author writes them. The second leans on the first."""
    (tmp_path / "book/reference").mkdir(parents=True)
    (tmp_path / "_toc.yml").touch()
    (tmp_path / "book/reference/references.bib").write_text(
        r"@misc{k, author = {Rodol{\`a}, E. and Kim, B.}, year = {2020}}"
    )
    code = "from softmax_geometry.book.notebook import quote\nquote(size=1200)"
    first = [
        new_markdown_cell(f'# First\n\n## A part\n\nIt is <data value="size">?</data>.\n\n{BOX}'),
        new_code_cell(code, metadata={"tags": ["hide-input"]}),
        new_markdown_cell("*Figure.* What\nto see.\n\nMore."),
    ]
    second = (
        '# Second\n\n[](#trial) [](first.ipynb#a-part) <data value="first.ipynb::size">7</data> '
        '<cite title="k"></cite> <cite title="k">()</cite>'
    )
    declared = {"book": {"trains": True}, "stray": 1}
    nbformat.write(new_notebook(cells=first, metadata=declared), tmp_path / "book/first.ipynb")
    nbformat.write(new_notebook(cells=[new_markdown_cell(second)]), tmp_path / "book/second.ipynb")
    return tmp_path / "book/first.ipynb", tmp_path / "book/second.ipynb"


def test_refresh_fills_in_the_prose_and_the_build_reads_it_back(small_book):
    first, second = small_book
    refresh(first)
    stored = nbformat.read(first, as_version=4)
    opening, box, guard, code, _ = stored.cells
    assert opening.source.endswith('It is <data value="size">1,200</data>.')
    assert (box.id, box.source, guard.source) == ("trial", BOX, tidy.GUARD)
    assert code.metadata.jupyter == {"source_hidden": True}
    assert needs.declared(first).trains and "stray" not in stored.metadata
    assert '::size">1,200</data>' in sources.prose(second)[0]

    refresh_prose(second)
    assert sources.prose(second)[0].endswith(
        "[A trial](first.ipynb#cell-id=trial) [A part](first.ipynb#A-part) "
        '<data value="first.ipynb::size">1,200</data> '
        '<cite title="k">Rodolà and Kim (2020)</cite> <cite title="k">(Rodolà and Kim, 2020)</cite>'
    )
    built = myst.read(second).cells[0].source
    assert built.endswith(
        "[A trial](#trial) [A part](first.ipynb#a-part) "
        "{glue:text}`first.ipynb::size:s` {cite:t}`k` {cite:p}`k`"
    )
    *_, figure, after = myst.read(first).cells
    assert figure.metadata.mystnb["figure"]["caption"] == "What to see."
    assert after.source == "More."


def test_a_link_to_a_heading_is_not_taken_by_a_statement_of_the_same_name(small_book):
    first, second = small_book
    text = "# Second\n\n## Trial\n\n[heading](second.ipynb#trial) [box](#trial)"
    nbformat.write(new_notebook(cells=[new_markdown_cell(text)]), second)
    refresh_prose(second)
    assert sources.prose(second)[0].endswith(f"[heading](#Trial) [box]({first.name}#cell-id=trial)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a](#nowhere)", "#nowhere is no statement"),
        ("[a](third.ipynb)", "third.ipynb is not a page"),
        ('<data value="lost">1</data>', "no cell of second.ipynb quotes lost"),
        ('<cite title="lost"></cite>', "lost is not in references.bib"),
    ],
)
def test_refresh_names_what_leads_nowhere(small_book, text, message):
    nbformat.write(new_notebook(cells=[new_markdown_cell(text)]), small_book[1])
    with pytest.raises(ValueError, match=message):
        refresh_prose(small_book[1])


@pytest.mark.parametrize("text", ["<data value=size>1</data>", "*Figure.* Of nothing."])
def test_the_build_refuses_what_it_cannot_convert(tmp_path, text):
    notebook = nbformat.writes(new_notebook(cells=[new_markdown_cell(text)]))
    with pytest.raises(ValueError, match=r"cannot read|no code cell"):
        myst.convert(notebook, tmp_path / "chapter.ipynb")


@pytest.mark.parametrize("entry", [{"download": []}, {"downloads": "gpt2"}, {"trains": "no"}])
def test_a_misspelt_need_is_an_error(tmp_path, entry):
    nbformat.write(new_notebook(metadata={"book": entry}), tmp_path / "chapter.ipynb")
    with pytest.raises(ValueError, match=r"chapter\.ipynb"):
        needs.declared(tmp_path / "chapter.ipynb")


@pytest.fixture(scope="module")
def book():
    return tidy.Book(sources.root())


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_a_chapter_has_nothing_stale(book, page):
    fresh = book.tidied(NOTEBOOKS[page])
    tidy.add_guard(fresh)
    stored = nbformat.read(NOTEBOOKS[page], as_version=4)
    assert stored.cells == fresh.cells, f"run: make refresh CHAPTER={page}.ipynb"


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_a_chapter_has_no_markup_that_jupyter_would_show_raw(page):
    raw = re.compile(r"^ *(:::|```\{|\(.+\)=$|% |\$\$ *\()|\{[a-z:]+\}`|\[\]\(", re.MULTILINE)
    for cell in nbformat.read(NOTEBOOKS[page], as_version=4).cells:
        assert "caption" not in cell.metadata.get("mystnb", {}).get("figure", {})
        if cell.cell_type == "markdown":
            assert not raw.search(cell.source)


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_a_chapter_declares_the_models_that_it_loads_by_name(page):
    cells = nbformat.read(NOTEBOOKS[page], as_version=4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    named = re.findall(r'load_(?:model|network)\((?:"([\w-]+)")?', code)
    downloads = needs.declared(NOTEBOOKS[page]).downloads
    assert downloads or not named
    assert set(named) - {""} <= set(downloads)
