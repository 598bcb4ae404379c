"""Stacks that are legal but that no camera of ours would take. A warning fails a test."""

import numpy as np
import pytest
from helpers import malus_stack

from stokeslab.core import InputError
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import open_stack

ANGLES = np.arange(0, 180, 15.0)


def planted(shape=(20, 20), angles_deg=ANGLES):
    s0 = np.random.default_rng(0).uniform(0.5, 1, shape)
    return malus_stack(angles_deg, 0.6 * s0, 0.4 * s0, 25)


@pytest.fixture
def fit(tmp_path):
    def corrected(frames, angles_deg=ANGLES):
        np.save(tmp_path / "a.npy", frames)
        maps = fit_stack(open_stack(tmp_path / "a.npy", angles_deg=angles_deg), correct=True)
        assert all(np.isfinite(plane).all() for plane in (maps.stokes, *maps.planes.values()))
        return maps

    return corrected


@pytest.mark.parametrize("shape", [(1, 1), (40, 1), (2, 900), (1, 40_000), (3, 3, 3)])
def test_any_shape(fit, shape):
    assert fit(planted(shape)).dolp == pytest.approx(0.4, abs=1e-4)


@pytest.mark.parametrize("angles_deg", [[0, 60, 120], [0, 60, 120] * 4, [0] * 10 + [45, 90]])
def test_few_and_repeated_angles(fit, angles_deg):
    maps = fit(planted(angles_deg=angles_deg), angles_deg)
    assert maps.dolp == pytest.approx(0.4, abs=1e-4)


@pytest.mark.parametrize("scale", [1e-11, 1e11])
def test_any_unit(fit, scale):
    assert fit(planted() * scale).dolp == pytest.approx(0.4, abs=1e-4)


@pytest.mark.parametrize("scale", [1e-30, 1e25, 1e300])
def test_units_past_float32_are_refused(fit, scale):
    with pytest.raises(InputError, match="Scale them"):
        fit(planted() * scale)


@pytest.mark.parametrize("mark", [np.nan, np.inf, -np.inf, 3e38, -1e300])
def test_missing_values_spoil_only_their_pixels(fit, mark):
    frames = planted()
    frames[3:, 5, :10] = mark
    maps = fit(frames)
    assert np.array_equal(~maps.valid, frames[3] != planted()[3])
    assert maps.dolp[maps.valid] == pytest.approx(0.4, abs=1e-4)
    assert any("NaN" in finding.message for finding in maps.info.findings)


@pytest.mark.parametrize("value", [np.uint8(0), np.uint8(255), np.nan, -5.0])
def test_stacks_without_a_picture(fit, value):
    maps = fit(np.full((12, 20, 20), value))
    assert (maps.verdict, maps.valid.any()) == ("retake", False)
