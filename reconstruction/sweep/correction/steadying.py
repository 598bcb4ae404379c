"""Moving a frame back to a fraction of a pixel, and dividing out the lamp's change."""

import math

import cv2
import numpy as np

from ....core.compiling import kernel
from ....core.frames import clip_level_dn
from ....core.placement import Placement
from ....core.stack import Levels
from ....core.threads import map_row_blocks
from ...registration import warp
from ..kernels import kernel_input

TAPS = 6


def _sinc_weights(shift_samples: float) -> tuple[int, np.ndarray]:
    """The first tap's offset, and windowed-sinc weights that move a ramp by exactly the shift."""
    first = math.floor(shift_samples) - TAPS // 2 + 1
    distances = first + np.arange(TAPS) - shift_samples
    window = np.sinc(distances / (TAPS / 2 + 0.5))
    weights = np.sinc(distances) * window
    moments = np.stack([np.ones(TAPS), distances])
    weights += window * (
        np.linalg.solve((moments * window) @ moments.T, [1, 0] - moments @ weights) @ moments
    )
    return first, weights.astype(np.float32)


@kernel(fastmath={"contract"})
def _move_rows(
    frame: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    inner: tuple[int, int],
    step: int,
    down: np.ndarray,
    across: np.ndarray,
    levels: np.ndarray,
    moved: np.ndarray,
    top: int,
    end: int,
) -> None:
    """`rows` (H, taps) and `columns` name the samples; `levels` are offset, clip and white."""
    width = frame.shape[1]
    line, padded = np.empty(width, np.float32), np.empty(len(columns), np.float32)
    offset, clip, white = levels[0], levels[1], levels[2]
    first, last = inner  # between these the columns simply count up
    for y in range(top, end):
        a, b, c = frame[rows[y, 0]], frame[rows[y, 1]], frame[rows[y, 2]]
        d, e, f = frame[rows[y, 3]], frame[rows[y, 4]], frame[rows[y, 5]]
        w0, w1, w2, w3, w4, w5 = down[0], down[1], down[2], down[3], down[4], down[5]
        for x in range(width):
            near, far = np.float32(c[x]), np.float32(d[x])
            outer = w0 * np.float32(a[x]) + w1 * np.float32(b[x])
            line[x] = outer + w2 * near + w3 * far + w4 * np.float32(e[x]) + w5 * np.float32(f[x])
        clips = False
        for x in range(width):
            clips |= (np.float32(c[x]) >= clip) | (np.float32(d[x]) >= clip)
        source, target = line[columns[first] :], padded[first:]
        for x in range(last - first):
            target[x] = source[x]
        for x in range(first):
            padded[x] = line[columns[x]]
        for x in range(last, len(columns)):
            padded[x] = line[columns[x]]
        p1, p2, p3 = padded[step:], padded[2 * step :], padded[3 * step :]
        p4, p5, out = padded[4 * step :], padded[5 * step :], moved[y]
        w0, w1, w2, w3, w4, w5 = across[0], across[1], across[2], across[3], across[4], across[5]
        for x in range(width):
            outer = offset + w0 * padded[x] + w1 * p1[x]
            out[x] = outer + w2 * p2[x] + w3 * p3[x] + w4 * p4[x] + w5 * p5[x]
        for x in range(width if clips else 0):  # what draws on a clipped value counts as clipped
            for tap in (2, 3):
                at = columns[x + tap * step]
                if across[tap] > 0.01 and (
                    (c[at] >= clip and down[2] > 0.01) or (d[at] >= clip and down[3] > 0.01)
                ):
                    out[x] = white


def _samples(count: int, step: int, first: int) -> np.ndarray:
    """Indices from `first` samples on, held at the border's sample of the same colour."""
    wanted = np.arange(count + (TAPS - 1) * step) + first * step
    phase = wanted % step
    return np.clip(wanted, phase, phase + (count - 1 - phase) // step * step).astype(np.uint32)


def steadied(
    frame: np.ndarray, shift_px: tuple[float, float], gain: float, info: Levels
) -> np.ndarray:
    """The frame as float32, with a shift to the right and down and the lamp's `gain` undone.

    A mosaic stays a mosaic: each colour is moved on its own lattice.
    """
    assert info.white_dn is not None
    spacing = 2 if info.bayer else 1
    step = spacing * math.prod(frame.shape[2:])
    flat = kernel_input(frame).reshape(len(frame), -1)
    (first_column, across), (first_row, down) = (_sinc_weights(px / spacing) for px in shift_px)
    rows = _samples(len(flat), spacing, first_row)
    rows = rows[np.arange(len(flat))[:, None] + spacing * np.arange(TAPS)]
    columns = _samples(flat.shape[1], step, first_column)
    levels = [info.black_dn * (1 - 1 / gain), clip_level_dn(info.white_dn), info.white_dn]
    inside = np.flatnonzero(columns == np.arange(len(columns)) + first_column * step)
    inner = (int(inside[0]), int(inside[-1]) + 1) if len(inside) else (0, 0)
    moved = np.empty(flat.shape, np.float32)
    across = across / np.float32(gain)
    arguments = flat, rows, columns, inner, step, down, across, np.array(levels, np.float32), moved
    map_row_blocks(lambda top, end: _move_rows(*arguments, top, end), len(flat), 320)
    return moved.reshape(frame.shape)


def placed_back(
    frame: np.ndarray, placement: Placement, white_dn: float, is_mosaic: bool
) -> np.ndarray:
    """The frame as float32, with a shift and a turn undone. A mosaic stays a mosaic."""
    moved, step = frame.astype(np.float32), 2 if is_mosaic else 1
    for y, x in np.ndindex(step, step):
        matrix = placement.matrix(frame.shape[:2])
        matrix[:, 2] = (matrix @ [x, y, 1] - [x, y]) / step
        lattice = np.ascontiguousarray(moved[y::step, x::step])
        clips = warp((lattice >= clip_level_dn(white_dn)) * np.uint8(255), matrix) > 2
        moved[y::step, x::step] = np.where(
            clips, white_dn, warp(lattice, matrix, cv2.INTER_LANCZOS4)
        )
    return moved
