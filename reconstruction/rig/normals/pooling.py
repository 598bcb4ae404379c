"""Averaging uncertain tangent planes over the pixels that seem to share one."""

from dataclasses import dataclass

import numpy as np

from ..compiled import compiled

_ONE, _OFF_CENTRE = np.float32(1), np.float32(0.72)


@dataclass(frozen=True)
class Pooling:
    """Passes over 3 × 3 grids whose step doubles from one pixel."""

    passes: int
    strictness: float
    """How much a difference between two planes, over their variances, keeps them apart."""
    growth: float
    """The factor on `strictness` from each pass to the next."""
    independence: float
    """How far neighbours' errors are taken to average away, from 0 to 1."""

    def __call__(self, planes: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """Pool (4, H, W) plane vectors and their variance. A unit of `guide` parts two pixels."""
        for index in range(self.passes):
            strictness = np.float32(self.strictness * self.growth**index)
            planes = _pool(planes, guide, 1 << index, strictness, np.float32(self.independence))
        return planes


@compiled
def _gather(
    planes: np.ndarray,
    guide: np.ndarray,
    sums: np.ndarray,
    y: int,
    j: int,
    shift: int,
    strictness: np.float32,
) -> None:
    """Add the weighted planes of row j, `shift` to the right, to the sums of row y."""
    start = max(-shift, 0)
    at, count = start + shift, planes.shape[2] - abs(shift)
    share = (_OFF_CENTRE if shift else _ONE) * (_OFF_CENTRE if j != y else _ONE)
    weights = sums[5]
    weights[:] = 1
    for channel in range(len(guide)):
        own, other = guide[channel, y, start:], guide[channel, j, at:]
        for x in range(count):
            weights[x] += (own[x] - other[x]) * (own[x] - other[x])
    a0, a1, a2 = planes[0, y, start:], planes[1, y, start:], planes[2, y, start:]
    b0, b1, b2 = planes[0, j, at:], planes[1, j, at:], planes[2, j, at:]
    own, other = planes[3, y, start:], planes[3, j, at:]
    for x in range(count):
        e0, e1, e2 = a0[x] - b0[x], a1[x] - b1[x], a2[x] - b2[x]
        unlike = weights[x] + strictness * (e0 * e0 + e1 * e1 + e2 * e2) / (own[x] + other[x])
        weights[x] = share / (unlike * unlike * other[x])
    for channel in range(4):
        total, other = sums[channel, start:], planes[channel, j, at:]
        for x in range(count):
            total[x] += weights[x] * other[x]
    total = sums[4, start:]
    for x in range(count):
        total[x] += weights[x]


@compiled
def _pool(
    planes: np.ndarray,
    guide: np.ndarray,
    step: int,
    strictness: np.float32,
    independence: np.float32,
) -> np.ndarray:
    _, height, width = planes.shape
    pooled, sums = np.empty_like(planes), np.empty((6, width), np.float32)
    for y in range(height):
        sums[:] = 0
        for j in range(y - step, y + step + 1, step):
            for shift in range(-step, step + 1, step):
                if 0 <= j < height and abs(shift) < width:
                    _gather(planes, guide, sums, y, j, shift, strictness)
        for x in range(width):
            for channel in range(3):
                pooled[channel, y, x] = sums[channel, x] / sums[4, x]
            pooled[3, y, x] = (independence + (_ONE - independence) * sums[3, x]) / sums[4, x]
    return pooled
