"""Every frame of a stack, shrunk to cells, so that the stack can be examined as a whole."""

import math
from collections.abc import Sequence

import numpy as np

from ....core.compiling import kernel
from ....core.polarization_mosaic import filter_pattern
from ..kernels import kernel_input
from .alignment import MAX_FRAMES, SmallFrames

MAX_CELLS_ALONG = 100
MAX_STRIP_CELLS = 1500
"""A longer strip is not examined: smoothing it takes the square of this in memory."""
MAX_VALUES = 2_000_000
QUADS_ALONG, QUAD_FRAMES = 32, 24
"""With fewer frames than that, more pixels are sampled."""
MIN_FRAMES = 8
"""From this many frames on, the models of faults can be told apart."""


@kernel()
def _merge_rows(frame: np.ndarray, rows: int, totals: np.ndarray, peaks: np.ndarray) -> None:
    for y in range(len(totals)):
        total, peak = totals[y], peaks[y]
        peak[:] = frame[y * rows]
        for within in range(rows):
            row = frame[y * rows + within]
            for x in range(len(row)):
                total[x] += np.float32(row[x])
                peak[x] = row[x] if row[x] > peak[x] else peak[x]


@kernel()
def _merge_columns(
    totals: np.ndarray, peaks: np.ndarray, columns: int, rows: int, cells: np.ndarray
) -> None:
    """`cells` (2, h, w) takes the means and the peaks. A cell with a NaN counts as clipped."""
    for y in range(cells.shape[1]):
        for x in range(cells.shape[2]):
            summed, peak = 0.0, peaks[y, x * columns]
            for within in range(np.uint64(x * columns), np.uint64((x + 1) * columns)):
                summed += totals[y, within]
                peak = max(peak, peaks[y, within])
            finite = abs(summed) < 1e18
            cells[0, y, x] = summed / (rows * columns) if finite else 0
            cells[1, y, x] = peak if finite else np.inf


class BinnedStack:
    """Each frame's angle, and the mean and peak of its (h, w) cells over all colours.

    They are keyed by the frame's index in the stack, which stands for its time. Frames that
    are few, or `is_outside` and so perhaps taken by hand, are also kept as `small` pictures.
    """

    def __init__(
        self, frame_shape: Sequence[int], frames: int, is_mosaic: bool, is_outside: bool = False
    ) -> None:
        height, width = frame_shape[:2]
        along = min(MAX_CELLS_ALONG, math.sqrt(MAX_VALUES / frames))
        step = 2 if is_mosaic else 1  # a cell holds whole Bayer cells
        self.cell_px = min(
            step * math.ceil(math.sqrt(height * width) / along / step), height, width
        )
        self.shape = height // self.cell_px, width // self.cell_px
        if max(self.shape) > MAX_STRIP_CELLS:
            self.shape = 0, 0
        self.angles_deg: dict[int, float] = {}
        self.means: dict[int, np.ndarray] = {}
        self.peaks: dict[int, np.ndarray] = {}
        self.quads: dict[int, np.ndarray] = {}
        """(4, m) raw values: the corners of squares of 2 px, which are of one colour."""
        self.values_per_cell = self.cell_px**2 * math.prod(frame_shape[2:])
        self.whole_numbers = True
        self.pattern: str | None = "bayer" if is_mosaic else None
        """The filters on the sensor, as stated or as the first frame shows them."""
        self.small: SmallFrames | None = None
        self._frames, self._is_outside = frames, is_outside

    def add(self, frame: np.ndarray, angle_deg: float, index: int) -> None:
        if not self.means:
            self.pattern = self.pattern or (filter_pattern(frame) if self._is_outside else None)
            if self._frames < MIN_FRAMES or (self._is_outside and self._frames <= MAX_FRAMES):
                self.small = SmallFrames(frame.shape, self._frames, bool(self.pattern))
        if self.small:
            self.small.add(frame, index)
        self.whole_numbers &= frame.dtype.kind in "ui"
        flat = kernel_input(frame).reshape(len(frame), -1)
        totals = np.zeros((self.shape[0], flat.shape[1]), np.float32)
        peaks, cells = np.empty_like(totals, flat.dtype), np.empty((2, *self.shape), np.float32)
        _merge_rows(flat, self.cell_px, totals, peaks)
        columns = self.cell_px * math.prod(frame.shape[2:])
        _merge_columns(totals, peaks, columns, self.cell_px, cells)
        self.means[index], self.peaks[index] = cells
        self.angles_deg[index] = angle_deg
        green = np.atleast_3d(frame)[..., math.prod(frame.shape[2:]) // 2]
        # An odd stride meets every colour of a mosaic.
        along = round(QUADS_ALONG * math.sqrt(max(QUAD_FRAMES / self._frames, 1)))
        down, across = (side // along | 1 for side in green.shape)
        ends = np.s_[:-2], np.s_[2:]
        corners = [green[rows, columns][::down, ::across] for rows in ends for columns in ends]
        self.quads[index] = kernel_input(np.stack(corners)).reshape(4, -1)

    def keep_only(self, seen: np.ndarray) -> None:
        """Count the cells that reach beyond an (H, W) bool area as clipped: no model uses them."""
        (rows, columns), side = self.shape, self.cell_px
        whole = seen[: rows * side, : columns * side].reshape(rows, side, columns, side).all((1, 3))
        for peaks in self.peaks.values():
            peaks[~whole] = np.inf
