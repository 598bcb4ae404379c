"""Putting a placeholder in a file's place. `open_hdf` reads through it to the backup."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np

from ..core.maps import PLANE_NAMES
from ..core.rig import ROLES
from .hdf import open_hdf
from .owners import identity_of
from .placeholders import NOTE, Offload
from .sweep_datasets import groups_of

_NOWHERE = "offloaded/these values lie in the backup"
"""A placeholder's pixels name this as their file, so that other programs fail and read no zeros."""


def offload_of(path: Path) -> Offload | None:
    """Where an offloaded file went; None for any other file. The backup is not looked at."""
    return identity_of(path).offload


def require_within_reach(paths: Iterable[Path]) -> None:
    """Refuse work that needs the pixels of an offloaded file whose copy cannot be opened."""
    for path in filter(offload_of, paths):
        with open_hdf(path) as file:
            file[file.offload.datasets[0]]


def pixel_datasets(path: Path) -> tuple[str, ...]:
    with open_hdf(path) as file:
        if (kind := file.attrs["kind"]) == "sweep":
            return tuple(f"{group}frames" for group in groups_of(file))
        names = ROLES if kind == "shot" else ("stokes", *PLANE_NAMES)
        return tuple(name for name in names if name in file)


def write_placeholder(source: Path, target: Path, note: Offload) -> None:
    """It has the source's time, by which a thumbnail and the backup know that nothing changed."""
    with (
        open_hdf(source) as file,
        target.open("w+b") as stream,
        h5py.File(stream, "w", libver="earliest") as placeholder,
    ):
        names = ["/"]
        file.visit(names.append)
        for name in names:
            if isinstance(item := file[name], h5py.Group):
                placeholder.require_group(name)
            elif name in note.datasets:
                nowhere = [(_NOWHERE, 0, h5py.h5f.UNLIMITED)]
                placeholder.create_dataset(name, item.shape, item.dtype, external=nowhere)
            else:
                placeholder[name] = item[...]
            placeholder[name].attrs.update(item.attrs)
        placeholder[NOTE] = np.bytes_(json.dumps(note.to_stored()))
        placeholder[NOTE].attrs[NOTE] = 1
    os.utime(target, ns=(note.source_modified_ns, note.source_modified_ns))
