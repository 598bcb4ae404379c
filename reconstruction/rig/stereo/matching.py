"""Matching the middle view against both side views at once, on binned images."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ....core.rig import MIDDLE, SIDES
from ....core.threads import map_row_blocks
from ...display.colours import subsample
from ..compiled import compiled
from ..filters import blurred, slope
from ..geometry import RigGeometry, sample
from .anchors import Anchors, add_costs
from .rectification import Rectifier
from .semiglobal import PATHS, best_labels

# Each feature's difference counts up to 1. Polarization changes brightness, so that weighs little.
EDGE_FLOOR, BRIGHTNESS_RANGE, COLOUR_RANGE = 0.04, 0.7, 0.1
WEIGHTS = np.array([1, 1, 0.15, 0.5, 0.5], np.float32) * np.float32(255 / 3.15)
OUTSIDE_COST, HIDING_COST = 75, 45
NEUTRAL_COST, LIKENESS_REWARD = 72, 60
"""Where a side is `_patterned`: the base cost, and the reward for gradients that agree."""
PATTERN_WIDTH_PX = 96
CLEAR_RATIO = 0.85
WORSE_SIDE_SHARE = 0.1
"""The worse side's weight in the cost. It is low, since one side is often occluded."""
STEP_COST, JUMP_COST, JUMP_COST_AT_EDGES, EDGE = 110, 900, 40, 0.06


@dataclass(frozen=True)
class StereoMatch:
    """The (H, W) best disparities on the middle camera's pixels. Costs run from 0 to about 1."""

    disparity: np.ndarray
    cost: np.ndarray
    margin: np.ndarray
    """How much more the best distant disparity would cost."""
    clear_share: float
    """The fraction of the image where the views agree much better than by chance."""


def _features(logs: np.ndarray) -> np.ndarray:
    """Gradients over the local contrast, which glare and polarizers keep; then the log colour."""
    grey, red, blue = cv2.split(logs)
    across, down = slope(grey), slope(grey, across=False)
    scale = 1 / np.sqrt(blurred(across * across + down * down, 2) + EDGE_FLOOR**2)
    levels = grey / BRIGHTNESS_RANGE, red / COLOUR_RANGE, blue / COLOUR_RANGE
    return np.stack([across * scale, down * scale, *levels])


def _patterned(side: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """How far, in [0, 1], a side shows patterns that the middle lacks, such as stress fringes.

    There, a pattern in the side says nothing against a match with a blank part of the middle.
    """
    height, width, _ = middle.shape
    scale = min(PATTERN_WIDTH_PX / width, 1)
    size = max(round(width * scale), 2), max(round(height * scale), 2)
    energies = []
    for logs in (side, middle):
        small = cv2.resize(logs, size, interpolation=cv2.INTER_AREA)
        steps = np.abs(small - blurred(small, 1.5))
        energies.append(blurred(cv2.transform(steps.clip(0, 0.15), np.array([[1, 1.5, 1.5]])), 6))
    excess = np.maximum(energies[0] - 1.4 * energies[1], 0) / 0.01
    return cv2.resize((excess / 2 - 0.15).clip(0, 1), (width, height))


@compiled
def _mismatch(
    middle: np.ndarray,
    side: np.ndarray,
    outside: np.ndarray,
    patterned: np.ndarray,
    shift: np.ndarray,
    cost: np.ndarray,
) -> None:
    _, height, width = middle.shape
    column, row = int(shift[0]), int(shift[1] + 0.5)
    share, one = np.float32(shift[0] - column), np.float32(1)
    for y in range(height):
        line, unseen = cost[y], outside[row + y, column:]
        pattern_row = patterned[y]
        for x in range(width):
            line[x] = pattern_row[x] * np.float32(NEUTRAL_COST)
        for feature in range(len(WEIGHTS)):
            own, weight = middle[feature, y], WEIGHTS[feature]
            reward = np.float32(LIKENESS_REWARD if feature < 2 else 0)
            first, second = side[feature, row + y, column:], side[feature, row + y, column + 1 :]
            for x in range(width):
                seen = first[x] + share * (second[x] - first[x])
                miss, likeness = min(abs(seen - own[x]), one), min(max(seen * own[x], -one), one)
                line[x] += weight * miss - pattern_row[x] * (weight * miss + reward * likeness)
        for x in range(width):
            line[x] = np.float32(OUTSIDE_COST) if unseen[x] else line[x]


@compiled
def _combine(
    left: np.ndarray, right: np.ndarray, worse_shares: np.ndarray, cost: np.ndarray
) -> None:
    for y in range(len(cost)):
        a, b, share, line = left[y], right[y], worse_shares[y], cost[y]
        for x in range(len(line)):
            mixed = min(a[x], b[x]) + share[x] * abs(a[x] - b[x]) + np.float32(0.5)
            line[x] = np.int32(min(max(mixed, np.float32(0)), np.float32(255)))


class Matcher:
    """Matches `log_colour` views over one range of disparities, caching the rectification."""

    def __init__(
        self, geometry: RigGeometry, low_px: float, high_px: float, anchors: Anchors | None = None
    ) -> None:
        self.geometry = geometry
        self.rays = geometry.lenses[MIDDLE].rays(geometry.shape)
        self.disparities_px = np.arange(np.floor(low_px), np.ceil(high_px) + 1)
        reference_px = float(self.disparities_px[len(self.disparities_px) // 2])
        self._rectifier = Rectifier(geometry, reference_px)
        self._prior_costs = anchors.prior_costs(self.disparities_px, geometry) if anchors else None

    def match(
        self, logs: Sequence[np.ndarray], worse_share: float = WORSE_SIDE_SHARE
    ) -> StereoMatch:
        guide, _ = self._rectifier.rectified(MIDDLE, logs[MIDDLE])
        own = _features(guide)
        costs = self._costs(guide, own, logs, worse_share)
        chance = np.quantile(subsample(costs, 64), 0.35, -1).astype(np.float32)
        if self._prior_costs is not None:
            add_costs(costs, self._prior_costs)
        chosen = best_labels(costs, STEP_COST, _jump_costs(guide, 1), _jump_costs(guide, 0))
        chosen[0] += self.disparities_px[0]
        disparity, cost, rival = self._rectifier.restored(chosen, self.rays)
        chance[subsample(np.abs(own[:2]).sum(0), 64) < 0.01] = (
            0  # blank areas match at any disparity
        )
        clear = blurred(subsample(chosen[1], 64) / PATHS + 3, 2) < CLEAR_RATIO * blurred(chance, 2)
        scale = PATHS * 255
        return StereoMatch(disparity, cost / scale, (rival - cost) / scale, float(clear.mean()))

    def anchors(self, logs: Sequence[np.ndarray], disparity: np.ndarray) -> Anchors:
        """Find where the middle view has texture, and both sides show it at this disparity."""
        own, likeness = _features(logs[MIDDLE])[0], []
        energy = blurred(own * own, 2.5)
        for side in SIDES:
            coords = self.geometry.project_to(side, self.rays, disparity)
            seen = sample(_features(logs[side])[0], coords) * ~self.geometry.outside(coords)
            both = np.sqrt(energy * blurred(seen * seen, 2.5)) + 0.03
            likeness.append(blurred(own * seen, 2.5) / both)
        weights = ((np.minimum(*likeness) - 0.45) / 0.3).clip(0, 1)
        return Anchors(disparity / disparity.shape[1], weights * weights)

    def misfit(self, logs: Sequence[np.ndarray], disparity: np.ndarray) -> float:
        """The mean cost of a disparity on both sides, with a penalty for each occluded point."""
        own, total = _features(logs[MIDDLE]), 0.0
        for side in SIDES:
            coords = self.geometry.project_to(side, self.rays, disparity)
            seen = np.stack([sample(plane, coords) for plane in _features(logs[side])])
            cost = np.tensordot(WEIGHTS, np.minimum(np.abs(seen - own), 1), 1)
            hidden = self.geometry.hidden_from(side, coords)
            total += float(np.where(hidden, np.median(cost) + HIDING_COST, cost).mean())
        return total

    def _costs(
        self,
        guide: np.ndarray,
        own: np.ndarray,
        logs: Sequence[np.ndarray],
        worse_share: float,
    ) -> np.ndarray:
        """The (H, W, disparities) uint8 cost volume."""
        sides = []
        for side in SIDES:
            shifts = self._rectifier.shifts_px(side, self.disparities_px)
            pad_x, pad_y = (np.abs(shifts).max(0).astype(int) + 2).tolist()
            view, outside = self._rectifier.rectified(side, logs[side], pad_x, pad_y)
            patterned = _patterned(np.ascontiguousarray(view[pad_y:-pad_y, pad_x:-pad_x]), guide)
            sides.append((_features(view), outside, patterned, shifts + np.array([pad_x, pad_y])))
        shape = self.geometry.shape
        costs = np.empty((len(self.disparities_px), *shape), np.uint8)

        # A side that is full of patterns matches something by chance, so there both must agree.
        worse_shares = worse_share + (0.5 - worse_share) * np.minimum(sides[0][2], sides[1][2])

        def fill(first: int, end: int) -> None:
            left, right, better = np.empty((3, *shape), np.float32)
            for label in range(first, end):
                for cost, side in zip((left, right), sides, strict=True):
                    features, outside, patterned, shifts = side
                    _mismatch(own, features, outside, patterned, shifts[label], better)
                    cv2.GaussianBlur(better, (5, 5), 1.5, cost)
                _combine(left, right, worse_shares, costs[label])

        map_row_blocks(fill, len(costs), 8)
        return cv2.transpose(costs.reshape(len(costs), -1)).reshape(*shape, -1)


def _jump_costs(guide: np.ndarray, axis: int) -> np.ndarray:
    """The cost of a depth jump between neighbours along an axis, which is low at image edges."""
    change = cv2.transform(np.abs(np.diff(guide, axis=axis)), np.ones((1, 3)) / EDGE)
    jumps = (JUMP_COST_AT_EDGES + JUMP_COST / (1 + change * change)).astype(np.int16)
    return np.pad(jumps, [(int(axis == each),) * 2 for each in (0, 1)])
