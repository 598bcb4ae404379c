"""The sweep procedure, on the simulated bench."""

import errno
import os
import threading
import time

import numpy as np
import pytest
from helpers import angle_error_deg, hooks_at_frame, peak_dn, small_settings, small_world

from stokeslab.acquisition import (
    Bench,
    Hooks,
    confirm_refitted,
    open_bench,
    resume_sweep,
    retake_rgb,
    run_sweep,
)
from stokeslab.acquisition.sweep.run import sweep_bytes
from stokeslab.core import (
    CancelledError,
    ConnectError,
    InputError,
    SceneDescription,
    StorageError,
)
from stokeslab.drivers import IdsCamera
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import Capture, files, read_maps


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scène 1.h5"


def sweep(path, world=None, settings=None, **options):
    with open_bench(settings, world or small_world()) as bench:
        return run_sweep(bench, path, settings or small_settings(), **options)


def stop_early(path, world, frames=5, settings=None):
    with pytest.raises(CancelledError):
        sweep(path, world, settings, hooks=hooks_at_frame(frames, lambda h: h.control.cancel()))


def test_a_full_sweep_recovers_the_planted_scene(path):
    world = small_world(seed=4, size_px=200)
    result = sweep(path, world, small_settings(200, 180))
    maps, header = result.maps, result.capture.header
    truth = world.truth(header.region, header.exposure)
    assert maps.verdict == "keep"
    assert maps.valid.mean() > 0.97
    assert np.median(np.abs(maps.dolp - truth.dolp)) < 0.003
    assert np.median(maps.stokes[0] / truth.s0_dn, (0, 1)) == pytest.approx([1, 1, 1], abs=0.01)
    errors = angle_error_deg(np.degrees(maps.aolp), np.degrees(truth.aolp))
    assert np.median(errors[truth.dolp > 0.1]) < 0.2
    for patch in world.sensor.scene.patches:
        window = patch.window(200)
        assert maps.dolp[window].mean() == pytest.approx(patch.dolp, abs=0.005)
        if patch.dolp:
            assert angle_error_deg(np.degrees(maps.aolp[window]), patch.aolp_deg).mean() < 0.15


def test_a_matte_ball_is_polarized_along_its_radius_as_shown(path):
    world = small_world(size_px=200)
    maps = sweep(path, world, small_settings(200, 60)).maps
    x_m, y_m, z_m, radius_m = world.sensor.scene.spheres[0, :4]
    focal_px = 1.9 * 200
    for direction_deg in (45, 90, 135, 200):
        reach_m = 0.85 * radius_m
        column = 99.5 + focal_px * (x_m + reach_m * np.cos(np.radians(direction_deg))) / z_m
        row = 99.5 - focal_px * (y_m + reach_m * np.sin(np.radians(direction_deg))) / z_m
        assert angle_error_deg(np.degrees(maps.aolp[round(row), round(column)]), direction_deg) < 8


def test_the_live_maps_are_those_of_a_later_fit(path):
    result = sweep(path, scene=SceneDescription(object="tasse <b>é</b>", notes="a\nb\0"))
    later, saved = fit_stack(Capture(path)), read_maps(result.maps_path)
    np.testing.assert_allclose(saved.stokes, later.stokes, atol=1e-3)
    assert saved.info == later.info
    assert saved.info.simulated
    assert result.capture.header.scene.notes == "a\nb\0"
    assert (result.capture.frames_done, result.capture.has_repeat) == (12, True)


def test_the_polarizer_zero_and_sense_turn_the_angles(path):
    world = small_world()
    settings = small_settings().changed(mount={"zero_deg": 10, "clockwise": True})
    maps = sweep(path, world, settings).maps
    film_at_30 = world.sensor.scene.patches[1].window(64)
    assert angle_error_deg(np.degrees(maps.aolp[film_at_30]), -20).mean() < 0.6


@pytest.mark.parametrize("lamp", [0.01, 0.3, 1, 2.7, 300])
@pytest.mark.parametrize("mains_hz", [50, 60])
def test_metering_fills_the_range_and_no_angle_clips(path, lamp, mains_hz):
    world = small_world(seed=2)
    world.lamp = lamp
    capture = sweep(path, world, small_settings(angles=36, mains_hz=mains_hz, rgb=False)).capture
    assert 0.42 * 4095 < peak_dn(world, capture) < 4095 * 250 / 255
    periods = capture.header.exposure.exposure_us * mains_hz / 1e6
    assert periods <= 0.5001 or periods == pytest.approx(round(periods), abs=1e-3)
    assert (capture.header.exposure.gain > 1) == (lamp == 0.01)


@pytest.mark.parametrize("lamp, cause", [(0, "too dark"), (1e5, "shortest exposure")])
def test_a_scene_that_cannot_be_metered_leaves_no_file(path, lamp, cause):
    world = small_world()
    world.lamp = lamp
    with pytest.raises(InputError, match=cause):
        sweep(path, world)
    assert not any(path.parent.iterdir())


def test_the_repeated_angle_reveals_drift(path):
    world = small_world()
    result = sweep(path, world, hooks=hooks_at_frame(6, lambda _: setattr(world, "lamp", 0.97)))
    assert -0.045 < result.capture.drift < -0.025
    plain = fit_stack(result.capture, correct=False)
    assert [finding.code for finding in plain.info.findings] == ["drift"]
    assert "lamp_range" in result.maps.info.corrections


@pytest.mark.parametrize("real_driver", [False, True])
def test_the_rgb_step_checks_the_image_and_restores_the_settings(path, request, real_driver):
    world, prompts = small_world(), []

    def operator(prompt):
        """Forgets it, then leaves a hand before the lens, then gets it right."""
        prompts.append(prompt)
        world.polarizer_fitted, world.lamp = [(True, 1), (False, 0.1), (False, 1)][len(prompts) - 1]
        return True

    if real_driver:
        request.getfixturevalue("install_ids_double")(world)
    camera = IdsCamera(clock=world.clock) if real_driver else world.open_camera()
    with Bench(camera, world.open_mount(), world, world.clock) as bench:
        capture = run_sweep(bench, path, small_settings(), hooks=Hooks(ask=operator)).capture
        assert camera.exposure == capture.header.exposure
    assert "still in place" in prompts[1].complaint
    assert "darker" in prompts[2].complaint
    rgb = capture.read_rgb()
    red, green, blue = (rgb.pixels[y::2, x::2].mean() for y, x in ((0, 0), (0, 1), (1, 1)))
    assert (red / green, blue / green) == pytest.approx((1, 1), abs=0.08)
    assert np.mean(rgb.pixels == 4095) < 0.01 < np.mean(rgb.pixels > 1300)


def test_the_rgb_step_can_be_skipped_and_retaken_without_touching_the_capture(path):
    world = small_world()
    assert not sweep(path, world, hooks=Hooks(ask=lambda _: False)).capture.has_rgb
    before, complaints = path.read_bytes(), []

    def refit_when_reminded(prompt):
        complaints.append(prompt.complaint)
        world.polarizer_fitted = bool(prompt.complaint)
        return True

    with open_bench(simulator=world) as bench:
        assert retake_rgb(bench, path)
        assert confirm_refitted(bench, path, Hooks(ask=refit_when_reminded))
    assert "missing" in complaints[1]
    assert Capture(path).read_rgb().pixels.shape == (64, 64)
    assert path.read_bytes() == before


@pytest.mark.parametrize("seed", range(8))
def test_a_stopped_sweep_keeps_its_frames_and_resumes(path, seed):
    stop_early(path, small_world(seed), frames=1 + seed)
    stopped = Capture(path)
    assert (stopped.ending, stopped.frames_done) == ("cancelled", 1 + seed)
    first = stopped.read_frame(0)
    with open_bench(simulator=small_world(seed, take=1)) as bench:
        result = resume_sweep(bench, path)
        with pytest.raises(InputError, match="already complete"):
            resume_sweep(bench, path)
    assert (result.capture.ending, result.capture.has_rgb) == ("completed", True)
    assert np.array_equal(result.capture.read_frame(0), first)
    np.testing.assert_allclose(result.maps.stokes, fit_stack(result.capture).stokes, atol=1e-3)


def test_a_sweep_stopped_at_its_repeated_angle_leaves_no_maps_until_it_is_resumed(path):
    def stop(progress):
        if progress.phase == "repeating":
            deadline_s = time.monotonic() + 60
            while not list(path.parent.glob(".*.part")):
                assert time.monotonic() < deadline_s, "the maps are not being written"
                time.sleep(0.01)
            hooks.control.cancel()

    hooks = Hooks(on_progress=stop)
    with pytest.raises(CancelledError):
        sweep(path, hooks=hooks)
    assert (Capture(path).frames_done, Capture(path).has_repeat) == (12, False)
    assert not [*path.parent.glob(".*.part"), *path.parent.glob("*.maps.h5")]
    with open_bench(simulator=small_world(take=1)) as bench:
        assert len(read_maps(resume_sweep(bench, path).maps_path).info.angles_deg) == 12


@pytest.mark.parametrize("change", ["lamp", "scene", "polarizer", "camera nudged"])
def test_resuming_is_refused_when_the_scene_has_changed(path, change):
    stop_early(path, small_world(size_px=200), settings=small_settings(200))
    world = small_world(seed=int(change == "scene"), size_px=200, take=1)
    world.lamp = 0.95 if change == "lamp" else 1
    world.polarizer_fitted = change != "polarizer"
    if change == "camera nudged":
        for table in (world.sensor.scene.spheres, world.sensor.scene.cards):
            table[:, 0] += 1 / 380  # one pixel
    before = path.read_bytes()
    with open_bench(simulator=world) as bench, pytest.raises(InputError, match="no longer matches"):
        resume_sweep(bench, path)
    assert path.read_bytes() == before


def test_a_pause_holds_the_sweep_until_it_is_lifted(path):
    frames, during_pause = [], []

    def pause(hooks):
        hooks.control.set_paused(True)
        frames.clear()
        threading.Timer(
            0.2, lambda: (during_pause.extend(frames), hooks.control.set_paused(False))
        ).start()

    result = sweep(path, hooks=hooks_at_frame(3, pause, on_frame=frames.append))
    assert (during_pause, result.capture.frames_done) == ([], 12)


def test_a_full_disk_is_refused_before_anything_moves(path, monkeypatch):
    monkeypatch.setattr(files, "free_bytes", lambda _: 10**6)
    world = small_world()
    with pytest.raises(StorageError, match=r"too full.*1\.0 MB is free"):
        sweep(path, world)
    assert (world.mount.driven_s, list(path.parent.iterdir())) == (0, [])


def test_room_is_required_for_the_maps_with_the_rgb_findings_too(path, monkeypatch):
    monkeypatch.setattr(files, "free_bytes", lambda _: sweep_bytes(small_settings()) + 1)
    with pytest.raises(StorageError, match="too full"):
        sweep(path)
    assert sweep(path, settings=small_settings().changed(sweep={"rgb": False})).maps_path.exists()


def test_a_stop_before_the_rgb_frame_leaves_the_first_maps_and_no_unfinished_file(path):
    def stop_at_rgb(progress):
        if progress.phase == "rgb":
            hooks.control.cancel()

    with pytest.raises(CancelledError):
        sweep(path, hooks=(hooks := Hooks(on_progress=stop_at_rgb)))
    assert read_maps(path.with_suffix(".maps.h5")).info.rgb_placement is None
    assert not list(path.parent.glob("*.part"))
    with open_bench(None, small_world()) as bench:
        result = resume_sweep(bench, path)
    assert read_maps(result.maps_path).info.rgb_placement is not None


def test_a_disk_that_fills_midway_keeps_the_frames_before_it(path, monkeypatch):
    fsync, allowed = os.fsync, iter(range(7))

    def filling(descriptor):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="filled up"):
        patch.setattr(os, "fsync", filling)
        sweep(path)
    assert (Capture(path).ending, Capture(path).frames_done) == ("failed", 5)
    with open_bench(simulator=small_world(take=1)) as bench:
        assert resume_sweep(bench, path).capture.frames_done == 12


def test_nothing_is_overwritten_unasked(path):
    first = sweep(path).capture.header.capture_id
    with pytest.raises(StorageError, match="already exists"):
        sweep(path)
    assert sweep(path, overwrite=True).maps.info.capture_id != first


def test_connecting_lists_every_missing_device():
    pytest.importorskip("ids_peak", reason="without it, the package is what is missing")
    with pytest.raises(ConnectError) as raised:
        open_bench()
    camera, mount = raised.value.problems
    assert "IDS" in str(camera)
    assert "mount.port" in mount.remedy


def test_a_running_sweep_cannot_be_resumed_and_a_stopped_one_says_how(path):
    def intrude(hooks):
        with (
            open_bench(simulator=small_world()) as bench,
            pytest.raises(StorageError, match="Another"),
        ):
            resume_sweep(bench, path)
        hooks.control.cancel()

    with pytest.raises(CancelledError):
        sweep(path, hooks=hooks_at_frame(3, intrude))
    with pytest.raises(StorageError, match="Resume it"):
        sweep(path)
    assert list(path.parent.iterdir()) == [path]
