"""Frames as a few cells, by which a person's moves are judged."""

import math

import numpy as np

from ...calibration.polarizers.turn import cell_side_px, frame_cells
from ...core.frames import SensorFormat
from ...reconstruction.binning import binned

FLOOR = 0.005
"""A share of the range, below which the black level's drift would count."""


def watched_cells(mosaic: np.ndarray, sensor: SensorFormat) -> np.ndarray:
    """(h, w) levels, up to 48 along a side, as shares of the range; NaN where they clip."""
    return coarser(frame_cells(mosaic, sensor))


def coarser(cells: np.ndarray) -> np.ndarray:
    return binned(cells, min(2, *cells.shape))


def gain_between(cells: np.ndarray, reference: np.ndarray) -> float:
    """The median ratio over the reference's lit cells; NaN if there are none."""
    lit = (reference > 2 * FLOOR) & np.isfinite(cells)
    return float(np.median(cells[lit] / reference[lit])) if lit.any() else math.nan


def look_alike(
    cells: np.ndarray, anchor: np.ndarray, frame_shape: tuple[int, ...], flicker: float = 0.05
) -> bool:
    """Whether two frames' `watched_cells` differ only by noise, and this share of brightness."""
    gain = gain_between(cells, anchor)
    if not abs(gain - 1) <= flicker:
        return False
    both = np.isfinite(cells + anchor)
    level, gap = np.abs(anchor[both]) + FLOOR, np.abs(cells / gain - anchor)[both]
    # Where everything changes, the median is no measure of noise, so it has a ceiling.
    ceiling = 0.05 / cell_side_px(frame_shape)
    noise = min(1.5 * float(np.median(gap / np.sqrt(level))), ceiling)
    changed = gap > 5 * noise * np.sqrt(level) + 0.02 * level
    return bool(np.count_nonzero(changed) <= 0.002 * changed.size)
