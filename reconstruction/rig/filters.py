"""Small image filters that the rig's steps share."""

import cv2
import numpy as np


def first_plane(image: np.ndarray) -> np.ndarray:
    """Channel 0, contiguous: the brightness of a log colour, or the total of a contrast."""
    return cv2.extractChannel(image, 0)


def slope(plane: np.ndarray, across: bool = True) -> np.ndarray:
    """The Sobel derivative per pixel: along x if `across`, else along y."""
    return cv2.Sobel(plane, -1, int(across), int(not across), scale=1 / 8)


def blurred(plane: np.ndarray, sigma_px: float) -> np.ndarray:
    side_px = 2 * round(2.5 * sigma_px) + 1
    return cv2.GaussianBlur(plane, (side_px, side_px), sigma_px)


def local_range(plane: np.ndarray, side_px: int) -> np.ndarray:
    """The maximum minus the minimum in a square around each pixel."""
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((side_px, side_px), np.uint8))
