"""Filling a capture file so that a kill at any instant loses no finished frame."""

import contextlib
import os
import threading
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core.capture import Ending, SweepHeader
from ..core.errors import InputError, StorageError
from ..core.findings import Finding
from ..core.frames import AngleFrame
from .checksums import CHECKSUM, frame_checksum
from .files import reporting_write_errors
from .hdf import RetakenHeader, create_hdf, open_hdf, write_record
from .locks import holding
from .side_files import gather_side_files, lock_path_for, rgb_path_for
from .sweep_datasets import LOG_LINES, LONG_GROUPS, Group, column_values, lay_out


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Keep other processes from writing this capture. A kill frees the lock; readers ignore it."""
    lock_path = lock_path_for(path)
    busy = StorageError(f"Another stokeslab is writing {path}.", "Let it finish.")

    def remove_lock_file() -> None:
        with contextlib.suppress(OSError):
            lock_path.unlink()

    with contextlib.ExitStack() as afterwards, holding(lock_path, 0, busy):
        afterwards.callback(remove_lock_file)
        yield


def create_capture(path: Path, header: SweepHeader, overwrite: bool = False) -> None:
    with create_hdf(path, "sweep", overwrite) as file:
        write_record(file, header)
        lay_out(file, header)


def _entries(taken: AngleFrame) -> dict[str, Any]:
    values = column_values(taken) | {"frames": taken.frame.pixels}
    return values | {CHECKSUM: np.uint32(frame_checksum(values))}


def write_retaken_rgb(
    capture_path: Path, capture_id: str, taken: AngleFrame, findings: tuple[Finding, ...] = ()
) -> None:
    """Save a later RGB frame beside its capture, which never changes once it is complete."""
    gather_side_files(capture_path)
    with create_hdf(rgb_path_for(capture_path), "rgb", overwrite=True) as file:
        write_record(file, RetakenHeader(capture_id=capture_id, findings=findings))
        for name, value in _entries(taken).items():
            file[f"rgb/{name}"] = np.asarray(value)[None]
        file["rgb/done"] = np.ones(1, "u1")


class CaptureWriter:
    """Fills a capture by writing bytes at its datasets' offsets, so HDF5 holds no lock or cache."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._places: dict[str, tuple[int, np.dtype, tuple[int, ...]]] = {}

        def note_place(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset):
                if (offset := item.id.get_offset()) is None:
                    raise InputError(
                        f"{path} was archived or repacked, and can no longer be continued.",
                        "Resume the original.",
                    )
                self._places[name] = offset, item.dtype, item.shape

        with open_hdf(path, "sweep") as file:
            file.visititems(note_place)
            self._log_lines = int(np.count_nonzero(file["log"][:]))
        with reporting_write_errors(path):
            self._file = path.open("r+b", buffering=0)

    def write_frame(self, group: Group, index: int, taken: AngleFrame) -> None:
        """Store a frame, and its long frame if it has one, under one flag."""
        values = {group + name: value for name, value in _entries(taken).items()}
        if taken.long:
            long = _entries(taken.long)
            values |= {LONG_GROUPS[group] + name: value for name, value in long.items()}
        with self._lock, reporting_write_errors(self.path):
            for name, value in values.items():
                self._put(name, index, value)
            os.fsync(self._file.fileno())  # the flag must never reach the disk before its frame
            self._put(group + "done", index, 1)

    def replace_frame(self, index: int, taken: AngleFrame) -> None:
        """Store an angle anew. A kill meanwhile leaves it as not yet taken, and the rest whole."""
        with self._lock, reporting_write_errors(self.path):
            self._put("done", index, 0)
            os.fsync(self._file.fileno())  # no byte of the frame may change under its flag
        self.write_frame("", index, taken)

    def log(self, text: str) -> None:
        """Add a line while there is room; a log that cannot be written stops nothing."""
        stamp = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        with contextlib.suppress(StorageError), self._lock, reporting_write_errors(self.path):
            if self._log_lines < LOG_LINES:
                self._put("log", self._log_lines, f"{stamp} {text}".encode(errors="replace"))
                self._log_lines += 1

    def set_ending(self, ending: Ending, detail: str = "") -> None:
        with self._lock, reporting_write_errors(self.path):
            self._put("ending_detail", 0, detail.encode(errors="replace"))
            self._put("ending", 0, ending.encode())
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _put(self, name: str, index: int, value: Any) -> None:
        offset, dtype, shape = self._places[name]
        entry = np.asarray(value, dtype, order="C")
        if entry.shape != shape[1:] or not 0 <= index < (shape[0] if shape else 1):
            raise ValueError(f"{name}[{index}] has no room for an entry of shape {entry.shape}")
        self._file.seek(offset + index * entry.nbytes)
        left = entry.reshape(-1).view(np.uint8).data
        while left:
            left = left[self._file.write(left) :]
