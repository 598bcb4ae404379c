"""A hopeless sweep is stopped early, and single spoiled angles are taken again."""

import numpy as np
import pytest
from helpers import hooks_at_frame, small_settings, small_world

from stokeslab.acquisition import Hooks, open_bench, resume_sweep, run_sweep
from stokeslab.acquisition.sweep.lookout import HopelessSweepError
from stokeslab.core import Faults, Imperfections, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import Capture, read_maps
from stokeslab.storage.capture_writer import CaptureWriter


def sweep(path, world, hooks=None, angles=24, **plan):
    settings = small_settings(64, angles, rgb=False, **plan)
    with open_bench(settings, world) as bench:
        return run_sweep(bench, path, settings, hooks=hooks)


def from_frame(world, first, change, last=None):
    """Hooks that pass the frames from `first` on, or up to `last`, through `change`."""
    expose = world.expose

    def on_progress(progress):
        if progress.phase == "sweeping" and progress.frames_done == first:
            world.expose = lambda *how: change(expose(*how))
        elif progress.phase == "sweeping" and progress.frames_done == last:
            world.expose = expose

    return Hooks(on_progress=on_progress)


def hand(pixels):
    pixels = pixels.copy()
    pixels[20:44, 10:34] = 64 + (pixels[20:44, 10:34].clip(64) - 64) // 5
    return pixels


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda pixels: 60 + pixels // 200, "light went out"),
        (lambda pixels: np.roll(pixels, 16, 1), "camera was knocked"),
        (hand, "scene was moved"),
    ],
)
def test_a_hopeless_sweep_stops_with_its_frames_and_its_cause(tmp_path, change, said):
    world = small_world(size_px=64)
    with pytest.raises(HopelessSweepError, match=f"{said}.* near 75°"):
        sweep(tmp_path / "a.h5", world, from_frame(world, 10, change))
    capture = Capture(tmp_path / "a.h5")
    assert (capture.frames_done, capture.ending) == (14, "failed")
    assert said in capture.ending_detail


def test_a_sweep_waits_for_a_light_that_comes_back_and_retakes_the_dark_angles(tmp_path):
    world = small_world(size_px=64)
    expose = world.expose

    def switch_off(_):
        back_s = world.clock.now_s() + 8
        world.expose = lambda *how: expose(*how) // (1 if world.clock.now_s() > back_s else 50)

    result = sweep(tmp_path / "a.h5", world, hooks_at_frame(10, switch_off), angles=36)
    assert (result.maps.verdict, result.maps.info.frames_left_out) == ("keep", ())
    assert sum("is retaken" in line for line in result.capture.log) == 4


def test_a_scene_that_goes_dark_at_the_crossed_angle_is_swept_to_its_end(tmp_path):
    world = small_world(size_px=64)
    s0 = np.random.default_rng(0).uniform(0.5, 1, (8, 8)).repeat(8, 0).repeat(8, 1)
    world.show_stokes(np.stack([s0, 0.99 * s0, 0 * s0]))
    assert sweep(tmp_path / "a.h5", world, angles=60).capture.ending == "completed"


def test_a_clean_interleaved_sweep_never_goes_back_to_check(tmp_path):
    unit, told = Imperfections(unit=4), []
    world = SimulatedBench(Simulation(seed=4, size_px=64, layout="balls", imperfections=unit))
    sweep(tmp_path / "a.h5", world, Hooks(on_progress=told.append), 60, order="interleaved")
    assert "checking" not in {progress.phase for progress in told}


@pytest.mark.parametrize("bracket", [1, 4])
def test_a_spoiled_angle_is_retaken_and_logged(tmp_path, bracket):
    world = small_world(size_px=64)
    result = sweep(tmp_path / "a.h5", world, from_frame(world, 6, hand, 7), bracket=bracket)
    (line,) = result.capture.log
    assert "at 45° was spoiled, and is retaken" in line
    plain = fit_stack(result.capture, correct=False)
    assert "spoiled-frames" not in {finding.code for finding in plain.info.findings}
    saved = read_maps(result.maps_path)
    assert (saved.verdict, saved.info.frames_left_out) == ("keep", ())
    np.testing.assert_array_equal(saved.stokes, fit_stack(result.capture).stokes)


def test_a_retake_under_a_lamp_that_has_drifted_is_not_stored(tmp_path):
    world = small_world(size_px=64, faults=Faults(drift=-0.2))
    result = sweep(tmp_path / "a.h5", world, from_frame(world, 6, hand, 7))
    assert "no better" in result.capture.log[0]
    assert result.maps.info.frames_left_out == (6,)


def test_a_kill_during_a_retake_costs_only_the_spoiled_frame(tmp_path, monkeypatch):
    world, path, put = small_world(size_px=64), tmp_path / "a.h5", CaptureWriter._put
    states = []

    def put_and_copy(writer, name, index, value):
        put(writer, name, index, value)
        if index == 6 and name in ("done", "frames", "crc32"):
            states.append(path.read_bytes())

    monkeypatch.setattr(CaptureWriter, "_put", put_and_copy)
    whole = sweep(path, world, from_frame(world, 6, hand, 7)).capture
    monkeypatch.undo()
    others = np.delete([whole.read_frame(index) for index in range(24)], 6, 0)
    during = states[3:-1]
    assert len(during) == 3
    for state in during:
        (path := tmp_path / "killed.h5").write_bytes(state)
        np.testing.assert_array_equal([Capture(path).read_frame(at) for at in range(23)], others)
    with open_bench(whole.header.settings, world) as bench:
        resumed = resume_sweep(bench, path)
    assert (resumed.capture.frames_done, resumed.maps.verdict) == (24, "keep")
    assert resumed.maps.info.angles_deg == resumed.capture.info.angles_deg
