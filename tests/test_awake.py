"""The computer is kept awake while work runs, and no longer."""

import ctypes
import os
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from helpers import hooks_at_frame, small_settings, small_world

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.app.cli.terminal import reporting_failures
from stokeslab.core import awake
from stokeslab.export.jobs.runner import run_jobs


def comes_true(condition):
    deadline_s = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline_s:
        time.sleep(0.01)
    return condition()


@pytest.fixture
def is_awake(monkeypatch):
    """As Windows would have it: the state belongs to the thread that set it."""
    states = {}
    kernel = SimpleNamespace(
        SetThreadExecutionState=lambda flags: states.update({threading.get_ident(): flags.value})
    )
    monkeypatch.setattr(awake, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setattr(awake, "BRIEF_S", 0.01)
    return lambda: 0x8000_0001 in list(states.values())


def test_during_jobs_and_commands_even_if_they_fail(is_awake):
    (outcome,) = run_jobs(lambda _: comes_true(is_awake), [0], workers=1)
    assert outcome.result
    assert not is_awake()
    with reporting_failures():
        during = comes_true(is_awake)
    assert during
    with pytest.raises(ZeroDivisionError), awake.staying_awake():
        print(comes_true(is_awake) / 0)
    assert not is_awake()


def test_during_a_scripts_sweep(is_awake, tmp_path):
    seen, settings = [], small_settings(64)
    hooks = hooks_at_frame(2, lambda _: seen.append(comes_true(is_awake)))
    with open_bench(settings, small_world(size_px=64)) as bench:
        run_sweep(bench, tmp_path / "a.h5", settings, hooks=hooks)
    assert seen == [True]
    assert not is_awake()


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script")
@pytest.mark.parametrize(
    "platform, program, flag",
    [("darwin", "caffeinate", "-i"), ("linux", "systemd-inhibit", "--what=sleep:idle")],
)
def test_the_systems_own_program_holds_it(tmp_path, monkeypatch, platform, program, flag):
    monkeypatch.setattr(awake, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setenv("PATH", str(tmp_path))
    with awake.staying_awake():  # without the program, the work goes on
        said = tmp_path / "said"
    said.touch()
    (tmp_path / program).write_text(f'#!/bin/sh\necho $$ "$@" > "{said}"\nread line\n')
    (tmp_path / program).chmod(0o755)
    with awake.staying_awake():
        assert comes_true(said.read_text)
        pid, *words = said.read_text().split()
        os.kill(int(pid), 0)
    assert flag in words
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)
