"""Edge-preserving smoothing and hole filling of a side's contrast, guided by the middle view."""

from functools import partial

import numpy as np

from ...core.threads import map_row_blocks
from .compiled import compiled

STAGES = 5
BRIGHTNESS_RANGE, COLOUR_RANGE, DISPARITY_RANGE_PX, CONTRAST_RANGE = 0.3, 0.1, 1.5, 0.15
RIDGE = np.float32(0.002)
_ONE = np.float32(1)


@compiled
def _gather(
    guide: np.ndarray,
    source: np.ndarray,
    sums: np.ndarray,
    y: int,
    j: int,
    shift: int,
    contrast_weight: np.float32,
) -> None:
    """Add the weighted pixels of row j, `shift` to the right, to the sums of row y."""
    width = guide.shape[2]
    start, end = max(-shift, 0), min(width - shift, width)
    trust, contrast = source[0, y, start:], source[1, y, start:]
    at = start + shift
    g0, g1, g2 = guide[0, y, start:], guide[1, y, start:], guide[2, y, start:]
    g3, level = guide[3, y, start:], guide[4, y, start:]
    h0, h1, h2 = guide[0, j, at:], guide[1, j, at:], guide[2, j, at:]
    h3, levels = guide[3, j, at:], guide[4, j, at:]
    trusts, values = source[0, j, at:], source[1, j, at:]
    reds, blues = source[2, j, at:], source[3, j, at:]
    weights = sums[7]
    for x in range(end - start):
        e0, e1, e2, e3 = g0[x] - h0[x], g1[x] - h1[x], g2[x] - h2[x], g3[x] - h3[x]
        e4 = (values[x] - contrast[x]) * contrast_weight
        alike = _ONE / (_ONE + e0 * e0 + e1 * e1 + e2 * e2 + e3 * e3 + trust[x] * e4 * e4)
        weights[x] = trusts[x] * alike * alike * alike
    s0, s1, s2, s3 = sums[0, start:], sums[1, start:], sums[2, start:], sums[3, start:]
    s4, s5, s6 = sums[4, start:], sums[5, start:], sums[6, start:]
    for x in range(end - start):
        weight, darker = weights[x], (level[x] - levels[x]) / (level[x] + levels[x])
        s0[x] += weight
        s1[x] += weight * darker
        s2[x] += weight * darker * darker
        s3[x] += weight * values[x]
        s4[x] += weight * darker * values[x]
        s5[x] += weight * reds[x]
        s6[x] += weight * blues[x]


@compiled
def _smooth_rows(
    guide: np.ndarray, source: np.ndarray, stage: int, target: np.ndarray, top: int, end: int
) -> None:
    _, height, width = guide.shape
    sums = np.empty((8, width), np.float32)
    step, contrast_weight = 1 << stage, np.float32((stage > 0) / CONTRAST_RANGE)
    inertia = np.float32(4 * stage**2.7)  # wider passes change only pixels of low trust
    for y in range(top, end):
        sums[:] = 0
        for j in range(y - 2 * step, y + 2 * step + 1, step):
            for shift in range(-2 * step, 2 * step + 1, step):
                if 0 <= j < height and abs(shift) < width:
                    _gather(guide, source, sums, y, j, shift, contrast_weight)
        for x in range(width):
            total, trust = sums[0, x] + np.float32(1e-20), source[0, y, x]
            darker, mean = sums[1, x] / total, sums[3, x] / total
            variance = sums[2, x] / total - darker * darker
            fitted = mean - darker * (sums[4, x] / total - darker * mean) / (variance + RIDGE)
            share = total / (total + inertia * trust * trust)
            target[0, y, x] = min(max(total * np.float32(0.08), trust), _ONE)
            for plane, value in enumerate((fitted, sums[5, x] / total, sums[6, x] / total), 1):
                target[plane, y, x] = source[plane, y, x] + share * (value - source[plane, y, x])


def smoothing_guide(logs: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    grey, red, blue = np.moveaxis(logs, -1, 0)
    scaled = grey / BRIGHTNESS_RANGE, red / COLOUR_RANGE, blue / COLOUR_RANGE
    return np.stack([*scaled, disparity / DISPARITY_RANGE_PX, np.exp(grey - grey.max())])


def smoothed(guide: np.ndarray, contrast: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Smooth an (H, W, 3) contrast over ever wider 5 × 5 grids of pixels that look alike.

    Glare adds the same polarized light to dark and bright paint, so contrast is higher on dark
    paint. Each grid is therefore fitted linearly against relative brightness, not averaged.
    """
    source = np.stack([trust, *np.moveaxis(contrast, -1, 0)])
    for stage in range(STAGES):
        target = np.empty_like(source)
        map_row_blocks(partial(_smooth_rows, guide, source, stage, target), len(trust))
        source = target
    return np.ascontiguousarray(np.moveaxis(source[1:], 0, -1))
