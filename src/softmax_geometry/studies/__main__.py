"""Run a study: ``python -m softmax_geometry.studies NAME``."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from . import NAMES, RESULTS, Study, get, run_study
from .sweep import own_device


def changed(study: Study, assignments: list[str]) -> Study:
    """The study with some settings replaced, in every job."""
    changes: dict[str, Any] = {}
    tables = [study.settings, *study.jobs]
    known = {name for table in tables for name in table}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or name not in known:
            raise ValueError(
                f"--set takes NAME=VALUE, with a name from: {', '.join(sorted(known))}"
            )
        try:
            value = json.loads(text)
        except json.JSONDecodeError:
            value = text
        examples = [table[name] for table in tables if name in table]
        if not _is_like(value, examples):
            raise ValueError(f"{name} takes a value like {json.dumps(examples[0])}, and not {text}")
        changes[name] = value
    jobs = [{name: v for name, v in job.items() if name not in changes} for job in study.jobs]
    return replace(study, settings={**study.settings, **changes}, jobs=jobs)


def _is_like(value: Any, examples: list[Any]) -> bool:
    """Whether a value has the type of some example. None, or no example, allows any."""
    if not examples or None in examples:
        return True
    if isinstance(value, list):
        lists = [example for example in examples if isinstance(example, list | tuple)]
        items = [item for example in lists for item in example]
        return bool(lists) and all(_is_like(item, items) for item in value)
    types = {type(example) for example in examples}
    return type(value) in types or (type(value) is int and float in types)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m softmax_geometry.studies", description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--out", type=Path, help="the CSV file (default: the book's stored one)")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a setting"
    )
    parser.add_argument("--folder", type=Path, help="where the data set's files are")
    parser.add_argument("--device", help="default: cuda if there is a GPU, else cpu")
    parser.add_argument("--workers", type=int, help="default: one on a GPU, else one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the jobs to a Dask cluster")
    return parser


def _where(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `run_study` that say where the jobs run."""
    if options.device not in (None, "auto"):
        try:
            torch.device(options.device)
        except RuntimeError as error:
            raise ValueError(f"{options.device} is not a device, such as cpu or cuda") from error
    if options.scheduler is not None:
        device = options.device or "auto"
        return {"scheduler": options.scheduler, "device": device, "workers": options.workers}
    device = own_device() if options.device in (None, "auto") else options.device
    if device.startswith("cuda") and own_device() != "cuda":
        raise ValueError(f"--device is {device}, but torch sees no GPU")
    return {"device": device, "workers": options.workers or (-1 if device == "cpu" else 1)}


def main(arguments: list[str] | None = None) -> int:
    """Run the study named on the command line."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.set and not options.out:
        parser.error("--set needs --out, so that the book's stored results are kept")
    path = options.out or RESULTS / f"{options.name}.csv"
    try:
        study = changed(get(options.name), options.set)
        if options.folder and "data" not in study.settings:
            raise ValueError(f"the {study.name} study reads no files, so it takes no --folder")
        files = {"folder": options.folder} if options.folder else {}
        run_study(study, path, **_where(options), **files)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted: run the same command to resume", file=sys.stderr)
        return 130
    except Exception as error:
        if not options.set:  # the book's own settings fail only through a bug
            raise
        print(f"error: a job failed with {' '.join(options.set)}: {error!r}", file=sys.stderr)
        return 1
    print(f"wrote {path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
