"""Files of named arrays: NumPy's, MATLAB's of both kinds, and plain HDF5."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ....core.errors import InputError
from .contents import FileContents, StoredArray, decoding, deferred, not_intensities

_REAL_KINDS = "uif"


def mapped_array(path: Path) -> np.ndarray:
    """An .npy file of real numbers, mapped rather than read."""
    with decoding(path), np.errstate(over="raise"):  # of the size that a damaged header claims
        mapped = np.lib.format.open_memmap(path, mode="r")
    if mapped.dtype.kind not in "buif":
        raise not_intensities(path, str(mapped.dtype))
    return mapped


def read_npy(path: Path) -> FileContents:
    """Mapped anew for each part, so that frames already read leave the process's memory."""
    array = StoredArray(
        "", mapped_array(path).shape, lambda part: np.array(mapped_array(path)[part])
    )
    return FileContents(arrays=(array,))


def read_npz(path: Path) -> FileContents:
    with path.open("rb") as file, np.load(file) as arrays:
        return FileContents(arrays=tuple(_in_memory("", dict(arrays))))


def read_matlab(path: Path) -> FileContents:
    if h5py.is_hdf5(path):  # saved with -v7.3
        return read_hdf(path)
    import scipy.io  # here, since it takes long to load and few inputs need it

    with path.open("rb") as file:
        variables = scipy.io.loadmat(file, simplify_cells=True)
    own = {name: value for name, value in variables.items() if not name.startswith("__")}
    return FileContents(arrays=tuple(_in_memory("", own)))


def _in_memory(name: str, value: Any) -> Iterator[StoredArray]:
    """The arrays of numbers, also those in structs and cells, named as MATLAB names them."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _in_memory(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, np.ndarray) and value.dtype.kind in _REAL_KINDS:
        yield StoredArray(name, value.shape, value.__getitem__)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, inner in enumerate(value, 1):
            yield from _in_memory(f"{name}{{{number}}}", inner)


def read_hdf(path: Path) -> FileContents:
    found: list[StoredArray] = []

    def add(name: str, item: Any) -> None:
        if name.startswith("#"):  # where MATLAB keeps what its cells refer to
            return
        for key in item.attrs:
            stored = item.attrs.get_id(key)
            if stored.shape and stored.dtype.kind in _REAL_KINDS:
                found.extend(_in_memory(f"{name}@{key}", item.attrs[key]))
        if not isinstance(item, h5py.Dataset) or not item.shape:
            return
        if item.dtype.kind in _REAL_KINDS:
            found.append(_dataset(path, name, item))
        elif h5py.check_ref_dtype(item.dtype) is h5py.Reference:
            cells = (file[cell] for cell in item[()].ravel() if cell)
            for number, cell in enumerate(cells, 1):
                if isinstance(cell, h5py.Dataset) and cell.dtype.kind in _REAL_KINDS:
                    found.append(_dataset(path, f"{name}{{{number}}}", cell))

    with path.open("rb") as stream, h5py.File(stream) as file:
        add("", file)
        file.visititems(add)
    return FileContents(arrays=tuple(found))


def _dataset(path: Path, name: str, dataset: Any) -> StoredArray:
    # MATLAB stores its columns as HDF5's rows, so HDF5 has the axes in reverse.
    order = -1 if path.suffix.lower() == ".mat" or "MATLAB_class" in dataset.attrs else 1
    location, settings = dataset.name, dataset.id.get_create_plist()
    filters = [settings.get_filter(index)[0] for index in range(settings.get_nfilters())]

    def take(part: tuple[Any, ...]) -> np.ndarray:
        if not all(map(h5py.h5z.filter_avail, filters)):
            raise InputError(
                f"'{name}' in {path} is compressed by a plug-in of HDF5.",
                "Save it uncompressed, or with gzip.",
            )
        with h5py.File(path, "r", locking=False) as file:
            values = np.asarray(file[location][part[::order]])  # pyright: ignore[reportIndexIssue]
        return values.T if order < 0 else values

    return StoredArray(name, dataset.shape[::order], deferred(path, take))
