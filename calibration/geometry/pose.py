"""A board's pose in front of one camera, and a first guess of that camera's lens."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.calibration import CameraCalibration
from ...core.errors import InputError
from .board import Board
from .sighting import Sighting, fixes_pose


def is_usable(sighting: Sighting | None, board: Board) -> bool:
    if sighting is None:
        return False
    count = len(board.grid)
    if not all(0 <= corner < count for corner in sighting.ids):
        raise InputError(f"A view has corners that {board.text} lacks.", "Name the board shown.")
    return fixes_pose(board, np.array(sighting.ids, int))


def project_points(camera: CameraCalibration, points_m: np.ndarray) -> np.ndarray:
    """(n, 2) pixels of (n, 3) points in this camera's own frame."""
    points, zero = np.array(points_m, float).reshape(-1, 1, 3), np.zeros(3)
    if not len(points):
        return np.zeros((0, 2))
    distortion = np.array(camera.distortion, float)
    return cv2.projectPoints(points, zero, zero, camera.matrix, distortion)[0].reshape(-1, 2)


def board_pose(
    sighting: Sighting, board: Board, camera: CameraCalibration
) -> tuple[np.ndarray, np.ndarray]:
    """The board's pose: its point X lies at `rotation @ X + translation_m` from the camera."""
    if not is_usable(sighting, board):
        raise InputError("Too little of the board is in view.", "Show more of it.")
    points = board.points_m[list(sighting.ids)], np.array(sighting.corners_px)
    lens = camera.matrix, np.array(camera.distortion, float)
    _, rvec, tvec = cv2.solvePnP(*points, *lens, flags=cv2.SOLVEPNP_SQPNP)
    _, rvec, tvec = cv2.solvePnP(*points, *lens, rvec, tvec, useExtrinsicGuess=True)
    return cv2.Rodrigues(rvec)[0], tvec.ravel()


def rough_camera(
    sightings: Sequence[Sighting], board: Board, shape: Sequence[int]
) -> CameraCalibration:
    """A centred lens, with the focal length that makes the board's axes most orthonormal."""
    side_px, centre = max(shape[:2]), (np.array([shape[1], shape[0]]) - 1) / 2
    terms = []
    for sighting in sightings:
        places = (np.array(sighting.corners_px) - centre) / side_px
        homography = cv2.findHomography(board.grid[list(sighting.ids)], places)[0]
        if homography is not None:
            a, b = homography.T[:2] / np.linalg.norm(homography[:2, :2])
            terms += [(row[0] + row[1], row[2]) for row in (2 * a * b, a * a - b * b)]
    in_plane, in_depth = np.reshape(terms, (-1, 2)).T
    # Untilted views say nothing of the focal length, and leave it at that of a usual lens.
    squared = -(in_plane @ in_depth) / max(in_depth @ in_depth, 1e-30)
    is_known = np.abs(in_plane).sum() > 0.03 and 0.3**2 < squared < 30**2
    focal_px = side_px * (float(np.sqrt(squared)) if is_known else 1.3)
    return CameraCalibration(fx=focal_px, fy=focal_px, cx=centre[0], cy=centre[1])


def board_normals(
    sightings: Sequence[Sighting], board: Board, camera: CameraCalibration
) -> np.ndarray:
    """The board's (n, 3) unit normals, pointing away from the camera."""
    return np.reshape([board_pose(one, board, camera)[0][:, 2] for one in sightings], (-1, 3))
