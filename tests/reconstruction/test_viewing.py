"""Strokes, profiles, differences, raw frames and the mark of invalid pixels."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import angle_error_deg, malus_stack

from stokeslab.reconstruction import fit_frames
from stokeslab.reconstruction.analysis.profiles import aolp_around, central_aolp_deg, line_profile
from stokeslab.reconstruction.display.colours import CHECK_GREYS, checks, colour_table
from stokeslab.reconstruction.display.differences import difference_layer
from stokeslab.reconstruction.display.frames import frame_layer
from stokeslab.reconstruction.display.layers import crop, layer_names, map_layer
from stokeslab.reconstruction.display.pictures import picture_png
from stokeslab.reconstruction.display.strokes import aolp_strokes, draw_strokes

ANGLES = np.arange(0, 180, 15)


def scene(axis_deg, dolp=0.5, shape=(40, 60), noise_dn=0.0):
    """S0 is 1000 counts."""
    frames = malus_stack(ANGLES, np.full(shape, 1000.0) * (1 - dolp), 1000 * dolp, axis_deg)
    frames += np.random.default_rng(0).normal(0, noise_dn, frames.shape)
    return fit_frames(frames, ANGLES, white_dn=4095)


def without(maps, where):
    valid = maps.valid.copy()
    valid[where] = False
    return replace(maps, valid=valid)


@pytest.mark.parametrize(
    ("axis_deg", "inked", "bare"),
    [
        (0, (20, 32), (8, 20)),
        (45, (11, 28), (28, 28)),
        (90, (8, 20), (20, 32)),
        (135, (11, 11), (11, 28)),
    ],
)
def test_a_stroke_turns_counter_clockwise_as_the_image_is_shown(axis_deg, inked, bare):
    image = np.zeros((40, 40, 3), np.uint8)
    draw_strokes(image, aolp_strokes(scene(axis_deg, shape=(40, 40)), 40))
    assert image[inked].min() > 100
    assert not image[bare].any()


def test_strokes_average_across_the_seam_and_skip_what_has_no_angle():
    dolp = np.where(np.arange(60) < 20, 0.005, 0.5)
    maps = without(scene(np.tile([2.0, 178.0], 30), dolp), np.s_[:, 40:])
    strokes = aolp_strokes(maps, 4)
    assert sorted(set(strokes.mean(1)[:, 0].round())) == [22, 26, 30, 34, 38]
    assert np.abs(np.diff(strokes[..., 1])).max() < 0.01
    part = aolp_strokes(maps, 4, np.s_[9:15, 25:29]).mean(1).round().tolist()
    assert part == [[26, 10], [30, 10], [26, 14], [30, 14]]
    assert aolp_strokes(maps, 500).shape == (0, 2, 2)


def test_a_profile_recovers_a_ramp_through_the_seam_within_its_errors():
    axes_deg = 150 + np.arange(60.0)
    maps = without(scene(axes_deg, noise_dn=8), np.s_[:, 50])
    profile = line_profile(maps, (-10.5, 5.5), (59.5, 28.5))
    assert profile.columns.tolist() == list(range(60))
    assert (profile.rows[-1], profile.distance_px[-1]) == (28, pytest.approx(np.hypot(70, 23)))
    values = profile.values
    assert np.flatnonzero(np.isnan(values["dolp"])).tolist() == [50]
    for miss, error in (
        (angle_error_deg(values["aolp_deg"], axes_deg), "aolp_error_deg"),
        (values["dolp"] - 0.5, "dolp_error"),
        (values["s0"] - 1000, "s0_error"),
    ):
        assert 0.7 < np.sqrt(np.nanmean(np.square(miss / values[error]))) < 1.5
    angles, joined = aolp_around(values["aolp_deg"], central_aolp_deg([profile]))
    assert np.nanmax(np.abs(np.diff(angles) - 1)) < 2
    assert np.flatnonzero(~joined).tolist() == [49, 50, 59]
    assert len(line_profile(maps, (70, 0), (90, 9)).rows) == 0
    assert line_profile(maps, (3.2, 4.9), (3.2, 4.9)).rows.tolist() == [4]


def test_differences_are_signed_and_go_the_shorter_way_round():
    first, second = without(scene(2, 0.4), (0, 0)), without(scene(177, 0.5), (1, 1))
    for name, expected in (("aolp", 5), ("dolp", -0.1), ("azimuth_specular", 5)):
        layer = difference_layer(map_layer(first, name), map_layer(second, name))
        assert layer.values[5, 5] == pytest.approx(expected, abs=1e-3)
        assert (layer.scale.low, layer.scale.high) == pytest.approx((-abs(expected), abs(expected)))
        assert np.argwhere(layer.invalid).tolist() == [[0, 0], [1, 1]]
    ahead, tilted = (
        map_layer(replace(first, normals=np.full((40, 60, 3), normal, np.float32)), "normals")
        for normal in ((0, 0, 1), (0.5, 0, 0.75**0.5))
    )
    assert difference_layer(ahead, tilted).values[5, 5] == pytest.approx(30, abs=1e-3)
    for name in layer_names(first):
        assert difference_layer(map_layer(first, name), map_layer(first, name)).image.any()


def test_a_range_sets_the_colours_and_a_part_keeps_those_of_the_whole():
    maps = scene(30, np.linspace(0.1, 0.7, 60), noise_dn=3)
    image = map_layer(maps, "dolp", limits=(0.3, 0.5)).image
    assert [image[0, x].tolist() for x in (15, 45)] == colour_table("viridis")[[0, -1]].tolist()
    assert not map_layer(maps, "aolp", limits=(0.3, 0.5)).image[:, :15].any()
    assert map_layer(maps, "s0", limits=(900, 1100)).image.mean() == pytest.approx(187, abs=2)
    window = np.s_[4:20, 8:16]
    for name in layer_names(maps):
        part = map_layer(crop(maps, window), name, scaled_like=maps).image
        assert np.abs(part.astype(int) - map_layer(maps, name).image[window]).max() <= 1


def test_invalid_pixels_are_the_same_checks_in_every_layer_and_picture():
    maps = without(scene(30, 0.1, noise_dn=3), np.s_[:, :30])
    for name in layer_names(maps):
        layer = map_layer(maps, name)
        assert np.array_equal(layer.with_checks((60, 40))[:, :30], checks((40, 30))), name
        assert np.array_equal(layer.see_through()[..., 3], 255 * maps.valid), name
    png = picture_png([map_layer(maps, "aolp")], "", 300)
    picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    assert set(np.unique(picture[60:160, 30:130])) == set(CHECK_GREYS)


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_raw_frames_share_a_scale_and_mark_what_clips(stride):
    frames = malus_stack(ANGLES, np.full((24, 24), 400.0), 2000, 0).astype(np.uint16) + 64
    frames[0, :8, :8] = 4095
    maps = fit_frames(frames, ANGLES, bayer="RGGB", black_dn=64, white_dn=4095)
    bright, dark = (frame_layer(frames[index], "", maps, stride) for index in (0, 6))
    assert bright.scale == dark.scale
    assert (bright.values[-1, -1, 1], dark.values[-1, -1, 1]) == (2200, 200)
    assert (bright.invalid.mean(), dark.invalid.any()) == (pytest.approx(1 / 9), False)
