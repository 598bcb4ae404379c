"""Anchors: matches that all three views confirm, used as a prior on the disparity around them.

A blank or glaring surface matches anything, and would take the disparity of some chance likeness.
So a disparity that no anchor nearby has costs extra.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..filters import blurred
from ..geometry import RigGeometry

CELLS_ACROSS = 32
REACHES_CELLS = (2, 5, 12)
NONE_NEARBY_COST, NONE_AT_ALL_COST = 20, 30
"""The cost of a disparity that no nearby anchor has, and the further cost if none at all has."""
LEVELS_ACROSS = 256
"""Disparities are binned into levels, each the image's width over this."""
_SPARE_LEVELS = 4


@dataclass(frozen=True)
class Anchors:
    disparity: np.ndarray
    """(H, W), as a fraction of the image's width."""
    weight: np.ndarray

    def prior_costs(self, disparities_px: np.ndarray, geometry: RigGeometry) -> np.ndarray:
        """(rows of cells, disparities × W) uint8: what each disparity costs in each column."""
        wanted = _levels(disparities_px / geometry.shape[1])
        votes = self._votes(wanted.max())
        support = np.zeros_like(votes)
        for reach in REACHES_CELLS:
            near = np.stack([blurred(plane, reach) for plane in votes])
            # The further away an anchor is, the further a slanted surface may have strayed from it.
            near = _across_levels(near, 1.5 + reach / 4) ** 2
            support += near / (near + 0.03**2 * near.max(0) + 3e-4**2) / len(REACHES_CELLS)
        costs = NONE_NEARBY_COST * (support.max(0) - support[wanted])
        anywhere = _across_levels(votes.mean((1, 2), keepdims=True), 3)[wanted]
        if (least := 0.01 * anywhere.max()) > 1e-6:
            costs += NONE_AT_ALL_COST * least**2 / (least**2 + anywhere**2)
        width = geometry.shape[1]
        cells = costs.round().astype(np.uint8).swapaxes(0, 1)
        return cells.take(np.arange(width) * CELLS_ACROSS // width, -1).reshape(len(cells), -1)

    def _votes(self, highest: int) -> np.ndarray:
        """(levels, rows, columns): the share of each cell that is anchored at each level."""
        (height, width), levels = self.weight.shape, _levels(self.disparity)
        rows, count = max(CELLS_ACROSS * height // width, 1), max(levels.max(), highest) + 12
        y, x = np.ogrid[:height, :width]
        cells = y * rows // height * CELLS_ACROSS + x * CELLS_ACROSS // width
        votes = np.bincount(
            (levels * rows * CELLS_ACROSS + cells).ravel(),
            self.weight.ravel() * (rows * CELLS_ACROSS / self.weight.size),
            count * rows * CELLS_ACROSS,
        )
        return votes.astype(np.float32).reshape(count, rows, CELLS_ACROSS)


def _levels(shares: np.ndarray) -> np.ndarray:
    return ((shares * LEVELS_ACROSS).round().astype(int) + _SPARE_LEVELS).clip(0)


def _across_levels(votes: np.ndarray, sigma: float) -> np.ndarray:
    flat = votes.reshape(len(votes), -1)
    return cv2.GaussianBlur(flat, (1, 0), 0.1, sigmaY=sigma).reshape(votes.shape)


def add_costs(costs: np.ndarray, prior: np.ndarray) -> None:
    """Add `prior_costs` to an (H, disparities, W) cost volume, up to 255."""
    for y, row in enumerate(costs.reshape(len(costs), 1, -1)):
        cv2.add(row, prior[None, y * len(prior) // len(costs)], row)
