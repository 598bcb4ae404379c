"""Which capture each file of a folder belongs to, by the capture id that the file holds."""

import contextlib
import functools
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from .hdf import open_hdf
from .placeholders import Offload
from .records import MAX_BYTES, read_limited

MAPS, REVIEW, CHOICES, RGB = ".maps.h5", ".review.json", ".choices.json", ".rgb.h5"
TRUTH, TRUTH_SWEEP = ".truth.h5", ".truth-sweep.h5"
SIDE_SUFFIXES = (MAPS, REVIEW, CHOICES, RGB, TRUTH, TRUTH_SWEEP)
"""Of all the files that may belong to a capture."""
CAPTURE = ""
"""Stands in the place of a side file's suffix for the capture itself."""

SETTLING_S = 3.0
"""A file younger than this may change again without a new time: FAT counts in steps of 2 s."""
SMALL_FOLDER = 64
"""Up to so many names, a folder that may have changed is listed again at every look-up."""
REUSE_FACTOR = 30
"""A larger folder's list serves so many times as long as it took, which keeps a batch linear."""

Stamp = tuple[int, int, int, int]
"""A file's times of modification and of change, its size and its inode."""


def stamp_of(path: Path | str) -> Stamp | None:
    try:
        found = os.stat(path)  # noqa: PTH116 (a Path for every file of a project is slow)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino


def suffix_of(name: str) -> str | None:
    """A side file's suffix, `CAPTURE`, or None for a name that is neither.

    >>> suffix_of("cup.RGB.h5"), suffix_of("cup.v2.hdf5"), suffix_of("notes.json")
    ('.rgb.h5', '', None)
    """
    if (name := name.lower().replace(".hdf5", ".h5")).startswith("."):
        return None
    if name.endswith(SIDE_SUFFIXES):
        return next(filter(name.endswith, SIDE_SUFFIXES))
    return CAPTURE if name.endswith(".h5") else None


def stem_of(name: str) -> str:
    """What a capture's name shares with those of its side files."""
    return name.rsplit(".", 2 if suffix_of(name) else 1)[0]


@dataclass(frozen=True)
class Identity:
    """The ids that one of our files holds; all empty for a missing, damaged or foreign one."""

    capture_id: str = ""
    source: str = ""
    """Of maps: the name that their capture had when they were made."""
    sweep_id: str = ""
    """Of a ground truth: the id of the sweep behind it."""
    offload: Offload | None = None


def identity_of(path: Path) -> Identity:
    with contextlib.suppress(InputError):
        if stamp := stamp_of(path):
            return _read_identity(path.absolute(), stamp)
    return Identity()


@functools.lru_cache(2**18)
def _read_identity(path: Path, _stamp: Stamp) -> Identity:
    if path.suffix.lower() == ".json":
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            return Identity(str(json.loads(read_limited(path, MAX_BYTES, "ours"))["capture_id"]))
        return Identity()
    with open_hdf(path) as file:
        made_from = json.loads(file.attrs.get("made_from", "{}"))
        capture_id, source = str(file.attrs["capture_id"]), str(file.attrs.get("source", ""))
        return Identity(capture_id, source, str(made_from.get("sweep", "")), file.offload)


def owner_of(path: Path) -> str:
    """The id of the capture that a file is or belongs to; empty if the file does not say."""
    capture_id = identity_of(path).capture_id
    if not capture_id or suffix_of(path.name) != TRUTH_SWEEP:
        return capture_id
    # The sweep is taken before its shot, so only the ground truth knows them both.
    truth = identity_of(path.with_name(stem_of(path.name) + TRUTH))
    if truth.sweep_id == capture_id:
        return truth.capture_id
    return index_of(path).shots_by_sweep().get(capture_id, "")


class FolderIndex:
    """A folder as it was listed. Its files are opened only when their kind is asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._stamp = folder, stamp_of(folder)
        self._is_settled = abs(time.time() - (self._stamp or [0])[0] / 1e9) > SETTLING_S
        began_s = time.monotonic()
        self.names: list[str] = []
        with contextlib.suppress(OSError):
            self.names = sorted(os.listdir(folder))  # noqa: PTH208
        self._by_suffix: dict[str | None, list[str]] = {}
        for name in self.names:
            self._by_suffix.setdefault(suffix_of(name), []).append(name)
        captures = self._by_suffix.get(CAPTURE, ())
        self._inodes = {name: _inode(f"{folder}{os.sep}{name}") for name in captures}
        self._by_owner: dict[str, dict[str, list[Path]]] = {}
        self._shots: dict[str, str] | None = None
        self._good_until_s = time.monotonic()
        self._extend_validity(began_s)

    def paths(self, suffix: str) -> list[Path]:
        return [self.folder / name for name in self._by_suffix.get(suffix, ())]

    def by_owner(self, suffix: str) -> dict[str, list[Path]]:
        if suffix not in self._by_owner:
            began_s, found = time.monotonic(), {}
            for path in self.paths(suffix):
                found.setdefault(owner_of(path), []).append(path)
            self._by_owner[suffix] = found
            self._extend_validity(began_s)
        return self._by_owner[suffix]

    def shots_by_sweep(self) -> dict[str, str]:
        if self._shots is None:
            truths = map(identity_of, self.paths(TRUTH))
            self._shots = {truth.sweep_id: truth.capture_id for truth in truths}
        return self._shots

    def is_current_for(self, path: Path) -> bool:
        """Whether it is recent enough to find this file's relatives. Never after its renaming."""
        if suffix_of(path.name) == CAPTURE and self._inodes.get(path.name) != _inode(path):
            return False
        if len(self.names) > SMALL_FOLDER and time.monotonic() < self._good_until_s:
            return True
        return self._is_settled and self._stamp == stamp_of(self.folder)

    def _extend_validity(self, began_s: float) -> None:
        spent_s = time.monotonic() - began_s
        self._good_until_s += min(REUSE_FACTOR * spent_s, 60)


def _inode(path: Path | str) -> int | None:
    return stamp[3] if (stamp := stamp_of(path)) else None


@functools.lru_cache(64)
def _latest_index(folder: Path) -> list[FolderIndex]:
    return [FolderIndex(folder)]


def index_of(path: Path, anew: bool = False) -> FolderIndex:
    """The index of the folder in which this file lies."""
    latest = _latest_index(folder := path.absolute().parent)
    if anew or not latest[0].is_current_for(path):
        latest[0] = FolderIndex(folder)
    return latest[0]


def files_of(capture_id: str, suffix: str, near: Path) -> list[Path]:
    """The capture's files of one kind, under whatever name, in the folder of the file `near`."""
    found = index_of(near).by_owner(suffix).get(capture_id, []) if capture_id else []
    if any(owner_of(path) != capture_id for path in found):
        found = index_of(near, anew=True).by_owner(suffix).get(capture_id, [])
    return [near.with_name(path.name) for path in found]
