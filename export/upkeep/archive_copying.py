"""Bringing one file into an archive, and reading its copy back."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...core import remedies
from ...core.errors import InputError, StorageError
from ...storage import archive_record
from ...storage.additions import users_work_in
from ...storage.backup_setting import is_backup
from ...storage.files import atomic_output, file_sha256, remove_leftovers, reporting_read_errors
from ...storage.integrity import our_kind, require_intact
from ...storage.offloaded import offload_of
from ...storage.owners import MAPS, suffix_of
from ...storage.packing import hold_the_same, pack
from ...storage.windows import once_free
from .verification import require_readable_record

_UNPACKED_KINDS = (None, "maps")  # the noise of maps hardly shrinks


class BackupAbsentError(StorageError):
    """The backup's folder is not there, or another lies in its place."""


@dataclass(frozen=True)
class CopyJob:
    name: str
    source: Path
    target: Path
    earlier: Path
    """Where the target goes if it holds another version."""
    known: archive_record.ArchivedFile | None
    backup: tuple[Path, str] | None = None
    """The folder and the id of a backup, whose disk may be taken away at any time."""


def require_disk(backup: tuple[Path, str] | None) -> None:
    """Called before each write, which would otherwise fill the mount point of a disk that left."""
    if backup and not is_backup(*backup):
        folder, backup_id = backup
        remedy = f"Connect it, and the backup catches up. {remedies.NEW_DISK}"
        if not backup_id:
            remedy = f"Connect it, or make the folder {folder.parent}, and the backup begins."
        raise BackupAbsentError(f"The backup's disk is not at {folder}.", remedy)


def size_and_time(path: Path) -> tuple[int, int]:
    """Size and modification time; zeros for an unreadable file, whose own job reports it."""
    with contextlib.suppress(OSError):
        return (status := path.stat()).st_size, status.st_mtime_ns
    return 0, 0


def store(job: CopyJob) -> tuple[archive_record.ArchivedFile, bool]:
    """The verified copy's record, and whether it was written now."""
    source, target, known = job.source, job.target, job.known
    with reporting_read_errors(source):
        source.stat()
    if not source.is_file():
        raise InputError(f"{source} is a link to a folder, or no file.", "Copy it yourself.")
    size_bytes, modified_ns = size_and_time(source)
    source_sha256 = file_sha256(source)  # an edit may keep both size and time
    contents = {source_sha256}
    if (offload := offload_of(source)) and offload.source_modified_ns == modified_ns:
        contents.add(offload.source_sha256)
    if known and known.source_sha256 in contents and _read_back(target) == known.sha256:
        _copy_time(modified_ns, target)
        return known, False
    remove_leftovers(target.parent)
    try:
        if kind := our_kind(source):
            require_intact(source)
        else:
            require_readable_record(source)
    except InputError as error:
        if not (offload or target.exists()):  # most is still good; an earlier copy may be better
            _copy(job, None)
        raise InputError(error.cause, f"{error.remedy} The archive keeps what it has.") from error
    if offload:  # never copied as it is: packing reads through it to the pixels
        kind = "placeholder"
    if copied := not _is_copy(source, target, kind):
        _copy(job, kind)
    _copy_time(modified_ns, target)
    return archive_record.ArchivedFile(
        sha256=file_sha256(target),
        size_bytes=size_and_time(target)[0],
        source_bytes=size_bytes,
        source_modified_ns=modified_ns,
        source_sha256=source_sha256,
    ), copied


def _copy_time(modified_ns: int, target: Path) -> None:
    """Give the copy its source's time, since the later of two reviews of a capture counts."""
    with contextlib.suppress(OSError):
        os.utime(target, ns=(modified_ns, modified_ns))


def _copy(job: CopyJob, kind: str | None) -> None:
    source, target = job.source, job.target
    with reporting_read_errors(source):
        source.open("rb").close()
    require_disk(job.backup)
    with atomic_output(target, overwrite=True) as temporary:
        (shutil.copyfile if kind in _UNPACKED_KINDS else pack)(source, temporary)
        if not _is_copy(source, temporary, kind):
            raise StorageError(
                f"The copy of {source} reads back differently.",
                "Let whatever writes to it finish, check the archive's disk, and archive again.",
            )
        if target.exists() and (suffix_of(target.name) != MAPS or users_work_in(target)):
            job.earlier.parent.mkdir(parents=True, exist_ok=True)
            once_free(target.replace, job.earlier)


def _is_copy(source: Path, copy: Path, kind: str | None) -> bool:
    if kind in _UNPACKED_KINDS:
        return _read_back(copy) == file_sha256(source)
    with contextlib.suppress(InputError, OSError):
        forget_cached(copy)
        return hold_the_same(source, copy)
    return False


def _read_back(path: Path) -> str | None:
    with contextlib.suppress(InputError, OSError):
        forget_cached(path)
        return file_sha256(path)
    return None


def forget_cached(path: Path) -> None:
    """Make the next read come from the disk and not from memory, where Linux allows."""
    if advise := getattr(os, "posix_fadvise", None):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            advise(file.fileno(), 0, 0, vars(os)["POSIX_FADV_DONTNEED"])
