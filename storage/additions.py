"""Telling a maps file that stokeslab may replace from one that holds somebody's own work."""

from itertools import count
from pathlib import Path
from typing import Any

import h5py

from ..core.errors import DamagedError, InputError, NewerFormatError, StorageError, UnreadableError
from ..core.maps import CONVENTIONS, PLANE_NAMES
from ..core.stack import StackInfo
from ..core.wording import first_few
from .checksums import CHECKSUM
from .files import move_file, reporting_read_errors
from .hdf import file_kind, open_hdf
from .integrity import require_intact
from .placeholders import NOTE

_DATASETS = {"stokes", *PLANE_NAMES}
_ATTRIBUTES = {
    *("kind", "format_version", "software_version", "verdict", "json_attributes", CHECKSUM),
    *CONVENTIONS,
    *StackInfo.model_fields,
}
_NAMES_BESIDE_A_CAPTURE = (".maps.h5", ".truth.h5")
_FIRST_NAMES = (b"kind\0", b"format_version\0", b"crc32\0")
_HEADER_BYTES = 2**13


def users_work_in(path: Path) -> str:
    """A clause that says what a user added to a maps file; empty if nothing would be lost."""
    if not path.is_file():
        return ""
    try:
        with open_hdf(path, "maps") as file:
            added = _additions(file)
    except InputError as error:
        is_beside_capture = path.name.lower().endswith(_NAMES_BESIDE_A_CAPTURE)
        is_foreign = is_beside_capture and not _starts_like_ours(
            path, isinstance(error, DamagedError)
        )
        return "was not written by stokeslab" if is_foreign else ""
    listed = first_few([f"'{name}'" for name in added], 3)
    return f"holds {listed}, which stokeslab did not write" if added else ""


def require_replaceable(path: Path) -> None:
    """Refuse to put maps in the place of a capture, of newer maps, or of somebody's own work."""
    try:
        kind = file_kind(path)
    except NewerFormatError as error:
        raise StorageError(error.cause, "Update stokeslab, or use another name.") from error
    except UnreadableError as error:  # it may be a capture
        raise StorageError(error.cause, error.remedy) from error
    except InputError:
        kind = "maps"
    if kind != "maps":
        raise StorageError(f"{path} is a capture, which maps never replace.", "Use another name.")
    if work := users_work_in(path):
        raise StorageError(
            f"{path} {work}, so it is left as it is.",
            "Move it to another folder, and try again.",
        )


def set_aside_if_changed(path: Path) -> Path | None:
    """Move away maps that open but fail their checksums, and return their new path.

    A user's edit cannot be told from damage, so such a file is never overwritten.
    """
    try:
        file_kind(path)
    except InputError:
        return None
    try:
        require_intact(path)
    except DamagedError:
        names = (f"{path.name}.changed" + (f"-{n}" if n > 1 else "") for n in count(1))
        aside = next(free for free in map(path.with_name, names) if not free.exists())
        move_file(path, aside)
        return aside
    return None


def _additions(file: Any) -> list[str]:
    added = [name for name in file.attrs if name not in _ATTRIBUTES]
    for name in (root := file["/"]):
        if name in _DATASETS and isinstance(root[name], h5py.Dataset):
            added += (f"{name}/{key}" for key in root[name].attrs if key != CHECKSUM)
        elif not (name == NOTE and file.offload):
            added.append(name)
    return added


def _starts_like_ours(path: Path, is_damaged_hdf: bool) -> bool:
    """Maps that were cut short no longer open, but their first bytes still name our attributes."""
    with reporting_read_errors(path), path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    is_stub = not start.strip(b"\0") or (is_damaged_hdf and len(start) < _HEADER_BYTES)
    return is_stub or all(name in start for name in _FIRST_NAMES)
