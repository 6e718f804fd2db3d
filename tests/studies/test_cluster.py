"""Studies on a real Dask cluster, whose processes listen on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import softmax_geometry
from softmax_geometry import studies
from softmax_geometry.studies import cluster as remote
from softmax_geometry.studies.__main__ import main

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL"),
    pytest.mark.cluster,
]

# A job notes who runs it, and job 3 waits while the file "hold" exists.
CLIENT = """
import os, pathlib, signal, sys, time
import numpy as np
from softmax_geometry.studies import Study, cluster, run_study

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
cluster.RESTART = float(os.environ.get("RESTART", cluster.RESTART))

class Unreadable(Exception):
    def __init__(self, what, why):
        super().__init__(f"{what} {why}")

def run(*, seed, folder):
    with (folder / "calls").open("a") as calls:
        print(seed, os.getpid(), file=calls)
    while seed == 3 and (folder / "hold").exists():
        time.sleep(0.05)
    if seed == 3 and (folder / "die").exists():
        os._exit(1)
    if seed == 1 and (folder / "fail").exists():
        raise ArithmeticError("diverged")
    if seed == 1 and (folder / "garble").exists():
        raise Unreadable("the loss", "overflowed")
    return [{"value": np.random.default_rng(seed).normal()}]

study = Study("draws", run, {}, [{"seed": seed} for seed in range(6)], {}, ("seed",))
folder = pathlib.Path(sys.argv[1])
run_study(study, folder / "rows.csv", scheduler=(sys.argv + [None])[2], folder=folder)
"""


@contextmanager
def process(*arguments, **options):
    options.setdefault("stderr", subprocess.DEVNULL)
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as running:
        try:
            yield running
        finally:
            running.kill()


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Cluster:
    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        file = folder / "scheduler.json"
        where = ["--port", 0, "--scheduler-file", file]
        self.scheduler = self.start("scheduler", *where)
        wait_until(lambda: file.is_file() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False))

    def start(self, role, *arguments, **options):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = ["-m", f"distributed.cli.dask_{role}", *arguments, *local]
        return self.stack.enter_context(process(*command, cwd=self.folder, **options))

    def add_worker(self, **options):
        worker = self.start("worker", self.address, "--nthreads", 1, "--no-nanny", **options)
        wait_until(lambda: worker.pid in self.client.run(os.getpid, on_error="ignore").values())
        return worker

    def remove(self, pid):
        before = len(self.client.nthreads())
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: len(self.client.nthreads()) < before)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        started = Cluster(stack, tmp_path_factory.mktemp("cluster"))
        started.add_worker()
        started.add_worker()
        yield started


@pytest.fixture(scope="module")
def local_rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    subprocess.run([sys.executable, "-c", CLIENT, folder], check=True, capture_output=True)
    return studies.load(folder / "rows.csv")


def finish(folder, address):
    command = [sys.executable, "-c", CLIENT, folder, address]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


def calls(folder):
    lines = (folder / "calls").read_text().splitlines() if (folder / "calls").is_file() else []
    return [tuple(map(int, line.split())) for line in lines]


def kept(folder):
    return len(list((folder / "rows.csv.parts").glob("[0-9a-f]*")))


def test_a_real_study_gives_the_rows_of_a_local_run_and_records_its_device(cluster, tmp_path):
    small = ["teacher_steps=5", "student_steps=5", 'students=["l2"]']
    command = ["synth", *(word for setting in small for word in ("--set", setting)), "--out"]
    assert main([*command, str(tmp_path / "here.csv"), "--workers", "1"]) == 0
    assert main([*command, str(tmp_path / "there.csv"), "--scheduler", cluster.address]) == 0
    here, there = studies.load(tmp_path / "here.csv"), studies.load(tmp_path / "there.csv")
    assert list(there.columns) == list(here.columns)
    assert there["kl"].tolist() == pytest.approx(here["kl"].tolist(), rel=1e-3)
    assert there.attrs["device"] == here.attrs["device"] != "auto"


def test_a_worker_killed_in_mid_job_loses_nothing(cluster, local_rows, tmp_path):
    (tmp_path / "hold").touch()
    with process("-c", CLIENT, tmp_path, cluster.address) as client:
        wait_until(lambda: 3 in dict(calls(tmp_path)))
        cluster.remove(dict(calls(tmp_path))[3])
        (tmp_path / "hold").unlink()
        assert client.wait(240) == 0
    cluster.add_worker()
    assert len({pid for seed, pid in calls(tmp_path) if seed == 3}) == 2
    assert studies.load(tmp_path / "rows.csv").equals(local_rows)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_client_exits_and_resumes(cluster, local_rows, tmp_path, how):
    (tmp_path / "hold").touch()
    with process("-c", CLIENT, tmp_path, cluster.address) as client:
        wait_until(lambda: kept(tmp_path) >= 2 and 3 in dict(calls(tmp_path)))
        client.send_signal(how)
        assert client.wait(240) != 0
    (tmp_path / "hold").unlink()
    wait_until(lambda: not any(cluster.client.processing().values()))
    finished = kept(tmp_path)
    (tmp_path / "calls").unlink()
    assert finish(tmp_path, cluster.address).returncode == 0
    assert len(calls(tmp_path)) == 6 - finished
    assert studies.load(tmp_path / "rows.csv").equals(local_rows)


def test_one_failing_job_loses_no_other(cluster, local_rows, tmp_path):
    (tmp_path / "fail").touch()
    assert "ArithmeticError: diverged" in finish(tmp_path, cluster.address).stderr
    assert kept(tmp_path) == 5
    (tmp_path / "fail").unlink()
    assert finish(tmp_path, cluster.address).returncode == 0
    assert [seed for seed, _ in calls(tmp_path)[6:]] == [1]
    assert studies.load(tmp_path / "rows.csv").equals(local_rows)


def test_an_error_that_cannot_be_unpickled_is_shown_with_its_job(cluster, tmp_path):
    (tmp_path / "garble").touch()
    shown = finish(tmp_path, cluster.address).stderr
    assert "RuntimeError: Unreadable('the loss overflowed')\nIn the job {'seed': 1}" in shown
    assert kept(tmp_path) == 5


def test_a_task_that_cannot_be_pickled_is_refused(cluster):
    tasks = [threading.Lock().locked]
    with pytest.raises(TypeError), remote.run(tasks, cluster.address) as results:
        list(results)


@pytest.mark.parametrize("difference", ["number", "code"])
def test_a_worker_with_another_version_is_refused_before_any_job(cluster, tmp_path, difference):
    other = tmp_path / "other"
    if difference == "number":
        (about := other / "softmax_geometry-0.0.1.dist-info").mkdir(parents=True)
        (about / "METADATA").write_text("Name: softmax-geometry\nVersion: 0.0.1\n")
    else:
        copy = shutil.copytree(Path(softmax_geometry.__file__).parent, other / "softmax_geometry")
        with (copy / "bounds.py").open("a") as file:
            file.write("# another commit\n")
    odd = cluster.add_worker(env=os.environ | {"PYTHONPATH": str(other)})
    refusal = finish(tmp_path, cluster.address).stderr
    cluster.remove(odd.pid)
    assert "install the same version" in refusal
    assert calls(tmp_path) == []


def test_an_address_that_does_not_answer_gets_one_line(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert main(["synth", "--out", str(tmp_path / "rows.csv"), "--scheduler", address]) == 1
    assert capsys.readouterr().err == f"error: no Dask scheduler answers at {address}\n"
    assert list(tmp_path.iterdir()) == []


def test_a_lost_scheduler_ends_the_run_and_keeps_the_finished_jobs(tmp_path):
    (tmp_path / "hold").touch()
    with ExitStack() as stack:
        doomed = Cluster(stack, tmp_path)
        with pytest.raises(OSError, match="no workers yet"), remote.run([], doomed.address):
            pass
        doomed.add_worker()
        doomed.client.close()
        with process("-c", CLIENT, tmp_path, doomed.address, stderr=subprocess.PIPE) as client:
            wait_until(lambda: kept(tmp_path) >= 1 and 3 in dict(calls(tmp_path)))
            doomed.scheduler.kill()
            assert b"lost the scheduler" in client.communicate(timeout=240)[1]
    assert kept(tmp_path) >= 1


def test_a_job_that_brings_down_its_workers_ends_the_run_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    (tmp_path / "hold").touch()
    with ExitStack() as stack:
        doomed = Cluster(stack, tmp_path)
        doomed.add_worker()
        doomed.add_worker()
        with process("-c", CLIENT, tmp_path, doomed.address, stderr=subprocess.PIPE) as client:
            wait_until(lambda: kept(tmp_path) >= 1 and 3 in dict(calls(tmp_path)))
            (tmp_path / "die").touch()
            (tmp_path / "hold").unlink()
            assert b"brought down every worker" in client.communicate(timeout=240)[1]
    assert kept(tmp_path) >= 1


def test_a_lone_worker_runs_the_jobs_once_and_the_run_ends_without_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RESTART", "3")
    (tmp_path / "hold").touch()
    with ExitStack() as stack:
        doomed = Cluster(stack, tmp_path)
        worker = doomed.add_worker()
        with process("-c", CLIENT, tmp_path, doomed.address, stderr=subprocess.PIPE) as client:
            wait_until(lambda: 3 in dict(calls(tmp_path)))
            assert set(dict(calls(tmp_path)).values()) == {worker.pid}
            wait_until(lambda: kept(tmp_path) == len(calls(tmp_path)) - 1)
            # Dask would compute again any result that a dead worker still held.
            wait_until(lambda: not any(doomed.client.has_what().values()))
            worker.kill()
            assert b"every worker has died or left" in client.communicate(timeout=240)[1]


def test_a_job_that_exits_does_not_close_its_worker():
    with pytest.raises(RuntimeError, match=r"called sys\.exit"):
        remote._alone(sys.exit, remote.edition())


def test_a_worker_that_joins_later_checks_its_version_before_its_job():
    ran = []
    with pytest.raises(ValueError, match="install the same version"):
        remote._alone(lambda: ran.append(1), "0.0.1 (code 00000000)")
    assert ran == []
