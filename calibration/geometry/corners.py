"""Sub-pixel refinement of a board's corners.

A corner is point-symmetric, whatever the blur, gamma or exposure. Each is moved to the centre of
that symmetry, which also makes it independent of any detector's pixel convention.
"""

import cv2
import numpy as np

from ...core.compiling import kernel
from .board import Board

MAX_ASYMMETRY = 0.35
MAX_MOVE_SQUARES = 0.25
MIN_CONTRAST_SHARE = 0.12


def map_points(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., 2) points mapped by a (3, 3) homography."""
    flat = np.asarray(points, float).reshape(-1, 1, 2)
    return cv2.perspectiveTransform(flat, homography).reshape(np.shape(points))


def square_sides_px(homography: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The shorter side of the square at each of these (n, 2) places on the board."""
    steps = (
        map_points(homography, grid[:, None] + np.eye(2)) - map_points(homography, grid)[:, None]
    )
    return np.linalg.norm(steps, axis=-1).min(1)


def _half_window(board: Board) -> np.ndarray:
    """(k, 2) offsets in squares: half of a cross that leaves out the markers' codes."""
    reach, width = 0.32, 0.2
    if board.dictionary:
        share = board.marker_mm / board.square_mm
        reach, width = (
            0.42,
            min((1 - share) / 2 + 0.25 * share / (board.markers.markerSize + 2), 0.2),
        )
    # Sheared, so that the samples fall on every phase of the pixels.
    along, across = np.meshgrid((np.arange(10) + 0.5) / 10, np.arange(-4, 5) / 4.5)
    arm = np.dstack([along * reach, (across + (along - 0.5) / 4.5) * width]).reshape(-1, 2)
    return np.concatenate([arm, arm[:, ::-1] * (-1, 1)])


@kernel()
def _interpolated(image: np.ndarray, x: float, y: float) -> float:
    """Bilinear interpolation. `cv2.remap` would round the position to 1/32 px."""
    height, width = image.shape
    x, y = min(x, width - 1.0) if x > 0 else 0.0, min(y, height - 1.0) if y > 0 else 0.0
    column, row = min(int(x), width - 2), min(int(y), height - 2)
    across, down = x - column, y - row
    upper = (1 - across) * image[row, column] + across * image[row, column + 1]
    lower = (1 - across) * image[row + 1, column] + across * image[row + 1, column + 1]
    return (1 - down) * upper + down * lower


@kernel()
def _values_and_gradients(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(3, n) at (n, 2) places: the value, and its change over a pixel across and down."""
    read = np.empty((3, len(places)))
    for index in range(len(places)):
        x, y = places[index, 0], places[index, 1]
        read[0, index] = _interpolated(image, x, y)
        read[1, index] = _interpolated(image, x + 0.5, y) - _interpolated(image, x - 0.5, y)
        read[2, index] = _interpolated(image, x, y + 0.5) - _interpolated(image, x, y - 0.5)
    return read


def refine_corners(
    grey: np.ndarray, board: Board, ids: np.ndarray, rough_px: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ids and refined (n, 2) pixel positions of the rough corners that are true corners."""
    grid = board.grid[ids]
    homography = cv2.findHomography(grid, rough_px)[0]
    if homography is None:
        return ids[:0], rough_px[:0]
    sides_px, half = square_sides_px(homography, grid), _half_window(board)
    # (2, n, k, 2): opposite on the board, which perspective makes not quite so in the image.
    offsets = map_points(homography, grid[:, None] + np.stack([half, -half])[:, None])
    offsets -= map_points(homography, grid)[:, None]
    blur_px = float(np.clip(np.median(sides_px) / 45, 0.9, 6))
    smooth = cv2.GaussianBlur(grey, (0, 0), blur_px)
    last_px = np.array(grey.shape[::-1]) - 1
    corners, moving = rough_px.astype(float), np.arange(len(ids))
    asymmetry, contrast, share_inside = np.zeros((3, len(ids)))
    for _ in range(12):
        places = corners[moving, None] + offsets[:, moving]
        room_px = np.minimum(places, last_px - places).min(0)
        inside = np.minimum(room_px[..., 0], room_px[..., 1]) >= blur_px
        read = _values_and_gradients(smooth, places.reshape(-1, 2))
        values, *gradients = read.reshape(3, *places.shape[:-1])
        level = values.mean(0)
        # The last two columns fit a gradient of the lighting across the window.
        design = np.dstack([*(a - b for a, b in gradients), level[..., None] * half])
        design, misfit = design * inside[..., None], (values[0] - values[1]) * inside
        across = design.transpose(0, 2, 1)
        change = -np.linalg.pinv(across @ design) @ (across @ misfit[..., None])
        residual = misfit + (design @ change)[..., 0]
        signed = (level - level.mean(1, keepdims=True)) * np.sign(half.prod(1))
        contrast[moving] = np.abs(signed.mean(1))
        asymmetry[moving] = residual.std(1) / np.maximum(2 * contrast[moving], 1e-20)
        share_inside[moving] = inside.mean(1)
        limit_px = 0.1 * sides_px[moving, None]
        step_px = change[:, :2, 0].clip(-limit_px, limit_px)
        corners[moving] += step_px
        moving = moving[np.abs(step_px).max(1) > 0.004]
        if not len(moving):
            break
    good = np.linalg.norm(corners - rough_px, axis=1) < MAX_MOVE_SQUARES * sides_px
    good &= (share_inside > 0.7) & (contrast > MIN_CONTRAST_SHARE * np.median(contrast))
    good &= asymmetry < np.clip(4 * np.median(asymmetry), 0.08, MAX_ASYMMETRY)
    return ids[good], corners[good]
