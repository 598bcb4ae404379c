"""Planted polarization, seen through the mosaics of polarization cameras."""

import numpy as np
import pytest
from doubles.polarization_camera import photograph

from stokeslab.core.polarization_mosaic import filter_pattern, mosaic_kind

Y, X = np.indices((96, 128))
TEXTURE = 1500 + 500 * np.sin(X / 5) * np.cos(Y / 7)
TINT = np.array([0.6, 1, 0.5])


@pytest.mark.parametrize("aolp_deg", [0, 22.5, 45, 70, 3 * X])
def test_the_kind_of_a_mosaic_is_recognised(aolp_deg):
    assert mosaic_kind(photograph(TEXTURE, 0.2, aolp_deg)) == "mono"
    assert mosaic_kind(photograph(TEXTURE[..., None] * TINT, 0.2, aolp_deg)) == "colour"


def test_other_patterns_are_no_polarization_mosaics():
    plain = photograph(TEXTURE, 0, 0)
    assert filter_pattern(plain * np.tile([[0.6, 1], [1, 0.5]], (48, 64))) == "bayer"
    interlaced, stripes = plain * (1 + 0.04 * (Y % 2)), plain * (1 + X // 2 % 2)
    for frame in (plain, interlaced, stripes, plain[:9], np.dstack([plain] * 3), plain * np.nan):
        assert filter_pattern(frame) is None
