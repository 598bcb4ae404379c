"""Reading a sweep's frames straight from their place in its file.

HDF5 takes a millisecond to open a file, and lets only one thread read at a time.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .hdf_stream import HdfStream
from .sweep_datasets import FRAME_DTYPE, Group

FileState = tuple[int, ...]


def state_of(file: Path | int) -> FileState:
    """What changes when a file is written to or replaced; empty if it cannot be reached."""
    try:
        found = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns


@dataclass(frozen=True)
class FramePlaces:
    """Where a group's frames start in a file, as long as that keeps its `state`."""

    path: Path
    state: FileState
    offset: int

    @classmethod
    def of(cls, file: Any, group: Group, state: FileState) -> "FramePlaces | None":
        """None for frames that are compressed or offloaded. `state` is from before the opening."""
        if file.offload or not state:
            return None
        frames = file[f"{group}frames"]
        offset = frames.id.get_offset() if frames.dtype == FRAME_DTYPE else None
        return None if offset is None else cls(file.path, state, offset)

    def read(self, slot: int, out: np.ndarray) -> bool:
        """Fill a contiguous frame. False if that failed, and HDF5 must read it or say why not."""
        try:
            with HdfStream(self.path) as stream:
                if state_of(stream.fileno()) != self.state:
                    return False
                stream.seek(self.offset + slot * out.nbytes)
                return stream.readinto(out.data) == out.nbytes
        except (OSError, ValueError):
            return False
