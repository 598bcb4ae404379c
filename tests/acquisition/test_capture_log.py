"""A capture's log holds its own sweep's retries and warnings, and nothing else."""

import logging
from functools import partial

from helpers import small_settings, small_world

from stokeslab.acquisition import Hooks, open_bench, run_sweep
from stokeslab.core import RunControl
from stokeslab.drivers import MountFault


def sweep(path, world, control, at_second_frame, ask=None):
    def on_progress(progress):
        if (progress.phase, progress.frames_done) == ("sweeping", 2):
            at_second_frame()

    hooks = Hooks(ask=ask, on_progress=on_progress, control=control)
    with open_bench(simulator=world) as bench:
        capture = run_sweep(bench, path, small_settings(angles=4), hooks=hooks).capture
    return [line.partition(" ")[2] for line in capture.log]


def test_two_sweeps_on_one_thread_and_control_keep_their_logs_apart(tmp_path):
    control, outer_world, inner_world, inner = RunControl(), small_world(), small_world(), []

    def sweep_meanwhile():
        stall = partial(inner_world.mount.inject, MountFault.STALL)
        inner.extend(sweep(tmp_path / "inner.h5", inner_world, control, stall))
        outer_world.mount.press_button()

    (outer,) = sweep(tmp_path / "outer.h5", outer_world, control, sweep_meanwhile)
    assert "homing it again" in outer
    assert len(inner) == 1 and "move to 90° is being retried" in inner[0]


def test_the_log_does_not_depend_on_the_programs_logging(tmp_path):
    world = small_world()
    logging.disable()
    try:
        log = sweep(
            tmp_path / "a.h5", world, RunControl(), world.mount.press_button, lambda _: False
        )
    finally:
        logging.disable(logging.NOTSET)
    assert "homing it again" in log[0]
    assert log[1:] == ["The operator skipped the RGB frame."]
