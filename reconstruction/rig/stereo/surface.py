"""Turning matched disparities into a sub-pixel surface that follows the image's edges."""

from collections.abc import Sequence

import cv2
import numpy as np

from ....core.rig import MIDDLE, SIDES
from ....core.threads import map_row_blocks
from ..compiled import compiled
from ..filters import blurred, first_plane, local_range, slope
from ..geometry import RigGeometry
from ..resampling import sample_finely
from .matching import StereoMatch

MIN_DISPARITY_PX = 0.01
"""The disparity that stands for infinity, so that depth is finite."""
_MEDIAN_OFFSETS_PX = np.array([-9, -7, -5, -3, -1, 0, 1, 3, 5, 7, 9])
_MEDIAN_LOG_RANGE = 0.22


@compiled
def _weighted_medians(
    disparity: np.ndarray,
    logs: np.ndarray,
    trust: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """The median disparity around each given pixel, weighted by similarity of colour."""
    height, width = disparity.shape
    values, weights = np.empty((2, len(_MEDIAN_OFFSETS_PX) ** 2), np.float32)
    medians = np.empty(len(rows), np.float32)
    for index in range(len(rows)):
        y, x, count = rows[index], columns[index], 0
        low, high, half = disparity[y, x], disparity[y, x], np.float32(0)
        for dy in _MEDIAN_OFFSETS_PX:
            for dx in _MEDIAN_OFFSETS_PX:
                j, i = min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)
                colour = abs(logs[j, i, 1] - logs[y, x, 1]) + abs(logs[j, i, 2] - logs[y, x, 2])
                unlike = (abs(logs[j, i, 0] - logs[y, x, 0]) + 1.5 * colour) / _MEDIAN_LOG_RANGE
                values[count], weights[count] = disparity[j, i], trust[j, i] / (1 + unlike**2) ** 2
                low, high = min(low, values[count]), max(high, values[count])
                half += weights[count] / np.float32(2)
                count += 1
        while high - low > 0.05:
            middle, below = np.float32((low + high) / 2), np.float32(0)
            for k in range(count):
                below += weights[k] if values[k] <= middle else np.float32(0)
            low, high = (low, middle) if below >= half else (middle, high)
        medians[index] = high if abs(high - disparity[y, x]) > 1 else disparity[y, x]
    return medians


def snapped_to_edges(match: StereoMatch, logs: np.ndarray) -> np.ndarray:
    """Move depth edges onto image edges, since matching makes near objects too wide."""
    disparity = match.disparity
    trust = (0.02 + match.margin.clip(0, 0.2)) / (1 + local_range(disparity, 5).clip(0, 3) / 2)
    rows, columns = (np.ascontiguousarray(at) for at in np.nonzero(local_range(disparity, 7) > 2))
    snapped = disparity.copy()

    def fill(first: int, end: int) -> None:
        pixels = rows[first:end], columns[first:end]
        snapped[pixels] = _weighted_medians(disparity, logs, trust, *pixels)

    map_row_blocks(fill, len(rows), 4096)
    return cv2.medianBlur(snapped, 3)


def _smoothed_surface(disparity: np.ndarray) -> np.ndarray:
    return cv2.bilateralFilter(disparity, 9, 0.8, 3)


def refine_subpixel(
    disparity: np.ndarray,
    log_views: Sequence[np.ndarray],
    geometry: RigGeometry,
    rays: np.ndarray,
    steps: int = 2,
) -> np.ndarray:
    """Refine the disparity by Gauss-Newton steps on high-passed logs, which ignore brightness."""
    details = [grey - blurred(grey, 1.4) for grey in map(first_plane, log_views)]
    own, disparity = details[MIDDLE], _smoothed_surface(disparity)
    for _ in range(steps):
        pull, stiffness = np.zeros_like(own), np.zeros_like(own)
        for side in SIDES:
            coords, lens = geometry.project_to(side, rays, disparity), geometry.lenses[side]
            seen = sample_finely(details[side], coords)
            px_per_px = -float(lens.position_m[0] * lens.focal_px[0]) / geometry.disparity_px_m
            rate, miss = slope(own + seen) * (px_per_px / 2), own - seen
            weighted = rate * ~geometry.hidden_from(side, coords) / (1 + (miss / 0.03) ** 2)
            pull += weighted * miss
            stiffness += weighted * rate
        step_px = blurred(pull, 3) / (blurred(stiffness, 3) + 1e-4)
        disparity = _smoothed_surface(disparity + step_px.clip(-0.5, 0.5))
    return disparity


def normals_of(disparity: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The (H, W, 3) unit normals, with x right, y up and z towards the camera.

    Disparity is linear in the ray on a plane, so its slopes give the true normal of the
    back-projected points, whatever the resolution.
    """
    across, down = (slope_within_surfaces(disparity, axis) for axis in (1, 0))
    return normals_from_slopes(across, down, disparity, rays)


def normals_from_slopes(
    across: np.ndarray, down: np.ndarray, disparity: np.ndarray, rays: np.ndarray
) -> np.ndarray:
    return unit(cv2.merge(plane_vectors(across, down, disparity, rays)))


def plane_vectors(
    across: np.ndarray, down: np.ndarray, disparity: np.ndarray, rays: np.ndarray
) -> list[np.ndarray]:
    """The normal's x, y and z, scaled to be constant on a plane and linear in the slopes."""
    (xa, ya), (xd, yd) = (np.gradient(rays, axis=axis) for axis in (2, 1))
    area = xa * yd - ya * xd
    by_x, by_y = (across * yd - down * ya) / area, (down * xa - across * xd) / area
    ahead = np.maximum(disparity, MIN_DISPARITY_PX) - by_x * rays[0] - by_y * rays[1]
    return [-by_x, by_y, ahead]


def unit(vectors: np.ndarray) -> np.ndarray:
    length = np.sqrt(cv2.transform(vectors * vectors, np.ones((1, 3))) + 1e-20)
    return vectors / cv2.merge([length] * 3)


def slope_within_surfaces(disparity: np.ndarray, axis: int) -> np.ndarray:
    steps = np.gradient(disparity, axis=axis)
    weight = 1 / (1 + ((steps / 0.3) ** 2) ** 2)  # a fourth power of negative values is slow
    return blurred(steps * weight, 4) / blurred(weight, 4)
