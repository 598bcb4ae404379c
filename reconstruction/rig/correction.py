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
from .filters import binned_colour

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
            binned_colour(self.colour, factor), _mask_of(binned(self.clipped * 255, factor))
        )


def _mask_of(counts: np.ndarray) -> np.ndarray:
    return (counts > 0).view(np.uint8)


def correct_view(
    views: Views,
    index: int,
    calibration: RigCalibration,
    cells: Binned | None = None,
    out: np.ndarray | None = None,
) -> CorrectedView:
    """Demosaic, and correct dark, flat, exposure and colour. Binned `cells` replace the mosaic.

    `out` is (H, W, 3) float32 memory for the colour.
    """
    image, info, camera = views.images[index], views.info, calibration.cameras[index]
    assert info.white_dn
    clip_dn, bad_pixels = clip_level_dn(info.white_dn), NO_BAD_PIXELS
    if info.bayer and not cells:
        black_dn = calibration.black_dn_for(info.white_dn) or info.black_dn
        bad_pixels = find_bad_pixels(image, black_dn, info.white_dn, known_px=camera.bad_pixels)
        image = bad_pixels.filled(image)
    if info.bayer and cells:
        colour, clipped = np.empty_like(cells[0]), _mask_of(cells[1])
    else:
        colour = np.empty((*image.shape[:2], 3), np.float32) if out is None else out
        clipped = np.empty(image.shape[:2], np.uint8)
    height, width = len(colour), len(colour[0])
    dark = _grid_to_width(
        camera.dark_dn or (((info.black_dn, info.black_dn, info.black_dn),),), width
    )
    if camera.dark_dn:
        dark = dark * calibration.dark_scale(info.white_dn)
    if cells and info.white_dn == 255 and not (camera.dark_dn and calibration.white_dn == 255):
        dark = dark - DROPPED_BITS_DN
    gains = _gains_of(camera.flat or (((1, 1, 1),),), width)
    balance = np.ones(3, np.float32)
    if info.bayer and not cells:
        balance = white_balance(image, info.bayer, float(dark.mean()))
        dark, gains = dark * np.tile(balance, width), gains / np.tile(balance, width)
    scale = (1 if index == MIDDLE else 2) * views.doses[MIDDLE] / views.doses[index]
    matrix = tuple((np.ravel(camera.colour_matrix or IDENTITY) * scale).astype(np.float32))

    def fill(top: int, end: int) -> None:
        raw = cells[0] if info.bayer and cells else np.empty_like(colour[top:end])
        if not info.bayer:
            raw[:] = image[top:end].reshape(end - top, width, -1)
            broken = ~np.isfinite(raw)
            raw[broken] = 0
            clipped[top:end] = sum_channels(broken | (raw >= clip_dn))
        elif not cells:
            demosaic_along_edges(image, info.bayer, balance, top, raw)
            padded = image[padded_rows(top, end, height)]
            clipped[top:end] = cv2.dilate(_mask_of(padded >= clip_dn), np.ones((3, 3)))[1:-1]
        given, made = (each.reshape(end - top, -1) for each in (raw, colour[top:end]))
        _correct_rows(given, made, top, height, dark, gains, matrix)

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


@functools.lru_cache(6)
def _gains_of(flat: Grid, width: int) -> np.ndarray:
    return 1 / np.maximum(_grid_to_width(flat, width), 1e-3)


@compiled
def _correct_rows(
    raw: np.ndarray,
    colour: np.ndarray,
    top: int,
    height: int,
    dark: np.ndarray,
    gains: np.ndarray,
    matrix: tuple[np.float32, ...],
) -> None:
    """Fill rows of `colour` from `raw`. They lie from `top` on in an image of this `height`."""
    rr, rg, rb, gr, gg, gb, br, bg, bb = matrix
    flat = np.empty(raw.shape[1], np.float32)
    for y in range(len(raw)):
        given, row, down = raw[y], colour[y], (top + y) / max(height - 1, 1)
        at, share = int(down * (len(dark) - 1)), np.float32(down * (len(dark) - 1) % 1)
        above, below = dark[at], dark[min(at + 1, len(dark) - 1)]
        for x in range(len(row)):
            flat[x] = given[x] - (above[x] + share * (below[x] - above[x]))
        at, share = int(down * (len(gains) - 1)), np.float32(down * (len(gains) - 1) % 1)
        above, below = gains[at], gains[min(at + 1, len(gains) - 1)]
        for x in range(len(row)):
            flat[x] *= above[x] + share * (below[x] - above[x])
        for x in range(len(row) // 3):
            red, green, blue = flat[3 * x], flat[3 * x + 1], flat[3 * x + 2]
            row[3 * x] = rr * red + rg * green + rb * blue
            row[3 * x + 1] = gr * red + gg * green + gb * blue
            row[3 * x + 2] = br * red + bg * green + bb * blue
