"""Binning an image, or a mosaic into a small colour image at about the speed of reading it."""

import functools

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


def shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The image at this width and height, by area means. float16 gives float32.

    >>> shrunk(np.float16([[0, 3, 6], [2, 5, 8]]), (2, 1)).round(3).tolist()
    [[2.0, 6.0]]
    """
    factor, left_over = divmod(len(image), size[1])
    kind = np.float32 if image.dtype == np.float16 else image.dtype  # which OpenCV does not resize
    if left_over or kind != np.float32:
        return cv2.resize(image.astype(kind, copy=False), size, interpolation=cv2.INTER_AREA)
    small = np.empty((size[1], size[0], *image.shape[2:]), kind)
    for top in range(0, size[1], 8):
        # Whole rows are summed first, since OpenCV is slow at a width that does not divide.
        rows, part = (
            image[top * factor : (top + 8) * factor].astype(kind, copy=False),
            small[top : top + 8],
        )
        sums = functools.reduce(np.add, (rows[at::factor] for at in range(factor)))
        narrow = cv2.resize(sums, (size[0], len(part)), interpolation=cv2.INTER_AREA)
        np.divide(narrow.reshape(part.shape), factor, part)
    return small.squeeze(2) if image.shape[2:] == (1,) else small  # as OpenCV does


@kernel()
def _bin_cells(
    mosaic: np.ndarray,
    order: tuple[int, int, int, int],
    clip_dn: int,
    columns: np.ndarray,
    windows: np.ndarray,
    colour: np.ndarray,
    clipped: np.ndarray,
) -> None:
    """`columns` are scratch totals of even rows, of odd rows and of clipped values.

    `windows` sums them along the row from every column on, since that runs in SIMD.
    `order` has the places of red, green, green and blue in a Bayer cell.
    """
    width, used = clipped.shape[1], columns.shape[1]
    side = used // width
    share, half = np.float32(4 / side**2), np.float32(2 / side**2)
    r, g, h, b = order
    red, blue = windows[r >> 1, r & 1 :], windows[b >> 1, b & 1 :]
    green, other, counts = windows[g >> 1, g & 1 :], windows[h >> 1, h & 1 :], columns[2]
    for y in range(len(clipped)):
        columns[:] = 0
        kinds = 2
        for j in range(y * side, (y + 1) * side):
            row, totals, peak_dn = mosaic[j], columns[j & 1], mosaic[j, 0]
            for x in range(used):
                totals[x] += row[x]
                peak_dn = max(peak_dn, row[x])
            if peak_dn >= clip_dn:
                kinds = 3
                for x in range(used):
                    counts[x] += row[x] >= clip_dn
        windows[:] = 0
        for kind in range(kinds):
            for shift in range(0, side, 2):
                sums, totals = windows[kind], columns[kind, shift:]
                for x in range(len(totals)):
                    sums[x] += totals[x]
        values, clips, both = colour[y], clipped[y], windows[2]
        for x in range(width):
            at = np.uint64(x * side)
            values[3 * x] = np.float32(red[at]) * share
            values[3 * x + 1] = (np.float32(green[at]) + np.float32(other[at])) * half
            values[3 * x + 2] = np.float32(blue[at]) * share
        for x in range(width if kinds == 3 else 0):
            clips[x] = both[x * side] + both[x * side + 1]


def bin_cells(mosaic: np.ndarray, sensor: SensorFormat, cells: int) -> Binned:
    """Bin a mosaic to one colour pixel for every `cells` × `cells` Bayer cells.

    A monochrome frame gives a grey image of the same size.

    >>> sensor = SensorFormat(bayer="GBRG", black_dn=0, white_dn=255)
    >>> colour, clipped = bin_cells(np.tile(np.uint8([[10, 255], [7, 20]]), (2, 2)), sensor, 2)
    >>> colour.tolist(), clipped.tolist()
    ([[[7.0, 15.0, 255.0]]], [[4]])
    """
    size = 2 if mosaic.dtype == np.uint8 and cells <= 16 else 4  # a total must fit
    height, width = (side // (2 * cells) for side in mosaic.shape)
    colour, clipped = np.empty((height, width, 3), np.float32), np.zeros((height, width), np.uint16)
    columns, windows = np.empty((2, 3, 2 * cells * width), f"u{size}")
    _bin_cells(
        np.ascontiguousarray(mosaic),
        tuple(np.argsort(cell_channels(sensor.bayer or "RGGB"), None).tolist()),
        mosaic.dtype.type(np.ceil(clip_level_dn(sensor.white_dn))),
        columns,
        windows,
        colour.reshape(height, 3 * width),
        clipped,
    )
    if sensor.bayer is None:
        colour = cv2.transform(colour, np.tile([0.25, 0.5, 0.25], (3, 1))).reshape(colour.shape)
    return colour, clipped


def bin_mosaic(mosaic: np.ndarray, sensor: SensorFormat, side_px: int) -> Binned:
    """Bin a mosaic until its longer side is at most `side_px`."""
    cells = min(-(-max(mosaic.shape) // (2 * side_px)), min(mosaic.shape) // 2)
    return bin_cells(mosaic, sensor, cells)
