"""Local processes and Dask: kills, deadlines, and the same maps from both."""

import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from doubles.jobs import act
from doubles.projects import contents, sample_shot, sweep

from stokeslab.core import CancelledError, InputError, RunControl, StokeslabError
from stokeslab.export import Processing, run_batch
from stokeslab.export.jobs import runner
from stokeslab.export.jobs.runner import run_jobs


@pytest.fixture
def start(tmp_path):
    """Starts Python processes that can import the doubles, and ends them."""
    started, search_path = [], (str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH"))
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        "DASK_TEMPORARY_DIRECTORY": str(tmp_path),
    }

    def popen(*words):
        command = [sys.executable, *map(str, words)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env))
        return started[-1]

    yield popen
    for process in started:
        with process:
            process.kill()


def wait_for(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def test_a_dead_worker_costs_only_a_job_that_always_kills(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "ATTEMPTS", 2)
    jobs = [(action, tmp_path / action) for action in ("die once", "fail", "fine", "die")]
    outcomes = {outcome.job[0]: outcome for outcome in run_jobs(act, jobs, job_bytes=1e15)}
    assert [outcomes[job[0]].result for job in jobs] == ["die once", None, "fine", None]
    assert "planted" in outcomes["fail"].problem
    assert "died" in outcomes["die"].problem


def test_no_worker_outlives_a_killed_parent(tmp_path, start):
    marker = tmp_path / "pid"
    code = "import sys, doubles.jobs as j, stokeslab.export.jobs.runner as r;"
    parent = start("-c", code + "list(r.run_jobs(j.act, [('hang', sys.argv[1])]))", marker)
    wait_for(marker.exists)
    worker = psutil.Process(int(marker.read_text()))
    parent.kill()

    def gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(gone)


def test_impossible_requests_are_refused():
    for options in ({"workers": 0}, {"workers": 2, "scheduler": "x"}, {"scheduler": " "}):
        with pytest.raises(InputError):
            list(run_jobs(act, [("fine", "")], **options))
    assert "Install the same" in runner.attempt(act, ("fine", ""), "0.0.0")[1]


def test_dask_gives_the_local_maps_though_a_worker_is_killed(tmp_path, start, monkeypatch):
    pytest.importorskip("distributed")
    from stokeslab.export.jobs import cluster

    scheduler = start("-m", "doubles.jobs")
    local, remote, marker = tmp_path / "local", tmp_path / "remote", tmp_path / "frozen"
    for seed in range(2):
        sweep(local / f"{seed}.h5", seed)
        (local / f"{seed}.maps.h5").unlink()
    sample_shot(local / "shot.h5")
    shutil.copytree(local, remote)
    options, address = Processing(correct=True), scheduler.stdout.readline().strip()

    with monkeypatch.context() as patch:
        patch.setattr(cluster, "LOOK_S", 0.05)
        control = RunControl()
        threading.Timer(0.2, control.cancel).start()
        with pytest.raises(CancelledError):
            run_batch(remote, options, scheduler=address, control=control)
        patch.setattr(cluster, "NO_WORKER_S", 0.1)
        with pytest.raises(StokeslabError, match="no worker"):
            run_batch(remote, options, scheduler=address)

    doomed, control = start("-m", "doubles.jobs", address, marker), RunControl()
    with ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(run_batch, remote, options, scheduler=address, control=control)
            wait_for(marker.exists)
            start("-m", "doubles.jobs", address)
            assert list(remote.glob(".*.part"))
            doomed.kill()
            expected = run_batch(local, options, workers=1)
            report = running.result(120)
        finally:
            control.cancel()
    assert (report.problems, len(report.maps)) == ({}, 3)
    assert {path.name for path in remote.iterdir()} == {path.name for path in local.iterdir()}
    for ours, theirs in zip(expected.maps, report.maps, strict=True):
        assert ours.reason == theirs.reason != ""
        assert contents(ours.path) == contents(theirs.path)

    monkeypatch.setattr(cluster, "ANSWER_S", 0.5)
    psutil.Process(scheduler.pid).suspend()
    with pytest.raises(StokeslabError, match="cannot be used"):
        run_batch(remote, options, scheduler=address)
