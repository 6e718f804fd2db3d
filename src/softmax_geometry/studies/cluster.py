"""Run tasks on a Dask cluster, through joblib, on workers that have this very package."""

import asyncio
import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from joblib import Parallel, delayed, parallel_config

from .._support.extras import require_extra

PATIENCE = 5  # seconds, for a scheduler to answer and for its first worker to appear
_PACKAGE = Path(__file__).parents[1]
_ADVICE = "install the same version of softmax-geometry on every machine"

# A job seeds torch's one generator, so two jobs must never share a process at the same time.
_ONE_JOB = threading.Lock()


@cache
def edition() -> str:
    """The package's version, and a digest of its code, which tells apart two commits."""
    digest = hashlib.sha256()
    for file in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_text("utf-8").encode())
    return f"{version('softmax-geometry')} (code {digest.hexdigest()[:8]})"


@contextmanager
def run(tasks: Sequence[Callable[[], Any]], address: str) -> Iterator[Iterator[Any]]:
    """Send the tasks to the scheduler at `address`, and give their results as they finish."""
    require_extra("cluster", "a scheduler", "distributed")
    from distributed import KilledWorker

    with _connect(address) as client:
        _require_same_package(client, address)
        try:
            with parallel_config(backend="dask", client=client):
                # Every task is queued at once, so that a worker that joins later has work.
                sweep = Parallel(
                    n_jobs=-1, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
                )
                results = sweep(delayed(_alone)(task, edition()) for task in tasks)
                yield _while_connected(client, results, len(tasks))
        except KilledWorker as error:
            cause = "a job brought down every worker that tried it, perhaps for want of memory"
            raise OSError(f"{cause}; finished jobs are kept") from error
        except CancelledError as error:
            raise OSError(f"lost the scheduler at {address}; finished jobs are kept") from error


def _while_connected(client: Any, results: Iterator[Any], count: int) -> Iterator[Any]:
    """The results, awaited in another thread.

    joblib waits for ever if it loses its scheduler, or if Dask gives up on a task.
    """
    arrived: SimpleQueue[Any] = SimpleQueue()

    def collect() -> None:
        try:
            for result in results:
                arrived.put(result)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=collect, daemon=True).start()
    while count:
        try:
            result = arrived.get(timeout=1)
        except Empty:
            if client.status != "running":
                raise CancelledError from None
            abandoned = [future for future in client.submitted if future.status == "error"]
            if abandoned and (len(abandoned) == count or not client.nthreads()):
                raise abandoned[0].exception() from None
            continue
        if isinstance(result, Exception):
            raise result
        count -= 1
        yield result


def _connect(address: str) -> Any:
    from distributed import Client

    class RecordingClient(Client):
        """A client that keeps its futures, which joblib does not show."""

        submitted: list[Any]

        def submit(self, *arguments: Any, **options: Any) -> Any:
            future = super().submit(*arguments, **options)
            self.submitted.append(future)
            return future

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            role = thread.submit(asyncio.run, _role(address)).result()
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}") from error
    except ValueError as error:
        raise ValueError(f"{address!r} is not an address like tcp://HOST:8786: {error}") from error
    if role != "Scheduler":
        raise ValueError(f"{address} is a Dask {role.lower()}, and not a scheduler")
    client = RecordingClient(address)
    client.submitted = []
    return client


async def _role(address: str) -> str:
    """What listens at an address. Dask's own timeout misses a port that accepts and is silent."""
    from distributed import Security, rpc

    credentials = Security().get_connection_args("client")
    async with asyncio.timeout(PATIENCE), rpc(address, connection_args=credentials) as server:
        return (await server.identity())["type"]


def _require_same_package(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError as error:
        raise OSError(f"the scheduler at {address} has no workers yet") from error
    # The number is asked first, by a function that a worker has even if it lacks the package.
    for question, arguments in ((version, ["softmax-geometry"]), (edition, [])):
        ours = question(*arguments)
        for worker, theirs in client.run(question, *arguments, on_error="return").items():
            if theirs != ours:
                has = f"version {theirs}" if isinstance(theirs, str) else f"none ({theirs})"
                raise ValueError(f"the worker at {worker} has {has}, and not {ours}: {_ADVICE}")


def _alone(task: Callable[[], Any], expected: str) -> Any:
    if edition() != expected:  # this worker joined after the others were asked
        raise ValueError(f"a worker has version {edition()}, and not {expected}: {_ADVICE}")
    with _ONE_JOB:
        return task()
