import numpy as np
import pytest
from scipy import ndimage, optimize, special

from stokeslab.reconstruction.sweep.quality import statistics


@pytest.mark.parametrize("degrees", [1, 2, 5, 6, 21, 177, 178, 3600])
def test_the_quantiles_are_scipys(degrees):
    for chance in (0.5, 0.02, 1e-8, 1e-9):
        wanted = special.chdtri(degrees, chance)
        assert statistics.chi2_by_chance(degrees, chance) == pytest.approx(wanted, rel=1e-9)
    for terms, chance in ((1, 1e-9), (4, 1e-8)) if degrees > 4 else ():
        wanted = 1 - special.betaincinv((degrees - terms) / 2, terms / 2, chance)
        assert statistics.share_by_chance(terms, degrees, chance) == pytest.approx(wanted, rel=1e-7)


@pytest.mark.parametrize("frames", [2, 4, 5, 30])
def test_the_running_median_is_scipys(frames):
    series = np.random.default_rng(frames).normal(size=(frames, 5))
    wanted = ndimage.median_filter(series, (7, 1), mode="mirror")
    assert np.array_equal(statistics.running_median(series, 3), wanted)


def test_the_nonnegative_fit_is_scipys():
    for *terms, values in np.random.default_rng(0).normal(size=(30, 4, 9)):
        terms = np.transpose(terms)
        wanted = optimize.nnls(terms, values)[1] ** 2
        assert statistics.least_nonnegative_misfit(terms, values) == pytest.approx(wanted)
