"""The study mechanism, on a study that only counts."""

import os
import signal
import subprocess
import sys
from contextvars import ContextVar
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from softmax_geometry import studies
from softmax_geometry.studies.__main__ import changed

ATTEMPT = ContextVar("attempt")


def counting(calls, fail_at=None):
    """The calls and the interrupt belong to the attempt, so they are kept out of the code."""
    ATTEMPT.set((calls, fail_at))

    def run(*, seed, scale):
        calls, fail_at = ATTEMPT.get()
        if seed == fail_at:
            raise KeyboardInterrupt
        calls.append(seed)
        return [{"i": i, "value": scale * seed + i, "list": np.arange(i + 1) / 3} for i in range(2)]

    jobs = [{"seed": seed} for seed in range(5)]
    return studies.Study("counting", run, {"scale": 10}, jobs, jobs[0], ("seed", "i"))


EXPECTED = [10 * seed + i for seed in range(5) for i in range(2)]


def test_rows_come_back_with_how_they_were_made(tmp_path):
    studies.run_study(counting([]), path := tmp_path / "rows.csv", progress=False)
    rows = studies.load(path)
    assert rows["value"].tolist() == pd.read_csv(path, comment="#")["value"].tolist() == EXPECTED
    assert rows["list"][1] == [0, 0.333333]
    assert (rows.attrs["format"], rows.attrs["settings"]) == (1, {"scale": 10})
    assert rows.attrs["versions"]["numpy"] == np.__version__
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_study_resumes_with_no_row_lost_or_doubled(tmp_path):
    calls, path = [], tmp_path / "rows.csv"
    path.write_text("earlier results")
    for fail_at in (2, 4):
        with pytest.raises(KeyboardInterrupt):
            studies.run_study(counting(calls, fail_at), path, progress=False)
        assert path.read_text() == "earlier results"
    studies.run_study(counting(calls), path, progress=False)
    assert calls == [0, 1, 2, 3, 4]
    assert studies.load(path)["value"].tolist() == EXPECTED


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_study_resumes_too(tmp_path):
    code = """
import os, pathlib, signal, sys
from softmax_geometry.studies import Study, run_study
def run(*, seed, scale):
    print(seed, flush=True)
    if str(seed) == sys.argv[2]:
        os.kill(os.getpid(), signal.SIGKILL)
    return [{"i": i, "value": scale * seed + i} for i in range(2)]
jobs = [{"seed": seed} for seed in range(5)]
run_study(Study("counting", run, {"scale": 10}, jobs, {}, ("seed", "i")), pathlib.Path(sys.argv[1]))
"""
    path = tmp_path / "rows.csv"
    killed = subprocess.run([sys.executable, "-c", code, path, "3"], capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    resumed = subprocess.run([sys.executable, "-c", code, path, "never"], capture_output=True)
    assert resumed.stdout.split() == [b"3", b"4"]
    assert studies.load(path)["value"].tolist() == EXPECTED


def test_jobs_finished_under_other_settings_are_not_reused(tmp_path):
    path = tmp_path / "rows.csv"
    with pytest.raises(KeyboardInterrupt):
        studies.run_study(replace(counting([], 3), settings={"scale": 7}), path, progress=False)
    studies.run_study(counting([]), path, progress=False)
    assert studies.load(path)["value"].tolist() == EXPECTED


def test_jobs_finished_by_other_code_are_not_reused(tmp_path):
    def faulty(*, seed, scale):
        if seed == 3:
            raise KeyboardInterrupt
        return [{"i": i, "value": -1} for i in range(2)]

    path = tmp_path / "rows.csv"
    with pytest.raises(KeyboardInterrupt):
        studies.run_study(replace(counting([]), run=faulty), path, progress=False)
    studies.run_study(counting([]), path, progress=False)
    assert studies.load(path)["value"].tolist() == EXPECTED


def test_a_readers_joblib_backend_is_used(tmp_path):
    def run(*, seed, scale):
        return [{"value": scale * seed + i, "process": os.getpid()} for i in range(2)]

    path = tmp_path / "rows.csv"
    with parallel_config(backend="loky", n_jobs=2):
        studies.run_study(replace(counting([]), run=run), path, progress=False)
    rows = studies.load(path)
    assert os.getpid() not in set(rows["process"])
    assert rows["value"].tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"), [("a,b\n1,2\n", "not a study's file"), ("# format: 2\na\n1\n", "upgrade")]
)
def test_other_files_are_refused(tmp_path, text, message):
    (path := tmp_path / "rows.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        studies.load(path)


def test_a_failing_job_stops_no_other_and_only_it_is_run_again(tmp_path):
    def run(*, seed, scale):
        calls, broken = ATTEMPT.get()
        calls.append(seed)
        if seed == broken:
            raise ArithmeticError("diverged")
        return [{"i": i, "value": scale * seed + i} for i in range(2)]

    calls, path = [], tmp_path / "rows.csv"
    with pytest.raises(ArithmeticError, match="diverged") as failure:
        studies.run_study(replace(counting(calls, 1), run=run), path, progress=False)
    assert "{'seed': 1}" in failure.value.__notes__[0]
    studies.run_study(replace(counting(calls), run=run), path, progress=False)
    assert calls == [0, 1, 2, 3, 4, 1]
    assert studies.load(path)["value"].tolist() == EXPECTED


@pytest.mark.parametrize("name", [".", "file/rows.csv"])
def test_a_path_that_cannot_be_written_is_refused_before_any_job(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises((ValueError, OSError)):
        studies.run_study(counting(calls := []), tmp_path / name, progress=False)
    assert calls == []


@pytest.mark.parametrize(
    "assignment", ["steps=1e1", "steps=ten", "steps=true", "steps=null", "widths=2", "widths=[2.5]"]
)
def test_a_setting_of_the_wrong_type_is_refused(assignment):
    study = replace(counting([]), settings={"steps": 10, "rate": 0.1, "widths": (2, 4)})
    with pytest.raises(ValueError, match="takes a value like"):
        changed(study, [assignment])
    settings = changed(study, ["rate=1", "widths=[8]"]).settings
    assert settings == {"steps": 10, "rate": 1, "widths": [8]}
