"""The noise of merged frames, which rises steeply at the level where the long sample drops out."""

import numpy as np

from ...core.compiling import kernel
from ...core.stack import Levels
from .bracket import FADE_END, FADE_START, unclipped_range_dn
from .uncertainty import noise_gain

MAX_ORIENTATIONS = 30
"""More angles than this are gathered into as many groups, each with one variance."""


def fade_start_dn(levels: Levels) -> float:
    """The merged level above black up to which both frames count in full."""
    return FADE_START * unclipped_range_dn(levels) / (1 + levels.bracket_ratio)


class BracketNoise:
    """Like `SampleNoise`, with each sample's variance read off the pixel's fitted curve."""

    def __init__(self, design: np.ndarray, floor_dn: float, levels: Levels) -> None:
        self.spare_samples = len(design) - 3
        rows, columns = np.triu_indices(3)
        self.covariances = np.zeros((6, 3, 3))
        """Each of the six parts that `variances` gives is one entry of the covariance."""
        self.covariances[np.arange(6), rows, columns] = 1
        solver = np.linalg.pinv(design)
        spare = 1 - np.einsum("ni,in->n", design, solver)
        passed_on = np.column_stack([*(4 * solver[rows] * solver[columns]), spare])
        groups = np.arange(len(design))
        if len(design) > MAX_ORIENTATIONS:
            turns = np.arctan2(design[:, 2], design[:, 1]) / (2 * np.pi)
            groups = np.floor(turns * MAX_ORIENTATIONS)
        members = groups == np.unique(groups)[:, None]
        self._design = (members @ design / members.sum(1, keepdims=True)).astype(np.float32)
        self._passed_on = (members @ passed_on).astype(np.float32)
        start_s0 = 2 * fade_start_dn(levels)
        per_fade = 1 / (start_s0 * (FADE_END / FADE_START - 1))
        self._terms = np.array([floor_dn, start_s0, per_fade, levels.bracket_ratio], np.float32)

    def variances(self, planes: np.ndarray, clipped: np.ndarray, is_mosaic: bool) -> np.ndarray:
        """(6, h, W, C) covariances of S0, S1 and S2, from (4, h, W, C) of them and the misfit."""
        flat = planes.reshape(4, planes.shape[1], -1)
        sums = _pass_on(flat, self._design, self._passed_on, self._terms)
        sums = sums.reshape(7, *planes.shape[1:])
        return sums[:6] * noise_gain(planes[3], sums[6], clipped, self.spare_samples, is_mosaic)


@kernel(fastmath=True)
def _pass_on(
    planes: np.ndarray, design: np.ndarray, passed_on: np.ndarray, terms: np.ndarray
) -> np.ndarray:
    """(7, h, K): the six covariances and the expected misfit, at a gain of 1."""
    floor, start, per_fade, ratio = terms[0], terms[1], terms[2], terms[3]
    _, height, width = planes.shape
    sums, variance = np.zeros((7, height, width), np.float32), np.empty(width, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for y in range(height):
        s0, s1, s2 = planes[0, y], planes[1, y], planes[2, y]
        for group in range(len(design)):
            cos, sin = design[group, 1], design[group, 2]
            for x in range(width):
                level = max(s0[x] + s1[x] * cos + s2[x] * sin, zero)
                faded = min(max((level - start) * per_fade, zero), one)
                variance[x] = (level + floor) * (one + ratio * faded * faded)
            for part in range(7):
                total, weight = sums[part, y], passed_on[group, part]
                for x in range(width):
                    total[x] += weight * variance[x]
    return sums
