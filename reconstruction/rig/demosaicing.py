"""Edge-directed demosaicing. The three mosaics fall differently on the scene, so demosaicing
artefacts differ between the views, and would read as polarization."""

import cv2
import numpy as np

from ...core.bayer import BayerPattern, cell_channels
from .compiled import compiled

MARGIN_PX = 6
MAX_BALANCE = 4.0


def white_balance(mosaic: np.ndarray, pattern: BayerPattern, black_dn: float) -> np.ndarray:
    """Gains for R, G and B that make the mean colour grey, so that the colours share detail."""
    means, step = np.zeros(3), 2 * max(len(mosaic) // 128, 1)
    for (y, x), channel in np.ndenumerate(cell_channels(pattern)):
        means[channel] = np.nan_to_num(mosaic[y::step, x::step], posinf=0, neginf=0).mean()
    means = np.maximum(means - black_dn, 1e-9)
    return (means[1] / means).clip(1 / MAX_BALANCE, MAX_BALANCE).astype(np.float32)


def demosaic_along_edges(
    mosaic: np.ndarray, pattern: BayerPattern, balance: np.ndarray, top: int, colour: np.ndarray
) -> None:
    """Fill `colour` (h, W, 3) with the rows from `top`, which is even, times `balance`."""
    cell, end = cell_channels(pattern), top + len(colour)
    first, last = max(top - MARGIN_PX, 0), min(end + MARGIN_PX, len(mosaic))
    borders = MARGIN_PX - (top - first), MARGIN_PX - (last - end), MARGIN_PX, MARGIN_PX
    raw = cv2.copyMakeBorder(
        mosaic[first:last].astype(np.float32), *borders, cv2.BORDER_REFLECT_101
    )
    for y in range(2):
        raw[y::2] *= balance[cell[y]][np.arange(raw.shape[1]) & 1]
    excess = _green_difference(*_colour_differences(raw), int(cell[0, 0] == 1))
    _add_colours(raw, excess, cell, colour.reshape(len(colour), -1))


@compiled
def _colour_differences(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along rows and columns, the other colour minus a pixel's own, assuming equal curvature."""
    half, quarter = np.float32(0.5), np.float32(0.25)
    across, down = np.zeros_like(raw), np.zeros_like(raw)
    for y in range(2, len(raw) - 2):
        row, out = raw[y], across[y, 2:]
        for x in range(len(row) - 4):
            out[x] = half * (row[x + 1] + row[x + 3] - row[x + 2]) - quarter * (row[x] + row[x + 4])
        a, b, c, d, out = raw[y - 2], raw[y - 1], raw[y + 1], raw[y + 2], down[y]
        for x in range(len(row)):
            out[x] = half * (b[x] + c[x] - row[x]) - quarter * (a[x] + d[x])
    return across, down


@compiled
def _green_difference(across: np.ndarray, down: np.ndarray, parity: int) -> np.ndarray:
    """Green minus the pixel's own colour, mostly from the direction in which that is smoother."""
    half, quarter, tiny = np.float32(0.5), np.float32(0.25), np.float32(1e-11)
    excess, width = np.zeros_like(across), across.shape[1]
    rough_across, rough_down = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(MARGIN_PX - 1, len(excess) - MARGIN_PX + 1):
        rough_across[:] = rough_down[:] = 0
        for j in range(y - 1, y + 2):
            row, above, below = across[j], down[j - 1, 1:], down[j + 1, 1:]
            for x in range(width - 2):
                rough_across[x] += abs(row[x + 2] - row[x])
                rough_down[x] += abs(below[x] - above[x])
        row, out = across[y, 1:], excess[y, 2:]
        above, upright, below = down[y - 1, 2:], down[y, 2:], down[y + 1, 2:]
        for x in range(width - 4):
            along_row = half * row[x + 1] - quarter * (row[x] + row[x + 2])
            along_column = half * upright[x] - quarter * (above[x] + below[x])
            a = rough_across[x] + rough_across[x + 1] + rough_across[x + 2]
            b = rough_down[x] + rough_down[x + 1] + rough_down[x + 2]
            share = (a * a + tiny) / (a * a + b * b + tiny + tiny)
            value = along_row + share * (along_column - along_row)
            out[x] = value if (x + y) & 1 == parity else np.float32(0)
    return excess


@compiled
def _add_colours(raw: np.ndarray, excess: np.ndarray, cell: np.ndarray, colour: np.ndarray) -> None:
    """Fill in red and blue as green minus the colour difference at their nearest own pixels."""
    half, quarter, start = np.float32(0.5), np.float32(0.25), MARGIN_PX - 1
    for y in range(len(colour)):
        own, values = raw[y + MARGIN_PX, MARGIN_PX:], colour[y]
        above, row = excess[y + start, start:], excess[y + start + 1, start:]
        below = excess[y + start + 2, start:]
        green_parity = 0 if cell[y & 1, 0] == 1 else 1
        has_red = cell[y & 1, 1 - green_parity] == 0
        for x in range(len(values) // 3):
            # The excess is 0 at green pixels, so one sum serves both kinds.
            green = own[x] + row[x + 1]
            of_row = green - row[x + 1] - half * (row[x] + row[x + 2])
            corners = above[x] + above[x + 2] + below[x] + below[x + 2]
            other = green - half * (above[x + 1] + below[x + 1]) - quarter * corners
            values[3 * x] = of_row if has_red else other
            values[3 * x + 1] = green
            values[3 * x + 2] = other if has_red else of_row
