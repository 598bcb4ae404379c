"""Small image filters that the rig's steps share."""

from collections.abc import Sequence

import cv2
import numpy as np

from .compiled import compiled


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


def quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """`np.quantile` along the last axis, which they replace. Sorting is several times as quick."""
    ranked = np.sort(values.astype(np.float32, order="C"))
    places = np.multiply(shares, ranked.shape[-1] - 1)
    low, high = (ranked[..., rounded(places).astype(int)] for rounded in (np.floor, np.ceil))
    return low + (places % 1).astype(np.float32) * (high - low)


def binned_colour(colour: np.ndarray, factor: int) -> np.ndarray:
    """`binned` for (H, W, C) float32, at which OpenCV is slow."""
    height, width, channels = colour.shape
    small = np.empty((height // factor, width // factor, channels), np.float32)
    rows, sums = colour.reshape(height, -1), np.empty((2, width * channels), np.float32)
    _bin_rows(np.ascontiguousarray(rows), factor, channels, sums, small.reshape(len(small), -1))
    return small


@compiled
def _bin_rows(
    rows: np.ndarray, factor: int, channels: int, sums: np.ndarray, small: np.ndarray
) -> None:
    columns, windows, share = sums[0], sums[1], np.float32(1 / factor**2)
    for y in range(len(small)):
        sums[:] = 0
        for j in range(y * factor, (y + 1) * factor):
            row = rows[j]
            for x in range(len(row)):
                columns[x] += row[x]
        for shift in range(factor):
            row = columns[shift * channels :]
            for x in range(len(row)):
                windows[x] += row[x]
        for channel in range(channels):
            line, row = small[y, channel:], windows[channel:]
            for x in range(small.shape[1] // channels):
                line[np.uint64(x * channels)] = share * row[np.uint64(x * channels * factor)]
