"""Where one image of a scene lies from another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Placement(NamedTuple):
    """How an image is moved, enlarged and turned about its centre, against a reference."""

    right_px: float = 0.0
    down_px: float = 0.0
    scale: float = 0.0
    """By how much it is larger: -0.0017 for an image that is 0.17 % smaller."""
    turn_deg: float = 0.0
    """Counter-clockwise, as the image is shown."""

    def matrix(self, shape: Sequence[float], cell_px: float = 1) -> np.ndarray:
        """The (2, 3) map from a reference's (x, y, 1) to the image's (x, y).

        `shape` is their (H, W) in pixels. With `cell_px`, the map is between copies that are
        averaged over cells of that side.
        """
        turn = math.radians(self.turn_deg)
        linear = np.array([[1 + self.scale, turn], [-turn, 1 + self.scale]])
        centre = np.array([shape[1], shape[0]]) / (2 * cell_px) - 0.5
        shift = np.array([self.right_px, self.down_px]) / cell_px
        return np.column_stack([linear, centre + shift - linear @ centre])

    def reach_px(self, shape: Sequence[int]) -> float:
        """The furthest that any pixel of an (H, W) image is moved."""
        corners = np.array([[x, y, 1] for x in (0, shape[1] - 1) for y in (0, shape[0] - 1)]).T
        return float(np.hypot(*(self.matrix(shape) @ corners - corners[:2])).max())
