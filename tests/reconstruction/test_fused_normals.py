"""Normals from stereo and polarization, on a planted relief of bumps and dents."""

from dataclasses import replace

import numpy as np
import pytest
from doubles.reliefs import relief_shot

from stokeslab.core import RigCalibration, StackInfo, Views
from stokeslab.reconstruction import reconstruct
from stokeslab.reconstruction.display.layers import best_normals, downscale, map_layer
from stokeslab.reconstruction.rig.normals.candidates import polarization_evidence, weigh_candidates
from stokeslab.reconstruction.rig.points import point_cloud
from stokeslab.reconstruction.rig.shot import Reconstruction
from stokeslab.storage import read_maps, write_maps


def error_deg(normals, truth, valid):
    return np.degrees(np.arccos((normals * truth).sum(-1).clip(-1, 1)))[valid].mean()


@pytest.mark.parametrize(("light", "factor"), [("diffuse", 1), ("glossy", 1), ("glossy", 2)])
def test_polarization_gives_a_blank_relief_its_shape(light, factor):
    shape = 120 * factor + 1, 160 * factor + 1
    views, calibration, truth = relief_shot(light, 0.01, 80 * factor, shape=shape)
    work = Reconstruction(views, calibration, min_factor=factor)
    maps = work.maps("network", "rig")
    mirrored = replace(maps, stokes=maps.stokes * np.float32([1, 1, -1])[:, None, None, None])
    stereo, fused, misled = (
        error_deg(normals, truth, maps.valid)
        for normals in (maps.normals, maps.fused_normals, work.fused_normals(mirrored))
    )
    assert fused < 0.8 * min(stereo, misled)
    lengths = np.linalg.norm(maps.planes["fused_normals"].astype(float), axis=-1)
    np.testing.assert_allclose(lengths, 1, atol=1e-3)


@pytest.mark.parametrize("light", ["unpolarized", "film"])
def test_light_that_says_nothing_of_shape_spoils_no_good_normal(light):
    views, calibration, truth = relief_shot(light, 0.3, 60)
    maps = reconstruct(views, calibration, "refined")
    stereo, fused = (error_deg(n, truth, maps.valid) for n in (maps.normals, maps.fused_normals))
    assert fused <= stereo < 8


def test_a_users_good_disparity_is_not_flattened_where_the_surface_is_blank():
    textured, calibration, truth = relief_shot("unpolarized", 0.3)
    disparity = reconstruct(textured, calibration, "refined").disparity
    blank, *_ = relief_shot("unpolarized", 0.008)
    maps = reconstruct(blank, calibration, "refined", disparity=disparity)
    stereo, fused = (error_deg(n, truth, maps.valid) for n in (maps.normals, maps.fused_normals))
    assert fused <= stereo < 8


@pytest.mark.parametrize("azimuth_deg", [20, 110, 200, 290])
def test_stereo_picks_one_of_the_four_azimuths_as_far_as_the_error_bar_allows(azimuth_deg):
    guess = np.radians(azimuth_deg + 20)
    tilts = np.float32([1.3 * np.cos(guess), 1.3 * np.sin(guess), 0.2])[:, None, None]

    def turn_deg(aolp_error):
        measured = np.float32([0.06, np.radians(20), 0.005, aolp_error, 1])[:, None, None]
        x, y, _ = weigh_candidates(tilts, polarization_evidence(*measured)).ravel()
        return np.degrees(np.arctan2(y, x)) % 360 - (azimuth_deg + 20)

    assert -20 < turn_deg(0.02) < -10
    assert abs(turn_deg(0.9)) < 1


def test_fused_normals_are_stored_shown_and_exported_and_older_maps_fall_back(tmp_path):
    views, calibration, _ = relief_shot("glossy", 0.1, shape=(48, 64))
    write_maps(tmp_path / "maps.h5", made := reconstruct(views, calibration, "refined"))
    maps = read_maps(tmp_path / "maps.h5")
    assert np.array_equal(maps.planes["fused_normals"], made.planes["fused_normals"])
    for held, name in ((maps, "fused_normals"), (replace(maps, fused_normals=None), "normals")):
        layer = map_layer(downscale(held, 32), best_normals(held))
        assert (layer.name, layer.image.shape) == (name, (24, 32, 3))
        points = point_cloud(held, calibration)
        assert np.array_equal(points["nx"], held.planes[name][points["row"], points["column"], 0])


def test_a_scene_at_infinity_faces_the_camera():
    side = np.random.default_rng(0).uniform(200, 900, (48, 64))
    views = Views((side, 2 * side, side), StackInfo(white_dn=4095))
    calibration = RigCalibration.ideal(side.shape, 400, 0.04)
    maps = reconstruct(views, calibration, "refined", disparity=np.zeros(side.shape))
    assert maps.planes["fused_normals"][..., 2].min() > 0.99
