"""The judges of `refined` and `prior`: how much of each band is more than noise and mismatch."""

import cv2
import numpy as np

from ..estimate import Estimate
from ..stereo.log_colour import blurred, brightness, slope
from ..stereo.surface import spread_of
from .bands import NOISE_SHARES, Tile, in_cells, weighted_sum

POOLED_CELLS = (1.5, 1.5, 2.0, 2.5)
SIGNIFICANT = (3.0, 2.5, 3.0, 4.5)
"""A band is kept where its power is over this many times that of its errors."""
MISALIGNMENT_PX = (0.15, 0.08, 0.04, 0.02)
"""What the middle view's edges leave in each band, as a shift."""
UNSEEN_ERROR = 0.04


class Shrinkage:
    """Wiener's rule, band by band, with the power taken from the cells around."""

    def __init__(self, estimate: Estimate) -> None:
        steps = (spread_of(estimate.disparity, 11) / 2 - 1).clip(0, 1)
        self._soundness = blurred(1 - steps, 1) ** 2
        # A highlight that moves leaves a bump of contrast where the brightness swells.
        swell2 = blurred(slope(blurred(brightness(estimate.tone), 3)) ** 2, 4)
        bumps = [side - blurred(side, 6) for side in map(brightness, estimate.contrasts)]
        bump2 = blurred(bumps[0] ** 2 + bumps[1] ** 2, 3)
        self._glare_variance = 0.3 * bump2 * swell2**2 / (swell2**2 + 0.02**4)

    def refined(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        noise, slope2 = tile.cell_noise.mean(0), blurred(tile.cell_slope2, 1)
        soundness = self._soundness_in(tile)
        shares = np.empty((len(tile.bands), *tile.cell_noise.shape), np.float32)
        variance = noise * np.float32(0.016 / tile.factor**2)
        strictness = 3 if tile.factor == 1 else 1  # the estimate has weighed these very pixels
        for index, (left, right) in enumerate(tile.bands):
            power = blurred(in_cells(left * left + right * right), POOLED_CELLS[index]) / 2
            own_noise = NOISE_SHARES[index] * noise
            errors = (
                strictness * SIGNIFICANT[index] * (own_noise + MISALIGNMENT_PX[index] ** 2 * slope2)
            )
            shares[index] = share = (1 - np.minimum(errors / (power + 1e-12), 1) ** 2) * soundness
            excess = np.maximum(power - own_noise, 0) * (1.2 if index else 0.3)
            variance += share * own_noise + excess * (1 - 0.8 * share)
        return weighted_sum(tile.bands, shares), self._errors(tile, variance, soundness)

    def prior(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """The views stand as measured, so they err by whatever `refined` would take from them."""
        kept, errors = self.refined(tile)
        left, right = tile.bands.sum(0) + tile.shifted - kept
        removed = blurred(in_cells(left * left + right * right), 1) / 2
        return np.zeros_like(kept), np.sqrt(errors * errors + removed + 4 * tile.cell_unseen.max(0))

    def _soundness_in(self, tile: Tile) -> np.ndarray:
        """From 0 to 1. A false match shows the middle view's own texture, inverted."""
        texture = tile.texture
        power = blurred(in_cells(texture * texture), 5) + 0.01**2
        soundness = tile.enlarged(self._soundness)
        for fine, unseen in zip(tile.bands[:3].sum(0), tile.cell_unseen, strict=True):
            own = blurred(in_cells(fine * fine), 5) + 1e-6
            inverted = -blurred(in_cells(fine * texture), 5) / np.sqrt(power * own)
            soundness *= ((0.65 - inverted) / 0.25).clip(0, 1)
            soundness *= 1 - blurred(cv2.dilate(unseen, np.ones((3, 3))), 1)
        return soundness

    def _errors(self, tile: Tile, variance: np.ndarray, soundness: np.ndarray) -> np.ndarray:
        left, right = map(in_cells, tile.estimate)
        doubted = (1.001 - soundness) * (0.05 * (left * left + right * right) + 0.012**2)
        variance = variance + doubted + UNSEEN_ERROR**2 * tile.cell_unseen.max(0)
        variance += tile.enlarged(self._glare_variance)
        return np.stack([np.sqrt(variance)] * 2)
