"""Bilinear demosaicing. Being linear, it gives the same result before or after the fit."""

import numba
import numpy as np

from ..core.bayer import BayerPattern, cell_channels
from ..core.threads import map_row_blocks


@numba.njit(nogil=True, cache=True)
def demosaic_rows(padded: np.ndarray, cell: np.ndarray, colour: np.ndarray) -> None:
    """Fill `colour` (h, W, 3) from `padded` (h + 2, W), which has a row more at each end.

    `cell` holds the channels of the first two rows and columns of `colour`.
    """
    height, width = colour.shape[0], colour.shape[1]
    for y in range(height):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        for parity in range(2):
            own = cell[y & 1, parity]
            beside = cell[y & 1, 1 - parity]
            for x in range(parity, width, 2):
                left = x - 1 if x > 0 else 1
                right = x + 1 if x < width - 1 else width - 2
                across = row[left] + row[right]
                upright = above[x] + below[x]
                colour[y, x, own] = row[x]
                if own == 1:
                    colour[y, x, beside] = 0.5 * across
                    colour[y, x, 2 - beside] = 0.5 * upright
                else:
                    corners = above[left] + above[right] + below[left] + below[right]
                    colour[y, x, 1] = 0.25 * (across + upright)
                    colour[y, x, 2 - own] = 0.25 * corners


def padded_rows(top: int, end: int, height: int) -> np.ndarray:
    """Rows top − 1 to end, mirrored at the image's border so that colours keep alternating."""
    return height - 1 - np.abs(height - 1 - np.abs(np.arange(top - 1, end + 1)))


def demosaic(mosaic: np.ndarray, pattern: BayerPattern) -> np.ndarray:
    """An (H, W) mosaic as (H, W, 3) float32 R, G, B, in the same counts.

    >>> demosaic(np.array([[9, 4], [6, 1]]), "RGGB")[0, 0].tolist()
    [9.0, 5.0, 1.0]
    """
    if mosaic.ndim != 2 or min(mosaic.shape) < 2:
        raise ValueError(f"a mosaic is 2-D and at least 2 × 2, not {mosaic.shape}")
    colour = np.empty((*mosaic.shape, 3), np.float32)
    cell = cell_channels(pattern)

    def fill(top: int, end: int) -> None:
        padded = np.ascontiguousarray(mosaic[padded_rows(top, end, len(mosaic))], np.float32)
        demosaic_rows(padded, cell, colour[top:end])

    map_row_blocks(fill, len(mosaic))
    return colour
