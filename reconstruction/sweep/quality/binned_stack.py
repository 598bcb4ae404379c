"""Every frame of a stack, shrunk to cells, so that the stack can be examined as a whole."""

import math
from collections.abc import Sequence
from typing import NamedTuple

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


@kernel(fastmath={"contract"})
def _merge_cells(
    frame: np.ndarray,
    rows: int,
    columns: int,
    total: np.ndarray,
    peak: np.ndarray,
    cells: np.ndarray,
) -> None:
    """`cells` (2, h, w) takes the means and the peaks. A cell with a NaN counts as clipped.

    `total` and `peak` are scratch rows.
    """
    for y in range(cells.shape[1]):
        last, first = (y + 1) * rows - 1, frame[y * rows]
        for x in range(len(total)):
            total[x], peak[x] = 0, first[x]
        # Four rows a pass. The cell's last row fills up the last pass, at a weight of 0.
        for top in range(y * rows, last + 1, 4):
            a, b = frame[top], frame[min(top + 1, last)]
            c, d = frame[min(top + 2, last)], frame[min(top + 3, last)]
            has_b, has_c = np.float32(top + 1 <= last), np.float32(top + 2 <= last)
            has_d = np.float32(top + 3 <= last)
            for x in range(len(total)):
                upper = np.float32(a[x]) + has_b * np.float32(b[x])
                total[x] += upper + has_c * np.float32(c[x]) + has_d * np.float32(d[x])
                peak[x] = max(peak[x], max(max(a[x], b[x]), max(c[x], d[x])))
        for x in range(cells.shape[2]):
            summed, highest = 0.0, peak[x * columns]
            for within in range(np.uint64(x * columns), np.uint64((x + 1) * columns)):
                summed += total[within]
                highest = max(highest, peak[within])
            finite = abs(summed) < 1e18
            cells[0, y, x] = summed / (rows * columns) if finite else 0
            cells[1, y, x] = highest if finite else np.inf


class ShrunkFrame(NamedTuple):
    """One frame's entries of a `BinnedStack`."""

    means: np.ndarray
    peaks: np.ndarray
    quads: np.ndarray
    small: np.ndarray | None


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
        self.whole_numbers &= frame.dtype.kind in "ui"
        self.store(self.shrunk(frame), angle_deg, index)

    def store(self, frame: ShrunkFrame, angle_deg: float, index: int) -> None:
        self.means[index], self.peaks[index], self.quads[index], small = frame
        self.angles_deg[index] = angle_deg
        if self.small and small is not None:
            self.small.images[index] = small

    def shrunk(self, frame: np.ndarray) -> ShrunkFrame:
        """For `store`, once a frame of this type was added. Several threads may call it."""
        flat = kernel_input(frame).reshape(len(frame), -1)
        total, peak = np.empty(flat.shape[1], np.float32), np.empty(flat.shape[1], flat.dtype)
        cells = np.empty((2, *self.shape), np.float32)
        columns = self.cell_px * math.prod(frame.shape[2:])
        _merge_cells(flat, self.cell_px, columns, total, peak, cells)
        green = np.atleast_3d(frame)[..., math.prod(frame.shape[2:]) // 2]
        # An odd stride meets every colour of a mosaic.
        along = round(QUADS_ALONG * math.sqrt(max(QUAD_FRAMES / self._frames, 1)))
        down, across = (side // along | 1 for side in green.shape)
        ends = np.s_[:-2], np.s_[2:]
        corners = [green[rows, columns][::down, ::across] for rows in ends for columns in ends]
        quads = kernel_input(np.stack(corners)).reshape(4, -1)
        return ShrunkFrame(cells[0], cells[1], quads, self.small and self.small.shrunk(frame))

    def keep_only(self, seen: np.ndarray) -> None:
        """Count the cells that reach beyond an (H, W) bool area as clipped: no model uses them."""
        (rows, columns), side = self.shape, self.cell_px
        whole = seen[: rows * side, : columns * side].reshape(rows, side, columns, side).all((1, 3))
        for peaks in self.peaks.values():
            peaks[~whole] = np.inf
