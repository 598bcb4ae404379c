"""The simulated bench has each imperfection and fault, at the size that it states."""

import json
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
from helpers import angle_error_deg, hooks_at_frame, small_settings, take_sweep

from stokeslab.acquisition import open_bench, resume_sweep, run_sweep
from stokeslab.core import CancelledError, Exposure, Faults, Imperfections, InputError, Simulation
from stokeslab.drivers import SimulatedBench, SimulatedRig
from stokeslab.drivers.simulated.scene import FIXED_FILM
from stokeslab.storage import Capture
from stokeslab.storage.checksums import checksum_of_attributes

EXPOSURE = Exposure(exposure_us=20_000)
SAMPLES = Path(__file__).parents[1] / "samples"


def bench_with(size_px=64, scene=None, **imperfections):
    """A bench that is ideal but for these imperfections, and the region of its scene."""
    only = Imperfections.ideal(**imperfections)
    world = SimulatedBench(Simulation(size_px=size_px, imperfections=only, **scene or {}))
    return world, world.open_camera().limits.region_for(small_settings(size_px).camera)


def blots(size_px):
    """Unpolarized, smooth Stokes values."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(size_px,) * 2), (0, 0), 3)
    return np.stack([np.exp(5 * noise), 0 * noise, 0 * noise])


def movement(first, second):
    """The affine map from one frame to another, in the frames' pixels about their centre."""
    first, second = (
        cv2.resize(np.float32(frame), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for frame in (first, second)
    )
    _, warp = cv2.findTransformECC(first, second, np.eye(2, 3, dtype=np.float32))
    centre = np.full(2, (len(first) - 1) / 2)
    return warp[:, :2], 2 * (warp @ [*centre, 1] - centre)


@pytest.mark.parametrize("unit", range(3))
def test_a_mount_is_off_once_and_twice_a_turn_and_lands_wide(unit):
    drawn = dict.fromkeys(("mount_error_deg", "mount_ripple_deg", "landing_deg"))
    world, _ = bench_with(unit=unit, **drawn)
    targets_deg = np.arange(0, 360, 5)
    with world.open_mount() as mount:
        moves = [(mount.move_to(angle), world.mount.true_angle_deg) for angle in targets_deg]
    reached_deg, true_deg = np.transpose(moves)
    once, twice, thrice = np.abs(np.fft.rfft(true_deg - reached_deg))[1:4] / 36
    assert 0.2 <= once <= 0.4 and 0.02 <= twice <= 0.05 and thrice < 0.002
    assert 0.055 < np.abs(reached_deg - targets_deg).max() <= 0.082


def test_black_drifts_as_the_camera_warms():
    world, region = bench_with(black_drift_dn=2)
    world.capped, levels_dn = True, []
    for wait_s in (0, 30, 600):
        world.clock.sleep(wait_s)
        levels_dn.append(world.expose(region, EXPOSURE).mean())
    assert levels_dn == pytest.approx([64, 65.26, 66], abs=0.06)


def test_pixels_are_stuck_hot_or_dead_at_the_same_places_in_every_region():
    world, region = bench_with(600, {"layout": "unpolarized"}, bad_pixel_share=1e-4)
    bad, lit = world.sensor.bad_pixels(region), world.expose(region, EXPOSURE)
    world.capped = True
    dark = world.expose(region, EXPOSURE)
    stuck, hot, dead = dark == 4095, (dark > 80) & (dark < 4095), lit == 64
    assert min(stuck.sum(), hot.sum(), dead.sum()) > 3 and 20 < bad.sum() < 55
    np.testing.assert_array_equal(stuck | hot | dead, bad)
    small, middle = bench_with(64, bad_pixel_share=1e-4)
    assert small.sensor.bad_pixels(middle).any()
    np.testing.assert_array_equal(small.sensor.bad_pixels(middle), bad[268:332, 268:332])


def test_the_rig_has_its_own_bad_pixels_and_drift_in_each_camera():
    world = SimulatedRig(Simulation(size_px=200, imperfections=Imperfections()))
    world.capped = {"left", "middle", "right"}
    cold = [world.expose(index, world.whole, EXPOSURE) / 16 for index in range(3)]
    world.clock.sleep(600)
    world.polarizer_fitted = True
    for index, before in enumerate(cold):
        after = world.expose(index, world.whole, EXPOSURE) / 16
        assert 0.95 < abs((after - before).mean()) < 2.05
        np.testing.assert_array_equal(after == 4095, before == 4095)
    assert len({np.argmax(frame) for frame in cold}) == 3


@pytest.mark.parametrize("clockwise", [False, True])
def test_the_polarizer_returns_at_any_angle_and_the_true_zero_follows(clockwise):
    world, region = bench_with(refit_deg=180)
    world.zero_deg, world.clockwise, zeros_deg = 20, clockwise, []
    with world.open_mount() as mount:
        mount.home()
        for _ in range(8):
            world.polarizer_fitted = False
            world.polarizer_fitted = True
            zeros_deg.append(world.true_zero_deg)
            mount.move_to(world.true_zero_deg)
            frame = world.expose(region, EXPOSURE) - 64.0
            along, across = (frame[world.sensor.scene.patches[i].window(64)].mean() for i in (0, 3))
            assert across / along == pytest.approx(0.05 / 1.95, abs=0.01)
    assert np.ptp(zeros_deg) > 90
    world.rearrange(Simulation(seed=1, size_px=64))
    assert world.true_zero_deg == zeros_deg[-1]
    assert SimulatedBench(world.simulation).simulation.polarizer_turn_deg is not None


def test_the_image_shrinks_and_moves_when_the_glass_is_out():
    world, region = bench_with(200, glass_scale=0.01, glass_shift_px=0.8)
    world.show_stokes(blots(200))
    through = world.expose(region, EXPOSURE)
    world.polarizer_fitted = False
    matrix, shift_px = movement(through, world.expose(region, Exposure(exposure_us=10_000)))
    np.testing.assert_allclose(matrix, np.eye(2) / 1.01, atol=1e-3)
    assert np.hypot(*shift_px) == pytest.approx(0.8, abs=0.05)


def test_the_automatics_clip_a_bright_ball_on_dark_cloth():
    scene = {"layout": "dark-cloth", "fixed_film": False}
    world, region = bench_with(128, scene, auto_exposure=True)
    world.polarizer_fitted, camera = False, world.open_camera()
    camera.set_region(region)
    assert camera.run_automatics()
    pixels, s0_dn = camera.grab().pixels, world.truth(region, EXPOSURE).s0_dn[..., 1]
    assert (pixels > 2400).mean() == pytest.approx(0.13, abs=0.02)
    ball = s0_dn > 4 * np.median(s0_dn)
    assert 0.03 < ball.mean() < 0.1 and (pixels[ball] == 4095).mean() > 0.9
    assert not bench_with()[0].open_camera().run_automatics()


@pytest.mark.parametrize("layout", ["targets", "balls", "dark-cloth", "unpolarized"])
def test_the_fixed_film_stays_in_every_scene_until_it_is_taken_away(layout):
    world, region = bench_with(scene={"layout": layout})
    for seed in range(3):
        world.change(seed=seed)
        truth = world.truth(region, EXPOSURE)
        np.testing.assert_allclose(np.degrees(truth.aolp[FIXED_FILM.window(64)]), 30, atol=1e-3)
    world.change(fixed_film=False)
    dolp = world.truth(region, EXPOSURE).dolp
    assert dolp[FIXED_FILM.window(64)].max() < 0.3
    assert (dolp.max() < 1e-6) == (layout == "unpolarized")


def test_a_sweep_recovers_the_stokes_image_that_it_is_shown(tmp_path):
    world, _ = bench_with()
    stokes = 900 * blots(96)[:, :64]
    stokes[2, :32], stokes[1, 32:] = 0.5 * stokes[0, :32], -0.2 * stokes[0, 32:]
    world.show_stokes(stokes)
    maps = take_sweep(tmp_path / "shown.h5", world=world).maps
    for rows, dolp, aolp_deg in ((slice(30), 0.5, 45), (slice(34, None), 0.2, 90)):
        assert np.median(maps.dolp[rows]) == pytest.approx(dolp, abs=0.005)
        assert angle_error_deg(np.degrees(np.median(maps.aolp[rows])), aolp_deg) < 0.3
    assert np.corrcoef(maps.stokes[0, ..., 1].ravel(), stokes[0, :, 16:80].ravel())[0, 1] > 0.99
    for wrong in (stokes[0], stokes[:2], 0 * stokes, np.nan * stokes):
        with pytest.raises(InputError, match="Stokes image"):
            world.show_stokes(wrong)


def faulty_frames(stokes, count=20, **faults):
    """Frames of a sweep in which the mount stands still."""
    world, region = bench_with(len(stokes[0]), {"faults": Faults(**faults)})
    world.show_stokes(stokes)
    world.zero_deg = world.mount.true_angle_deg
    world.script.start(0, count)
    return np.stack([world.expose(region, EXPOSURE) - 64.0 for _ in range(count)])


def test_the_lamp_warms_swings_and_steps():
    steady = faulty_frames(blots(32)).mean()
    warming, swinging, stepping = (
        faulty_frames(blots(32), **{name: 0.1}).mean((1, 2)) / steady - 1
        for name in ("warm_up", "swing", "lamp_step")
    )
    assert warming[[0, -1]] == pytest.approx([0, 0.1], abs=0.005) and warming[9] > 0.07
    assert [swinging.min(), swinging.max()] == pytest.approx([-0.1, 0.1], abs=0.02)
    assert np.sort(np.diff(stepping))[-2:] == pytest.approx([0, 0.1], abs=0.008)


def test_the_polarizer_slips_in_jerks():
    at_45 = np.ones((3, 32, 32)) * np.reshape([1, 0, 1], (3, 1, 1))
    means = faulty_frames(at_45, 40, jerks_deg=15).mean((1, 2))
    lost_deg = np.degrees(np.arccos(np.sqrt(means / means[0] / 2))) - 45
    assert lost_deg[-1] == pytest.approx(15, abs=0.2)
    assert 2 <= (np.diff(lost_deg) > 0.4).sum() <= 3


@pytest.mark.parametrize("fault", ["creep_px", "jolt_px", "roll_px", "shake_px"])
def test_the_camera_moves(fault):
    frames = faulty_frames(blots(128), 6, **{fault: 2})
    matrix, shift_px = movement(frames[0], frames[-1])
    corner_px = abs(matrix[0, 1]) * 64 * 2**0.5
    assert corner_px == pytest.approx(2 if fault == "roll_px" else 0, abs=0.15)
    if fault == "shake_px":
        assert np.hypot(*shift_px) > 0.5
    else:
        assert np.hypot(*shift_px) == pytest.approx(0 if fault == "roll_px" else 2, abs=0.1)


def test_a_part_of_a_shown_image_moves():
    first, *_, last = faulty_frames(blots(96), 6, moved_px=4)
    changed = np.argwhere(np.abs(last - first) > 6 * np.sqrt(first + 4))
    assert len(changed) > 20 and np.ptp(changed, axis=0).max() < 28


def test_a_soft_knee_bends_only_the_upper_range():
    world, region = bench_with(32, {"faults": Faults(knee=0.1)})
    world.show_stokes(np.ones((3, 32, 32)) * np.reshape([1, 0, 0], (3, 1, 1)))
    rate = world.expose(region, EXPOSURE)[::2, 1::2].mean() - 64
    exposures = [Exposure(exposure_us=20_000 * share * 4031 / rate) for share in (0.55, 0.8, 1)]
    levels = [(world.expose(region, one)[::2, 1::2].mean() - 64) / 4031 for one in exposures]
    assert levels == pytest.approx([0.55, 0.775, 0.9], abs=0.005)


def test_a_released_capture_was_taken_on_the_ideal_bench():
    old = Capture(SAMPLES / "sweep-v1.h5")
    world = SimulatedBench(Simulation(size_px=64, imperfections=Imperfections()))
    world.refit(40)
    world.rearrange(old.header.simulation)
    assert world.simulation.imperfections == Imperfections.ideal()
    with world.open_mount() as mount:
        mount.move_to(old.reached_deg[1])
    again = world.expose(old.header.region, old.header.exposure)
    assert np.abs(again - old.read_frame(1).astype(float)).mean() < 0.03 * again.mean()


@pytest.mark.parametrize("released", [False, True])
def test_a_capture_resumes_on_the_bench_that_it_records(tmp_path, released):
    path, (world, _) = tmp_path / "stopped.h5", bench_with()
    if not released:
        world.change(imperfections=Imperfections.ideal(unit=4, mount_error_deg=2))
        world.refit(40)
    settings, hooks = small_settings(), hooks_at_frame(5, lambda hooks: hooks.control.cancel())
    with open_bench(settings, world) as bench, pytest.raises(CancelledError):
        run_sweep(bench, path, settings, hooks=hooks)
    if released:
        with h5py.File(path, "r+") as file:
            file.attrs["simulation"] = json.dumps({"seed": 0, "size_px": 64, "faults": None})
            file.attrs["crc32"] = np.uint32(checksum_of_attributes(file.attrs))
    again = SimulatedBench(Capture(path).header.simulation, take=1)
    assert again.unit.mount == world.unit.mount
    with open_bench(settings, again) as bench:
        assert resume_sweep(bench, path).capture.ending == "completed"
