"""What an operator needs to see of a raw frame while framing, at the speed of a live view."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from ..core.bayer import cell_channels, split_cells
from ..core.frames import SensorFormat, clip_level_dn
from .colours import grey_world_gains, to_display
from .demosaic import demosaic

Window = tuple[slice, slice]
Binned = tuple[np.ndarray, np.ndarray]
"""Colour, and how many raw values clip in each of its pixels."""
PREVIEW_SIDE_PX = 900
HISTOGRAM_BINS = 128
SHARPNESS_SIDE_PX = 600
CLIPPED_RGB = (255, 0, 80)


@numba.njit(nogil=True, cache=True)
def _bin_cells(
    mosaic: np.ndarray, cell: np.ndarray, cells: int, clip_dn: float
) -> tuple[np.ndarray, np.ndarray]:
    step = 2 * cells
    height, width = mosaic.shape[0] // step, mosaic.shape[1] // step
    colour = np.zeros((height, width, 3), np.float32)
    clipped = np.zeros((height, width), np.uint16)
    sums = np.zeros((2, width * step), np.uint32)
    counts = np.zeros(width * step, np.uint16)
    limit = np.uint32(np.ceil(clip_dn))
    for y in range(height):
        sums[:] = 0
        counts[:] = 0
        for offset in range(step):  # whole rows first, which the compiler can vectorize
            row, total = mosaic[y * step + offset], sums[offset & 1]
            for x in range(width * step):
                total[x] += row[x]
                counts[x] += row[x] >= limit
        for x in range(width):
            top_left = top_right = low_left = low_right = count = 0
            for column in range(x * step, (x + 1) * step, 2):
                top_left += sums[0, column]
                top_right += sums[0, column + 1]
                low_left += sums[1, column]
                low_right += sums[1, column + 1]
                count += counts[column] + counts[column + 1]
            share = 1 / (cells * cells)
            colour[y, x, cell[0, 0]] += top_left * share
            colour[y, x, cell[0, 1]] += top_right * share
            colour[y, x, cell[1, 0]] += low_left * share
            colour[y, x, cell[1, 1]] += low_right * share
            colour[y, x, 1] /= 2
            clipped[y, x] = count
    return colour, clipped


def bin_mosaic(
    mosaic: np.ndarray, sensor: SensorFormat, side_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """Colour at no more than `side_px`, and how many raw values clip in each of its pixels."""
    cells = min(-(-max(mosaic.shape) // (2 * side_px)), min(mosaic.shape) // 2)
    return bin_cells(mosaic, sensor, cells)


def bin_cells(
    mosaic: np.ndarray, sensor: SensorFormat, cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same, with a pixel for every `cells` × `cells` Bayer cells."""
    return _bin_cells(
        np.ascontiguousarray(mosaic),
        cell_channels(sensor.bayer),
        cells,
        clip_level_dn(sensor.white_dn),
    )


@dataclass(frozen=True)
class FramePreview:
    """`image` shows the whole frame, and `detail` its `window` more finely, when zoomed in."""

    shape: tuple[int, ...]
    image: np.ndarray
    detail: np.ndarray | None
    window: Window
    histogram: np.ndarray
    """(3, bins) shares of the raw R, G and B values, from 0 to white."""
    clipped_share: float
    sharpness: float


def preview_frame(
    mosaic: np.ndarray,
    sensor: SensorFormat,
    visible: Window | None,
    mark_clipping: bool,
    binned: Binned | None = None,
) -> FramePreview:
    """White on screen is the sensor's white, so a change of exposure shows.

    `binned` saves the work of binning a large mosaic, if that has been done already.
    """
    if binned and max(mosaic.shape) > PREVIEW_SIDE_PX:
        colour, clipped = binned[0] - np.float32(sensor.black_dn), binned[1]
    else:
        colour, clipped = _colour_and_clipping(mosaic, sensor)
    white_dn = sensor.range_dn / grey_world_gains(colour)
    clipped_share = float(clipped.sum() / mosaic.size)

    def shown(colour: np.ndarray, clipped: np.ndarray) -> np.ndarray:
        image = to_display(colour, white_dn)
        if mark_clipping and clipped_share:
            image[clipped > 0] = CLIPPED_RGB
        return image

    window = _on_cells(visible, mosaic.shape)
    part = mosaic[window]
    finer = colour.shape[:2] != mosaic.shape and max(part.shape) < 0.6 * max(mosaic.shape)
    detail = shown(*_colour_and_clipping(part, sensor)) if finer else None
    return FramePreview(
        mosaic.shape,
        shown(colour, clipped),
        detail,
        window,
        _histogram(mosaic, sensor),
        clipped_share,
        sharpness(part, sensor),
    )


def sharpness(mosaic: np.ndarray, sensor: SensorFormat) -> float:
    """The strongest edges of the middle in percent per cell, which brightness does not change."""
    top, left = (max(size - SHARPNESS_SIDE_PX, 0) // 4 * 2 for size in mosaic.shape)
    middle = mosaic[top : top + SHARPNESS_SIDE_PX, left : left + SHARPNESS_SIDE_PX]
    grey = cv2.transform(split_cells(middle, sensor.bayer), np.full((1, 3), 1 / 3))
    across, down = (
        cv2.Scharr(grey, cv2.CV_32F, *order, scale=1 / 32) for order in ((1, 0), (0, 1))
    )
    # The fourth power lets edges outweigh noise.
    slope_dn = float(np.mean((across * across + down * down) ** 2)) ** 0.25
    return 100 * slope_dn / max(float(grey.mean()) - sensor.black_dn, 0.01 * sensor.range_dn)


def _colour_and_clipping(mosaic: np.ndarray, sensor: SensorFormat) -> tuple[np.ndarray, np.ndarray]:
    if max(mosaic.shape) <= PREVIEW_SIDE_PX:
        colour, clipped = demosaic(mosaic, sensor.bayer), mosaic >= clip_level_dn(sensor.white_dn)
    else:
        colour, clipped = bin_mosaic(mosaic, sensor, PREVIEW_SIDE_PX)
    colour -= sensor.black_dn
    return colour, clipped


def _on_cells(visible: Window | None, shape: tuple[int, ...]) -> Window:
    """The window, grown to whole blocks of Bayer cells and kept inside the frame."""

    def grown(span: slice, size: int) -> slice:
        start = min(max(span.start, 0), max(size - 4, 0)) // 4 * 4
        return slice(start, min(max(-(-span.stop // 4) * 4, start + 4), size))

    rows, columns = visible or (slice(0, shape[0]), slice(0, shape[1]))
    return grown(rows, shape[0]), grown(columns, shape[1])


def _histogram(mosaic: np.ndarray, sensor: SensorFormat) -> np.ndarray:
    step = 2 * max(max(mosaic.shape) // 600, 1)
    counts = np.zeros((3, HISTOGRAM_BINS))
    for (row, column), channel in np.ndenumerate(cell_channels(sensor.bayer)):
        values = np.ascontiguousarray(mosaic[row::step, column::step])
        bounds = [0, sensor.white_dn + 1]
        counts[channel] += cv2.calcHist([values], [0], None, [HISTOGRAM_BINS], bounds).ravel()
    return counts / np.maximum(counts.sum(1, keepdims=True), 1)
