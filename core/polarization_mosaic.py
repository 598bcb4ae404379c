"""The raw frames of polarization cameras: their layout, and how to recognise one."""

from typing import Literal

import numpy as np

MosaicKind = Literal["mono", "colour"]
SITES = {0: (1, 1), 45: (0, 1), 90: (0, 0), 135: (1, 0)}
"""The row and column of each polarizer in a 2 × 2 cell of Sony's sensors, by angle in degrees.

In a colour sensor each cell lies behind one filter of a Bayer pattern.
"""
TILE_PX, MAX_TILES_ALONG = 16, 16
MIN_AMPLITUDE, MIN_TILE_SHARE = 0.015, 0.1
"""A pattern counts from this share of the level (a DoLP of 0.02), in this share of the tiles."""
MIN_STRIPE_AMPLITUDE = 0.07
"""Odd rows or columns alone also differ in interlaced cameras, and in those with two amplifiers."""


def mosaic_kind(frame: np.ndarray) -> MosaicKind | None:
    """The kind of polarization camera whose pattern shows in a frame of any shape, or None."""
    pattern = filter_pattern(frame)
    return pattern if pattern in ("mono", "colour") else None


def filter_pattern(frame: np.ndarray) -> MosaicKind | Literal["bayer", "other"] | None:
    """The pattern of filters that shows in a frame. A mono sensor has none in unpolarized light."""
    if frame.ndim != 2:
        return None
    cells = _tiles(frame, 2 * TILE_PX).reshape(-1, TILE_PX, 2, TILE_PX, 2).sum((2, 4))
    if (found := _modulation(cells)) and found[0] < 0.55:
        return "colour"
    if not (found := _modulation(_tiles(frame, TILE_PX))):
        return None
    unequal_diagonal, unequal_sums = found
    # Polarizers give I0 + I90 = I45 + I135; a Bayer pattern has two equal greens on a diagonal.
    if unequal_sums < min(0.05 + unequal_diagonal, 0.3):
        return "mono"
    return "bayer" if unequal_diagonal < 0.4 else "other"


def _tiles(frame: np.ndarray, side_px: int) -> np.ndarray:
    """(n, side, side) finite tiles from all over the frame, on the grid of its cells."""
    down, across = (size // side_px for size in frame.shape)
    grid = frame[: down * side_px, : across * side_px].reshape(down, side_px, across, side_px)
    some = grid[:: down // MAX_TILES_ALONG + 1, :, :: across // MAX_TILES_ALONG + 1]
    tiles = some.swapaxes(1, 2).astype(float).reshape(-1, side_px, side_px)
    return tiles[np.isfinite(tiles).all((1, 2))]


def _modulation(tiles: np.ndarray) -> tuple[float, float] | None:
    """Two measures of a pattern with a period of 2 px, as shares of it; None if there is none.

    They say how far the more equal diagonal of its cells is from equal, and how far the sums of
    the two diagonals are.
    """
    if not len(tiles):
        return None
    window, half = np.hanning(TILE_PX + 1)[:-1], TILE_PX // 2
    spectra = np.fft.fft2(tiles * np.outer(window, window))
    carriers = (0, half), (half, 0), (half, half)
    ring = np.array([at for at in np.ndindex(7, 7) if np.abs(np.subtract(at, 3)).max() > 1]) - 3
    amplitudes = np.array([spectra[:, row, column].real for row, column in carriers])
    # Texture and noise reach the frequencies around a carrier as well.
    around = [np.abs(spectra[:, ring[:, 0] + y, ring[:, 1] + x]).max(1) for y, x in carriers]
    stands_out = (np.abs(amplitudes) > 2 * np.array(around)).any(0)
    across, down, chequered = amplitudes[:, stands_out]
    size = float(np.linalg.norm([across, down, chequered]))
    level = float(np.linalg.norm(spectra[stands_out, 0, 0]))
    is_striped = np.linalg.norm([across, down], axis=1).max() > 0.97 * size
    least = MIN_STRIPE_AMPLITUDE if is_striped else MIN_AMPLITUDE
    if stands_out.mean() < MIN_TILE_SHARE or size <= least * level:
        return None
    diagonal = min(float(np.linalg.norm(across + sign * down)) for sign in (1, -1))
    return diagonal / size, float(np.linalg.norm(chequered)) / size
