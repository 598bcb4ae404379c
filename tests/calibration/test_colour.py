import numpy as np
import pytest

from stokeslab.calibration.photometry.chart_colours import REFLECTANCES
from stokeslab.calibration.photometry.colour import fit_colour
from stokeslab.calibration.photometry.patches import Patches

MATRIX = np.array([[1.2, -0.08, 0.03], [0.05, 1.1, -0.04], [-0.02, 0.06, 1.3]])
MIDDLE = 3000 * (0.8 * REFLECTANCES + 0.2 * REFLECTANCES.mean(1, keepdims=True)) * (0.7, 1, 0.6)
SIDE = MIDDLE / 2 @ np.linalg.inv(MATRIX).T
RANDOM = np.random.default_rng(0).normal(size=(24, 3))


def fit(side=SIDE, middle=MIDDLE, rejected=(), reason=""):
    reasons = [reason * (index in rejected) for index in range(24)]
    fit = fit_colour(Patches.of(side, [""] * 24), Patches.of(middle, reasons), "left camera")
    return fit.matrix, fit.check


def test_the_matrix_takes_a_side_to_half_the_middle():
    matrix, check = fit(SIDE + 0.3 * RANDOM)
    assert check.status == "ok"
    assert np.abs(matrix - MATRIX).max() < 0.004


def test_greys_come_out_where_no_matrix_fits_the_colours():
    side = SIDE.copy()
    side[:18] *= 1.008 + 0.004 * RANDOM[:18]
    matrix, check = fit(side)
    assert check.status == "ok"
    assert np.abs(2 * side[18:] @ np.transpose(matrix) / MIDDLE[18:] - 1).max() < 0.001


def test_glaring_patches_are_dropped_and_named():
    side = SIDE + 0.3 * RANDOM
    side[[0, 1, 6, 12, 18]] += 40
    matrix, check = fit(side)
    assert np.abs(matrix - MATRIX).max() < 0.005
    assert "from 19 patches" in check.detail
    assert "white (glare" in check.detail


def test_one_clipped_patch_is_left_out_with_a_warning():
    matrix, check = fit(middle=MIDDLE.clip(0, 2100), rejected=[18], reason="clipped")
    assert check.status == "warn"
    assert np.allclose(matrix, MATRIX)


@pytest.mark.parametrize(
    ("spoiled", "words"),
    [
        ({"rejected": [11, 15, 18, 19], "reason": "clipped"}, "The chart is clipped"),
        ({"rejected": range(13), "reason": "too dark"}, "Too few usable patches: 11"),
        ({"rejected": range(18, 24), "reason": "outside the image"}, "0 of them grey"),
        ({"side": SIDE * (1 + 0.06 * RANDOM[:, :1])}, "False DoLP"),
        ({"side": SIDE + 60}, "False DoLP"),
        ({"side": SIDE[:, [1, 1, 1]]}, "no colours"),
    ],
)
def test_bad_charts_fail_by_name(spoiled, words):
    check = fit(**spoiled)[1]
    assert check.status == "fail"
    assert words in check.detail
