"""Gross changes during a sweep, seen in single frames while it still runs.

Whatever the lamp's level and the polarizer's angle, a still scene's frame is a weighted sum of
three others. A slight movement adds their gradient.
"""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from ....core.frames import SensorFormat
from ...binning import bin_cells
from ...registration import warp
from .binned_stack import MAX_CELLS_ALONG
from .displacement import largest_displacement_cells
from .explanation import MOST_CELLS

LastingChange = Literal["dark", "knocked", "changed"]

DARK_GAIN = 0.08
FLOOR = 0.005
"""A share of the range, below which the black level's drift would count."""
SUSPECT_MISFIT, CERTAIN_MISFIT = 0.06, 0.1
"""Shares of a cell's level."""
CHANGED_SHARE = 0.01
KNOCK_CELLS = 2 * MOST_CELLS
"""Frames that lie farther apart cannot be moved back."""
BASIS_FRAMES = 4
MIN_CELLS_ALONG = 16


def screening_cells(mosaic: np.ndarray, sensor: SensorFormat) -> np.ndarray:
    """(h, w) float32 levels as shares of the range, in cells as large as the verdict's."""
    side = int(np.ceil(np.sqrt(mosaic.size) / MAX_CELLS_ALONG / 2))
    colour, clipped = bin_cells(mosaic, sensor, min(side, min(mosaic.shape) // 2))
    level = (colour.mean(2) - sensor.black_dn) / sensor.range_dn
    return np.where(clipped > 0.1 * side**2, np.nan, level).astype(np.float32)


def departs_from(cells: np.ndarray, earlier: Sequence[np.ndarray]) -> bool:
    """Whether a frame is much darker than the `earlier` ones, or no mixture of them.

    They come in the order of their angles, so that those that are picked lie far apart.
    """
    if not earlier or min(cells.shape) < MIN_CELLS_ALONG:
        return False
    chosen = np.unique(np.linspace(0, len(earlier) - 1, BASIS_FRAMES).round().astype(int))
    basis = [earlier[index] for index in chosen]
    if _mean(cells) < DARK_GAIN * max(map(_mean, basis)):
        return True
    if len(basis) < 3:
        return False
    images = [_smooth(each) for each in basis]
    usual = np.mean(images, 0)
    misfit, _ = _misfit(_smooth(cells), [*images, *_slopes(images[-1]), *_slopes(usual)], usual)
    return bool(np.mean(misfit > SUSPECT_MISFIT) > CHANGED_SHARE)


def lasting_change(fresh: np.ndarray, earlier: np.ndarray) -> LastingChange | None:
    """How two frames of one angle differ; None if a correction might undo that."""
    if _mean(earlier) < FLOOR:
        return None
    if _mean(fresh) < DARK_GAIN * _mean(earlier):
        return "dark"
    filled = [np.nan_to_num(cells, nan=1) for cells in (earlier, fresh)]
    if apart_cells := largest_displacement_cells(filled):
        return "knocked" if apart_cells > KNOCK_CELLS else None
    old, new = _smooth(earlier), _smooth(fresh)
    shift, misfit = np.eye(2, 3), np.zeros(1)
    for _ in range(5):
        moved = warp(old, shift)
        misfit, weights = _misfit(new, [moved, *_slopes(moved)], moved)
        shift[:, 2] += np.clip(weights[1:] / max(weights[0], DARK_GAIN), -1, 1)
    return "changed" if np.mean(misfit > CERTAIN_MISFIT) > CHANGED_SHARE else None


def _mean(cells: np.ndarray) -> float:
    return float(np.nan_to_num(cells, nan=1).mean())


def _smooth(cells: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cells, (5, 5), 1)


def _slopes(image: np.ndarray) -> list[np.ndarray]:
    return [cv2.Sobel(image, -1, x, 1 - x, ksize=1) / 2 for x in (1, 0)]


def _misfit(
    image: np.ndarray, terms: Sequence[np.ndarray], usual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A robust fit by `terms`: what it leaves of each cell's level, and the terms' weights."""
    # Edges count less, since resampling and a shift's second order leave their traces there.
    scale = np.maximum(np.abs(usual), np.abs(image)) + 2 * np.hypot(*_slopes(usual)) + 4 * FLOOR
    table = (np.stack([image, *terms], -1) / scale[..., None])[3:-3, 3:-3]
    table = table[np.isfinite(table).all(-1)].astype(float)
    wanted, rows = table[:, 0], table[:, 1:]
    trust, weights, left = np.ones(len(rows)), np.zeros(len(terms)), np.zeros(1)
    for _ in range(3 if len(rows) > 10 * len(terms) else 0):
        weighted = rows.T * trust
        weights = np.linalg.lstsq(weighted @ rows, weighted @ wanted, rcond=1e-10)[0]
        left = np.abs(wanted - rows @ weights)
        trust = 1 / (1 + np.square(left / SUSPECT_MISFIT))
    return left, weights
