"""An archive's list of its files, and which of a folder's files an archive takes."""

import os
from pathlib import Path
from typing import ClassVar, Literal, NoReturn

from natsort import natsorted

from ..core.formats import Format, only_added
from ..core.model import Model
from .backup_setting import SETTING_NAME
from .files import reporting_read_errors
from .records import load_record

RECORD_NAME = "stokeslab-archive.json"
SUPERSEDED = "superseded"
"""The archive's folder for earlier versions of files that have since changed."""
REMOVED = "removed-"
"""With a run's time, the archive's folder for captures that were deleted from the project."""


class ArchivedFile(Model):
    sha256: str
    """Of the copy."""
    size_bytes: int
    source_bytes: int
    source_modified_ns: int
    source_sha256: str = ""


class ArchiveRecord(Model):
    FORMAT: ClassVar[Format] = Format(only_added)

    kind: Literal["record of an archive"] = "record of an archive"
    source: str
    completed_utc: str = ""
    """Empty while a run is unfinished, and after one that met a problem."""
    files: dict[str, ArchivedFile] = {}  # noqa: RUF012 (pydantic copies it)
    cleared_ids: tuple[str, ...] = ()
    """The captures from before the project's folder was cleared, which later runs leave alone."""


def is_set_aside(name: str) -> bool:
    """Whether this file of an archive lies among those that its project no longer has."""
    top, below, _ = name.partition("/")
    return bool(below) and (top == SUPERSEDED or top.startswith(REMOVED))


def load_archive_record(folder: Path) -> ArchiveRecord | None:
    path = folder / RECORD_NAME
    return load_record(path, ArchiveRecord) if path.exists() else None


def files_below(folder: Path) -> list[Path]:
    """The files to archive: all but caches, locks and unfinished ones. Links are not followed."""
    return natsorted(folder / name for name in names_below(folder))


def names_below(folder: Path) -> list[str]:
    """Those files' names from the folder on, with forward slashes and in no order."""

    def fail(error: OSError) -> NoReturn:
        with reporting_read_errors(Path(error.filename)):
            raise error

    found: list[str] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if name != ".thumbnails"]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        below = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += (
            below + name
            for name in names + links
            if not (name.startswith(".") and name.endswith((".part", ".lock")))
        )
    return [name for name in found if name not in (RECORD_NAME, SETTING_NAME)]
