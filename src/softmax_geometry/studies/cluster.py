"""Run tasks on a Dask cluster, through joblib, on workers that have this very package."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from joblib import Parallel, ParallelBackendBase, delayed

from .._support.extras import require_extra

PATIENCE = 5  # seconds, for a scheduler to answer and for its first worker to appear
RESTART = 60  # seconds, for a worker to come back when none is left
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
    from distributed.comm import CommClosedError

    with _connect(address) as client:
        _require_same_package(client, address)
        sweep = Parallel(
            backend=_Backend(client),
            n_jobs=-1,
            return_as="generator_unordered",
            batch_size=1,
            pre_dispatch="all",  # so that a worker that joins later has work
        )
        try:
            ended = sweep(delayed(_alone)(task, edition()) for task in tasks)
            yield _results(client, ended, len(tasks))
        except KilledWorker as error:
            cause = "a job brought down every worker that tried it, perhaps for want of memory"
            raise OSError(f"{cause}; finished jobs are kept") from error
        except (CancelledError, CommClosedError) as error:
            raise OSError(f"lost the scheduler at {address}; finished jobs are kept") from error


class _Backend(ParallelBackendBase):
    """Sends each task to Dask, and gives back its future when it has ended.

    joblib's own Dask backend runs the tasks on the client if there is only one worker, and waits
    for ever for a task that Dask gives up on, or that cannot be pickled.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # with 1, joblib would run the tasks itself

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> list[Any]:
        # Not its result: Python would wait for this thread at exit, even after an interrupt.
        return [future]


def _results(client: Any, ended: Iterator[Any], count: int) -> Iterator[Any]:
    """The results as they finish. After the last, the first error is raised."""
    arrived: SimpleQueue[Any] = SimpleQueue()

    def collect() -> None:  # in a thread, since Dask waits for ever for a worker
        for future in ended:
            if future.cancelled():  # as when the client closes, and can fetch no more
                arrived.put(CancelledError())
                continue
            try:
                (outcome,) = future.result()  # a batch of one task
            except BaseException as error:
                outcome = error
            future.release()  # or Dask would run it again if its worker died
            arrived.put(outcome)

    threading.Thread(target=collect, daemon=True).start()
    errors = []
    for _ in range(count):
        outcome = _next(arrived, client)
        if isinstance(outcome, BaseException):
            errors.append(outcome)
        else:
            yield outcome
    if errors:
        raise errors[0]


def _next(arrived: SimpleQueue[Any], client: Any) -> Any:
    """What arrives next, for as long as there are a scheduler and a worker."""
    last_seen = time.monotonic()
    while time.monotonic() - last_seen < RESTART:
        with suppress(Empty):
            return arrived.get(timeout=1)
        if client.status != "running":
            raise CancelledError
        try:
            if client.nthreads():
                last_seen = time.monotonic()
        except OSError as error:
            raise CancelledError from error
    raise OSError("every worker has died or left; finished jobs are kept")


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            role = thread.submit(asyncio.run, _role(address)).result()
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}") from error
    except ValueError as error:
        raise ValueError(f"{address!r} is not an address like tcp://HOST:8786: {error}") from error
    if role != "Scheduler":
        raise ValueError(f"{address} is a Dask {role.lower()}, and not a scheduler")
    return Client(address)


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
        try:
            return task()
        except SystemExit as error:  # which would close each worker in turn, for good
            raise RuntimeError(f"a job called sys.exit({error.code!r})") from error
