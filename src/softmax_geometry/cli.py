"""The ``softmax-geometry`` command."""

import argparse
import json
import os
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from . import __version__
from ._support.extras import require_extra
from ._support.files import write_whole
from ._support.outputs import checked_output
from .book import cite_command
from .book.export import build, copy_out
from .comparison import CONTEXTS, compare
from .comparison.wording import printable
from .core.cautions import SoftmaxGeometryWarning
from .released.images import image_files


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="softmax-geometry",
        description="What a softmax model's predictions fix about its representations.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_compare(commands)
    _add_book(commands)
    _add_cite(commands)
    return parser


def _add_compare(commands: Any) -> None:
    about = "measure what two models share, and which bounds say anything about them"
    command = commands.add_parser("compare", help=about, description=about)
    command.set_defaults(run=_compare)
    add = command.add_argument
    add("a", metavar="A", help="the reference: a hub name, a model's folder, or an .npz file")
    add("b", metavar="B", help="the other model")
    add("--device", default="cpu", help="where the networks run, such as cuda (default cpu)")
    add("--seed", type=int, default=0, metavar="N", help="for the nulls (default 0)")

    add = command.add_argument_group("inputs of the networks").add_argument
    add(
        "--texts",
        type=Path,
        metavar="PATH",
        help="a file with a text on each line, a .jsonl, .json or .csv, or a folder of images",
    )
    add("--contexts", type=int, metavar="N", help=f"or N from the book's text (default {CONTEXTS})")
    add("--field", metavar="NAME", help="the field or column of the file that holds the texts")
    add("--encoding", metavar="NAME", help="the file's, if not UTF-8, UTF-16 or Windows-1252")
    add("--all-positions", action="store_true", help="take every token of each text as an input")
    add("--chat", action="store_true", help="put each text in the tokenizer's chat template")
    add("--prefix", metavar="TEXT", help="what an encoder-decoder has already written")

    add = command.add_argument_group("outputs").add_argument
    add("--json", type=Path, metavar="FILE", help="write the report as JSON")
    add("--html", type=Path, metavar="FILE", help="write it as one page, with plots")
    add("--quiet", action="store_true", help="show no progress")


def _add_book(commands: Any) -> None:
    about = "copy the book's chapters into a new folder, and build the site there"
    command = commands.add_parser("book", help=about, description=about)
    command.set_defaults(run=_book)
    command.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    command.add_argument("--no-build", action="store_true", help="only copy")


def _add_cite(commands: Any) -> None:
    about = "cite the book's statements and sections, or verify the citations in your notes"
    command = commands.add_parser("cite", help=about, description=about)
    command.set_defaults(run=_cite)
    add = command.add_argument
    add("id", nargs="*", metavar="ID", help="an id such as marconato-theorem-5, or an address")
    add("--base-url", metavar="URL", help="where the site is published")
    add = command.add_mutually_exclusive_group().add_argument
    add("--markdown", action="store_true", help="one line of Markdown, in place of BibTeX")
    add("--paper", action="store_true", help="the BibTeX entry of the statement's paper")
    add("--list", nargs="*", metavar="WORD", help="list what can be cited and has these words")
    add("--verify", nargs="+", type=Path, metavar="FILE", help="fail if a citation has changed")


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    if options.run is _cite:  # argparse leaves over the ids that follow an option
        options.id += [word for word in rest if not word.startswith("-")]
        rest = [word for word in rest if word.startswith("-")]
        takes_no_id = bool(options.verify) or options.list is not None
        if takes_no_id == bool(options.id):
            parser.error("cite takes one of these: some IDs, --list, or --verify")
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def _outputs(options: argparse.Namespace) -> dict[str, Path]:
    """The files to write. They are checked first, so that no long run ends with nowhere to go."""
    used = [Path(options.a), Path(options.b)]
    if not all(path.expanduser().exists() for path in used) and find_spec("huggingface_hub"):
        from huggingface_hub.constants import HF_HUB_CACHE

        used.append(Path(HF_HUB_CACHE))
    if options.texts is not None:
        is_folder = options.texts.expanduser().is_dir()
        used += image_files(options.texts) if is_folder else [options.texts]
    found: dict[str, Path] = {}
    for form in ("json", "html"):
        if (given := getattr(options, form)) is not None:
            found[form] = checked_output(given, f"--{form}", [*used, *found.values()])
    return found


def _show(text: str) -> None:
    """Print, also to a terminal that lacks some of the characters."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _cite(options: argparse.Namespace) -> int:
    if options.verify:
        answer = cite_command.verify_files(options.verify)
    elif options.list is not None:
        answer = cite_command.list_places(options.list)
    elif options.paper:
        answer = cite_command.cite_papers(options.id)
    else:
        answer = cite_command.cite(
            options.id, as_markdown=options.markdown, base_url=options.base_url
        )
    for line in answer.lines:
        _show(line)
    for remark in answer.remarks:
        print(printable(remark), file=sys.stderr)
    return answer.status


def _compare(options: argparse.Namespace) -> None:
    outputs = _outputs(options)
    if options.seed < 0:
        raise ValueError(f"--seed must not be negative, but is {options.seed}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SoftmaxGeometryWarning)  # they are the report's notes
        report = compare(
            options.a,
            options.b,
            texts=options.texts,
            contexts=options.contexts,
            device=options.device,
            progress=not options.quiet,
            rng=options.seed,
            field=options.field,
            encoding=options.encoding,
            all_positions=options.all_positions,
            chat=options.chat,
            prefix=options.prefix,
        )
    try:
        if path := outputs.get("json"):
            write_whole(path, json.dumps(report.to_dict(), allow_nan=False, indent=1) + "\n")
        if path := outputs.get("html"):
            write_whole(path, report.to_html())
    finally:  # if a file cannot be written, the result is still shown
        _show(str(report))


def _book(options: argparse.Namespace) -> None:
    folder = options.folder.expanduser()
    if not options.no_build:
        require_extra("book", "building the site")
    copy_out(folder)
    print(f"The chapters are in {folder / 'book'}", flush=True)
    if not options.no_build:
        print(f"Open {build(folder)} in a browser")


def main(arguments: list[str] | None = None) -> int:
    """Run one command. A failure is one line on standard error, and a non-zero status."""
    options = _options(arguments)
    try:
        status = options.run(options)
    except BrokenPipeError:  # the reader has gone, as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, ImportError, MemoryError, RuntimeError) as error:
        text = " ".join(str(error).split()) or "there is not enough memory: use fewer inputs"
        print(f"error: {printable(text)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        return 130
    return status or 0
