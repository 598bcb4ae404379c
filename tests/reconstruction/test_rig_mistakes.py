"""Shots and files that would give wrong numbers are named, refused or read rightly."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import patch_errors, quick_rig, rig_views, two_planes

from stokeslab.acquisition import open_rig
from stokeslab.core import InputError, RigCalibration, Settings, StackInfo, Views
from stokeslab.reconstruction import reconstruct
from stokeslab.reconstruction.rig.preview import QuickReconstruction, SetBinner, assess_uncalibrated


def cap(role):
    return lambda world: world.capped.add(role)


def remove_analyzer(side):
    def remove(world):
        world.analyzers_deg = tuple(
            None if index == side else angle for index, angle in enumerate(world.analyzers_deg)
        )

    return remove


@pytest.mark.parametrize(
    "mistake, words",
    [
        (lambda world: None, None),
        (cap("left"), "left camera sees no light"),
        (cap("middle"), "middle camera sees no light"),
        (cap("right"), "right camera sees no light"),
        (remove_analyzer(0), "left camera's polarizer is missing"),
        (remove_analyzer(2), "right camera's polarizer is missing"),
        (lambda world: setattr(world, "polarizer_fitted", True), "left before the middle camera"),
    ],
)
def test_a_cap_or_a_polarizer_out_of_place_is_named_live_and_in_the_verdict(mistake, words):
    world = quick_rig(160)
    calibration = world.calibration()
    mistake(world)
    settings = Settings().changed(rig={"exposure_us": 35_000, "left_exposure_ratio": 1.2})
    with open_rig(settings, world) as bench:
        bench.apply(settings.rig)
        streamed, shot = bench.rig.preview(), Views.of(bench.shoot(), bench.serials)
    maps = reconstruct(shot, calibration, "refined")
    live = QuickReconstruction(calibration).maps(streamed)
    uncalibrated = assess_uncalibrated(streamed, SetBinner().binned(streamed))
    for findings in (maps.info.findings, live.info.findings, uncalibrated):
        retakes = [finding.message for finding in findings if finding.severity == "retake"]
        assert words in retakes[0] if words else not retakes
    assert maps.valid.any() == live.valid.any() == (words is None)


@pytest.mark.parametrize("q, u", [(0.9, 0), (-0.9, 0), (0, 0.9), (0.65, 0.65), (-0.65, -0.65)])
def test_a_strongly_polarized_wall_is_no_mistake(q, u):
    (left, middle, right), _ = two_planes(q=0, u=0)
    views = Views((left * (1 + q), middle, right * (1 + u)), StackInfo(white_dn=4095))
    maps = reconstruct(views, RigCalibration.ideal(middle.shape, 200, 0.04), "refined")
    assert maps.verdict == "keep"
    assert np.median(maps.dolp) == pytest.approx(np.hypot(q, u), abs=0.01)


@pytest.fixture(scope="module")
def shot():
    world = quick_rig(160)
    return world, rig_views(world)


@pytest.mark.parametrize(
    "index, part",
    [(1, "flat"), (1, "colour_matrix"), (2, "flat"), (2, "colour_matrix"), (2, "analyzer_deg")],
)
def test_every_cameras_calibration_must_be_complete(shot, index, part):
    world, views = shot
    cameras = list(world.calibration().cameras)
    cameras[index] = cameras[index].model_copy(update={part: None})
    calibration = world.calibration().model_copy(update={"cameras": tuple(cameras)})
    maps = reconstruct(views, calibration, "prior")
    assert maps.verdict == "check"
    assert f"({('left', 'middle', 'right')[index]})" in maps.info.findings[0].message


def as_files(views, change=lambda counts: counts, **stated):
    images = tuple(change(image.astype(np.float32)) for image in views.images)
    return Views(images, StackInfo(white_dn=65520, **stated))


@pytest.mark.parametrize("bayer", [None, "GRBG"])
def test_mosaics_without_their_pattern_are_refused(shot, bayer):
    world, views = shot
    for calibration in (world.calibration(), RigCalibration.ideal((116, 160), 200, 0.04)):
        with pytest.raises(InputError, match=r"mosaics, RGGB or BGGR.*Bayer pattern"):
            reconstruct(as_files(views, bayer=bayer), calibration)


@pytest.mark.parametrize("floor", [0, -np.inf])
def test_a_dark_level_that_is_gone_is_not_subtracted_again(floor):
    world = quick_rig(160)
    views = rig_views(world, 8_000)
    raw = reconstruct(as_files(views, bayer="RGGB"), world.calibration(), "refined")
    subtracted = as_files(views, lambda counts: np.maximum(counts - 1024, floor), bayer="RGGB")
    maps = reconstruct(subtracted, world.calibration(), "refined")
    assert patch_errors(world, maps)[2] == pytest.approx(patch_errors(world, raw)[2], abs=0.015)
    assert "subtracted already" in str(maps.info.findings)
    assert "subtracted already" not in str(raw.info.findings)


def test_a_bright_scene_whose_dark_level_seems_gone_is_asked_about():
    images, _ = two_planes()
    ideal = RigCalibration.ideal(images[0].shape, 200, 0.04)
    cameras = tuple(each.model_copy(update={"dark_dn": (((64,) * 3,),)}) for each in ideal.cameras)
    calibration = ideal.model_copy(update={"cameras": cameras})
    views = Views(tuple(images), StackInfo(white_dn=4095))
    with pytest.raises(InputError, match=r"black level. It is 0 if it was, and 64"):
        reconstruct(views, calibration)
    raw = replace(views, images=tuple(image + 64 for image in images))
    assert np.median(reconstruct(raw, calibration, "refined").dolp) < 0.01
