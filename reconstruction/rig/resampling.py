"""Catmull-Rom interpolation of an image between its pixels.

OpenCV's own cubic moves a ramp by up to 0.05 px, which at an edge reads as polarization.
"""

import numpy as np

from .compiled import compiled
from .geometry import Coordinates


def sample_finely(image: np.ndarray, coords: Coordinates) -> np.ndarray:
    """The image at `coords`, as float32. Coordinates outside it read its border."""
    sampled = np.empty((*coords[0].shape, *image.shape[2:]), np.float32)
    planes = np.ascontiguousarray(np.atleast_3d(image), np.float32)
    _sample_rows(planes, *coords, sampled.reshape(len(sampled), -1))
    return sampled


@compiled
def _taps(coords: np.ndarray, size: int, step: int, weights: np.ndarray, at: np.ndarray) -> None:
    """Fill the four weights and offsets of each coordinate along one axis. It runs in SIMD."""
    w0, w1, w2, w3 = weights[0], weights[1], weights[2], weights[3]
    last = np.int32(size - 1)
    for i in range(len(coords)):
        place = min(max(coords[i], np.float32(0)), np.float32(last))
        t = place - np.floor(place)
        rest = np.float32(1) - t
        before, after = np.float32(-0.5) * t * rest * rest, np.float32(-0.5) * t * t * rest
        w0[i], w1[i] = before, rest - before - before + after
        w2[i], w3[i] = t - after - after + before, after
    for k in range(4):
        offsets = at[k]
        for i in range(len(coords)):
            whole = np.int32(min(max(coords[i], np.float32(0)), np.float32(last)))
            offsets[i] = np.int32(min(max(np.int32(whole + k - 1), 0), last)) * np.int32(step)


@compiled
def _sample_rows(
    planes: np.ndarray, columns: np.ndarray, rows: np.ndarray, sampled: np.ndarray
) -> None:
    (height, width, channels), image = planes.shape, planes.reshape(-1)
    weights, at = np.empty((8, rows.shape[1]), np.float32), np.empty((8, rows.shape[1]), np.uint32)
    for j in range(len(rows)):
        _taps(columns[j], width, channels, weights[:4], at[:4])
        _taps(rows[j], height, width * channels, weights[4:], at[4:])
        line = sampled[j]
        # A pixel at a time, which is quicker than the gathers that SIMD would need.
        for i in range(rows.shape[1]):
            a, b, c, d = weights[0, i], weights[1, i], weights[2, i], weights[3, i]
            x0, x1, x2, x3 = at[0, i], at[1, i], at[2, i], at[3, i]
            for channel in range(np.uint32(channels)):
                total = np.float32(0)
                for k in range(4, 8):
                    y = at[k, i] + channel
                    near = b * image[y + x1] + c * image[y + x2]
                    total += weights[k, i] * (near + (a * image[y + x0] + d * image[y + x3]))
                line[np.uint64(i * channels) + channel] = total
