"""Binning an image, or a mosaic into a small colour image at about the speed of reading it."""

import cv2
import numpy as np

from ..core.bayer import cell_channels
from ..core.compiling import kernel
from ..core.frames import SensorFormat, clip_level_dn

Binned = tuple[np.ndarray, np.ndarray]
"""(h, w, 3) float32 colour in counts, and (h, w) how many raw values clip in each pixel."""


def binned(image: np.ndarray, factor: int) -> np.ndarray:
    """Means of `factor` × `factor` pixels; rows and columns left over are dropped."""
    height, width = (size // factor for size in image.shape[:2])
    whole = image[: height * factor, : width * factor]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


@kernel()
def _add_row(row: np.ndarray, totals: np.ndarray, counts: np.ndarray, clip_dn: int) -> None:
    for x in range(len(totals)):
        totals[x] += row[x]
        counts[x] += row[x] >= clip_dn


@kernel()
def _add_strided(values: np.ndarray, stride: int, totals: np.ndarray) -> None:
    for x in range(len(totals)):
        totals[x] += values[np.uint64(x * stride)]


@kernel()
def _bin_cells(
    mosaic: np.ndarray,
    order: tuple[int, int, int, int],
    clip_dn: int,
    columns: np.ndarray,
    column_pairs: np.ndarray,
    bins: np.ndarray,
    bin_pairs: np.ndarray,
) -> Binned:
    """`columns` and `bins` are scratch totals of even rows, of odd rows and of clipped values.

    Their `_pairs` are the same memory at twice the width, so that one addition serves two columns.
    `order` has the places of red, green, green and blue in a Bayer cell.
    """
    width = bin_pairs.shape[1]
    cells = column_pairs.shape[1] // width
    colour = np.empty((len(mosaic) // (2 * cells), width, 3), np.float32)
    clipped = np.empty(colour.shape[:2], np.uint16)
    share, half = np.float32(1 / cells**2), np.float32(0.5 / cells**2)
    r, g, h, b = order
    red, blue = bins[r >> 1, r & 1 :], bins[b >> 1, b & 1 :]
    green, other, counts = bins[g >> 1, g & 1 :], bins[h >> 1, h & 1 :], bins[2]
    for y in range(len(colour)):
        columns[:] = 0
        bins[:] = 0
        for row in range(2 * y * cells, 2 * (y + 1) * cells):
            _add_row(mosaic[row], columns[row & 1], columns[2], clip_dn)
        for kind in range(3):
            for cell in range(cells):
                _add_strided(column_pairs[kind, cell:], cells, bin_pairs[kind])
        values, clips = colour[y].reshape(-1), clipped[y]
        for x in range(width):
            values[3 * x] = np.float32(red[2 * x]) * share
            values[3 * x + 1] = (np.float32(green[2 * x]) + np.float32(other[2 * x])) * half
            values[3 * x + 2] = np.float32(blue[2 * x]) * share
        for x in range(width):
            clips[x] = counts[2 * x] + counts[2 * x + 1]
    return colour, clipped


def bin_cells(mosaic: np.ndarray, sensor: SensorFormat, cells: int) -> Binned:
    """Bin a mosaic to one colour pixel for every `cells` × `cells` Bayer cells.

    A monochrome frame gives a grey image of the same size.

    >>> sensor = SensorFormat(bayer="GBRG", black_dn=0, white_dn=255)
    >>> colour, clipped = bin_cells(np.tile(np.uint8([[10, 255], [7, 20]]), (2, 2)), sensor, 2)
    >>> colour.tolist(), clipped.tolist()
    ([[[7.0, 15.0, 255.0]]], [[4]])
    """
    size = 2 if mosaic.dtype == np.uint8 and cells <= 16 else 4  # a total must fit
    width = mosaic.shape[1] // (2 * cells)
    columns, bins = (np.empty((3, 2 * count), f"u{size}") for count in (width * cells, width))
    colour, clipped = _bin_cells(
        np.ascontiguousarray(mosaic),
        tuple(np.argsort(cell_channels(sensor.bayer or "RGGB"), None).tolist()),
        mosaic.dtype.type(np.ceil(clip_level_dn(sensor.white_dn))),
        columns,
        columns.view(f"u{2 * size}"),
        bins,
        bins.view(f"u{2 * size}"),
    )
    if sensor.bayer is None:
        colour = cv2.transform(colour, np.tile([0.25, 0.5, 0.25], (3, 1))).reshape(colour.shape)
    return colour, clipped


def bin_mosaic(mosaic: np.ndarray, sensor: SensorFormat, side_px: int) -> Binned:
    """Bin a mosaic until its longer side is at most `side_px`."""
    cells = min(-(-max(mosaic.shape) // (2 * side_px)), min(mosaic.shape) // 2)
    return bin_cells(mosaic, sensor, cells)
