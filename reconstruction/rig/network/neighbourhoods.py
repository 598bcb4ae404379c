"""Weighted means over the part of a surface that lies around each pixel."""

from functools import partial

import numpy as np

from ....core.threads import map_row_blocks
from ..compiled import compiled

_F = np.float32
_ONE = _F(1)


@compiled
def _gather(
    guide: np.ndarray, source: np.ndarray, sums: np.ndarray, y: int, down: int, across: int
) -> None:
    """Add the weighted pixels at the offset (`down`, `across`) to the sums of row y."""
    start, j, count = max(-across, 0), y + down, guide.shape[2] - abs(across)
    at, dx, dy = start + across, _F(across / 2), _F(down / 2)
    strictness = _ONE / _F(0.6 + 0.03 * np.hypot(across, down))
    weights = sums[-1]
    d, sx, sy = guide[0, y, start:], guide[1, y, start:], guide[2, y, start:]
    e, tx, ty = guide[0, j, at:], guide[1, j, at:], guide[2, j, at:]
    for x in range(count):
        off_plane = (e[x] - d[x] - dx * (sx[x] + tx[x]) - dy * (sy[x] + ty[x])) * strictness
        bend = (sx[x] - tx[x]) ** 2 + (sy[x] - ty[x]) ** 2
        weights[x] = _ONE + off_plane * off_plane + bend * _F(1 / 0.12**2)
    for plane in range(3, len(guide)):
        own, other = guide[plane, y, start:], guide[plane, j, at:]
        for x in range(count):
            weights[x] += (own[x] - other[x]) ** 2
    totals = sums[-2, start:]
    for x in range(count):
        weights[x] = _ONE / (weights[x] * weights[x] * weights[x])
        totals[x] += weights[x]
    for plane in range(len(source)):
        total, values = sums[plane, start:], source[plane, j, at:]
        for x in range(count):
            total[x] += weights[x] * values[x]


@compiled
def _mean_rows(
    guide: np.ndarray, source: np.ndarray, step: int, target: np.ndarray, top: int, end: int
) -> None:
    _, height, width = guide.shape
    sums = np.empty((len(source) + 2, width), np.float32)
    for y in range(top, end):
        sums[:] = 0
        for down in range(-2 * step, 2 * step + 1, step):
            for across in range(-2 * step, 2 * step + 1, step):
                if 0 <= y + down < height and abs(across) < width:
                    _gather(guide, source, sums, y, down, across)
        for plane in range(len(source)):
            for x in range(width):
                target[plane, y, x] = sums[plane, x] / sums[-2, x]


def surface_means(guide: np.ndarray, source: np.ndarray, step_px: int) -> np.ndarray:
    """The (n, h, w) means of `source` over 5 × 5 pixels that lie `step_px` apart.

    `guide` holds the disparity, its x and y slopes, and planes in which a step of 1 is an edge.
    """
    target = np.empty_like(source)
    map_row_blocks(partial(_mean_rows, guide, source, step_px, target), guide.shape[1])
    return target
