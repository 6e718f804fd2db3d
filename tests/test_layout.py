"""The map at the top of CONTRIBUTING.md: the layers, the limits, and no use of an old path."""

import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from softmax_geometry._moved import MOVED
from softmax_geometry._support.imports import imported_names
from softmax_geometry.book.ledger.notebooks import code_cells, find_notebooks

ROOT = Path(__file__).parents[1]
NAME = "softmax_geometry"
PACKAGE = ROOT / "src" / NAME

BASE = {"core", "_support", "_moved", "bounds"}
PROOFS = {"checks", "exact", "examples"}
NETWORKS = {"released", "adapters", "steering", "distillation"}
TEXT = {"corpus", "batteries"}
BELOW_THE_BOOK = BASE | PROOFS | NETWORKS | TEXT | {"comparison", "studies", "__init__"}
MAY_IMPORT = {
    **dict.fromkeys(["core", "_support", "_moved"], frozenset()),
    "bounds": {"core"},
    **dict.fromkeys(PROOFS, BASE | PROOFS),
    **dict.fromkeys(NETWORKS, BASE | NETWORKS),
    **dict.fromkeys(TEXT, BASE | NETWORKS | TEXT),
    "comparison": BASE | NETWORKS | TEXT,
    **dict.fromkeys(["studies", "__init__"], BASE | NETWORKS | TEXT | {"comparison"}),
    "book": BELOW_THE_BOOK,
    **dict.fromkeys(["benchmarks", "cli", "__main__"], BELOW_THE_BOOK | {"book", "cli"}),
}


def dotted(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


FILES = {dotted(path).removesuffix(".__init__"): path for path in PACKAGE.rglob("*.py")}


def imports_of(module):
    path = FILES[module]
    return set(imported_names(path.read_bytes(), dotted(path.parent)))


def our_modules(names):
    """For each name that is imported from the package, the module that holds it."""
    ours = [name for name in names if name.partition(".")[0] == NAME]
    return {name if name in FILES else name.rpartition(".")[0] for name in ours}


def room(module):
    return module.split(".")[1] if "." in module else "__init__"


def test_each_room_imports_only_what_the_map_allows():
    crossings = [
        f"{module} imports {other}"
        for module in FILES
        for other in our_modules(imports_of(module))
        if room(other) not in {room(module), *MAY_IMPORT[room(module)]}
    ]
    assert crossings == []


def test_the_mathematics_imports_only_numpy_and_scipy():
    modules = [module for module in FILES if room(module) in ("core", "bounds")]
    libraries = {name.partition(".")[0] for module in modules for name in imports_of(module)}
    assert libraries - sys.stdlib_module_names == {NAME, "numpy", "scipy"}


def test_no_modules_import_each_other_in_a_cycle():
    graph = {module: our_modules(imports_of(module)) - {module} for module in FILES}
    order = TopologicalSorter(graph).static_order()  # raises CycleError, which names the modules
    assert set(order) == set(FILES)


@pytest.mark.parametrize(("folder", "limit"), [(PACKAGE, 12), (PACKAGE / "studies", 8)])
def test_few_files_lie_loose(folder, limit):
    assert len([path for path in folder.iterdir() if path.is_file()]) <= limit


def test_every_folder_of_tests_mirrors_one_of_the_package():
    tests = ROOT / "tests"
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    assert {folder for folder in folders if not (PACKAGE / folder).is_dir()} <= {Path("release")}


def old_paths(names):
    return [old for name in names for old in MOVED if f"{name}.".startswith(f"{old}.")]


def names_written_in(text):
    """Dotted names of the package, also where they start from `sg` or `studies`."""
    starts = {NAME: NAME, "sg": NAME, "studies": f"{NAME}.studies"}
    found = re.findall(rf"(?<![\w./])({'|'.join(starts)})((?:\.\w+)+)", text)
    return [starts[start] + rest for start, rest in found]


def test_the_search_for_old_paths_finds_each_way_of_writing_one():
    imports = imported_names("from .. import rank\nfrom ..model import X", f"{NAME}.book")
    written = names_written_in("sg.fisher.f, studies.pairs, `softmax_geometry.llv`, sg.fisher_x")
    found = [old.rpartition(".")[2] for old in old_paths([*imports, *written])]
    assert found == ["rank", "model", "fisher", "pairs", "llv"]


def test_nothing_in_the_project_uses_an_old_path():
    about_old_paths = [PACKAGE / "_moved.py", ROOT / "tests" / "test_moved.py", Path(__file__)]
    files = [*ROOT.glob("*.md"), *ROOT.glob("*.yml"), ROOT / "Makefile", ROOT / "pyproject.toml"]
    files += [*ROOT.glob("book/**/*.md"), *find_notebooks(ROOT / "book"), *FILES.values()]
    files += [*ROOT.glob("tests/**/*.py"), *ROOT.glob("tests/*.toml")]
    found = {}
    for path in set(files) - set(about_old_paths):
        text = path.read_text("utf-8")
        names = names_written_in(text)
        if path.suffix == ".py":
            names += imported_names(text, dotted(path.parent) if PACKAGE in path.parents else None)
        if path.suffix == ".ipynb":
            names += imported_names("\n".join(cell.source for cell in code_cells(path)), None)
        if old := old_paths(names):
            found[path] = old
    assert found == {}
