"""Fitting pixels that clip at some angles from the samples that do not."""

import numpy as np

from ....core.compiling import kernel
from ..fit import RefittedValues

MAX_PIXELS = 3_000_000
"""With more clipped values than this, none is refitted: their sums take 80 bytes each."""
MIN_SAMPLES = 5
MAX_VARIANCE_FACTOR = 100.0


@kernel()
def _add(
    values: np.ndarray, indices: np.ndarray, cos: float, sin: float, clip: float, sums: np.ndarray
) -> None:
    for entry, index in enumerate(indices):
        value = np.float64(values[index])
        if value < clip:
            terms = (1.0, cos, sin, cos * cos, cos * sin)
            for slot, term in enumerate((*terms, value, value * cos, value * sin, value * value)):
                sums[entry, slot] += term


@kernel(error_model="numpy")
def _solve(sums: np.ndarray, frames: int) -> np.ndarray:
    """(n, 5): the fields of `RefittedValues`, infinite where too few samples remain."""
    solved = np.full((len(sums), 5), np.inf, np.float32)
    for entry, (count, c, s, cc, cs, v, vc, vs, vv) in enumerate(sums):
        if not MIN_SAMPLES <= count < frames:
            continue
        xx, xy, yy = cc - c * c / count, cs - c * s / count, count - cc - s * s / count
        vx, vy, determinant = vc - v * c / count, vs - v * s / count, xx * yy - xy * xy
        if determinant > 1e-9:
            a2, b2 = (yy * vx - xy * vy) / determinant, (xx * vy - xy * vx) / determinant
            misfit = max(vv - v * v / count - a2 * vx - b2 * vy, 0.0) * (frames - 3) / (count - 3)
            a0 = (v - a2 * c - b2 * s) / count
            solved[entry, 0], solved[entry, 1], solved[entry, 2] = a0, a2, b2
            solved[entry, 3], solved[entry, 4] = misfit, (xx + yy) / determinant * frames / 4
    return solved


class ClippedFit:
    """Running sums over the unclipped samples of the raw values that `suspect` marks."""

    def __init__(self, suspect: np.ndarray, clip_dn: float) -> None:
        indices = np.flatnonzero(suspect)
        self._indices = indices if len(indices) <= MAX_PIXELS else indices[:0]
        self._sums = np.zeros((len(self._indices), 9))
        self._clip_dn, self._frames = clip_dn, 0

    def add(self, frame: np.ndarray, angle_deg: float) -> None:
        double = 2 * np.radians(angle_deg)
        values = frame.ravel()
        _add(values, self._indices, np.cos(double), np.sin(double), self._clip_dn, self._sums)
        self._frames += 1

    def finish(self) -> RefittedValues:
        solved = _solve(self._sums, self._frames)
        self._sums = self._sums[:0].copy()
        saved = solved[:, 4] <= MAX_VARIANCE_FACTOR
        solved = solved[saved]
        return RefittedValues(self._indices[saved], solved[:, :3], solved[:, 3], solved[:, 4])
