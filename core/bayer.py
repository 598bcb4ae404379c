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


def split_cells(mosaic: np.ndarray, pattern: BayerPattern, stride: int = 1) -> np.ndarray:
    """A quick (h, w, 3) float32 colour image: one pixel from every `stride`-th 2 × 2 cell."""
    height, width = (size - size % 2 for size in mosaic.shape)
    step = 2 * stride
    colour = np.zeros((*mosaic[:height:step, :width:step].shape, 3), np.float32)
    for (row, column), channel in np.ndenumerate(cell_channels(pattern)):
        colour[..., channel] += mosaic[row:height:step, column:width:step]
    colour[..., 1] /= 2
    return colour
