"""The band filters of `refined` and `prior`, which keep what exceeds noise and mismatch."""

import cv2
import numpy as np

from ..estimate import Estimate
from ..filters import blurred, first_plane, local_range, slope
from .bands import NOISE_SHARES, Tile, in_cells, weighted_sum

POOLED_CELLS = (1.5, 1.5, 2.0, 2.5)
SIGNIFICANT = (3.0, 2.5, 3.0, 4.5)
"""A band is kept where its power is over this many times that of its errors."""
MISALIGNMENT_PX = (0.15, 0.08, 0.04, 0.02)
"""The false detail that the middle view's edges leave in each band, expressed as a shift."""
UNSEEN_ERROR = 0.04


class WienerFilter:
    """Wiener shrinkage of each band, with its power measured in the surrounding cells."""

    def __init__(self, estimate: Estimate) -> None:
        steps = (local_range(estimate.disparity, 11) / 2 - 1).clip(0, 1)
        self._reliability = blurred(1 - steps, 1) ** 2
        # A highlight that moves leaves a bump of contrast where the brightness swells.
        broad_slope2 = blurred(slope(blurred(first_plane(estimate.logs), 3)) ** 2, 4)
        bumps = [side - blurred(side, 6) for side in map(first_plane, estimate.contrasts)]
        bump2 = blurred(bumps[0] ** 2 + bumps[1] ** 2, 3)
        self._glare_variance = 0.3 * bump2 * broad_slope2**2 / (broad_slope2**2 + 0.02**4)

    def refined(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        noise, slope2 = tile.cell_noise.mean(0), blurred(tile.cell_slope2, 1)
        reliability = self._reliability_in(tile)
        shares = np.empty((len(tile.bands), *tile.cell_noise.shape), np.float32)
        variance = noise * np.float32(0.016 / tile.factor**2)
        strictness = 3 if tile.factor == 1 else 1  # the estimate already used this resolution
        for index, (left, right) in enumerate(tile.bands):
            power = blurred(in_cells(left * left + right * right), POOLED_CELLS[index]) / 2
            own_noise = NOISE_SHARES[index] * noise
            misalignment = MISALIGNMENT_PX[index] ** 2 * slope2
            errors = strictness * SIGNIFICANT[index] * (own_noise + misalignment)
            shares[index] = share = (1 - np.minimum(errors / (power + 1e-12), 1) ** 2) * reliability
            excess = np.maximum(power - own_noise, 0) * (1.2 if index else 0.3)
            variance += share * own_noise + excess * (1 - 0.8 * share)
        return weighted_sum(tile.bands, shares), self._errors(tile, variance, reliability)

    def prior(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Add nothing, and count all that `refined` would remove as the measurement's error."""
        kept, errors = self.refined(tile)
        left, right = tile.bands.sum(0) + tile.shifted - kept
        removed = blurred(in_cells(left * left + right * right), 1) / 2
        return np.zeros_like(kept), np.sqrt(errors * errors + removed + 4 * tile.cell_unseen.max(0))

    def _reliability_in(self, tile: Tile) -> np.ndarray:
        """The match's reliability in [0, 1]. A false one shows the middle's texture, inverted."""
        texture = tile.texture
        power = blurred(in_cells(texture * texture), 5) + 0.01**2
        reliability = tile.enlarged(self._reliability)
        for fine, unseen in zip(tile.bands[:3].sum(0), tile.cell_unseen, strict=True):
            own = blurred(in_cells(fine * fine), 5) + 1e-6
            inverted = -blurred(in_cells(fine * texture), 5) / np.sqrt(power * own)
            reliability *= ((0.65 - inverted) / 0.25).clip(0, 1)
            reliability *= 1 - blurred(cv2.dilate(unseen, np.ones((3, 3))), 1)
        return reliability

    def _errors(self, tile: Tile, variance: np.ndarray, reliability: np.ndarray) -> np.ndarray:
        left, right = map(in_cells, tile.estimate)
        mismatch = (1.001 - reliability) * (0.05 * (left * left + right * right) + 0.012**2)
        variance = variance + mismatch + UNSEEN_ERROR**2 * tile.cell_unseen.max(0)
        variance += tile.enlarged(self._glare_variance)
        return np.stack([np.sqrt(variance)] * 2)
