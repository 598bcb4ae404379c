"""A capture, compressed with HDF5's built-in shuffle and deflate, which every reader has."""

from collections.abc import Generator
from contextlib import closing
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any

import h5py
import imagecodecs
import numpy as np

from .chunks import FILTERS, deflated_chunks, write_chunks
from .files import reporting_write_errors
from .hdf import open_hdf
from .placeholders import NOTE

CHUNK_ROWS = 16
"""Few, so that a pixel's curve unpacks little of each frame."""


def pack(source: Path, target: Path) -> None:
    """Write a compressed copy, in which every dataset and attribute keeps its name and values."""
    with (
        # Apart, so that a full disk is not taken for a damaged source.
        closing(_parts(source)) as parts,
        reporting_write_errors(target),
        target.open("w+b") as stream,
        h5py.File(stream, "w", libver="earliest") as file,
    ):
        for name, item, index, values in parts:
            if index is not None:
                _write_frame(file[name], index, values)
                continue
            if isinstance(item, h5py.Group):
                file.require_group(name)
            elif values is not None:
                file[name] = values
            else:
                rows, columns = item.shape[-2:]
                chunks = (*[1] * (item.ndim - 2), min(CHUNK_ROWS, rows), columns)
                file.create_dataset(name, item.shape, item.dtype, chunks=chunks, **FILTERS)
            file[name].attrs.update(item.attrs)


def hold_the_same(first: Path, second: Path) -> bool:
    """Whether two files hold the same values, as HDF5's own filters unpack them."""
    with closing(_parts(first)) as ours, closing(_parts(second)) as theirs:
        pairs = zip_longest(starmap(_described, ours), starmap(_described, theirs))
        return all(one == other for one, other in pairs)


def _described(name: str, item: Any, index: tuple[int, ...] | None, values: Any) -> tuple[Any, ...]:
    attributes = {} if index else {key: repr(value) for key, value in item.attrs.items()}
    content = None if values is None else (values.dtype, values.shape, values.tobytes())
    return name, index, attributes, content


def _parts(path: Path) -> Generator[tuple[str, Any, tuple[int, ...] | None, Any], None, None]:
    """Each group and dataset by name, and after a dataset of frames each frame with its index."""
    with open_hdf(path) as file:
        names = ["/"]
        file.visit(names.append)
        for name in names:
            if name == NOTE and file.offload:  # a placeholder is read as the file it stands for
                continue
            item = file[name]
            if isinstance(item, h5py.Group):
                yield name, item, None, None
            elif item.ndim >= 2 and item.dtype == "<u2":
                yield name, item, None, None
                for index in np.ndindex(item.shape[:-2]):
                    yield name, item, index, item[index]
            else:
                yield name, item, None, item[...]


def _write_frame(dataset: Any, index: tuple[int, ...], frame: np.ndarray) -> None:
    deflate = imagecodecs.deflate_encode  # libdeflate, which does best on a sensor's noise
    write_chunks(dataset, index, deflated_chunks(frame, dataset.chunks[-2], deflate))
