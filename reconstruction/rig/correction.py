"""Correcting a raw view to linear colour, in the middle camera's counts."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.calibration import IDENTITY, Grid, RigCalibration
from ...core.frames import clip_level_dn
from ...core.rig import MIDDLE, Views
from ...core.threads import map_row_blocks
from ..bad_pixels import NO_BAD_PIXELS, BadPixels, find_bad_pixels
from ..binning import Binned, binned
from ..demosaic import padded_rows
from ..polarization import sum_channels
from .compiled import compiled
from .demosaicing import demosaic_along_edges, white_balance

DROPPED_BITS_DN = 15 / 32
"""The mean shortfall of an 8-bit stream, since the cameras truncate their 12 bits."""


@dataclass(frozen=True)
class CorrectedView:
    """A view in linear colour. The sides are doubled, so all read alike on unpolarized light."""

    colour: np.ndarray
    """(H, W, 3) float32 counts above black."""
    clipped: np.ndarray
    """(H, W) uint8, 1 where the pixel was interpolated from a clipped value."""
    bad_pixels: BadPixels = NO_BAD_PIXELS
    """The hot, stuck and dead pixels that were filled in from their neighbours."""

    def binned(self, factor: int) -> "CorrectedView":
        if factor == 1:
            return self
        return CorrectedView(
            binned(self.colour, factor), _mask_of(binned(self.clipped * 255, factor))
        )


def _mask_of(counts: np.ndarray) -> np.ndarray:
    return (counts > 0).view(np.uint8)


def correct_view(
    views: Views, index: int, calibration: RigCalibration, cells: Binned | None = None
) -> CorrectedView:
    """Demosaic, and correct dark, flat, exposure and colour. Binned `cells` replace the mosaic."""
    image, info, camera = views.images[index], views.info, calibration.cameras[index]
    assert info.white_dn
    clip_dn, bad_pixels = clip_level_dn(info.white_dn), NO_BAD_PIXELS
    if info.bayer and not cells:
        black_dn = calibration.black_dn_for(info.white_dn) or info.black_dn
        bad_pixels = find_bad_pixels(image, black_dn, info.white_dn, known_px=camera.bad_pixels)
        image = bad_pixels.filled(image)
    if info.bayer and cells:
        colour, clipped = cells[0].copy(), _mask_of(cells[1])
    else:
        colour = np.empty((*image.shape[:2], 3), np.float32)
        clipped = np.empty(image.shape[:2], np.uint8)
    height, width = len(colour), len(colour[0])
    dark = _grid_to_width(
        camera.dark_dn or (((info.black_dn, info.black_dn, info.black_dn),),), width
    )
    if camera.dark_dn:
        dark = dark * calibration.dark_scale(info.white_dn)
    if cells and info.white_dn == 255 and not (camera.dark_dn and calibration.white_dn == 255):
        dark = dark - DROPPED_BITS_DN
    gains = 1 / np.maximum(_grid_to_width(camera.flat or (((1, 1, 1),),), width), 1e-3)
    balance = np.ones(3, np.float32)
    if info.bayer and not cells:
        balance = white_balance(image, info.bayer, float(dark.mean()))
        dark, gains = dark * np.tile(balance, width), gains / np.tile(balance, width)
    scale = (1 if index == MIDDLE else 2) * views.doses[MIDDLE] / views.doses[index]
    matrix = np.array(camera.colour_matrix or IDENTITY) * scale

    def fill(top: int, end: int) -> None:
        block = colour[top:end]
        if not info.bayer:
            block[:] = image[top:end].reshape(end - top, width, -1)
            broken = ~np.isfinite(block)
            block[broken] = 0
            clipped[top:end] = sum_channels(broken | (block >= clip_dn))
        elif not cells:
            demosaic_along_edges(image, info.bayer, balance, top, block)
            padded = image[padded_rows(top, end, height)]
            clipped[top:end] = cv2.dilate(_mask_of(padded >= clip_dn), np.ones((3, 3)))[1:-1]
        _apply_dark_and_flat(colour.reshape(height, -1), dark, gains, top, end)
        cv2.transform(block, matrix, block)

    map_row_blocks(fill, height, height if cells else 48)  # a binned view is not worth threads
    return CorrectedView(colour, clipped, bad_pixels)


@functools.lru_cache(12)  # a live view asks for the same six with every set
def _grid_to_width(grid: Grid, width: int) -> np.ndarray:
    """A calibration's coarse grid, interpolated along x to (grid rows, width × 3)."""
    nodes = np.array(grid)
    coords = np.linspace(0, nodes.shape[1] - 1, width)
    before = coords.astype(int)
    after, share = np.minimum(before + 1, nodes.shape[1] - 1), (coords - before)[:, None]
    rows = nodes[:, before] * (1 - share) + nodes[:, after] * share
    return np.ascontiguousarray(rows, np.float32).reshape(len(nodes), -1)


@compiled
def _apply_dark_and_flat(
    values: np.ndarray, dark: np.ndarray, gains: np.ndarray, top: int, end: int
) -> None:
    for y in range(top, end):
        row, down = values[y], y / max(len(values) - 1, 1)
        at, share = int(down * (len(dark) - 1)), np.float32(down * (len(dark) - 1) % 1)
        above, below = dark[at], dark[min(at + 1, len(dark) - 1)]
        for x in range(len(row)):
            row[x] -= above[x] + share * (below[x] - above[x])
        at, share = int(down * (len(gains) - 1)), np.float32(down * (len(gains) - 1) % 1)
        above, below = gains[at], gains[min(at + 1, len(gains) - 1)]
        for x in range(len(row)):
            row[x] *= above[x] + share * (below[x] - above[x])
