"""A verified, compressed copy of a project, and the answer to: may its disk be cleared?"""

import contextlib
import os
import shutil
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from natsort import natsorted

from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl, now_utc
from ...core.errors import InputError, StorageError
from ...storage import archive_record
from ...storage.additions import users_work_in
from ...storage.capture_writer import sole_writer
from ...storage.entry import may_be_capture
from ...storage.files import (
    PathLike,
    atomic_output,
    file_sha256,
    format_bytes,
    remove_leftovers,
    reporting_read_errors,
    reporting_write_errors,
    require_free_space,
    require_writable,
)
from ...storage.integrity import our_kind, require_intact
from ...storage.owners import MAPS, stamp_of, suffix_of
from ...storage.packing import hold_the_same, pack
from ...storage.records import save_record
from ...storage.windows import once_free
from ..jobs.captures import as_paths, holds_captures
from ..jobs.runner import require_runnable, run_jobs
from .archive_needs import files_needed
from .archive_retiring import plan_moves
from .verification import JOB_BYTES, require_readable_record

_UNPACKED_KINDS = (None, "maps")  # the noise of maps hardly shrinks
SAVE_EVERY_S = 5.0
LEAST_SHARE = 0.4
"""The least share of its size that a compressed capture keeps, because of its noise."""


@dataclass(frozen=True)
class ArchiveReport:
    project: Path
    folder: Path
    files: int
    copied: int
    """How many files were copied now. The others were there already, and were read back."""
    source_bytes: int
    archive_bytes: int
    same_disk: bool
    problems: dict[Path, str]
    removed: tuple[Path, ...] = ()
    """Where the copies now lie of captures that were deleted from the project."""
    cleared: int = 0
    """How many captures the archive has from before the project's folder was cleared."""

    @property
    def may_clear(self) -> bool:
        return not self.problems and not self.same_disk

    @property
    def summary(self) -> str:
        text = (
            f"Files verified in {self.folder}: {self.files:,}, of which {self.copied:,} were "
            f"copied now. They take {format_bytes(self.archive_bytes)} in place of "
            f"{format_bytes(self.source_bytes)}."
        )
        if self.removed:
            text += (
                f" Captures that are no longer in the project: {len(self.removed):,}. They are "
                f"kept in {self.removed[0].parent}, and left out when the archive is exported."
            )
        if self.cleared:
            text += f" Captures from before the project was cleared: {self.cleared:,}."
        return text

    @property
    def advice(self) -> str:
        if self.problems:
            return f"Do NOT clear {self.project} yet. Settle the problems, then archive again."
        if self.same_disk:
            return (
                "The archive is complete, but lies on the project's own disk: do NOT clear that "
                f"disk. Only the folder {self.project} may be deleted."
            )
        return f"The archive is complete. {self.project} may be cleared from the lab disk."


@dataclass(frozen=True)
class _Job:
    name: str
    source: Path
    target: Path
    earlier: Path
    """Where the target goes if it holds another version."""
    known: archive_record.ArchivedFile | None


def archive_project(
    project: PathLike,
    folder: PathLike,
    *,
    workers: int | None = None,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> ArchiveReport:
    """Copy a project's new and changed files into `folder`, and read every copy back.

    What the project no longer has is moved aside within the archive. Calibrations and weights
    that its shots need from outside it are copied along. The project is only read. The result's
    `may_clear` says whether it may now be deleted from its disk.
    """
    require_runnable(workers, None)
    project, folder = as_paths(project)[0].resolve(), Path(folder).resolve()
    _require_suitable(project, folder)
    with reporting_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder / archive_record.RECORD_NAME):
        return _archive(project, folder, workers, on_progress, control)


def _archive(
    project: Path, folder: Path, workers: int | None, on_progress: OnProgress, control: RunControl
) -> ArchiveReport:
    record = archive_record.load_archive_record(folder)
    files = dict(record.files) if record else {}
    run = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")
    stamps = {path: stamp_of(path) for path in archive_record.files_below(project)}
    names = [path.relative_to(project).as_posix() for path in stamps]
    tidying = plan_moves(project, names, folder, set(record.cleared_ids if record else ()), run)

    def save(completed_utc: str = "") -> float:
        about = archive_record.ArchiveRecord(
            source=str(project),
            completed_utc=completed_utc,
            files=dict(natsorted(files.items())),
            cleared_ids=tuple(sorted(tidying.cleared_ids)),
        )
        save_record(folder / archive_record.RECORD_NAME, about)
        return time.monotonic()

    # Taken off the record before they move, so that after a kill it names no file that is gone.
    moved = {old: files.pop(old) for old, _ in tidying.moves if old in files}
    save()
    tidying.carry_out(folder)
    files |= {new: moved[old] for old, new in tidying.removed.items() if old in moved}
    save()
    earlier = folder / archive_record.SUPERSEDED / run
    sources = files_needed(project, list(stamps)) | dict(zip(names, stamps, strict=True))
    jobs = [_Job(n, path, folder / n, earlier / n, files.get(n)) for n, path in sources.items()]
    new_bytes = sum(_size_and_time(job.source)[0] for job in jobs if not job.target.exists())
    require_free_space(folder, int(LEAST_SHARE * new_bytes))
    problems: dict[Path, str] = {}
    verified: dict[Path, archive_record.ArchivedFile] = {}
    copied, saved_s = 0, time.monotonic()
    on_progress(0, len(jobs))
    try:
        outcomes = run_jobs(_store, jobs, workers=workers, control=control, job_bytes=JOB_BYTES)
        for done, outcome in enumerate(outcomes, 1):
            job = outcome.job
            if outcome.result:
                files[job.name] = verified[job.source] = outcome.result[0]
                copied += outcome.result[1]
            else:
                problems[job.source] = outcome.problem
            if time.monotonic() > saved_s + SAVE_EVERY_S:
                saved_s = save()
            on_progress(done, len(jobs))
    except BaseException:
        with contextlib.suppress(StorageError):
            save()
        raise
    for path in {*stamps, *archive_record.files_below(project)}:  # someone may have gone on working
        if path not in problems and (path not in stamps or stamps[path] != stamp_of(path)):
            problems[path] = f"{path} appeared, changed or went while the archive was being made."
    save("" if problems else now_utc())
    return ArchiveReport(
        project,
        folder,
        len(verified),
        copied,
        sum(file.source_bytes for file in verified.values()),
        sum(file.size_bytes for file in verified.values()),
        on_one_disk(project, folder),
        dict(natsorted(problems.items())),
        tuple(folder / new for new in tidying.removed.values() if may_be_capture(Path(new).name)),
        len(tidying.cleared_ids),
    )


def on_one_disk(first: Path, second: Path) -> bool:
    return first.stat().st_dev == second.stat().st_dev


def _require_suitable(project: Path, folder: Path) -> None:
    if not project.is_dir() or not holds_captures(project):
        raise InputError(f"{project} is not a folder of captures.", "Give the project's folder.")
    if folder.is_relative_to(project) or project.is_relative_to(folder):
        raise InputError(
            "The archive and the project must not lie inside each other.",
            "Choose a folder on another disk.",
        )
    require_writable(folder / archive_record.RECORD_NAME, overwrite=True)
    if not folder.exists() or archive_record.load_archive_record(folder):
        return
    if any(path.name[0] != "." for path in archive_record.files_below(folder)):
        raise InputError(f"{folder} is neither empty nor an archive.", "Give a new folder.")


def _size_and_time(path: Path) -> tuple[int, int]:
    """Size and modification time; zeros for an unreadable file, whose own job reports it."""
    with contextlib.suppress(OSError):
        return (status := path.stat()).st_size, status.st_mtime_ns
    return 0, 0


def _store(job: _Job) -> tuple[archive_record.ArchivedFile, bool]:
    """The verified copy's record, and whether it was written now."""
    source, target, known = job.source, job.target, job.known
    with reporting_read_errors(source):
        source.stat()
    if not source.is_file():
        raise InputError(f"{source} is a link to a folder, or no file.", "Copy it yourself.")
    size_bytes, modified_ns = _size_and_time(source)
    source_sha256 = file_sha256(source)  # an edit may keep both size and time
    if known and known.source_sha256 == source_sha256 and _read_back(target) == known.sha256:
        _copy_time(modified_ns, target)
        return known, False
    remove_leftovers(target.parent)
    try:
        if kind := our_kind(source):
            require_intact(source)
        else:
            require_readable_record(source)
    except InputError as error:
        if not target.exists():  # most of it is still good; an earlier copy may be better
            _copy(job, None)
        raise InputError(error.cause, f"{error.remedy} The archive keeps what it has.") from error
    if copied := not _is_copy(source, target, kind):
        _copy(job, kind)
    _copy_time(modified_ns, target)
    return archive_record.ArchivedFile(
        sha256=file_sha256(target),
        size_bytes=_size_and_time(target)[0],
        source_bytes=size_bytes,
        source_modified_ns=modified_ns,
        source_sha256=source_sha256,
    ), copied


def _copy_time(modified_ns: int, target: Path) -> None:
    """Give the copy its source's time, since the later of two reviews of a capture counts."""
    with contextlib.suppress(OSError):
        os.utime(target, ns=(modified_ns, modified_ns))


def _copy(job: _Job, kind: str | None) -> None:
    source, target = job.source, job.target
    with reporting_read_errors(source):
        source.open("rb").close()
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
        _forget_cached(copy)
        return hold_the_same(source, copy)
    return False


def _read_back(path: Path) -> str | None:
    with contextlib.suppress(InputError, OSError):
        _forget_cached(path)
        return file_sha256(path)
    return None


def _forget_cached(path: Path) -> None:
    """Make the next read come from the disk and not from memory, where Linux allows."""
    if advise := getattr(os, "posix_fadvise", None):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            advise(file.fileno(), 0, 0, vars(os)["POSIX_FADV_DONTNEED"])
