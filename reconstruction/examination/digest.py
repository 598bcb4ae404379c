"""Every frame of a stack, shrunk to cells, so that the stack can be examined as a whole."""

import math
from collections.abc import Sequence

import numba
import numpy as np

MAX_CELLS_ALONG = 100
MAX_VALUES = 2_000_000


@numba.njit(nogil=True, cache=True)
def _shrink(
    frame: np.ndarray, rows: int, columns: int, means: np.ndarray, peaks: np.ndarray
) -> None:
    width = means.shape[1] * columns
    total, highest = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(len(means)):
        total[:] = 0
        highest[:] = -np.inf
        for row in frame[y * rows : (y + 1) * rows]:
            for x in range(width):
                value = np.float32(row[x])
                total[x] += value
                highest[x] = value if value > highest[x] else highest[x]
        for x in range(means.shape[1]):
            summed, peak = 0.0, np.float32(-np.inf)
            for within in range(x * columns, (x + 1) * columns):
                summed += total[within]
                peak = max(peak, highest[within])
            finite = abs(summed) < 1e18
            means[y, x] = summed / (rows * columns) if finite else 0
            peaks[y, x] = peak if finite else np.inf


class Digest:
    """The mean and the highest value of each cell, over all colours, in the order of taking."""

    def __init__(self, frame_shape: Sequence[int], frames: int, mosaic: bool) -> None:
        height, width = frame_shape[:2]
        along = min(MAX_CELLS_ALONG, math.sqrt(MAX_VALUES / frames))
        step = 2 if mosaic else 1  # a cell holds whole Bayer cells
        self.cell_px = min(
            step * math.ceil(math.sqrt(height * width) / along / step), height, width
        )
        self.shape = height // self.cell_px, width // self.cell_px
        self.frame_shape = tuple(frame_shape)
        self.angles_deg: list[float] = []
        self.places: list[int] = []
        """Each frame's place in the stack, which stands for its time."""
        self.means: list[np.ndarray] = []
        self.peaks: list[np.ndarray] = []
        self.whole_numbers = True

    def add(self, frame: np.ndarray, angle_deg: float, place: int) -> None:
        self.whole_numbers &= frame.dtype.kind in "ui"
        dtype = frame.dtype if frame.dtype in (np.uint8, np.uint16) else np.float32
        flat = np.ascontiguousarray(frame, dtype).reshape(len(frame), -1)
        means, peaks = np.empty((2, *self.shape), np.float32)
        _shrink(flat, self.cell_px, self.cell_px * math.prod(frame.shape[2:]), means, peaks)
        self.means.append(means)
        self.peaks.append(peaks)
        self.angles_deg.append(angle_deg)
        self.places.append(place)
