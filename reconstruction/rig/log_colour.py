"""Log colour, in which a polarizer only adds an offset and edges do not depend on brightness."""

import cv2
import numpy as np

from ..display.colours import subsample
from .filters import first_plane

FLOOR = 0.004
"""The fraction of white added to each colour, so that dark noise does not pass for texture."""
MAX_NOISE = 0.02
_CURVATURE = np.outer([1, -2, 1], [1, -2, 1]) / 6


def log_colour(colour: np.ndarray, white_dn: float) -> np.ndarray:
    """(H, W, 3) from linear colour: log(R + G + B), log(R / sum) and log(B / sum)."""
    floor_dn = FLOOR * white_dn
    mixing = np.array([[1, 1, 1, 3 * floor_dn], [1, 0, 0, floor_dn], [0, 0, 1, floor_dn]])
    mixed = cv2.transform(colour, mixing)
    logs = np.log(mixed.clip(np.float32(floor_dn / 2), np.inf, out=mixed), out=mixed)
    return cv2.transform(logs, np.array([[1.0, 0, 0], [-1, 1, 0], [-1, 0, 1]]))


def noise_level(logs: np.ndarray) -> float:
    """The typical pixel's noise over its brightness; fine texture counts too."""
    curvature = cv2.filter2D(first_plane(logs), -1, _CURVATURE)
    return float(np.clip(1.48 * np.median(np.abs(subsample(curvature))), 1e-4, MAX_NOISE))


def denoised(logs: np.ndarray) -> np.ndarray:
    return cv2.bilateralFilter(logs, 7, 2 * noise_level(logs), 1.5)
