"""Our ChArUco corners against OpenCV's `CharucoDetector`: python benchmarks/versus_charuco.py

Only the step from markers to rough corners is exchanged, with OpenCV at its most lenient. Both
get the same markers, and the same refinement afterwards, which drops false corners.
"""

from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from report import finish, have, report

from stokeslab.calibration import Board, find_board, parse_board
from stokeslab.calibration.geometry import sighting
from stokeslab.calibration.geometry.board import DEFAULT_BOARD, board_image

PHOTOGRAPHS = Path(__file__).parents[2] / "shared/data/real/charuco-three-cameras"


def opencv_corners(picture: np.ndarray, board: Board) -> tuple[np.ndarray, np.ndarray] | None:
    markers, corners = cv2.aruco.DetectorParameters(), cv2.aruco.CharucoParameters()
    markers.minMarkerDistanceRate, corners.minMarkers = 0.03, 1
    layout = cv2.aruco.CharucoBoard(
        (board.columns, board.rows), board.square_mm, board.marker_mm, board.markers
    )
    places, ids, *_ = cv2.aruco.CharucoDetector(layout, corners, markers).detectBoard(picture)
    return None if ids is None else (ids.ravel().astype(int), places.reshape(-1, 2).astype(float))


def rendered_images(count: int) -> list[np.ndarray]:
    """800 × 600 px, with the board at 0.35 to 0.95 m, tilted, blurred and noisy."""
    random, images = np.random.default_rng(0), []
    picture = cv2.GaussianBlur(board_image(DEFAULT_BOARD, 96).astype(np.float32), (0, 0), 2)
    lens = np.array([[800, 0, 400], [0, 800, 300], [0, 0, 1]])
    to_metres = np.array([[1, 0, -528], [0, 1, -336], [0, 0, 4000]]) / 4000
    for _ in range(count):
        axes = cv2.Rodrigues(random.uniform(-1, 1, 3) * (0.7, 0.7, 1.5))[0][:, :2]
        centre_m = *random.uniform(-0.12, 0.12, 2), random.uniform(0.35, 0.95)
        warp = lens @ np.c_[axes, centre_m] @ to_metres
        sharp = cv2.warpPerspective(picture, warp, (800, 600), borderValue=255)
        blurred = cv2.GaussianBlur(sharp, (0, 0), random.uniform(0.5, 1.6))
        images.append(blurred + random.normal(0, 3, blurred.shape))
    return images


def compare(name: str, images: list[np.ndarray], board: Board) -> None:
    def corner_counts() -> np.ndarray:
        return np.array([len(one.ids) if (one := find_board(i, board)) else 0 for i in images])

    ours = corner_counts()
    with patch.object(sighting, "_charuco_corners", opencv_corners):
        theirs = corner_counts()
    figure = (
        f"ours {ours.sum()} corners, OpenCV {theirs.sum()}, and in its worst image "
        f"{(theirs[ours > 0] / ours[ours > 0]).min():.0%} of ours"
    )
    report(f"{len(images)} {name}", figure, "as many as OpenCV", ours.sum() >= theirs.sum())


print("OpenCV", cv2.__version__)
compare("rendered images", rendered_images(24), DEFAULT_BOARD)
if have("Real photographs", PHOTOGRAPHS):
    real = [cv2.imread(str(path), 0) for path in sorted(PHOTOGRAPHS.glob("*/*.jpg"))]
    compare("real photographs", real, parse_board("charuco:20x20:4:3.2:DICT_4X4_1000"))
finish()
