"""Planted polarization, seen through the mosaics of polarization cameras."""

import numpy as np
import polanalyser
import pytest
from doubles.polarization_camera import photograph

from stokeslab.core.polarization_mosaic import filter_pattern, mosaic_kind
from stokeslab.core.stack import StackInfo
from stokeslab.reconstruction.sweep.mosaic.fit import fit_mosaic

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


def fitted(light, dolp, aolp_deg, cell_colours, spoil=lambda raw: None):
    """Our maps, and polanalyser's DoLP."""
    raw = photograph(light[..., None] * TINT if cell_colours else light, dolp, aolp_deg)
    spoil(raw)
    code = polanalyser.COLOR_PolarRGB if cell_colours else polanalyser.COLOR_PolarMono
    images = [np.atleast_3d(image).sum(-1) for image in polanalyser.demosaicing(raw, code)]
    theirs = polanalyser.calcStokes(images, np.radians([0, 45, 90, 135]))
    maps = fit_mosaic(raw, cell_colours, StackInfo(white_dn=4095))
    return maps, polanalyser.cvtStokesToDoLP(theirs)


@pytest.mark.parametrize("cell_colours", [None, "RGGB"])
def test_an_even_area_agrees_with_polanalyser_and_its_errors_hold(cell_colours):
    maps, theirs = fitted(np.full(X.shape, 2000.0), 0.3, 110, cell_colours)
    assert np.quantile(np.abs(maps.dolp - theirs)[4:-4, 4:-4], 0.99) < 0.002
    assert 0.92 < np.mean(np.abs(maps.dolp_unbiased - 0.3) < 1.96 * maps.dolp_error) < 0.98
    assert 0.92 < np.mean(np.abs(maps.aolp - np.radians(110)) < 1.96 * maps.aolp_error) < 0.98
    assert (maps.valid.all(), maps.verdict) == (True, "keep")


@pytest.mark.parametrize("cell_colours", [None, "RGGB"])
def test_edges_have_less_false_polarization_and_wider_errors(cell_colours):
    is_bright = (np.hypot(X - 41, Y - 48) < 30) | (X > 100)
    maps, theirs = fitted(np.where(is_bright, 4000.0, 800.0), 0, 0, cell_colours)
    on_edge = theirs > 0.1
    assert maps.dolp[on_edge].mean() < 0.5 * theirs[on_edge].mean()
    assert maps.dolp.max() < theirs.max()
    assert np.mean((maps.dolp_unbiased < 1.96 * maps.dolp_error)[on_edge]) > 0.9


@pytest.mark.parametrize(("cell_colours", "reach_px"), [(None, 1), ("RGGB", 3)])
def test_clipped_and_hot_photosites_spoil_no_valid_pixel(cell_colours, reach_px):
    def spoil(raw):
        raw[20:30, 20:30], raw[60, 70] = 4095, 3000

    maps, _ = fitted(np.full(X.shape, 2000.0), 0.3, 30, cell_colours, spoil)
    spoilt = np.zeros(X.shape, bool)
    spoilt[20 - reach_px : 30 + reach_px, 20 - reach_px : 30 + reach_px] = spoilt[60, 70] = True
    assert (maps.valid == ~spoilt).all()
    assert np.abs(maps.dolp - 0.3)[maps.valid].max() < 0.08
