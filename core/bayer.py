"""Bayer patterns, named as camera makers do: the top left 2 × 2 cell, row by row."""

from typing import Literal, get_args

import numpy as np

from .errors import InputError

BayerPattern = Literal["RGGB", "GRBG", "GBRG", "BGGR"]
BAYER_PATTERNS: tuple[BayerPattern, ...] = get_args(BayerPattern)


def parse_bayer(text: str) -> BayerPattern:
    """
    >>> parse_bayer("rggb")
    'RGGB'
    """
    for pattern in BAYER_PATTERNS:
        if pattern == text.strip().upper():
            return pattern
    raise InputError(
        f"'{text}' is not a Bayer pattern.", f"Use one of {', '.join(BAYER_PATTERNS)}."
    )


def cell_channels(pattern: BayerPattern) -> np.ndarray:
    """The (2, 2) channel indices of the top left cell: 0 is red, 1 green, 2 blue."""
    return np.array(["RGB".index(letter) for letter in pattern]).reshape(2, 2)


def cell_places(pattern: BayerPattern | None, channel: int) -> list[tuple[int, int]]:
    """The rows and columns in a cell that see a channel. Without a pattern, all four do."""
    sees = cell_channels(pattern) == channel if pattern else np.ones((2, 2), bool)
    return [(row, column) for row, column in np.argwhere(sees).tolist()]


def split_cells(mosaic: np.ndarray, pattern: BayerPattern | None, stride: int = 1) -> np.ndarray:
    """A quick (h, w, 3) float32 colour image: one pixel from every `stride`-th 2 × 2 cell.

    Without a pattern it is grey.
    """
    height, width = (size - size % 2 for size in mosaic.shape)
    step = 2 * stride
    colour = np.zeros((*mosaic[:height:step, :width:step].shape, 3), np.float32)
    for channel in range(3):
        for row, column in (places := cell_places(pattern, channel)):
            colour[..., channel] += mosaic[row:height:step, column:width:step]
        if len(places) > 1:
            colour[..., channel] /= len(places)
    return colour
