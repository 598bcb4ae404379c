"""Finding a board in one image."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from pydantic import model_validator

from ...core import remedies
from ...core.errors import InputError
from ...core.model import Model
from .board import Board
from .corners import map_points, refine_corners, square_sides_px

SEARCH_SIDE_PX = 1400
MIN_CORNERS = 8
RoughCorners = tuple[np.ndarray, np.ndarray]
"""Corner ids, and their (n, 2) places to a pixel or two."""


class Sighting(Model):
    """The corners of a board that one camera saw in one image."""

    ids: tuple[int, ...]
    """(n,) indices into `Board.points_m`."""
    corners_px: tuple[tuple[float, float], ...]
    """(n, 2) x, y in pixels. Pixel centres lie at whole numbers."""

    @model_validator(mode="after")
    def _require_pairs(self) -> "Sighting":
        if not len(set(self.ids)) == len(self.ids) == len(self.corners_px):
            raise ValueError("each corner needs an id of its own")
        return self


SightingsByView = Sequence[Sequence[Sighting | None]]
"""The sightings of a board, as `views[pose][camera]`."""


def fixes_pose(board: Board, ids: np.ndarray) -> bool:
    """Whether these corners determine a pose: enough of them, and not nearly on one line."""
    if len(ids) < min(MIN_CORNERS, len(board.grid)):
        return False
    return bool(np.linalg.eigvalsh(np.cov(board.grid[ids].T))[0] > 0.18)


def even_out_mosaic(mosaic: np.ndarray) -> np.ndarray:
    """A grey image of a raw mosaic: this filter weighs R, G and B alike at every pixel."""
    if mosaic.ndim != 2:
        raise InputError("The images are in colour, so they are no mosaics.", remedies.NO_BAYER)
    weights = np.array([0.25, 0.5, 0.25])
    return cv2.sepFilter2D(mosaic.astype(np.float32), -1, weights, weights)


def find_board(image: np.ndarray, board: Board) -> Sighting | None:
    """The board's corners in an (H, W) or (H, W, C) image of any type and level, or None.

    A chessboard must be seen whole; a ChArUco board may be seen in part.
    """
    if image.ndim not in (2, 3):
        raise InputError(f"An array of shape {image.shape} is no image.", "Give one image.")
    if min(image.shape[:2]) < 24:
        return None
    grey, best = grey_of(image), (np.zeros(0, int), np.zeros((0, 2)))
    for picture in search_pictures(grey):
        rough = (_charuco_corners if board.dictionary else _chessboard_corners)(picture, board)
        if rough is None or len(rough[0]) <= len(best[0]) or not fixes_pose(board, rough[0]):
            continue
        scale = np.divide(grey.shape, picture.shape)[::-1]
        found = refine_corners(grey, board, rough[0], (rough[1] + 0.5) * scale - 0.5)
        # Mostly false corners mean that this is another board than the one described.
        if len(found[0]) > max(len(best[0]), (0.4 if board.dictionary else 0.7) * len(rough[0])):
            best = found
        if len(best[0]) >= min(0.6 * len(board.grid), 100):
            break
    if not fixes_pose(board, best[0]):
        return None
    return Sighting(ids=best[0].tolist(), corners_px=best[1].round(4).tolist())


def grey_of(image: np.ndarray) -> np.ndarray:
    """(H, W) float32 sums of the channels."""
    planes = np.atleast_3d(image)[..., :3]
    grey = planes[..., 0].astype(np.float32)
    for channel in range(1, planes.shape[2]):
        grey += planes[..., channel]
    if image.dtype.kind == "f":
        grey[~np.isfinite(grey)] = 0
    return np.ascontiguousarray(grey)


def search_pictures(grey: np.ndarray) -> Iterator[np.ndarray]:
    """8-bit versions, the likeliest first: other sizes serve small, blurred or noisy boards."""
    first = 1 / np.ceil(max(grey.shape) / SEARCH_SIDE_PX)
    larger = 2 * first if max(grey.shape) <= 1000 else min(2 * first, 1)
    for scale, gamma in ((first, 0.7), (first / 2, 0.45), (larger, 1.0)):
        method = cv2.INTER_AREA if scale <= 1 else cv2.INTER_CUBIC
        size = [max(round(side * scale), 16) for side in grey.shape[::-1]]
        small = cv2.resize(grey, size, interpolation=method)
        low, high = np.percentile(small[::3, ::3], (0.5, 99.5)).tolist()
        if high > low:
            yield (255 * ((small - low) / (high - low)).clip(0, 1) ** gamma).astype(np.uint8)


def detect_markers(
    picture: np.ndarray, markers: cv2.aruco.Dictionary
) -> tuple[np.ndarray, np.ndarray, int]:
    """The (n,) ids and (n, 4, 2) outlines of the markers read, and how many shapes were tried."""
    options = cv2.aruco.DetectorParameters()
    # The default takes a marker and the white square round it for one, and may keep the square.
    options.minMarkerDistanceRate = 0.03
    quads, found, unread = cv2.aruco.ArucoDetector(markers, options).detectMarkers(picture)
    ids = np.zeros(0, int) if found is None else np.ravel(found).astype(int)
    return ids, np.reshape(quads, (-1, 4, 2)).astype(float), len(ids) + len(unread)


def _charuco_corners(picture: np.ndarray, board: Board) -> RoughCorners | None:
    """Rough corners from a homography through all markers, which bridges unread ones.

    OpenCV's `CharucoDetector` needs a marker beside each corner, so it finds up to a fifth fewer
    corners over a set, and under half in some images (benchmarks/versus_charuco).
    """
    ids, quads, _ = detect_markers(255 - picture if board.is_inverted else picture, board.markers)
    ids -= board.first_id
    known = (ids >= 0) & (ids < len(board.white_squares()))
    if known.sum() < 3:
        return None
    seen_px = quads[known]
    tolerance_px = 0.4 * float(np.median(np.linalg.norm(seen_px[:, 0] - seen_px[:, 1], axis=1)))
    seen_px = seen_px.reshape(-1, 2)
    outline = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * board.marker_mm / board.square_mm / 2
    fits = []
    for legacy in (False,) if board.rows % 2 else (False, True):  # alike if the rows are odd
        squares = np.take(board.white_squares(legacy), ids[known], axis=0)
        places = (squares.reshape(-1, 1, 2) + 0.5 + outline).reshape(-1, 2)
        homography, inliers = cv2.findHomography(places, seen_px, cv2.RANSAC, tolerance_px)
        if homography is not None:
            fits.append((homography, places, inliers.ravel() > 0))
    if not fits:
        return None
    homography, places, inliers = max(fits, key=lambda fit: fit[2].sum())
    # The wrong layout, or a wrong count of columns, still fits every second row.
    if inliers.mean() < 0.65 or np.ptp(places[inliers], axis=0).min() < 1:
        return None
    residuals_px = seen_px - map_points(homography, places)
    inliers = np.linalg.norm(residuals_px, axis=1) < 2 * tolerance_px
    distances = np.linalg.norm(board.grid[:, None] - places[inliers], axis=-1)
    near = np.flatnonzero(distances.min(1) < 1.5)
    # The nearest markers tell how far the lens bends the board away from the homography.
    weights = np.exp(-(distances[near] ** 2))
    distortion_px = weights @ residuals_px[inliers] / weights.sum(1, keepdims=True)
    corners = map_points(homography, board.grid[near]) + distortion_px
    inside = ((corners > 1) & (corners < np.array(picture.shape[::-1]) - 2)).all(1)
    return near[inside], corners[inside]


def _chessboard_corners(picture: np.ndarray, board: Board) -> RoughCorners | None:
    size = board.columns - 1, board.rows - 1
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
    # The sector method goes first: the other can take many seconds over noise.
    found, corners = cv2.findChessboardCornersSB(picture, size)
    if not found and max(picture.shape) <= 700:
        found, corners = cv2.findChessboardCorners(cv2.blur(picture, (3, 3)), size, flags=flags)
    if not found:
        return None
    places = corners.reshape(size[1], size[0], 2).astype(float)
    (ax, ay), (bx, by) = places[0, -1] - places[0, 0], places[-1, 0] - places[0, 0]
    places = (places if ax * by > ay * bx else places[::-1]).reshape(-1, 2)
    homography = cv2.findHomography(board.grid, places)[0]
    if homography is None or _is_part_of_larger(picture, board, homography):
        return None

    def preference(turned: np.ndarray) -> tuple[bool, float]:
        """Black at the top left where the colours tell; otherwise as upright as can be."""
        rows = turned.reshape(size[1], size[0], 2)
        levels = _grey_levels(picture, (rows[:-1, :-1] + rows[1:, 1:]) / 2)
        return _signed_contrast(levels) < 0, float(rows[0, -1, 0] - rows[0, 0, 0])

    numberings = (places[ids] for ids in board.renumberings())
    return np.arange(len(places)), max(numberings, key=preference)


def _grey_levels(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    columns, rows = np.moveaxis(np.rint(places).astype(int), -1, 0)
    height, width = picture.shape
    return picture[rows.clip(0, height - 1), columns.clip(0, width - 1)].astype(float)


def _signed_contrast(levels: np.ndarray) -> float:
    """Half the contrast of a chequered (h, w) pattern; negative if it begins with black."""
    return float(((levels - levels.mean()) * (-1) ** np.indices(levels.shape).sum(0)).mean())


def _is_part_of_larger(picture: np.ndarray, board: Board, homography: np.ndarray) -> bool:
    """Whether the squares go on past the board's rim: each camera might find another part."""
    if square_sides_px(homography, board.grid).min() < 3:
        return True
    squares = np.meshgrid(np.arange(-1, board.columns + 1), np.arange(-1, board.rows + 1))
    levels = _grey_levels(picture, map_points(homography, np.dstack(squares) + 0.5))
    inner = _signed_contrast(levels[2:-2, 2:-2])
    signs, contrast = (-1) ** np.indices(levels.shape).sum(0) * np.sign(inner), abs(inner)
    rims = (np.s_[0, 1:-1], np.s_[-1, 1:-1], np.s_[1:-1, 0], np.s_[1:-1, -1])
    return any((np.diff(levels[rim]) * signs[rim][1:] > contrast).mean() > 0.8 for rim in rims)
