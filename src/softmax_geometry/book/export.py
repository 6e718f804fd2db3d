"""Copy the book's sources out of the installed package, and build its site."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .sources import PARTS, root


def copy_out(folder: Path) -> None:
    """Copy the chapters and the site's configuration into a new or empty folder."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder; nothing was overwritten")
    origin = root()
    if folder.resolve().is_relative_to(origin / "book"):
        raise ValueError(f"{folder} is inside the book itself: choose another place")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as draft:  # an interrupted copy leaves the folder empty
        skipped = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(
            origin / "book", Path(draft, "book"), ignore=skipped, copy_function=shutil.copyfile
        )
        for part in PARTS[1:]:
            shutil.copyfile(origin / part, Path(draft, part))
        for part in PARTS:
            Path(draft, part).rename(folder / part)


def build(folder: Path) -> Path:
    """Build the site from the stored outputs, and return its front page."""
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    done = subprocess.run(
        [*command, str(folder.resolve()), "--quiet"],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise ValueError(f"the site did not build: to see why, run jupyter-book build {folder}")
    return folder / "_build" / "html" / "index.html"
