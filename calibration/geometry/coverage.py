"""Which views of the board are still wanted, and when to take one."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from .board import Board
from .pose import board_normals, is_usable, rough_camera
from .sighting import Sighting, SightingsByView

GRID = (6, 8)
ENOUGH_VIEWS = 12
ENOUGH_SHARE = 0.6
"""The share of the cells that must be covered, in each ninth of the image."""
ENOUGH_TILT_DEG = 15
STILL_SHARE, NEW_SHARE = 0.001, 0.02
"""Movements of the corners, as shares of the image's longer side."""
_TILTS = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1)}
_PLACES = (
    ("top left corner", "top edge", "top right corner"),
    ("left edge", "centre", "right edge"),
    ("bottom left corner", "bottom edge", "bottom right corner"),
)


@dataclass(frozen=True)
class Coverage:
    seen: np.ndarray
    """(rows, columns) cells of the middle image in which the board's corners have been."""
    advice: str
    missing_tilts: tuple[str, ...] = ()
    """The board's edges that have yet to be tilted away from the cameras."""

    @property
    def enough(self) -> bool:
        return not self.advice


def assess_coverage(views: SightingsByView, board: Board, shape: Sequence[int]) -> Coverage:
    """What `views[pose][camera]` cover of images of (H, W) pixels, and what to show next."""
    rows = [[one if is_usable(one, board) else None for one in view] for view in views]
    middles = [one for row in rows if (one := row[len(row) // 3])]
    seen = seen_cells(middles, shape)
    if not middles:
        return Coverage(seen, "Hold the board where every camera sees it.", tuple(_TILTS))
    normals = board_normals(middles, board, rough_camera(middles, board, shape))
    least = np.sin(np.radians(ENOUGH_TILT_DEG))
    tilts = tuple(edge for edge, way in _TILTS.items() if (-normals[:, :2] @ way).max() < least)
    shares = {
        name: float(cells.mean())
        for names, band in zip(_PLACES, np.split(seen, 3), strict=True)
        for name, cells in zip(names, np.split(band, [3, 5], axis=1), strict=True)
    }
    steps = []
    if shares[emptiest := min(shares, key=shares.__getitem__)] < ENOUGH_SHARE:
        steps.append(f"Move the board to the {emptiest} of the picture.")
    if tilts:
        steps.append(f"Tilt its {tilts[0]} edge away from the cameras, by about 30°.")
    lacking = ENOUGH_VIEWS - min(
        sum(bool(row[len(row) // 3] and row[camera]) for row in rows)
        for camera in range(len(rows[0]))
    )
    if lacking > 0 and not steps:
        steps.append(f"Show every camera {lacking} more, at other tilts and distances.")
    return Coverage(seen, " ".join(steps), tilts)


def seen_cells(sightings: Sequence[Sighting], shape: Sequence[int]) -> np.ndarray:
    """The `GRID` of cells of one camera's image in which the board's corners have been."""
    fine = 16
    canvas = np.zeros((GRID[0] * fine, GRID[1] * fine), np.uint8)
    scale = np.divide(canvas.shape, shape[:2])[::-1]
    for sighting in sightings:
        hull = cv2.convexHull((np.array(sighting.corners_px) * scale).astype(np.int32))
        cv2.fillConvexPoly(canvas, hull, (1,))
    return canvas.reshape(GRID[0], fine, GRID[1], fine).mean((1, 3)) > 0.15


def _moved_px(before: Sighting, now: Sighting) -> float:
    """The 90th percentile of the movement of the corners that both sightings share."""
    shared, old, new = np.intersect1d(before.ids, now.ids, return_indices=True)
    if len(shared) < max(min(len(before.ids), len(now.ids)) / 2, 1):
        return np.inf
    steps = np.array(now.corners_px)[new] - np.array(before.corners_px)[old]
    return float(np.percentile(np.linalg.norm(steps, axis=1), 90))


def is_still(before: Sighting | None, now: Sighting | None, shape: Sequence[int]) -> bool:
    if before is None or now is None:
        return False
    return _moved_px(before, now) < max(STILL_SHARE * max(shape[:2]), 0.5)


def is_new(sighting: Sighting, earlier: Sequence[Sighting], shape: Sequence[int]) -> bool:
    return all(_moved_px(old, sighting) > NEW_SHARE * max(shape[:2]) for old in earlier)
