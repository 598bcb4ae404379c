"""The full-size residual of the smooth estimate, split into bands of spatial frequency.

The result is the estimate plus a share of each band. A band filter sets the shares for every cell
of 2 × 2 pixels: either `WienerFilter`, from the noise alone, or the detail network.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ..compiled import compiled
from ..filters import blurred
from .noise import NoiseModel

SIGMAS_PX = (0.75, 1.5, 3.0)
"""The Gaussian blurs that separate the four bands."""
NOISE_SHARES = (0.58, 0.06, 0.016, 0.009)
"""The fraction of white noise's variance that falls in each band."""
GRID_PX = 8
"""A tile's sides are multiples of this."""
FLOW_CELL_PX, FLOW_SIGMA_CELLS, FLOW_SAMPLES = 4, 1.5, 12
_SLOPE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12


@dataclass(frozen=True)
class Residuals:
    """A whole shot's estimate and residual, for the colours' sum. Pairs are left, right."""

    level: np.ndarray
    """(H, W): the middle view's R + G + B."""
    estimate: np.ndarray
    """(2, H, W): the contrasts of the working size, enlarged."""
    residual: np.ndarray
    """(2, H, W): the measured contrasts minus the estimate; 0 where they are unseen."""
    unseen: np.ndarray
    """(2, H, W) bool."""
    noise: NoiseModel
    factor: int
    """The binning factor of the working size."""


@dataclass(frozen=True)
class Tile:
    """A part of `Residuals`, split into bands. The `cell_` planes are at half its size."""

    top: int
    left: int
    factor: int
    estimate: np.ndarray
    bands: np.ndarray
    """(4, 2, h, w), finest first. With `shifted` they add up to the residual."""
    shifted: np.ndarray
    """(2, h, w): the part of the residual that a sub-pixel shift of each side explains."""
    texture: np.ndarray
    """(h, w): the middle view's own fine contrast."""
    cell_slope2: np.ndarray
    cell_noise: np.ndarray
    """(2, h / 2, w / 2): one pixel's variance."""
    cell_unseen: np.ndarray

    def enlarged(self, plane: np.ndarray, step_px: int = 2) -> np.ndarray:
        """A plane of the working size on this tile's cells, or with a step of 1 on its pixels."""
        height, width = (side // step_px for side in self.texture.shape)
        left, top = ((at + step_px / 2) / self.factor - 0.5 for at in (self.left, self.top))
        placing = np.array([[step_px / self.factor, 0, left], [0, step_px / self.factor, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, placing, (width, height), None, flags, cv2.BORDER_REPLICATE)


BandFilter = Callable[[Tile], tuple[np.ndarray, np.ndarray]]
"""Gives the (2, h, w) detail to add to the sides' contrasts, and the (2, h / 2, w / 2) standard
errors of (q, u), along the polarization and across it."""


def in_cells(plane: np.ndarray, side_px: int = 2) -> np.ndarray:
    height, width = plane.shape
    return cv2.resize(plane, (width // side_px, height // side_px), interpolation=cv2.INTER_AREA)


def cut_tile(whole: Residuals, rows: slice, columns: slice) -> Tile:
    def cut(planes: np.ndarray) -> np.ndarray:
        part = planes[..., rows, columns]
        lacking = [(0, 0)] * (part.ndim - 2) + [(0, -side % GRID_PX) for side in part.shape[-2:]]
        return np.pad(part, lacking, "edge") if np.any(lacking) else part

    level, estimate, residual = cut(whole.level), cut(whole.estimate), cut(whole.residual)
    unseen = cut(whole.unseen).astype(np.float32)
    # Means are weighted by the light, as a larger pixel's would be.
    scales = [1 / blurred(level, sigma_px) for sigma_px in SIGMAS_PX]
    slopes = [cv2.filter2D(level, -1, taps) * scales[1] for taps in (_SLOPE, _SLOPE.T)]
    weight = level * scales[1]
    across2, down2 = (in_cells(slope * slope) for slope in slopes)
    # Matching is done on larger pixels, and calibration errs by an angle, so shifts grow with size.
    flow = _SubpixelShift(slopes, across2, down2, usual_px=0.07 * whole.factor - 0.04)
    bands, shifted = np.empty((4, *residual.shape), np.float32), np.empty_like(residual)
    for side in range(2):
        shifted[side] = flow.explained(residual[side] * weight) * (1 - unseen[side]) / weight
        finer = residual[side] - shifted[side]
        counts = finer * level
        for band, sigma_px, scale in zip(bands[:, side], SIGMAS_PX, scales, strict=False):
            coarser = blurred(counts, sigma_px) * scale
            np.subtract(finer, coarser, band)
            finer = coarser
        bands[-1, side] = finer
    # A side that is dark has less noise of its own, and the middle's counts less there too.
    sides = [(1 + 0.7 * in_cells(plane)).clip(0.2, 2) for plane in estimate]
    return Tile(
        rows.start,
        columns.start,
        whole.factor,
        estimate,
        bands,
        shifted,
        level * scales[2] - 1,
        across2 + down2,
        whole.noise.at(in_cells(level)) * np.stack(sides),
        np.stack([in_cells(plane) for plane in unseen]),
    )


class _SubpixelShift:
    """A side's remaining misalignment: one Lucas-Kanade step, with a prior on its size."""

    def __init__(
        self, slopes: list[np.ndarray], across2: np.ndarray, down2: np.ndarray, usual_px: float
    ) -> None:
        self._slopes, self._usual_px = slopes, usual_px
        self._tensor = _around(across2, 2), _around(slopes[0] * slopes[1]), _around(down2, 2)

    def explained(self, residual: np.ndarray) -> np.ndarray:
        residual = residual.clip(-0.3, 0.3)
        pull_x, pull_y = (_around(slope * residual) for slope in self._slopes)
        ridge = _around(residual * residual) / (FLOW_SAMPLES * self._usual_px**2) + 1e-6
        xx, xy, yy = self._tensor[0] + ridge, self._tensor[1], self._tensor[2] + ridge
        scale = 1 / np.maximum(xx * yy - xy * xy, ridge * ridge)
        shifts_px = (yy * pull_x - xy * pull_y) * scale, (xx * pull_y - xy * pull_x) * scale
        across, down = (cv2.resize(shift.clip(-1, 1), residual.shape[::-1]) for shift in shifts_px)
        return across * self._slopes[0] + down * self._slopes[1]


def _around(plane: np.ndarray, side_px: int = FLOW_CELL_PX) -> np.ndarray:
    return blurred(in_cells(plane, side_px), FLOW_SIGMA_CELLS)


@compiled
def weighted_sum(parts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(2, h, w) from (n, 2, h, w) parts, and their (n, 2, h / 2, w / 2) shares."""
    total = np.zeros(parts.shape[1:], np.float32)
    for side in range(len(total)):
        for y in range(parts.shape[2]):
            row = total[side, y]
            for index in range(len(parts)):
                part, share = parts[index, side, y], shares[index, side, y // 2]
                for x in range(len(share)):
                    row[2 * x] += share[x] * part[2 * x]
                    row[2 * x + 1] += share[x] * part[2 * x + 1]
    return total
