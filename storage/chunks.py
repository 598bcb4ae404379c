"""Datasets in HDF5's built-in shuffle and deflate, which every reader has.

The chunks are compressed here: several times as fast as by HDF5's own zlib, and on any thread.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

LEVEL = 1
"""Noise leaves little for a slower level to find."""
FILTERS = {"compression": "gzip", "compression_opts": LEVEL, "shuffle": True}


def deflated_chunks(image: np.ndarray, rows: int, deflate: Callable[..., Any]) -> Iterator[bytes]:
    """What `FILTERS` make of an image's chunks, each of so many whole rows."""
    import cv2  # here, since most commands that open a file do not need it

    for top in range(0, len(image), rows):
        part = np.ascontiguousarray(image[top : top + rows])
        if len(part) < rows:
            part = np.pad(part, [(0, rows - len(part))] + [(0, 0)] * (part.ndim - 1))
        yield deflate(cv2.transpose(part.view(np.uint8).reshape(-1, part.itemsize)), LEVEL)


def write_chunks(dataset: Any, index: tuple[int, ...], chunks: Iterable[bytes]) -> None:
    """Write the `deflated_chunks` of the image at `index` of a dataset."""
    rows, across = dataset.chunks[len(index)], [0] * (dataset.ndim - len(index) - 1)
    for number, chunk in enumerate(chunks):
        dataset.id.write_direct_chunk((*index, number * rows, *across), chunk)
