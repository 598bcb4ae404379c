"""AoLP as short strokes along the direction of polarization."""

import cv2
import numpy as np

from ...core.maps import Maps
from ..polarization import dolp_and_aolp, sum_channels
from .colours import USUAL_DIMMING, ColourRange, aolp_brightness

SAMPLES_ACROSS = 6
"""A larger cell is sampled at this many rows and columns, so that no zoom is slow."""
LONGEST_SHARE = 0.85
"""The length of a full stroke, over its cell's side."""
LEAST_STRENGTH = 0.28
"""Strokes under this share of the full length, by default DoLP 0.02, are mostly noise."""


def aolp_strokes(
    maps: Maps,
    cell_px: int,
    window: tuple[slice, slice] | None = None,
    dimming: ColourRange = USUAL_DIMMING,
) -> np.ndarray:
    """(n, 2, 2): x and y of both ends of each cell's stroke, with y down and pixel edges whole.

    A stroke follows the mean Stokes values of its cell's valid pixels. It grows with DoLP as the
    AoLP layer brightens. Cells that are mostly invalid, or hardly polarized, have none.
    """
    count = min(cell_px, SAMPLES_ACROSS)
    offsets = ((np.arange(count) + 0.5) * cell_px / count).astype(int)
    centres, samples = [], []
    for span, size in zip(window or (slice(None),) * 2, maps.valid.shape, strict=True):
        start, stop, _ = span.indices(size)
        starts = np.arange(start // cell_px * cell_px, min(stop, size - cell_px // 2), cell_px)
        centres.append(starts + cell_px / 2)
        samples.append(np.minimum(starts[:, None] + offsets, size - 1).ravel())
    rows, columns = np.ix_(*samples)
    valid, cells = maps.valid[rows, columns], (len(centres[0]), count, len(centres[1]), count)
    stokes = sum_channels(maps.stokes[:, rows, columns]) * valid
    dolp, aolp = dolp_and_aolp(stokes.reshape(3, *cells).sum((2, 4)))
    strength = aolp_brightness(dolp, dimming)
    down, across = np.nonzero(
        (valid.reshape(cells).mean((1, 3)) > 0.5) & (strength > LEAST_STRENGTH)
    )
    middles = np.stack([centres[1][across], centres[0][down]], -1)
    angle, reach = aolp[down, across], strength[down, across] * LONGEST_SHARE * cell_px / 2
    half = np.stack([reach * np.cos(angle), -reach * np.sin(angle)], -1)  # AoLP turns upwards
    return np.stack([middles - half, middles + half], 1)


def draw_strokes(image: np.ndarray, strokes: np.ndarray) -> None:
    """Draw on (H, W, 3) uint8 in white, edged with black so that they show on any colour."""
    sixteenths = list(np.round(16 * (strokes - 0.5)).astype(np.int32))
    width_px = max(round(max(image.shape[:2]) / 900), 1)
    for grey, thickness in ((0, width_px + 1), (255, width_px)):
        cv2.polylines(image, sixteenths, False, (grey,) * 3, thickness, cv2.LINE_AA, shift=4)
