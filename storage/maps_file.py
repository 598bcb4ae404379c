"""The maps file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.findings import verdict_of
from ..core.maps import CONVENTIONS, PLANE_NAMES, Maps
from ..core.stack import StackInfo
from ..core.version import VERSION
from .additions import require_replaceable
from .checksums import write_checked
from .files import PathLike, require_free_space
from .hdf import create_hdf, open_hdf, read_datasets, read_record, write_record
from .shapes import require_shapes, shape_of

_PACKED_IN_SHOTS = (
    *("valid", "confidence", "dolp_error", "aolp_error"),
    *("disparity", "depth", "fused_normals"),
)
"""The maps that compress well enough to be worth the time. Noise fills the others' digits."""


def write_maps(path: PathLike, maps: Maps, overwrite: bool = False) -> None:
    """Write maps as HDF5, whole or not at all. Not even `overwrite` replaces a capture."""
    write_maps_ahead(Path(path), maps, lambda: maps.info, overwrite)


def write_maps_ahead(
    path: Path, maps: Maps, final_info: Callable[[], StackInfo], overwrite: bool
) -> None:
    """Write the arrays first, and only then wait for `final_info`."""
    require_replaceable(path)
    datasets = {"stokes": maps.stokes} | maps.planes
    require_free_space(path, sum(values.nbytes for values in datasets.values()))
    with create_hdf(path, "maps", overwrite) as file:
        write_checked(file, datasets, () if maps.disparity is None else _PACKED_IN_SHOTS)
        info = final_info()
        file.attrs.update(CONVENTIONS, software_version=VERSION, verdict=verdict_of(info.findings))
        write_record(file, info)


def read_maps(path: PathLike, stride: int = 1, *, verify: bool = True) -> Maps:
    """Read a maps file. With a `stride`, only every so many rows and columns are kept.

    `verify=False` trusts the file, and then reads no more than is kept.
    """
    if stride < 1:
        raise InputError(f"{stride} is no stride.", "Give 1 or more.")
    with open_hdf(Path(path), "maps") as file:
        require_shapes(file)
        info = read_record(file, StackInfo, verify)

        def read(name: str) -> np.ndarray:
            data = read_datasets(file, [name], verify)[name] if verify else file[name]
            if name == "stokes":
                return np.ascontiguousarray(data[:, ::stride][:, :, ::stride])
            return np.ascontiguousarray(data[::stride][:, ::stride])

        planes = {name: read(name) for name in PLANE_NAMES if name in file}
        return Maps(read("stokes"), residual=planes.pop("residual", None), **planes, info=info)


def read_maps_info(path: PathLike) -> tuple[StackInfo, tuple[int, int, int]]:
    """What the maps were made from, and their (H, W, C), without reading them."""
    with open_hdf(Path(path), "maps") as file:
        require_shapes(file)
        _, height, width, channels = shape_of(file, "stokes")
        return read_record(file, StackInfo), (height, width, channels)
