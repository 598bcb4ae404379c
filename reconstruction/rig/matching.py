"""One disparity for the middle view from both side views, on small images."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.rig import MIDDLE, SIDES
from ...core.threads import map_row_blocks
from ..colours import thin
from .compiled import borrowing
from .geometry import RigGeometry, sample
from .rectification import Rectifier
from .semiglobal import PATHS, best_labels
from .tones import blurred, slope

# Each feature's difference counts up to 1. Polarization changes brightness, so that weighs little.
EDGE_FLOOR, BRIGHTNESS_RANGE, COLOUR_RANGE = 0.04, 0.7, 0.1
WEIGHTS = np.array([1, 1, 0.15, 0.5, 0.5], np.float32) * np.float32(255 / 3.15)
OUTSIDE_COST, HIDING_COST = 75, 45
CLEAR_RATIO = 0.85
WORSE_SIDE_SHARE = 0.1
"""What one side cannot see, the other nearly always can, so the better side decides."""
STEP_COST, JUMP_COST, JUMP_COST_AT_EDGES, EDGE = 110, 900, 40, 0.06


@dataclass(frozen=True)
class Match:
    """On the middle camera's own pixels. Costs run from 0 to about 1."""

    disparity: np.ndarray
    cost: np.ndarray
    margin: np.ndarray
    """How much more the best distant disparity would cost."""
    clear_share: float
    """Of the image, where the views agree much better than they do at any disparity by chance."""


def _features(tone: np.ndarray) -> np.ndarray:
    """Slopes over the local contrast, which glare and polarizers leave alone; then the tones."""
    grey, red, blue = cv2.split(tone)
    across, down = slope(grey), slope(grey, across=False)
    scale = 1 / np.sqrt(blurred(across * across + down * down, 2) + EDGE_FLOOR**2)
    levels = grey / BRIGHTNESS_RANGE, red / COLOUR_RANGE, blue / COLOUR_RANGE
    return np.stack([across * scale, down * scale, *levels])


@borrowing
def _mismatch(
    middle: np.ndarray, side: np.ndarray, outside: np.ndarray, shift: np.ndarray, cost: np.ndarray
) -> None:
    _, height, width = middle.shape
    column, row = int(shift[0]), int(shift[1] + 0.5)
    share, one = np.float32(shift[0] - column), np.float32(1)
    for y in range(height):
        line, unseen = cost[y], outside[row + y, column:]
        line[:] = 0
        for feature in range(len(WEIGHTS)):
            own, weight = middle[feature, y], WEIGHTS[feature]
            first, second = side[feature, row + y, column:], side[feature, row + y, column + 1 :]
            for x in range(width):
                seen = first[x] + share * (second[x] - first[x])
                line[x] += weight * min(abs(seen - own[x]), one)
        for x in range(width):
            line[x] = np.float32(OUTSIDE_COST) if unseen[x] else line[x]


class Matcher:
    """Searches one range of disparities. Keeping it saves the rectification's maps."""

    def __init__(self, geometry: RigGeometry, low_px: float, high_px: float) -> None:
        self.geometry = geometry
        self.rays = geometry.lenses[MIDDLE].rays(geometry.shape)
        self.disparities_px = np.arange(np.floor(low_px), np.ceil(high_px) + 1)
        reference_px = float(self.disparities_px[len(self.disparities_px) // 2])
        self._rectifier = Rectifier(geometry, reference_px)

    def match(self, tones: Sequence[np.ndarray], worse_share: float = WORSE_SIDE_SHARE) -> Match:
        guide, _ = self._rectifier.rectified(MIDDLE, tones[MIDDLE])
        own = _features(guide)
        costs = self._costs(own, tones, worse_share)
        chosen = best_labels(costs, STEP_COST, _jump_costs(guide, 1), _jump_costs(guide, 0))
        chosen[0] += self.disparities_px[0]
        disparity, cost, rival = self._rectifier.restored(chosen, self.rays)
        chance = np.quantile(thin(costs, 64), 0.35, -1).astype(np.float32)
        chance[thin(np.abs(own[:2]).sum(0), 64) < 0.01] = 0  # where nothing is, all matches alike
        clear = blurred(thin(chosen[1], 64) / PATHS + 3, 2) < CLEAR_RATIO * blurred(chance, 2)
        scale = PATHS * 255
        return Match(disparity, cost / scale, (rival - cost) / scale, float(clear.mean()))

    def misfit(self, tones: Sequence[np.ndarray], disparity: np.ndarray) -> float:
        """How badly a disparity explains both sides, with a price on every point that it hides."""
        own, total = _features(tones[MIDDLE]), 0.0
        for side in SIDES:
            places = self.geometry.places_in(side, self.rays, disparity)
            seen = np.stack([sample(plane, places) for plane in _features(tones[side])])
            cost = np.tensordot(WEIGHTS, np.minimum(np.abs(seen - own), 1), 1)
            hidden = self.geometry.hidden_from(side, places)
            total += float(np.where(hidden, np.median(cost) + HIDING_COST, cost).mean())
        return total

    def _costs(
        self, own: np.ndarray, tones: Sequence[np.ndarray], worse_share: float
    ) -> np.ndarray:
        """(H, W, disparities) uint8."""
        sides = []
        for side in SIDES:
            shifts = self._rectifier.shifts_px(side, self.disparities_px)
            pad_x, pad_y = (np.abs(shifts).max(0).astype(int) + 2).tolist()
            tone, outside = self._rectifier.rectified(side, tones[side], pad_x, pad_y)
            sides.append((_features(tone), outside, shifts + np.array([pad_x, pad_y])))
        shape = self.geometry.shape
        costs = np.empty((len(self.disparities_px), *shape), np.uint8)

        def fill(first: int, end: int) -> None:
            left, right, better = np.empty((3, *shape), np.float32)
            for label in range(first, end):
                for cost, (features, outside, shifts) in zip((left, right), sides, strict=True):
                    _mismatch(own, features, outside, shifts[label], better)
                    cv2.GaussianBlur(better, (5, 5), 1.5, cost)
                cv2.min(left, right, better)
                cv2.max(left, right, left)
                cv2.addWeighted(better, 1 - worse_share, left, worse_share, 0, costs[label], 0)

        map_row_blocks(fill, len(costs), 8)
        return cv2.transpose(costs.reshape(len(costs), -1)).reshape(*shape, -1)


def _jump_costs(guide: np.ndarray, axis: int) -> np.ndarray:
    """For every border between pixels along an axis: depth jumps where the image does."""
    change = cv2.transform(np.abs(np.diff(guide, axis=axis)), np.ones((1, 3)) / EDGE)
    jumps = (JUMP_COST_AT_EDGES + JUMP_COST / (1 + change * change)).astype(np.int16)
    return np.pad(jumps, [(int(axis == each),) * 2 for each in (0, 1)])
