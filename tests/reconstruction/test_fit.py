import cv2
import numpy as np
import polanalyser
import pytest
from helpers import angle_error_deg, malus_stack
from hypothesis import given
from hypothesis import strategies as st

from stokeslab.core import InputError
from stokeslab.core.stack import Levels
from stokeslab.reconstruction import StreamingFit, dolp_and_aolp, fit_frames, through_analyzer
from stokeslab.reconstruction.sweep.fit import RefittedValues

RANDOM = np.random.default_rng(0)


@given(
    st.lists(st.integers(-36, 72), min_size=3, max_size=20, unique_by=lambda step: step % 36),
    st.floats(0, 179.9),
    st.floats(0.05, 1),
)
def test_any_three_orientations_recover_planted_light(steps, axis_deg, dolp):
    angles_deg = [5.0 * step for step in steps]
    light = np.full((2, 3), 1000.0)
    frames = malus_stack(angles_deg, (1 - dolp) * light, dolp * light, axis_deg) + 50
    maps = fit_frames(frames, angles_deg, black_dn=50, white_dn=4095)
    assert maps.stokes[0] == pytest.approx(1000, rel=1e-4)
    assert maps.dolp == pytest.approx(dolp, abs=1e-4)
    assert angle_error_deg(np.degrees(maps.aolp), axis_deg).max() < 0.02
    assert np.all((maps.aolp >= 0) & (maps.aolp < np.pi))


@pytest.mark.parametrize("pattern", ["RGGB", "GRBG", "GBRG", "BGGR"])
@pytest.mark.parametrize("shape", [(140, 50), (131, 33)])
def test_fitting_the_mosaic_equals_demosaicing_every_frame_first(pattern, shape):
    angles_deg = RANDOM.uniform(0, 180, 11)
    frames = 4 * RANDOM.integers(0, 1000, (11, *shape), np.uint16)  # so OpenCV never rounds
    code = getattr(cv2, f"COLOR_Bayer{pattern}2RGB")
    expected = polanalyser.calcStokes(
        [cv2.cvtColor(f, code) for f in frames], np.radians(angles_deg)
    )
    stokes = fit_frames(frames, angles_deg, bayer=pattern).stokes
    np.testing.assert_allclose(
        np.moveaxis(stokes, 0, -1)[1:-1, 1:-1], expected[1:-1, 1:-1], atol=0.01
    )


def test_colours_stay_apart_up_to_the_border():
    mosaic = np.tile(np.array([[200, 300], [100, 200]], np.uint16), (4, 40, 3))[:, :79, :5]
    maps = fit_frames(mosaic, [0, 45, 90, 135], bayer="gbrg")
    assert np.abs(maps.stokes[0] - [200, 400, 600]).max() < 1e-3


def test_frame_by_frame_equals_all_at_once():
    frames, angles_deg = RANDOM.integers(0, 255, (9, 150, 7, 3), np.uint8), np.arange(9) * 20
    fit = StreamingFit(frames.shape[1:])
    for frame, angle_deg in zip(frames, angles_deg, strict=True):
        fit.add(frame[None], [angle_deg])
    streamed, whole = fit.maps(Levels()), fit_frames(frames, angles_deg)
    np.testing.assert_allclose(streamed.stokes, whole.stokes, atol=1e-4)
    assert np.array_equal(streamed.valid, whole.valid)


def test_the_residual_keeps_faint_noise_on_a_bright_signal():
    angles_deg = np.arange(180)
    frames = malus_stack(angles_deg, np.full((40, 40), 80_000.0), 20_000, 30)
    frames = np.round(frames + RANDOM.normal(0, 2, frames.shape)).astype(np.uint16)
    residual = fit_frames(frames, angles_deg).residual
    assert residual.mean() == pytest.approx(np.sqrt(4 + 1 / 12) / 50_000, rel=0.01)


@pytest.mark.parametrize("white_dn", [255, 4095, 65520])
def test_the_masks_scale_with_the_white_level(white_dn):
    levels = np.ceil(np.array([4, 6, 248, 100]) * white_dn / 255).astype(np.uint16)
    frames = np.tile(levels, (4, 1, 1))
    frames[2, 0, 3] = np.ceil(250 * white_dn / 255)
    maps = fit_frames(frames, [0, 45, 90, 135], white_dn=white_dn)
    assert maps.valid.tolist() == [[False, True, True, False]]


def test_a_clipped_photosite_spoils_the_pixels_that_borrow_from_it():
    frames = np.full((3, 130, 9), 1000, np.uint16)
    frames[1, 64, 4] = 4095
    invalid = ~fit_frames(frames, [0, 60, 120], bayer="RGGB").valid
    assert invalid[63:66, 3:6].all()
    assert invalid.sum() == 9


@pytest.mark.parametrize(
    "values, white_dn",
    [([100, 3001], 4095), ([1600, 48016], 65520), ([1601, 48016], 65535), ([0.2, 1.0], 1.0)],
)
def test_the_white_level_is_inferred_and_said(values, white_dn):
    maps = fit_frames(np.tile(np.array(values), (3, 1, 1)), [0, 60, 120])
    assert maps.info.white_dn == white_dn
    assert maps.info.findings[0].code == "white-inferred"


def test_black_and_broken_pixels_are_finite_and_invalid():
    frames = np.tile(np.array([0, -3, np.nan, np.inf, 0.5], np.float32), (4, 1, 1))
    maps = fit_frames(frames, [0, 45, 90, 135], white_dn=1)
    assert all(np.isfinite(m).all() for m in (maps.stokes, *maps.planes.values()))
    assert maps.valid.tolist() == [[False, False, False, False, True]]


@pytest.mark.parametrize(
    "angles_deg, options, cause",
    [
        ([0, 90, 180.003], {}, "2 distinct"),
        ([0, 60], {}, "one angle for each"),
        ([0, 60, np.nan], {}, "finite"),
        ([0, 60, 120], {"black_dn": 300, "white_dn": 255}, "black level"),
        ([0, 60, 120], {"bayer": "RGB"}, "not a Bayer pattern"),
    ],
)
def test_bad_input_is_named(angles_deg, options, cause):
    with pytest.raises(InputError, match=cause):
        fit_frames(np.ones((3, 4, 4)), angles_deg, **options)


def test_radians_given_as_degrees_are_flagged():
    maps = fit_frames(np.full((4, 2, 2), 100, np.uint8), np.radians([0, 45, 90, 135]), white_dn=255)
    assert (maps.verdict, maps.info.findings[0].code) == ("check", "narrow-angles")


def test_wrong_angles_are_flagged_by_the_misfit():
    frames = malus_stack(range(0, 180, 15), np.full((4, 4), 100.0), 100, 30)
    findings = fit_frames(frames, range(0, 360, 30), white_dn=255).info.findings
    assert [finding.code for finding in findings] == ["misfit"]


def test_a_stray_float_does_not_make_the_rest_dark():
    frames = np.full((4, 40, 40), 0.3)
    frames[1, 5, 5] = 1e6
    assert np.count_nonzero(~fit_frames(frames, [0, 45, 90, 135]).valid) == 1


@pytest.mark.parametrize("bayer", [None, "RGGB"])
def test_repaired_pixels_take_the_given_values_and_are_valid(bayer):
    angles_deg = np.arange(12) * 15
    frames = malus_stack(angles_deg, np.full((130, 6), 1000.0), 600, 0) + 50
    indices = np.array([1, 6 * 63 + 2, 6 * 64 + 5, 6 * 129])
    frames.reshape(12, -1)[0, indices] = 4095
    fit = StreamingFit(frames.shape[1:])
    fit.add(frames, angles_deg)
    info = Levels(bayer=bayer, black_dn=50, white_dn=4095)
    maps = fit.maps(
        info, RefittedValues(indices, np.tile([850, 300, 0], (4, 1)), np.zeros(4), np.ones(4))
    )
    assert (maps.valid.all(), fit.maps(info).valid.all()) == (True, False)
    assert maps.dolp == pytest.approx(600 / 1600, abs=1e-5)


def test_stokes_values_may_be_whole_numbers_or_a_single_vector():
    assert through_analyzer(np.array([[200], [100], [0]]), 30) == pytest.approx([125])
    dolp, aolp = dolp_and_aolp(np.array([400, 0, -300], np.int16))
    assert (dolp, np.degrees(aolp)) == pytest.approx((0.75, 135))


def test_the_fits_dolp_and_aolp_are_those_of_its_stokes_values_in_every_direction():
    axes_deg = np.linspace(-1, 181, 182 * 16 + 1)[None].repeat(2, 0)
    angles_deg = [0, 45, 90, 135]
    frames = malus_stack(angles_deg, np.full(axes_deg.shape, 50.0), 1000, axes_deg)
    frames[:, 1, :2] = 0, 300  # no light, and no polarization
    maps = fit_frames(frames, angles_deg, white_dn=4095)
    dolp, aolp = dolp_and_aolp(maps.stokes.sum(-1))
    assert np.abs(maps.dolp - dolp).max() < 2e-7
    assert angle_error_deg(np.degrees(maps.aolp), np.degrees(aolp)).max() < 5e-5
    assert 0 <= maps.aolp.min() <= maps.aolp.max() < np.pi
