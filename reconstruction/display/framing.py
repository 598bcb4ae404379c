"""What an operator needs to see of a raw frame while framing, at the speed of a live view."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.bayer import cell_places
from ...core.findings import Box, box_window
from ...core.frames import SensorFormat, clip_level_dn
from ..bad_pixels import without_bad_pixels
from ..binning import Binned, bin_cells, bin_mosaic
from ..demosaic import demosaic
from .colours import grey_world_gains, subsample, to_display
from .ghost import Ghost
from .peaking import sharp_edges

PixelWindow = tuple[slice, slice]
PREVIEW_SIDE_PX = 900
HISTOGRAM_BINS = 128
SHARPNESS_SIDE_PX = 600
CLIPPED_RGB = (255, 0, 80)
PEAKING_RGB = (60, 255, 60)
STUCK_SHARE = 0.002
"""Up to this share, what seems to clip may be stuck pixels, which weigh in a small frame."""


@dataclass(frozen=True)
class FramingAids:
    """What is added to a live picture. Each costs nothing while it is off."""

    peaking: bool = False
    ghost: Ghost | None = None
    loupe: PixelWindow | None = None


NO_AIDS = FramingAids()


@dataclass(frozen=True)
class FramePreview:
    """`image` shows the whole frame, and `detail` its `window` more finely, when zoomed in."""

    shape: tuple[int, ...]
    image: np.ndarray
    detail: np.ndarray | None
    window: PixelWindow
    histogram: np.ndarray
    """(3, bins) shares of the raw R, G and B values, from 0 to white."""
    clipped_share: float
    sharpness: float
    """In the loupe, or else in the middle of the `window`."""
    loupe: np.ndarray | None = None
    """The loupe's window, with one pixel for each of the sensor's, and no marks."""


def preview_frame(
    mosaic: np.ndarray,
    sensor: SensorFormat,
    visible: PixelWindow | None,
    mark_clipping: bool,
    binned: Binned | None = None,
    area: Box | None = None,
    aids: FramingAids = NO_AIDS,
    figures_of: FramePreview | None = None,
) -> FramePreview:
    """A live picture of a mosaic. Its white is the sensor's, so a change of exposure shows.

    `binned` saves the work of binning a large mosaic, if that has been done already.
    The clipped share is that of the metering `area`, if there is one.
    `figures_of` is a recent preview whose histogram and sharpness are good enough.
    """
    if binned and max(mosaic.shape) > PREVIEW_SIDE_PX:
        colour, clipped = binned
    else:
        colour, clipped = _colour_and_clipping(mosaic, sensor)
    white_dn = sensor.range_dn / grey_world_gains(subsample(colour, 64) - sensor.black_dn)
    metered = clipped[box_window(area, clipped.shape)]
    clipped_share = cv2.sumElems(metered)[0] / (mosaic.size * (metered.size / clipped.size))
    is_marked = mark_clipping and (clipped_share or area)
    if 0 < clipped_share < STUCK_SHARE and max(mosaic.shape) <= PREVIEW_SIDE_PX:
        sound = without_bad_pixels(mosaic, sensor)[box_window(area, mosaic.shape)]
        clipped_share = float(np.mean(sound >= clip_level_dn(sensor.white_dn)))

    def shown(window: PixelWindow, colour: np.ndarray, clipped: np.ndarray) -> np.ndarray:
        image = to_display(colour, white_dn, sensor.black_dn)
        if aids.ghost:
            image = aids.ghost.over(image, window)
        if aids.peaking:
            _paint_sharp_edges(image, mosaic[window], sensor)
        if is_marked:
            image[np.divmod(np.flatnonzero(clipped > 0), clipped.shape[1])] = CLIPPED_RGB
        return image

    window = _on_cells(visible, mosaic.shape)
    part = mosaic[window]
    finer = colour.shape[:2] != mosaic.shape and max(part.shape) < 0.6 * max(mosaic.shape)
    detail = shown(window, *_colour_and_clipping(part, sensor)) if finer else None
    image, loupe = shown(_on_cells(None, mosaic.shape), colour, clipped), None
    if aids.loupe:
        part = mosaic[_on_cells(aids.loupe, mosaic.shape)]
        loupe = to_display(demosaic(part, sensor.bayer), white_dn, sensor.black_dn)
    histogram = figures_of.histogram if figures_of else _histogram(mosaic, sensor)
    focus = figures_of.sharpness if figures_of else sharpness(part, sensor)
    return FramePreview(mosaic.shape, image, detail, window, histogram, clipped_share, focus, loupe)


def sharpness(mosaic: np.ndarray, sensor: SensorFormat) -> float:
    """A focus figure: the central edges' slope in percent per Bayer cell, at any brightness."""
    top, left = (max(size - SHARPNESS_SIDE_PX, 0) // 4 * 2 for size in mosaic.shape)
    middle = mosaic[top : top + SHARPNESS_SIDE_PX, left : left + SHARPNESS_SIDE_PX]
    grey = cv2.transform(bin_cells(middle, sensor, 1)[0], np.full((1, 3), 1 / 3))
    across, down = (cv2.Scharr(grey, cv2.CV_32F, x, 1 - x, scale=1 / 32) for x in (1, 0))
    # The fourth power lets edges outweigh noise.
    slope_dn = float(np.mean(np.square(across * across + down * down))) ** 0.25
    return 100 * slope_dn / max(float(grey.mean()) - sensor.black_dn, 0.01 * sensor.range_dn)


def _paint_sharp_edges(image: np.ndarray, mosaic: np.ndarray, sensor: SensorFormat) -> None:
    marks = sharp_edges(mosaic, sensor, max(len(mosaic) // len(image) // 2, 1))
    marks = cv2.resize(marks, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    cover = cv2.cvtColor(marks, cv2.COLOR_GRAY2RGB)
    paint = cv2.merge([cv2.convertScaleAbs(marks, alpha=value / 255) for value in PEAKING_RGB])
    cv2.add(cv2.multiply(image, cv2.bitwise_not(cover), scale=1 / 255), paint, image)


def _colour_and_clipping(mosaic: np.ndarray, sensor: SensorFormat) -> Binned:
    if max(mosaic.shape) > PREVIEW_SIDE_PX:
        return bin_mosaic(mosaic, sensor, PREVIEW_SIDE_PX)
    clipped = mosaic >= np.ceil(clip_level_dn(sensor.white_dn)).astype(mosaic.dtype)
    return demosaic(mosaic, sensor.bayer), clipped.view(np.uint8)


def _on_cells(visible: PixelWindow | None, shape: tuple[int, ...]) -> PixelWindow:
    """The window, grown to whole blocks of Bayer cells and kept inside the frame."""

    def grown(span: slice, size: int) -> slice:
        start = min(max(span.start, 0), max(size - 4, 0)) // 4 * 4
        return slice(start, min(max(-(-span.stop // 4) * 4, start + 4), size))

    rows, columns = visible or (slice(0, shape[0]), slice(0, shape[1]))
    return grown(rows, shape[0]), grown(columns, shape[1])


def _histogram(mosaic: np.ndarray, sensor: SensorFormat) -> np.ndarray:
    step = 2 * max(max(mosaic.shape) // 400, 1)
    counts = np.zeros((3, HISTOGRAM_BINS))
    bounds = [0, sensor.white_dn + 1]
    for channel in range(3):
        for row, column in cell_places(sensor.bayer, channel):
            values = np.ascontiguousarray(mosaic[row::step, column::step])
            counts[channel] += cv2.calcHist([values], [0], None, [HISTOGRAM_BINS], bounds).ravel()
    return counts / np.maximum(counts.sum(1, keepdims=True), 1)
