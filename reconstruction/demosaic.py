"""Bilinear demosaicing. Being linear, it gives the same result before or after the fit."""

import numpy as np

from ..core.bayer import cell_channels, parse_bayer
from ..core.compiling import kernel
from ..core.threads import map_row_blocks


@kernel()
def _widen(padded: np.ndarray, y: int, own: np.ndarray, outer: np.ndarray) -> None:
    """Row `y` + 1, and the sum of the rows around it, each mirrored by a column at both ends.

    Loops over these need no test for the border, so the compiler does several pixels at once.
    """
    above, row, below = padded[y], padded[y + 1], padded[y + 2]
    for x in range(len(row)):
        own[x + 1], outer[x + 1] = row[x], above[x] + below[x]
    own[0], outer[0], own[-1], outer[-1] = own[2], outer[2], own[-3], outer[-3]


@kernel()
def demosaic_rows(padded: np.ndarray, cell: np.ndarray, colour: np.ndarray) -> None:
    """Fill `colour` (h, W, 3) from `padded` (h + 2, W), which has a row more at each end.

    `cell` holds the channels of the first two rows and columns of `colour`.
    """
    height, width = colour.shape[0], colour.shape[1]
    own, outer = np.empty(width + 2, np.float32), np.empty(width + 2, np.float32)
    half, quarter = np.float32(0.5), np.float32(0.25)
    for y in range(height):
        _widen(padded, y, own, outer)
        green_parity = 0 if cell[y & 1, 0] == 1 else 1
        has_red = cell[y & 1, 1 - green_parity] == 0
        values = colour[y].reshape(-1)
        for x in range(width):
            centre, across, upright = own[x + 1], own[x] + own[x + 2], outer[x + 1]
            corners = outer[x] + outer[x + 2]
            is_green = x & 1 == green_parity
            of_row = half * across if is_green else centre
            other = half * upright if is_green else quarter * corners
            values[3 * x] = of_row if has_red else other
            values[3 * x + 1] = centre if is_green else quarter * (across + upright)
            values[3 * x + 2] = other if has_red else of_row


@kernel()
def sum_colours(
    padded: np.ndarray, cell: np.ndarray, top: int, height: int, are_variances: bool
) -> np.ndarray:
    """(n, h, W) sums R + G + B, without demosaicing the (n, h + 2, W) mosaics in `padded`.

    Their rows start at `top` in an image of `height`. Variances take the weights squared.
    """
    count, rows, width = padded.shape
    total = np.empty((count, rows - 2, width), np.float32)
    weights = np.empty((3, width), np.float32)
    across, upright, diagonal = weights[0], weights[1], weights[2]
    own, outer = np.empty(width + 2, np.float32), np.empty(width + 2, np.float32)
    green_side, side, corner = (0.25, 0.0625, 0.0625) if are_variances else (0.5, 0.25, 0.25)
    # At the border both neighbours are one photosite, whose noise does not average.
    at_border = 2.0 if are_variances else 1.0
    for y in range(rows - 2):
        factor = at_border if top + y == 0 or top + y == height - 1 else 1.0
        green_parity = 0 if cell[y & 1, 0] == 1 else 1
        for x in range(width):
            is_green = x & 1 == green_parity
            across[x] = green_side if is_green else side
            upright[x] = factor * (green_side if is_green else side)
            diagonal[x] = 0.0 if is_green else factor * corner
        for x in (0, width - 1):
            across[x] *= at_border
            diagonal[x] *= at_border
        for plane in range(count):
            _widen(padded[plane], y, own, outer)
            summed = total[plane, y]
            for x in range(width):
                sides = across[x] * (own[x] + own[x + 2]) + upright[x] * outer[x + 1]
                summed[x] = own[x + 1] + sides + diagonal[x] * (outer[x] + outer[x + 2])
    return total


def padded_rows(top: int, end: int, height: int) -> np.ndarray:
    """Rows top − 1 to end, mirrored at the image's border so that colours keep alternating."""
    return height - 1 - np.abs(height - 1 - np.abs(np.arange(top - 1, end + 1)))


def demosaic(mosaic: np.ndarray, pattern: str | None) -> np.ndarray:
    """An (H, W) mosaic as (H, W, 3) float32 R, G, B, in the same counts; grey without a pattern.

    >>> demosaic(np.array([[9, 4], [6, 1]]), "RGGB")[0, 0].tolist()
    [9.0, 5.0, 1.0]
    """
    if mosaic.ndim != 2 or min(mosaic.shape) < 2:
        raise ValueError(f"a mosaic is 2-D and at least 2 × 2, not {mosaic.shape}")
    if pattern is None:
        return np.dstack([mosaic.astype(np.float32)] * 3)
    colour = np.empty((*mosaic.shape, 3), np.float32)
    cell = cell_channels(parse_bayer(pattern))

    def fill(top: int, end: int) -> None:
        padded = np.ascontiguousarray(mosaic[padded_rows(top, end, len(mosaic))], np.float32)
        demosaic_rows(padded, cell, colour[top:end])

    map_row_blocks(fill, len(mosaic))
    return colour
