import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from doubles.reliefs import relief_shot
from helpers import angle_error_deg, patch_errors, rig_views, small_rig, two_planes

from stokeslab.core import (
    CancelledError,
    Exposure,
    InputError,
    RigCalibration,
    RunControl,
    StackInfo,
    Views,
)
from stokeslab.reconstruction import network_inputs, reconstruct
from stokeslab.reconstruction.rig import estimate

INSIDE = slice(32, 64), slice(68, 92)


def ideal(images, **info):
    views = Views(tuple(images), StackInfo(**{"white_dn": 4095} | info))
    return views, RigCalibration.ideal(images[0].shape, 200, 0.04)


def codes(maps):
    return [finding.code for finding in maps.info.findings]


@pytest.mark.parametrize("build, factor", [(0, 1), (1, 1), (2, 2)])
def test_the_imperfect_rig_gives_back_what_was_planted(build, factor, monkeypatch):
    monkeypatch.setattr(estimate, "WORKING_WIDTH_PX", 320)
    world = small_rig(320 * factor, build, build=build)
    views = rig_views(world, left_exposure_ratio=1.3, right_exposure_ratio=0.8)
    maps, truth = (
        reconstruct(views, world.calibration(), "refined"),
        world.truth(Exposure(exposure_us=40_000)),
    )
    aolp_deg, dolp, grey = patch_errors(world, maps)
    assert (aolp_deg < 0.5, dolp < 0.01, grey < 0.01, codes(maps)) == (True, True, True, [])
    assert np.median(np.abs(maps.depth / truth.depth_m - 1)) < 0.015
    assert np.median(maps.stokes[0] / truth.s0_dn) == pytest.approx(1, abs=0.005)
    wall = maps.normals[8 * factor : 68 * factor, 22 * factor : 50 * factor].mean((0, 1))
    assert np.degrees(np.arctan2(wall[1], wall[2])) == pytest.approx(-30, abs=5)
    np.testing.assert_allclose(np.linalg.norm(maps.normals, axis=-1), 1, atol=1e-4)


@pytest.mark.parametrize("part", ["analyzer_deg", "colour_matrix"])
def test_an_incomplete_calibration_matters_and_is_named(part):
    world = small_rig()
    true = world.calibration()
    cameras = tuple(camera.model_copy(update={part: None}) for camera in true.cameras)
    maps = reconstruct(rig_views(world), true.model_copy(update={"cameras": cameras}), "refined")
    assert patch_errors(world, maps)[0] > 1
    assert codes(maps) == ["calibration-incomplete"]


def test_occlusions_are_marked_and_filled():
    images, card = two_planes()
    prior, refined = (reconstruct(*ideal(images), method) for method in ("prior", "refined"))
    assert np.abs(refined.disparity - np.where(card, 14, 6))[refined.valid].mean() < 0.15
    assert np.median(refined.depth[INSIDE]) == pytest.approx(200 * 0.04 / 14, rel=0.003)
    assert np.median(refined.dolp[INSIDE]) == pytest.approx(np.hypot(0.3, 0.2), abs=0.003)
    assert angle_error_deg(np.degrees(np.median(refined.aolp[INSIDE])), -16.85) < 0.2
    for hidden in (np.s_[30:66, 54:58], np.s_[30:66, 102:106], np.s_[:, :5], np.s_[:, -5:]):
        assert refined.valid[hidden].mean() < 0.1
        assert refined.confidence[hidden].mean() < 0.1
        assert refined.dolp[hidden].mean() < 0.03 < prior.dolp[hidden].mean()
    assert refined.valid.mean() > 0.85


@pytest.mark.parametrize("working_width_px", [1024, 80])
def test_a_supplied_disparity_gives_the_papers_inversion(working_width_px, monkeypatch):
    monkeypatch.setattr(estimate, "WORKING_WIDTH_PX", working_width_px)
    (left, middle, right), card = two_planes()
    disparity = np.where(card, 14.0, 6)
    disparity[:4] = np.nan
    maps = reconstruct(*ideal([left, middle, right]), "prior", disparity=disparity)
    assert np.array_equal(maps.disparity, np.where(card, 14, 6))
    for plane, side, shift in ((1, left, -14), (2, right, 14)):
        expected = 2.0 * np.roll(side, shift, 1) - middle
        np.testing.assert_allclose(maps.stokes[plane][card], expected[card], atol=0.05)
    for wrong in (disparity[1:], -disparity, disparity * np.nan):
        with pytest.raises(InputError, match="disparity map"):
            reconstruct(*ideal([left, middle, right]), disparity=wrong)


def test_a_supplied_disparity_that_the_views_contradict_is_doubted():
    images, card = two_planes()
    true = np.where(card, 14.0, 6)
    true[:4] = -1

    def is_doubted(disparity):
        maps = reconstruct(*ideal(images), "prior", disparity=disparity)
        return "contradicts" in str(maps.info.findings)

    assert [*map(is_doubted, (true, true / 2, true / 14, 8 / true))] == [False, True, True, True]
    assert reconstruct(*ideal(images), "prior", disparity=true).disparity.min() == 6


def test_polarization_finer_than_the_working_size_survives(monkeypatch):
    monkeypatch.setattr(estimate, "WORKING_WIDTH_PX", 40)
    middle = np.full((96, 160), 2000.0)
    left = middle / 2
    left[:, 84:88] *= 1.5
    maps = reconstruct(*ideal([left, middle, middle / 2]), "refined", disparity=0 * middle + 4)
    assert maps.stokes.shape == (3, 96, 160, 1)
    assert maps.dolp[:, 81:83].mean() > 0.38
    assert maps.dolp[:, 60:72].max() < 0.03


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:])
def test_views_in_the_wrong_order_are_refused(order):
    images, _ = two_planes()
    names = [("left", "middle", "right")[order.index(place)] for place in range(3)]
    with pytest.raises(InputError, match=f"wrong order.*{', '.join(names)}"):
        reconstruct(*ideal([images[index] for index in order]))


@pytest.mark.parametrize("contrast", [0.001, 0.003])
def test_a_blank_scene_is_not_taken_for_views_in_the_wrong_order(contrast):
    views, calibration, _ = relief_shot("unpolarized", contrast)
    maps = reconstruct(views, calibration, "prior")
    assert np.median(maps.dolp[maps.valid]) < 0.01


def test_findings_name_a_near_subject_unhalved_sides_and_unrelated_views():
    (left, middle, right), _ = two_planes(q=0, u=0)
    assert codes(reconstruct(*ideal(two_planes(22, 34)[0]))) == ["too-near"]
    assert codes(reconstruct(*ideal([2 * left, middle, 2 * right]))) == ["levels"]
    noise = np.random.default_rng(0).normal(1000, 20, (3, 96, 160))
    assert codes(reconstruct(*ideal([noise[0], 2 * noise[1], noise[2]]))) == ["poor-match"]


@pytest.mark.parametrize("value", [0, 4095, np.nan])
def test_views_without_a_picture_give_finite_invalid_maps(value):
    maps = reconstruct(*ideal([np.full((33, 47, 3), value, np.float32)] * 3))
    assert all(np.isfinite(plane).all() for plane in (maps.stokes, *maps.planes.values()))
    assert (maps.valid.any(), maps.verdict) == (False, "retake")


def test_a_calibration_for_something_else_is_refused_by_name():
    world = small_rig(64)
    views, calibration = rig_views(world), world.calibration()
    moved = views.region.model_copy(update={"left_px": 2})
    for changes, cause in (
        ({"serials": views.serials[::-1]}, "SIM0-C, SIM0-A, SIM0-B from left.*Correct the roles"),
        ({"images": tuple(image[:40] for image in views.images)}, "64 × 46 px, not 64 × 40"),
        ({"images": (views.images[0][:40], *views.images[1:])}, "three of one size"),
        ({"region": moved}, r"at \(0, 0\), not 64 × 46 px at \(2, 0\)"),
        ({"gain": 2.0}, "gain of 1, not 2"),
    ):
        with pytest.raises(InputError, match=cause):
            reconstruct(replace(views, **changes), calibration)
    mirrored = calibration.model_copy(update={"cameras": calibration.cameras[::-1]})
    with pytest.raises(InputError, match="do not stand in a row"):
        reconstruct(replace(views, serials=None), mirrored)
    control = RunControl()
    with pytest.raises(CancelledError):
        reconstruct(views, calibration, on_progress=lambda *_: control.cancel(), control=control)


def test_network_inputs():
    images, _ = two_planes()
    inputs = network_inputs(*ideal(images))
    assert sum(values.shape[-1] for values in inputs.values()) == 40
    np.testing.assert_allclose(inputs["left"], images[0] / 4095, atol=1e-6)
    assert np.median(inputs["left_aligned"][INSIDE] / inputs["middle"][INSIDE]) == pytest.approx(
        0.65, abs=0.003
    )
    expected = np.array([0.13, 0.3, -0.2]) / 0.13**0.5
    np.testing.assert_allclose(np.median(inputs["prior"][INSIDE], (0, 1)), expected, atol=0.01)
    rays = inputs["rays"][0, -1].reshape(3, 2, 3)  # the top right pixel
    direction = np.array([79.5, 47.5, -200]) / np.linalg.norm([79.5, 47.5, 200])
    for (found, moment), x_m in zip(rays, (-0.04, 0, 0.04), strict=True):
        np.testing.assert_allclose(found, direction, atol=1e-4)
        np.testing.assert_allclose(moment, np.cross([x_m, 0, 0], direction), atol=1e-5)


@pytest.mark.real_data
def test_real_unpolarized_cones(real_data):
    folder = real_data / "middlebury-cones"
    left, middle, right = (cv2.imread(str(folder / f"im{n}.ppm"))[..., ::-1] for n in (2, 4, 6))
    maps = reconstruct(*ideal([left / 2, middle, right / 2], white_dn=255))
    in_left = cv2.imread(str(folder / "disp2.pgm"), 0) / 8
    rows, columns = np.nonzero(in_left)
    true = in_left[rows, columns]
    columns = np.round(columns - true).astype(int)
    known = np.zeros(in_left.shape)
    np.maximum.at(known, (rows[columns >= 0], columns[columns >= 0]), true[columns >= 0])
    assert np.mean(np.abs(maps.disparity - known)[known > 0] > 1) < 0.05
    assert np.median(maps.dolp) < 0.04
