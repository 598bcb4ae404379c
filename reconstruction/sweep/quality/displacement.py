"""Frames that lie many cells apart, which no model made of the image's gradient can follow."""

from collections.abc import Sequence

import cv2
import numpy as np

from .binned_stack import BinnedStack

FRAMES_COMPARED = 12
LEAST_CELLS = 2.0
LEAST_OVERLAP = 0.3
LEAST_MATCH = 0.5
LEAST_GAIN = 0.25
"""Moved back, a frame's detail must correlate this much better with the first frame's."""


def _detail(cells_dn: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(cells_dn, 0) + 0.05 * np.abs(cells_dn).mean() + 1e-20)
    return np.tanh(20 * (cv2.GaussianBlur(logs, (0, 0), 0.8) - cv2.GaussianBlur(logs, (0, 0), 2)))


def largest_displacement_px(binned: BinnedStack, black_dn: float) -> float:
    """How far any frame lies from the first, to the nearest cell; 0 unless that is clear."""
    frames = [means - black_dn for means in binned.means.values()]
    return largest_displacement_cells(frames) * binned.cell_px


def largest_displacement_cells(frames: Sequence[np.ndarray]) -> float:
    """The same in cells, of (h, w) frames above black."""
    shape = frames[0].shape
    padded = tuple(2 * side for side in shape)
    if min(shape) < 16:
        return 0.0

    def correlated(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        product = np.fft.rfft2(one, padded).conj() * np.fft.rfft2(other, padded)
        return np.fft.irfft2(product, padded)

    first, ones, largest = _detail(frames[0]), np.ones(shape), 0.0
    overlaps = correlated(ones, ones) / ones.size
    first_energy = correlated(first**2, ones)
    distances = np.hypot(*np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in padded), indexing="ij"))
    for index in np.unique(np.linspace(1, len(frames) - 1, FRAMES_COMPARED).astype(int)):
        later = _detail(frames[index])
        energies = np.abs(first_energy * correlated(ones, later**2))
        matches = correlated(first, later) / np.sqrt(energies + 1e-3 * energies[0, 0] + 1e-20)
        best = np.argmax(
            matches * np.sqrt(overlaps * (overlaps > LEAST_OVERLAP))
        )  # the nearer of repeats
        if matches.flat[best] > max(LEAST_MATCH, matches[0, 0] + LEAST_GAIN):
            largest = max(largest, float(distances.flat[best]))
    return largest if largest >= LEAST_CELLS else 0.0
