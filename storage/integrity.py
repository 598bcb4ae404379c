"""Reading one of our files whole, against the checksums that it was written with."""

import contextlib
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core.errors import InputError
from ..core.findings import Finding
from ..core.rig import ROLES
from .checksums import CHECKSUM, attributes_checksum, checksum, frame_checksum
from .hdf import READ_LOCKING, file_kind, open_hdf
from .shapes import require_shapes

NAMED_FAULTS = 6
_GROUPS = {
    "sweep": {"": "frame {}", "repeat/": "the repeated frame", "rgb/": "the RGB frame"},
    "rgb": {"rgb/": "the RGB frame"},
}
_NEEDED = {"shot": ROLES, "maps": ("stokes", "dolp", "aolp", "valid")}


def require_intact(path: Path, rgb_only: bool = False) -> int:
    """Returns the count of raw frames that were read; `InputError` names what has changed."""
    with open_hdf(path) as file:
        require_shapes(file)
        kind = str(file.attrs["kind"])
        faults = [] if file.attrs[CHECKSUM] == attributes_checksum(file) else ["its attributes"]
        if kind in _GROUPS:
            groups = _GROUPS["rgb" if rgb_only else kind].items()
            frames = sum(_check_frames(file, *group, faults) for group in groups)
        else:
            frames = len(ROLES) * (kind == "shot")
            names = sorted({*file, *_NEEDED[kind]})
            faults += [f"'{name}'" for name in names if not _dataset_holds(file[name])]
    if faults:
        more = len(faults) - NAMED_FAULTS
        listed = ", ".join(faults[:NAMED_FAULTS]) + f" and {more} more" * (more > 0)
        raise InputError(
            f"{path} is damaged: {listed} changed after being written.",
            "stokeslab batch makes maps again."
            if kind == "maps"
            else "Restore it from another copy, or take it again.",
        )
    return frames


def damage_findings(path: Path) -> tuple[Finding, ...]:
    """For work that goes on with a damaged capture, to save what it still holds."""
    try:
        require_intact(path)
    except InputError as error:
        return (
            Finding(code="damaged", severity="retake", message=error.cause, remedy=error.remedy),
        )
    return ()


def _dataset_holds(dataset: Any) -> bool:
    total = 0
    try:
        for part in dataset if dataset.ndim == 4 else [dataset[()]]:
            total = checksum(part, total)
    except OSError:  # a compressed block that does not unpack
        return False
    return bool(dataset.attrs[CHECKSUM] == total)


def _check_frames(file: Any, group: str, title: str, faults: list[str]) -> int:
    members = file[group or "/"]
    frames = members["frames"]
    columns = {
        name: item[:]
        for name, item in members.items()
        if name not in ("frames", "log") and getattr(item, "ndim", 0)
    }
    flags = columns["done"]
    # A frame's checksum is stored ahead of its flag, so only a kill leaves one without the other.
    completed = "ending" in file and file["ending"][()] == b"completed"
    lost = (flags > 1) | (completed & (flags == 0) & (columns[CHECKSUM] != 0))
    for index in np.flatnonzero(lost | (flags == 1)).tolist():
        entries = {name: column[index] for name, column in columns.items()}
        try:
            holds = frame_checksum(entries | {"frames": frames[index]}) == entries[CHECKSUM]
        except OSError:
            holds = False
        if lost[index] or not holds:
            faults.append(title.format(index))
    return int(np.count_nonzero(flags))


def our_kind(path: Path) -> str | None:
    """None for another program's file; `InputError` for a damaged one that is named like ours."""
    if path.suffix.lower() not in (".h5", ".hdf5") or path.name.startswith("."):
        return None
    with (
        contextlib.suppress(OSError, RuntimeError, KeyError),
        h5py.File(path, "r", locking=READ_LOCKING) as file,
    ):
        if "json_attributes" not in file.attrs and CHECKSUM not in file.attrs:
            return None
    return file_kind(path)
