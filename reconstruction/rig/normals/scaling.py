"""Resizing stacks of planes, (N, H, W)."""

import cv2
import numpy as np


def resized(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    method = cv2.INTER_AREA if shape[0] < planes.shape[1] else cv2.INTER_LINEAR
    return np.stack([cv2.resize(plane, shape[::-1], interpolation=method) for plane in planes])


def halved(planes: np.ndarray) -> np.ndarray:
    return resized(planes, (max(planes.shape[1] // 2, 1), max(planes.shape[2] // 2, 1)))
