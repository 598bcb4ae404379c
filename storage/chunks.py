"""Datasets in HDF5's built-in shuffle and deflate, which every reader has.

The chunks are compressed here, several times as fast as by HDF5's own zlib.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

LEVEL = 1
"""Noise leaves little for a slower level to find."""
FILTERS = {"compression": "gzip", "compression_opts": LEVEL, "shuffle": True}


def write_chunks(
    dataset: Any, index: tuple[int, ...], image: np.ndarray, deflate: Callable[..., Any]
) -> None:
    """Write the image at `index` of a dataset with `FILTERS`, whose chunks are whole rows of it."""
    rows, size = dataset.chunks[len(index)], dataset.dtype.itemsize
    for top in range(0, len(image), rows):
        part = np.ascontiguousarray(image[top : top + rows], dataset.dtype)
        if len(part) < rows:
            part = np.pad(part, [(0, rows - len(part))] + [(0, 0)] * (part.ndim - 1))
        shuffled = cv2.transpose(part.view(np.uint8).reshape(-1, size))
        start = (*index, top, *[0] * (image.ndim - 1))
        dataset.id.write_direct_chunk(start, deflate(shuffled, LEVEL))
