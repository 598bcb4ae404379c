"""Hot, stuck and dead pixels, planted in the frames of both instruments."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import malus_stack, quick_rig, rig_views, small_settings, small_world, take_sweep
from scipy.special import erf

from stokeslab.acquisition import RigWizard, meter, meter_rig, open_bench, open_rig
from stokeslab.calibration.steps.records import calibration_so_far, solve_again
from stokeslab.core import Exposure, Faults, Imperfections
from stokeslab.core.calibration_record import CalibrationRecord
from stokeslab.reconstruction import StreamingFit, fit_frames, reconstruct
from stokeslab.reconstruction.bad_pixels import find_bad_pixels
from stokeslab.storage import load_calibration
from stokeslab.storage.records import load_record

LEVELS = {"bayer": "RGGB", "black_dn": 64, "white_dn": 4095}
SAMPLES = Path(__file__).parents[1] / "samples" / "rig"
SIDE = 64
COLOURS = np.tile([[0.7, 1], [1, 0.6]], (SIDE // 2, SIDE // 2))
ANGLES_DEG = np.arange(12) * 15.0


def read_out(light, seed=0):
    electrons = np.random.default_rng(seed).poisson(2.4 * light * COLOURS)
    return np.minimum(64 + electrons / 2.4, 4095).round().astype(np.uint16)


def sweep_frames():
    """An unpolarized left half beside a polarized right half, both on a ramp."""
    rows, columns = np.indices((SIDE, SIDE))
    level = 1500.0 + 20 * rows
    return read_out(malus_stack(ANGLES_DEG, level, level * (columns >= 32) / 2, 30))


def only(share):
    return Imperfections.ideal(bad_pixel_share=share)


@pytest.mark.parametrize(
    "spoil",
    [lambda _: 4095, lambda _: 64, lambda _: 0, lambda own: own + 500, lambda own: own[0] + 20],
    ids=["white", "dead", "zero", "hot", "stuck-among-its-neighbours"],
)
def test_bad_pixels_are_masked_alone_and_change_nothing_around_them(spoil):
    frames = sweep_frames()
    clean = fit_frames(frames, ANGLES_DEG, **LEVELS)
    places = [(0, 0), (63, 20), (10, 11), (20, 29), (31, 32), (40, 50), (51, 51), (30, 63)]
    for row, column in places:
        frames[:, row, column] = spoil(frames[:, row, column])
    maps = fit_frames(frames, ANGLES_DEG, **LEVELS)
    assert clean.valid.all()
    assert {*map(tuple, np.argwhere(~maps.valid))} == {*places}
    assert np.abs(maps.dolp - clean.dolp)[maps.valid].max() < 0.012
    assert maps.info.findings == clean.info.findings


def test_two_stuck_pixels_side_by_side_are_both_found():
    frame = sweep_frames()[0]
    frame[10, 10:12] = frame[20:24:2, 40] = 4095
    found = find_bad_pixels(frame, 64, 4095)
    assert {*zip(found.rows, found.columns, strict=True)} == {
        (10, 10),
        (10, 11),
        (20, 40),
        (22, 40),
    }


@pytest.mark.parametrize("blur_px", [0.5, 1.0])
@pytest.mark.parametrize("peak_dn", [1500, 5000, 50_000])
def test_pinpoint_glints_are_not_bad_pixels(blur_px, peak_dn):
    random, light, edges = np.random.default_rng(1), np.full((SIDE, SIDE), 400.0), np.arange(65)
    for centre in np.mgrid[6:60:10, 6:60:10].reshape(2, -1).T + random.uniform(0, 2, (36, 2)):
        spot = np.outer(*(np.diff(erf((edges - at) / blur_px / 2**0.5)) for at in centre))
        light += peak_dn * spot / spot.max()
    assert len(find_bad_pixels(read_out(light), 64, 4095)) == 0


def test_maps_taken_midway_leave_the_fit_as_it_was():
    frames, levels = sweep_frames(), fit_frames(sweep_frames(), ANGLES_DEG, **LEVELS).info
    frames[:, 10, 11] += 500
    fit = StreamingFit((SIDE, SIDE))
    fit.add(frames[:11], ANGLES_DEG[:11])
    fit.maps(levels)
    fit.add(frames[11:], ANGLES_DEG[11:])
    assert np.array_equal(fit.maps(levels).stokes, fit_frames(frames, ANGLES_DEG, **LEVELS).stokes)
    assert not fit.maps(levels).valid[10, 11]


@pytest.mark.parametrize("share", [1e-4, 5e-3])
def test_metering_of_both_instruments_passes_over_them(share):
    def times_us(imperfections):
        settings = small_settings(128, mains_hz=0)
        with open_bench(settings, small_world(size_px=128, imperfections=imperfections)) as bench:
            bench.camera.set_region(bench.camera.limits.region_for(settings.camera))
            sweep_us = meter(bench, settings).exposure_us
        with open_rig(settings, quick_rig(128, imperfections=imperfections)) as bench:
            return sweep_us, meter_rig(bench, settings)[1].exposure_us

    assert times_us(only(share)) == pytest.approx(times_us(only(0)), rel=0.1)


@pytest.mark.parametrize("wander_px", [0, 1.5])
def test_a_sweep_masks_them_and_gets_no_finding_from_them(tmp_path, wander_px):
    def sweep(name, share):
        faults = Faults(wander_px=wander_px)
        world = small_world(size_px=96, faults=faults, imperfections=only(share))
        result = take_sweep(tmp_path / name, "", world, small_settings(96, 24, rgb=False))
        return result.maps, world.sensor.bad_pixels(result.capture.header.region)

    (clean, _), (maps, bad) = sweep("clean.h5", 0), sweep("bad.h5", 4e-3)
    assert [one.code for one in maps.info.findings] == [one.code for one in clean.info.findings]
    assert ("movement_px" in maps.info.corrections) == bool(wander_px)
    assert bad.sum() > 25 and maps.valid[bad].mean() < 0.2
    assert np.count_nonzero(clean.valid & ~maps.valid & ~bad) < 10
    assert np.abs(maps.dolp - clean.dolp)[maps.valid & clean.valid].max() < 0.06


def test_a_shot_masks_them_and_shows_no_false_polarization():
    world = quick_rig(160, imperfections=only(0))
    views, calibration = rig_views(world, 20_000), world.calibration()
    images = [image.copy() for image in views.images]
    for index, image in enumerate(images):
        image[3 + 4 * index :: 16, 5 + 2 * index :: 17] = 65520
    clean, maps = (
        reconstruct(each, calibration, "prior") for each in (views, replace(views, images=images))
    )
    assert maps.info.findings == clean.info.findings
    assert not maps.valid[7::16, 7::17].any()
    assert maps.valid.mean() > 0.9 * clean.valid.mean()
    assert np.mean(np.abs(maps.dolp - clean.dolp)[maps.valid & clean.valid] > 0.2) < 0.002


def test_the_rigs_dark_step_lists_even_faint_ones_and_shots_then_mask_them(tmp_path):
    world = quick_rig(160, imperfections=only(4e-3))
    with open_rig(simulator=world) as bench:
        wizard = RigWizard(bench, tmp_path)
        assert wizard.take("roles").passed and wizard.take("dark").passed
    listed = [camera.bad_pixels for camera in calibration_so_far(wizard.record).cameras]
    for index, pixels in enumerate(listed):
        world.lamp = 0
        dark = world.expose(index, world.whole, Exposure(exposure_us=200_000))
        lit = {(x, y) for y, x in np.argwhere(dark > 3000).tolist()}
        assert len(lit) > 40 and set(pixels) <= lit and len(pixels) >= len(lit) - 3
    true, world.lamp = world.calibration(), 1
    cameras = [
        camera.model_copy(update={"bad_pixels": pixels})
        for camera, pixels in zip(true.cameras, listed, strict=True)
    ]
    views, (xs, ys) = rig_views(world, 20_000), np.transpose(listed[1])
    assert reconstruct(views, true, "prior").valid[ys, xs].any()
    knowing = true.model_copy(update={"cameras": tuple(cameras)})
    assert not reconstruct(views, knowing, "prior").valid[ys, xs].any()


def test_stored_lists_are_read_and_a_calibration_without_one_keeps_its_digest():
    assert load_calibration(SAMPLES / "calibration-v1.json").digest == "88175ef718247769"
    record = load_record(SAMPLES / "dark-v3.record.json", CalibrationRecord)
    stored = load_calibration(SAMPLES / "calibration-v2.json")
    assert all(camera.bad_pixels for camera in stored.cameras)
    solved = calibration_so_far(solve_again(record))
    assert [one.bad_pixels for one in solved.cameras] == [one.bad_pixels for one in stored.cameras]
