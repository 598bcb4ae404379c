"""Measuring a ColorChecker's patches, and saying which of them cannot be trusted."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from ...core.calibration import Triple
from ...core.model import Model
from ..geometry.corners import map_points
from .chart import chart_homography
from .chart_colours import PLACES, chart_correlation

CLIPPED, UNEVEN, TOO_DARK = "clipped", "glare or uneven", "too dark"
OUTSIDE, MISPLACED = "outside the image", "the corners do not fit a chart"
REACH_STEPS = 0.25
"""Half the side of the square that is measured; the patch itself reaches about 0.42."""
MAX_CLIPPED_SHARE, MAX_UNEVENNESS, MAX_ERROR = 0.02, 0.12, 0.03
MIN_CORRELATION = 0.8
_SQUARE = REACH_STEPS * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


class Patches(Model):
    """R, G, B means of the 24 patches, row by row, and why each is `rejected`; empty if usable."""

    means: Annotated[tuple[Triple, ...], Field(min_length=24, max_length=24)]
    rejected: Annotated[tuple[str, ...], Field(min_length=24, max_length=24)]

    @classmethod
    def of(cls, means: np.ndarray, rejected: list[str] | tuple[str, ...]) -> "Patches":
        return cls(means=means.tolist(), rejected=tuple(rejected))

    @property
    def usable(self) -> np.ndarray:
        return np.array([not reason for reason in self.rejected])


def measure_patches(colour: np.ndarray, clipped: np.ndarray, corners: np.ndarray) -> Patches:
    """The patches in (H, W, 3) linear counts above black, with an (H, W) mask of clipping."""
    means, spreads, errors = np.zeros((24, 3)), np.zeros(24), np.zeros(24)
    quad = np.array(corners, np.float32).reshape(4, 2)
    if not (np.isfinite(quad).all() and cv2.isContourConvex(quad) and cv2.contourArea(quad) > 135):
        return Patches.of(means, [MISPLACED] * 24)
    to_pixels, reasons = chart_homography(quad), np.full(24, "", object)
    to_steps = np.linalg.inv(to_pixels)
    for index, outline in enumerate(map_points(to_pixels, PLACES[:, None] + _SQUARE)):
        low, high = outline.min(0), outline.max(0)
        if (low < -0.5).any() or (high > np.array(colour.shape[1::-1]) - 0.5).any():
            reasons[index] = OUTSIDE
            continue
        stride = int((high - low).max() // 150) * 2 + 1  # odd, to meet every Bayer colour
        spans = (np.arange(a, b, stride) for a, b in np.ceil([low, high]).astype(int).T)
        points = np.stack(np.meshgrid(*spans), -1).reshape(-1, 2)
        offsets = map_points(to_steps, points) - PLACES[index] if len(points) else points
        within = np.abs(offsets).max(1) <= REACH_STEPS
        if within.sum() < 4:
            reasons[index] = MISPLACED
            continue
        xs, ys = points[within].T
        values = np.nan_to_num(colour[ys, xs].astype(float), posinf=0, neginf=0)
        means[index], spreads[index], errors[index] = _measured(values, offsets[within])
        if np.mean(clipped[ys, xs] > 0) > MAX_CLIPPED_SHARE:
            reasons[index] = CLIPPED
    levels, seen = means.sum(1), reasons != OUTSIDE
    # Dark patches catch some flare from their bright neighbours.
    allowed = MAX_UNEVENNESS * levels + 12 * errors + 0.005 * levels.max()
    reasons[(reasons == "") & (spreads > allowed)] = UNEVEN
    reasons[(reasons == "") & (errors >= MAX_ERROR * levels)] = TOO_DARK
    fits = any(
        some.sum() >= 10 and chart_correlation(means, some) >= MIN_CORRELATION
        for some in (seen, reasons == "")
    )
    if not fits:  # a burnt-out or unlit chart has no colours to be known by
        reasons[np.isin(reasons, ("", UNEVEN))] = MISPLACED
    return Patches.of(means, reasons.tolist())


def _measured(values: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, float, float]:
    """A patch's mean without specks, the brightness range of its 3 × 3 parts, the mean's error."""
    levels = values.sum(1)
    low, median, high = np.percentile(levels, (25, 50, 75))
    kept = np.abs(levels - median) <= 4 * (high - low) + 0.02 * abs(median)
    ninths = np.clip((offsets / REACH_STEPS + 1) * 1.5, 0, 2).astype(int) @ (1, 3)
    parts = [levels[ninths == ninth] for ninth in np.unique(ninths)]
    noise = np.median([part.std() for part in parts])
    spread = np.ptp([np.median(part) for part in parts])
    return values[kept].mean(0), float(spread), float(noise / kept.sum() ** 0.5)
