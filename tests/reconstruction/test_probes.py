import numpy as np
import pytest

from stokeslab.reconstruction import demosaic, fit_frames
from stokeslab.reconstruction.analysis.probes import pixel_curve


@pytest.mark.parametrize("shape", [(2, 2), (6, 7), (7, 6)])
def test_every_pixels_samples_are_those_of_the_demosaiced_frames(shape):
    frames = np.random.default_rng(0).integers(100, 4000, (30, *shape), np.uint16)
    maps = fit_frames(frames, range(0, 180, 6), bayer="GRBG", black_dn=64, white_dn=4095)
    colour = np.array([demosaic(frame, "GRBG") for frame in frames]) - 64
    for row, column in np.ndindex(shape):
        curve = pixel_curve(maps, row, column, lambda *window: frames[(slice(None), *window)])
        np.testing.assert_array_equal(curve.samples, colour[:, row, column])
