"""Sweep a study over its jobs, in parallel, so that an interrupt loses no finished job."""

import hashlib
import json
import platform
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
from joblib import Parallel, delayed
from tqdm import tqdm

from .._support.files import write_whole
from . import cluster
from .fingerprint import fingerprint
from .storage import plain, write

Row = dict[str, Any]
PACKAGES = ("softmax-geometry", "numpy", "scipy", "scikit-learn", "torch", "transformers")


@dataclass(frozen=True)
class Study:
    """A function from settings and a seed to rows, with the jobs to run it on."""

    name: str
    """Also the name of its stored file."""
    run: Callable[..., list[Row]]
    """Takes every setting, and `device`, as a keyword."""
    settings: Mapping[str, Any]
    """What the jobs share."""
    jobs: Sequence[Mapping[str, Any]]
    """What each job adds or changes, its seed included."""
    live: Mapping[str, Any]
    """A cheap job whose rows are among the stored ones, for a chapter to recompute."""
    keys: Sequence[str]
    """The columns that identify a row."""
    revisions: Mapping[str, str] = field(default_factory=dict)
    """The released models that it uses."""

    def rows(self, job: Mapping[str, Any], **resources: Any) -> list[Row]:
        """Run one job. Each row starts with those of its settings that are keys."""
        settings = {**self.settings, **job}
        head = {name: settings[name] for name in self.keys if name in settings}
        found = self.run(**settings, **resources)
        return [{name: plain(value) for name, value in (head | row).items()} for row in found]


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def own_device() -> str:
    """The GPU if this process sees one, and otherwise the CPU."""
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def _attempt(study: Study, job: Mapping[str, Any], resources: Row) -> Row | Exception:
    """A job's rows and how they were made, or its error, which must not stop the other jobs."""
    if resources.get("device") == "auto":
        resources = resources | {"device": own_device()}
    clock, processor = time.perf_counter(), time.process_time()
    try:
        rows = study.rows(job, **resources)
    except Exception as error:
        failure = _portable(error)
        failure.add_note(f"In the job {dict(job)}:\n{traceback.format_exc()}")
        return failure
    return {
        "rows": rows,
        "seconds": time.perf_counter() - clock,
        "processor_seconds": time.process_time() - processor,
        "device": str(resources.get("device") or ""),
        "versions": _versions(),
    }


def _portable(error: Exception) -> Exception:
    """The error, or only its words if another process could not rebuild it."""
    try:
        cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(repr(error))
    return error


def _keyed(key: str, task: Callable[[], Row | Exception]) -> tuple[str, Row | Exception]:
    return key, task()


def _listed(values: Iterable[str]) -> str:
    return ", ".join(sorted(set(values)))


def _key(settings: Mapping[str, object], conditions: Mapping[str, object]) -> str:
    identity = json.dumps([settings, conditions], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:20]


def run_study(
    study: Study,
    path: Path,
    *,
    workers: int | None = None,
    progress: bool = True,
    scheduler: str | None = None,
    **resources: Any,
) -> None:
    """Run every job that an earlier attempt did not finish, then write all the rows to `path`.

    Finished jobs wait in a folder beside `path`, named by their settings, code, device and
    versions, so a job is reused only where it would be run the same way. The code is the study's
    function, the values that it refers to, its file, and what that imports from this package or
    from your own modules. Workers return their rows and write nothing, so any joblib backend that
    yields results as they finish will do. If a job fails, the others are still run and kept, and
    then its error is raised.

    Parameters
    ----------
    study
        What to run.
    path
        The CSV file. An existing one is replaced only when the new one is complete.
    workers
        How many jobs to run at once. By default, what ``joblib.parallel_config`` says.
    progress
        Show a progress bar.
    scheduler
        The address of a Dask scheduler, all of whose workers then take the jobs.
    resources
        Passed to the study's function: `device`, or a data `folder`. With ``device="auto"``
        each worker takes its GPU if it has one.
    """
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder: name the CSV file to write")
    if scheduler is not None and workers is not None:
        raise ValueError("a scheduler uses all of its workers, so their number cannot be given")
    if not study.jobs:
        raise ValueError(f"the {study.name} study has no jobs")
    conditions = {
        "study": study.name,
        "keys": list(study.keys),
        "code": fingerprint(study.run),
        "versions": _versions(),
        "revisions": dict(study.revisions),
        "resources": {name: str(value) for name, value in resources.items()},
    }
    jobs = {_key({**study.settings, **job}, conditions): job for job in study.jobs}
    waiting = path.with_name(f"{path.name}.parts")
    waiting.mkdir(parents=True, exist_ok=True)
    tasks = [
        partial(_keyed, key, partial(_attempt, study, job, resources))
        for key, job in jobs.items()
        if not (waiting / key).is_file()
    ]
    try:
        runner = _here(tasks, workers) if scheduler is None else cluster.run(tasks, scheduler)
        with runner as finished:
            done = len(jobs) - len(tasks)
            counted = tqdm(finished, study.name, len(jobs), initial=done, disable=not progress)
            _keep(counted, waiting)
        parts = [json.loads((waiting / key).read_text(encoding="utf-8")) for key in jobs]
        rows = [row for part in parts for row in part["rows"]]
        write(path, rows, _about(study, jobs.values(), parts))
        for key in jobs:
            (waiting / key).unlink()
    finally:
        if not any(waiting.iterdir()):
            waiting.rmdir()


@contextmanager
def _here(tasks: Sequence[Callable[[], Any]], workers: int | None) -> Iterator[Iterator[Any]]:
    sweep = Parallel(n_jobs=workers, return_as="generator_unordered", batch_size=1)
    yield sweep(delayed(task)() for task in tasks)


def _keep(finished: Iterable[tuple[str, Row | Exception]], folder: Path) -> None:
    """Store each job as it finishes. After the last, raise the first error."""
    errors = []
    for key, outcome in finished:
        if isinstance(outcome, Exception):
            errors.append(outcome)
        else:
            write_whole(folder / key, json.dumps(outcome))
    if errors:
        raise errors[0]


def _about(study: Study, jobs: Iterable[Mapping[str, Any]], parts: list[Row]) -> Row:
    """How the rows were made. Where the workers differed, every value is listed."""
    libraries = parts[0]["versions"]
    return {
        "study": study.name,
        "settings": dict(study.settings),
        "jobs": [dict(job) for job in jobs],
        "versions": {name: _listed(p["versions"][name] for p in parts) for name in libraries},
        "revisions": dict(study.revisions),
        "device": _listed(part["device"] for part in parts) or None,
        "seconds": round(sum(part["seconds"] for part in parts)),
        "processor_seconds": round(sum(part["processor_seconds"] for part in parts)),
    }
