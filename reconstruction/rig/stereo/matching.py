"""Matching the middle view against both side views at once, on binned images."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ....core.rig import MIDDLE, SIDES
from ...display.colours import subsample
from ..filters import blurred, quantiles
from ..geometry import RigGeometry, sample
from .anchors import Anchors, add_costs
from .costs import WEIGHTS, RectifiedSide, cost_volume, match_features, pattern_energy, patterned
from .rectification import Rectifier
from .semiglobal import PATHS, best_labels

HIDING_COST = 45
CHANCE_QUANTILE = 0.35
"""A match by chance costs as much as this quantile of a pixel's costs."""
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


class Matcher:
    """Matches `log_colour` views over one range of disparities, caching the rectification."""

    def __init__(
        self, geometry: RigGeometry, low_px: float, high_px: float, anchors: Anchors | None = None
    ) -> None:
        self.geometry = geometry
        self.rays = geometry.lenses[MIDDLE].rays(geometry.shape)
        self.disparities_px = np.arange(np.floor(low_px), np.ceil(high_px) + 1)
        reference_px = float(self.disparities_px[len(self.disparities_px) // 2])
        self._rectifier = Rectifier(geometry, reference_px, self.rays)
        self._prior_costs = anchors.prior_costs(self.disparities_px, geometry) if anchors else None

    def match(
        self, logs: Sequence[np.ndarray], worse_share: float = WORSE_SIDE_SHARE
    ) -> StereoMatch:
        guide, _ = self._rectifier.rectified(MIDDLE, logs[MIDDLE])
        own = match_features(guide)
        costs = cost_volume(own, self._sides(guide, logs), worse_share)
        chance = _chance_costs(costs, own)
        if self._prior_costs is not None:
            add_costs(costs, self._prior_costs)
        chosen = best_labels(costs, STEP_COST, _jump_costs(guide, 1), _jump_costs(guide, 0))
        chosen[0] += self.disparities_px[0]
        disparity, cost, rival = self._rectifier.restored(chosen)
        clear = blurred(subsample(chosen[1], 64) / PATHS + 3, 2) < CLEAR_RATIO * blurred(chance, 2)
        scale = PATHS * 255
        return StereoMatch(disparity, cost / scale, (rival - cost) / scale, float(clear.mean()))

    def anchors(self, logs: Sequence[np.ndarray], disparity: np.ndarray) -> Anchors:
        """Find where the middle view has texture, and both sides show it at this disparity."""
        own, likeness = match_features(logs[MIDDLE])[0], []
        energy = blurred(own * own, 2.5)
        for side in SIDES:
            coords = self.geometry.project_to(side, self.rays, disparity)
            seen = sample(match_features(logs[side])[0], coords) * ~self.geometry.outside(coords)
            both = np.sqrt(energy * blurred(seen * seen, 2.5)) + 0.03
            likeness.append(blurred(own * seen, 2.5) / both)
        weights = ((np.minimum(*likeness) - 0.45) / 0.3).clip(0, 1)
        return Anchors(disparity / disparity.shape[1], weights * weights)

    def misfit(self, logs: Sequence[np.ndarray], disparity: np.ndarray) -> float:
        """The mean cost of a disparity on both sides, with a penalty for each occluded point."""
        own, total = match_features(logs[MIDDLE]), 0.0
        for side in SIDES:
            coords = self.geometry.project_to(side, self.rays, disparity)
            seen = np.stack([sample(plane, coords) for plane in match_features(logs[side])])
            cost = np.tensordot(WEIGHTS, np.minimum(np.abs(seen - own), 1), 1)
            hidden = self.geometry.hidden_from(side, coords)
            total += float(np.where(hidden, np.median(cost) + HIDING_COST, cost).mean())
        return total

    def _sides(self, guide: np.ndarray, logs: Sequence[np.ndarray]) -> list[RectifiedSide]:
        sides, usual = [], pattern_energy(guide)
        for side in SIDES:
            shifts_px = self._rectifier.shifts_px(side, self.disparities_px)
            pad_x, pad_y = (np.abs(shifts_px).max(0).astype(int) + 2).tolist()
            view, outside = self._rectifier.rectified(side, logs[side], pad_x, pad_y)
            share = patterned(view[pad_y:-pad_y, pad_x:-pad_x], usual)
            shifts_px += pad_x, pad_y
            sides.append(RectifiedSide(match_features(view), outside, share, shifts_px))
        return sides


def _chance_costs(costs: np.ndarray, features: np.ndarray) -> np.ndarray:
    """What a match by chance costs at some pixels; 0 on blank areas, which match anywhere."""
    chance = quantiles(subsample(costs.swapaxes(1, 2), 64), [CHANCE_QUANTILE])[..., 0]
    across, down = (np.abs(subsample(plane, 64)) for plane in features[:2])
    return chance * (across + down >= 0.01)


def _jump_costs(guide: np.ndarray, axis: int) -> np.ndarray:
    """The cost of a depth jump between neighbours along an axis, which is low at image edges."""
    pairs = (guide[:, 1:], guide[:, :-1]) if axis else (guide[1:], guide[:-1])
    change = cv2.transform(cv2.absdiff(*pairs), np.ones((1, 3)) / EDGE)
    jumps = (JUMP_COST_AT_EDGES + JUMP_COST / (1 + change * change)).astype(np.int16)
    return cv2.copyMakeBorder(jumps, 1 - axis, 1 - axis, axis, axis, cv2.BORDER_CONSTANT)
