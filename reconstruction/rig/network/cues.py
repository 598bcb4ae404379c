"""The detail network's inputs for a tile (cues), and the terms whose shares it sets (parts)."""

import cv2
import numpy as np

from ..detail.bands import NOISE_SHARES, Tile, in_cells
from ..estimate import Estimate
from ..filters import blurred, first_plane, local_range

PARTS = ("band0", "band1", "band2", "band3", "shifted", "estimate", "to_refined")
COARSE_PARTS = ("band3", "estimate", "to_refined")
CUES = 32
"""The number of input planes: ten for each side, then twelve for both."""
WIDE_CELLS = 24


class DetailInputs:
    """Makes a tile's cues and parts, given an estimate that the first network has corrected."""

    def __init__(self, estimate: Estimate) -> None:
        assert estimate.learned is not None
        left, right, confidence = (np.ascontiguousarray(estimate.learned[..., n]) for n in range(3))
        self._to_refined = -left, -right
        disparity, focal_px = estimate.disparity, float(estimate.geometry.lenses[1].focal_px[0])
        sides, hue2 = estimate.aligned, np.zeros_like(left)
        for side, smooth in zip(sides, estimate.contrasts, strict=True):
            for plane in (1, 2):
                hue2 += (side.contrast[..., plane] - smooth[..., plane]) ** 2 * ~side.unseen
        refined = [first_plane(contrast) for contrast in estimate.contrasts]
        self._planes = (
            _log_power(1 / confidence.clip(1e-3, 0.9995) - 1, 1e-3) - 1,
            2 * estimate.confidence - 1,
            np.log1p(local_range(disparity, 3) * estimate.factor) - 0.5,
            _log_power(blurred(hue2, 1), 1e-5) - 1,
            # Glare moves by the angle between the views.
            np.log(np.maximum(disparity / focal_px, 0.002) / 0.04),
            _log_power(_regional_mean(np.abs(left) + np.abs(right)) ** 2, 1e-5) - 1,
            4 * _regional_mean(1 - estimate.confidence)
            + _soft(_regional_mean(refined[0] * refined[1]), 0.01)
            - 1,
        )

    def parts(self, tile: Tile) -> np.ndarray:
        """The (len(PARTS), 2, h, w) terms that may be added to the sides' contrasts."""
        to_refined = [tile.enlarged(plane, 1) for plane in self._to_refined]
        return np.concatenate([tile.bands, [tile.shifted, tile.estimate, to_refined]])

    def cues(self, tile: Tile, parts: np.ndarray) -> np.ndarray:
        """The (CUES, h / 2, w / 2) input planes, each scaled to about 1."""
        cues, mids = [], []
        texture2 = in_cells(tile.texture * tile.texture)
        texture_scale = 1 / (blurred(texture2, 1.5) + 0.02**2)
        for side, noise in enumerate(tile.cell_noise):
            *fines, coarse, shifted, estimate, to_refined = parts[:, side]
            per_noise, mid = 1 / noise, fines[1] + fines[2]
            mids.append(in_cells(mid) * np.sqrt(per_noise))
            for band, share in zip((*fines, shifted), (*NOISE_SHARES[:3], 0.05), strict=True):
                cues.append(_log_power(in_cells(band * band) * per_noise, share) - 0.3)
            cues += [
                _soft(mids[-1], 0.4),
                _soft(in_cells(coarse) * np.sqrt(per_noise), 0.2),
                _soft(in_cells(estimate), 0.08),
                _soft(in_cells(to_refined), 0.01),
                _soft(blurred(in_cells(mid * tile.texture), 1.5) * texture_scale, 0.1),
                2 * tile.cell_unseen[side],
            ]
        cues += [
            np.log(tile.cell_noise[0] + tile.cell_noise[1]) / 2 + 3,
            _log_power(tile.cell_slope2, 0.01**2) - 1,
            _soft(in_cells(tile.texture), 0.1),
            _soft(blurred(mids[0] * mids[1], 1), 0.1),
            np.full_like(texture2, np.log(tile.factor)),
            *map(tile.enlarged, self._planes),
        ]
        return np.stack(cues)


def _log_power(power: np.ndarray, floor: float) -> np.ndarray:
    return np.log(power / np.float32(floor) + 1) / 3


def _soft(values: np.ndarray, scale: float) -> np.ndarray:
    """Compress signed values: linear under `scale`, and logarithmic above."""
    return np.copysign(np.log(np.abs(values) / np.float32(scale) + 1), values)


def _regional_mean(plane: np.ndarray) -> np.ndarray:
    height, width = plane.shape
    size = WIDE_CELLS, max(WIDE_CELLS * height // width, 1)
    small = cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(blurred(small, 2), (width, height))
