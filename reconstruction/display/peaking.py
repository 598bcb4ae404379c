"""Focus peaking: which edges of a mosaic are sharp, judged at the sensor's own resolution."""

import cv2
import numpy as np

from ...core.bayer import cell_places
from ...core.compiling import kernel
from ...core.frames import SensorFormat, clip_level_dn

REACH_CELLS = 4
STEEP = (0.55, 0.75)
"""The share of an edge's step that lies within two cells, from a first mark to a full one.

That is a Gaussian blur of about 2.5 px, and of 1.5 px.
"""
LEAST_CONTRAST = 0.08
NOISE_SIGMAS = 7
NOISE_FLOOR = 0.004
"""The signal, as a share of the range, whose shot noise stands for the read noise."""


@kernel(fastmath=True)
def _mark(
    green: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    levels_dn: tuple[float, float, float],
    noise_variance: float,
    cells: int,
    marks: np.ndarray,
) -> None:
    """`levels_dn` are black, the noise's floor and clipping. A mark spans `cells` × `cells`."""
    black_dn, floor_dn, clip_dn = np.array(levels_dn, np.float32)
    noise, contrast, zero = np.float32(noise_variance), np.float32(LEAST_CONTRAST**2), np.float32(0)
    rises2 = np.empty(max(min(green.shape[1] - 1, marks.shape[1] * cells) - 1, 0), np.float32)
    for y in range(1, min(len(green) - 1, len(marks) * cells)):
        above, below, left, right = green[y - 1, 1:], green[y + 1, 1:], green[y], green[y, 2:]
        tops = high[y, 1:]
        for x in range(len(rises2)):  # with no branch, the compiler does several cells at once
            across = np.float32(right[x]) - np.float32(left[x])
            down = np.float32(below[x]) - np.float32(above[x])
            rise2, top = across * across + down * down, np.float32(tops[x])
            level = max(top - black_dn, zero) + floor_dn
            is_clear = rise2 > level * max(noise, contrast * level)
            rises2[x] = rise2 if is_clear & (top < clip_dn) else zero  # clipping steepens any edge
        for x in range(len(rises2)):
            if rises2[x]:
                steep = np.sqrt(rises2[x]) / (tops[x] - low[y, x + 1])
                mark = 255 * min((steep - STEEP[0]) / (STEEP[1] - STEEP[0]), 1.0)
                if mark > 0:
                    at = y // cells, (x + 1) // cells
                    marks[at] = max(marks[at], np.uint8(mark))


def sharp_edges(mosaic: np.ndarray, sensor: SensorFormat, cells: int = 1) -> np.ndarray:
    """(h, w) uint8 with a value for every `cells` × `cells` Bayer cells: 255 on a sharp edge.

    Sharp is how much of an edge's step lies within two cells, so a faint edge counts as a
    strong one does. Steps within the noise, which is measured in this frame, never count.
    """
    height, width = (size // 2 * 2 for size in mosaic.shape)
    one, *_, other = (
        mosaic[row:height:2, column:width:2] for row, column in cell_places(sensor.bayer, 1)
    )
    green = np.minimum(one, other)  # a hot pixel would be the sharpest thing in view
    around = np.ones((2 * REACH_CELLS + 1,) * 2, np.uint8)
    floor_dn, clip_dn = NOISE_FLOOR * sensor.range_dn, clip_level_dn(sensor.white_dn)
    stride = max(len(green) // 100, 1)
    first, second = (plane[::stride, ::stride].astype(np.float32) for plane in (one, other))
    usable = np.maximum(first, second) < clip_dn
    scatter = np.abs(first - second) / np.sqrt(np.maximum(first - sensor.black_dn, 0) + floor_dn)
    # The lower quartile is that of the even parts; for pure noise it is 0.45 of one pixel's sigma.
    sigma = np.quantile(scatter[usable], 0.25) / 0.45 if usable.any() else 0.0
    sigma = max(sigma, 0.5 / np.sqrt(sensor.range_dn))  # or coarse counts would hide the noise
    marks = np.zeros((len(green) // cells, green.shape[1] // cells), np.uint8)
    levels_dn = float(sensor.black_dn), floor_dn, clip_dn
    low, high = cv2.erode(green, around), cv2.dilate(green, around)
    _mark(green, low, high, levels_dn, float(NOISE_SIGMAS * sigma) ** 2, cells, marks)
    return marks
