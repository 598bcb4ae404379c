"""The cost volume: how badly each pixel of the middle view matches the sides at each disparity."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ....core.threads import map_row_blocks
from ..compiled import compiled
from ..filters import blurred, slope
from .semiglobal import THREADED_COSTS

# Each feature's difference counts up to 1. Polarization changes brightness, so that weighs little.
EDGE_FLOOR, BRIGHTNESS_RANGE, COLOUR_RANGE = 0.04, 0.7, 0.1
WEIGHTS = np.array([1, 1, 0.15, 0.5, 0.5], np.float32) * np.float32(255 / 3.15)
OUTSIDE_COST = 75
NEUTRAL_COST, LIKENESS_REWARD = 72, 60
"""Where a side is `patterned`: the base cost, and the reward for gradients that agree."""
PATTERN_WIDTH_PX = 96
_FAR, _NEAR, _OWN = cv2.getGaussianKernel(5, 1.5, cv2.CV_32F)[:3, 0]
"""The weights with which costs are blurred over 5 × 5 pixels."""
_ONE = np.float32(1)


@dataclass(frozen=True)
class RectifiedSide:
    """A side view, with margins that hold all of its `shifts_px`."""

    features: np.ndarray
    outside: np.ndarray
    patterned: np.ndarray
    """(H, W), without the margins."""
    shifts_px: np.ndarray
    """(disparities, 2): x and y at which the middle view's first pixel lies in it."""


def match_features(logs: np.ndarray) -> np.ndarray:
    """Gradients over the local contrast, which glare and polarizers keep; then the log colour."""
    features = np.empty((len(WEIGHTS), *logs.shape[:2]), np.float32)
    grey = cv2.split(logs, list(features[2:]))[0]
    across, down = slope(grey), slope(grey, across=False)
    contrast = np.sqrt(blurred(across * across + down * down, 2) + EDGE_FLOOR**2)
    np.divide(across, contrast, features[0])
    np.divide(down, contrast, features[1])
    features[2] *= 1 / BRIGHTNESS_RANGE
    features[3:] *= 1 / COLOUR_RANGE
    return features


def pattern_energy(logs: np.ndarray) -> np.ndarray:
    """A small plane of how much broad pattern a view shows around each place."""
    height, width, _ = logs.shape
    scale = min(PATTERN_WIDTH_PX / width, 1)
    size = max(round(width * scale), 2), max(round(height * scale), 2)
    small = cv2.resize(logs, size, interpolation=cv2.INTER_AREA)
    steps = np.minimum(cv2.absdiff(small, blurred(small, 1.5)), 0.15)
    return blurred(cv2.transform(steps, np.array([[1, 1.5, 1.5]])), 6)


def patterned(side: np.ndarray, middle_energy: np.ndarray) -> np.ndarray:
    """How far, in [0, 1], a side shows patterns that the middle lacks, such as stress fringes.

    There, a pattern in the side says nothing against a match with a blank part of the middle.
    """
    excess = (pattern_energy(side) - 1.4 * middle_energy) / 0.02
    return cv2.resize((excess - 0.15).clip(0, 1), side.shape[1::-1])


@compiled
def _mismatch(
    middle: np.ndarray,
    side: np.ndarray,
    outside: np.ndarray,
    patterns: np.ndarray,
    shifts_px: np.ndarray,
    y: int,
    lines: np.ndarray,
) -> None:
    """Fill `lines` with the costs of row y at each shift."""
    pattern = patterns[y]
    m0, m1, m2, m3, m4 = middle[0, y], middle[1, y], middle[2, y], middle[3, y], middle[4, y]
    for label in range(len(shifts_px)):
        at, j, line = int(shifts_px[label, 0]), y + int(shifts_px[label, 1] + 0.5), lines[label]
        share, unseen = np.float32(shifts_px[label, 0] - at), outside[j, at:]
        s0, s1, s2 = side[0, j, at:], side[1, j, at:], side[2, j, at:]
        s3, s4 = side[3, j, at:], side[4, j, at:]
        for x in range(len(line)):
            across = s0[x] + share * (s0[x + 1] - s0[x])
            down = s1[x] + share * (s1[x + 1] - s1[x])
            miss = WEIGHTS[0] * min(abs(across - m0[x]), _ONE)
            miss += WEIGHTS[1] * min(abs(down - m1[x]), _ONE)
            miss += WEIGHTS[2] * min(abs(s2[x] + share * (s2[x + 1] - s2[x]) - m2[x]), _ONE)
            miss += WEIGHTS[3] * min(abs(s3[x] + share * (s3[x + 1] - s3[x]) - m3[x]), _ONE)
            miss += WEIGHTS[4] * min(abs(s4[x] + share * (s4[x + 1] - s4[x]) - m4[x]), _ONE)
            likeness = min(max(across * m0[x], -_ONE), _ONE) + min(max(down * m1[x], -_ONE), _ONE)
            neutral = np.float32(NEUTRAL_COST) - np.float32(LIKENESS_REWARD) * likeness
            seen = np.float32(unseen[x] == 0)
            cost = miss + pattern[x] * (neutral - miss)
            line[x] = seen * cost + (_ONE - seen) * np.float32(OUTSIDE_COST)


@compiled
def _fill_costs(
    middle: np.ndarray,
    sides: tuple[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray], ...],
    worse_shares: np.ndarray,
    first: int,
    recent: np.ndarray,
    blurs: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill in the labels from `first`. `recent` keeps each side's last five rows of mismatch."""
    height, _, width = costs.shape
    count, last = recent.shape[2], height - 1
    for ahead in range(height + 2):
        for index in range(2 if ahead < height else 0):
            features, outside, patterns, shifts_px = sides[index]
            wanted, lines = shifts_px[first : first + count], recent[index, ahead % 5]
            _mismatch(middle, features, outside, patterns, wanted, ahead, lines)
        y = ahead - 2
        for label in range(count if y >= 0 else 0):
            for index in range(2):
                rows, blur = recent[index], blurs[index]
                a, b = rows[abs(y - 2) % 5, label], rows[abs(y - 1) % 5, label]
                c, d = rows[y % 5, label], rows[(last - abs(last - y - 1)) % 5, label]
                e = rows[(last - abs(last - y - 2)) % 5, label]
                for x in range(width):
                    blur[x + 2] = _FAR * (a[x] + e[x]) + _NEAR * (b[x] + d[x]) + _OWN * c[x]
                blur[0], blur[1] = blur[4], blur[3]
                blur[width + 2], blur[width + 3] = blur[width], blur[width - 1]
            a, b, share, line = blurs[0], blurs[1], worse_shares[y], costs[y, first + label]
            for x in range(width):
                left = _FAR * (a[x] + a[x + 4]) + _NEAR * (a[x + 1] + a[x + 3]) + _OWN * a[x + 2]
                right = _FAR * (b[x] + b[x + 4]) + _NEAR * (b[x + 1] + b[x + 3]) + _OWN * b[x + 2]
                mixed = min(left, right) + share[x] * abs(left - right) + np.float32(0.5)
                line[x] = np.int32(min(max(mixed, np.float32(0)), np.float32(255)))


def cost_volume(
    middle: np.ndarray, sides: Sequence[RectifiedSide], worse_share: float
) -> np.ndarray:
    """(H, disparities, W) uint8, from the middle view's `match_features` and both sides."""
    _, height, width = middle.shape
    count = len(sides[0].shifts_px)
    costs = np.empty((height, count, width), np.uint8)
    packed = tuple((s.features, s.outside.view(np.uint8), s.patterned, s.shifts_px) for s in sides)
    # A side that is full of patterns matches something by chance, so there both must agree.
    both_patterned = np.minimum(sides[0].patterned, sides[1].patterned)
    worse_shares = worse_share + (0.5 - worse_share) * both_patterned

    def fill(first: int, end: int) -> None:
        recent = np.empty((2, 5, end - first, width), np.float32)
        blurs = np.empty((2, width + 4), np.float32)
        _fill_costs(middle, packed, worse_shares, first, recent, blurs, costs)

    map_row_blocks(fill, count, 16 if costs.size > THREADED_COSTS else count)
    return costs
