"""Plant the faults of `faults.toml` one at a time, and require the chapter to catch each.

Run it with `make mutate`, or `make mutate CLAIM=marconato-lemma-2`. The clone is not changed.
A fault counts as caught only if an assertion refuses it: a crash proves nothing about a check.
"""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from softmax_geometry.book import sources

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "softmax_geometry"
CAUGHT, NEXT_CELL = 3, "\n# %%\n"
RUNNER = f"""
import json, sys
from softmax_geometry.checks import CheckFailed, Refuted, Undecided
names = {{"__name__": "__main__"}}
for number, cell in enumerate(json.load(sys.stdin), start=1):
    try:
        exec(cell, names)
    except (CheckFailed, Refuted, Undecided) as error:
        print(number, str(error).partition(chr(10))[0], file=sys.stderr)
        sys.exit({CAUGHT})
"""


class Fault(NamedTuple):
    claim: str
    what: str
    old: str
    new: str
    module: str | None = None  # a file of the package; by default, the chapter's own code


def faults():
    listed = tomllib.loads(Path(__file__).with_name("faults.toml").read_text("utf-8"))
    return [Fault(claim, *fields) for claim, group in listed.items() for fields in group]


def chapter_code(page):
    cells = json.loads((ROOT / f"{page}.ipynb").read_text("utf-8"))["cells"]
    return NEXT_CELL.join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def planted(fault, page):
    """The text of the chapter or of the module, with the fault in it."""
    text = (PACKAGE / fault.module).read_text("utf-8") if fault.module else chapter_code(page)
    if (count := text.count(fault.old)) != 1:
        raise ValueError(f"{fault.claim}: {fault.old!r} occurs {count} times, and not once")
    return text.replace(fault.old, fault.new)


def run(page, fault=None, cells=None):
    """Run a chapter's first cells in an empty folder. Return the status and the last complaint."""
    code = planted(fault, page) if fault and not fault.module else chapter_code(page)
    with TemporaryDirectory() as folder:
        if fault and fault.module:
            copy = shutil.copytree(PACKAGE, Path(folder, PACKAGE.name))
            (copy / fault.module).write_text(planted(fault, page), "utf-8")
        given = json.dumps(code.split(NEXT_CELL)[:cells])
        settings = {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1", "PYTHONPATH": folder}
        options = {"cwd": folder, "env": os.environ | settings, "capture_output": True}
        done = subprocess.run(
            [sys.executable, "-c", RUNNER], input=given, encoding="utf-8", **options
        )
    return done.returncode, done.stderr.strip().rpartition("\n")[2]


def main(claims):
    pages = {name: statement.page for name, statement in sources.statements().items()}
    if not (chosen := [fault for fault in faults() if not claims or fault.claim in claims]):
        sys.exit(f"error: no fault is listed for {' '.join(claims)}")
    reached, caught = Counter(), 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda fault: run(pages[fault.claim], fault), chosen)
        for fault, (status, message) in zip(chosen, results, strict=True):
            if status == CAUGHT:
                cell, _, message = message.partition(" ")
                reached |= Counter({pages[fault.claim]: int(cell)})  # keeps the larger
                caught += 1
            verdict = {0: "SURVIVED", CAUGHT: "caught"}.get(status, "CRASHED")
            print(f"{verdict:9}{fault.claim}, {fault.what}\n{'':9}{message[:110]}", flush=True)
        # The control: with nothing planted, each chapter passes the cells that caught its faults.
        controls = pool.map(lambda page: run(page, cells=reached[page]), reached)
        for page, (status, message) in zip(reached, controls, strict=True):
            if status:
                sys.exit(f"error: {page} fails with no fault planted: {message}")
    print(f"{caught} of {len(chosen)} faults were caught")
    return caught < len(chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
