"""Freeing the lab disk of the pixels that the backup holds, and bringing them back."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ...core import remedies
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import CancelledError, InputError, StokeslabError, StorageError
from ...core.wording import counted
from ...storage.additions import users_work_in
from ...storage.archive_record import ArchivedFile
from ...storage.backup_setting import BackupSetting
from ...storage.capture_writer import sole_writer
from ...storage.entry import capture_paths, read_entry
from ...storage.files import atomic_output, format_bytes, require_free_space
from ...storage.integrity import require_intact
from ...storage.offloaded import offload_of, pixel_datasets, write_placeholder
from ...storage.owners import CAPTURE, MAPS, TRUTH, TRUTH_SWEEP, stamp_of, suffix_of
from ...storage.packing import hold_the_same, pack
from ...storage.placeholders import Offload
from ...storage.side_files import side_paths
from ..jobs.paths import CapturePaths, as_paths
from ..processing.thumbnails import thumbnail_jpeg
from .archive import on_one_disk
from .archive_copying import BackupAbsentError, forget_cached, size_and_time
from .archive_update import ArchiveUpdate
from .backup_folder import backup_of, found_if_new
from .backup_pass import BackupBusyError, store_one, tidy_if_needed, updating
from .backup_status import Ledger, sources_of, stamps_of

_LARGE = (CAPTURE, MAPS, TRUTH, TRUTH_SWEEP)
BUSY_POLL_S = 0.5


@dataclass(frozen=True)
class OffloadReport:
    brought_back: bool
    captures: list[Path] = field(default_factory=list)
    """Those whose files were offloaded, or brought back, now."""
    file_bytes: list[int] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)
    """Partial sweeps stay, since only the original can be resumed."""
    problems: dict[Path, str] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        captures, size = counted(len(self.captures), "capture"), format_bytes(sum(self.file_bytes))
        text = f"Offloaded {captures}, which freed {size}."
        if self.brought_back:
            text = f"Brought back {captures}, of {size}."
        if self.unfinished:
            text += f" Left on the disk: {counted(len(self.unfinished), 'partial sweep')}."
        if self.problems:
            text += f" Left as they were, for a problem: {len(self.problems):,}."
        return text


def offload_captures(
    sources: CapturePaths,
    *,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> OffloadReport:
    """Leave the frames and maps of captures, or of a project's, in the project's backup alone.

    Each capture's files are first copied if need be, and read back from the backup's disk. Small
    placeholders keep their names, so that every reader takes them as before.
    """
    paths, report = _captures_in(sources), OffloadReport(brought_back=False)
    with contextlib.ExitStack() as held:
        updates = {
            project: held.enter_context(_backup_to_offload_to(project, control))
            for project in sorted({path.parent for path in paths})
        }

        def offload(path: Path) -> list[int]:
            return _offload(path, *updates[path.parent], report, control)

        _work_through(paths, offload, report, on_progress, control)
    return report


def bring_back(
    sources: CapturePaths,
    *,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> OffloadReport:
    """Put offloaded captures back on the lab disk, compressed. The backup keeps its copies."""
    report = OffloadReport(brought_back=True)

    def bring(path: Path) -> list[int]:
        return [_bring_back(file) for file in (path, *side_paths(path)) if offload_of(file)]

    _work_through(_captures_in(sources), bring, report, on_progress, control)
    return report


def _captures_in(sources: CapturePaths) -> list[Path]:
    paths: list[Path] = []
    for path in as_paths(sources):
        if path.is_dir():
            paths += capture_paths(path.resolve())
        elif suffix_of(path.name) == CAPTURE:
            paths.append(path.parent.resolve() / path.name)
        else:
            raise InputError(f"{path} is not a capture.", "Give captures, or their project.")
    if not paths:
        raise InputError("There is no capture.", "Give captures, or their project.")
    return list(dict.fromkeys(paths))


def _work_through(
    paths: list[Path],
    work: Callable[[Path], list[int]],
    report: OffloadReport,
    on_progress: OnProgress,
    control: RunControl,
) -> None:
    for done, path in enumerate(paths):
        on_progress(done, len(paths))
        control.check()
        try:
            with sole_writer(path):
                if file_bytes := work(path):
                    report.captures.append(path)
                    report.file_bytes.extend(file_bytes)
        except (CancelledError, BackupAbsentError):
            raise
        except StokeslabError as error:
            report.problems[path] = str(error)
    on_progress(len(paths), len(paths))


@contextlib.contextmanager
def _backup_to_offload_to(
    project: Path, control: RunControl
) -> Iterator[tuple[ArchiveUpdate, BackupSetting]]:
    if not (setting := backup_of(project)):
        raise InputError(f"{project} has no backup to offload to.", remedies.CHOOSE_BACKUP)
    setting = found_if_new(project, setting)
    with contextlib.ExitStack() as held:
        while True:
            with contextlib.suppress(BackupBusyError):  # the background copier is at work
                update = held.enter_context(updating(project, setting))
                break
            control.wait(BUSY_POLL_S)
        if on_one_disk(project, update.folder):
            raise InputError(
                f"The backup {update.folder} lies on the project's own disk.",
                "Choose a backup on another disk, and offload to that.",
            )
        was_completed = update.is_completed
        tidy_if_needed(update, Ledger(setting), stamps_of(sources_of(project)))
        yield update, setting
        update.save(completed=was_completed)


def _offload(
    path: Path,
    update: ArchiveUpdate,
    setting: BackupSetting,
    report: OffloadReport,
    control: RunControl,
) -> list[int]:
    """The bytes freed by each file. Nothing is replaced unless all the capture's are verified."""
    if not (entry := read_entry(path)):
        return []
    if not (capture := entry.capture):
        raise InputError(entry.problem)
    if capture.ending != "completed":
        report.unfinished.append(path)
        return []
    stamps = {file: stamp_of(file) for file in (*side_paths(path), path) if not offload_of(file)}
    if not (large := [file for file in stamps if _may_go(file)]):
        return []
    for file in stamps:
        if problem := store_one(update, file.name, file, control):
            update.require_disk()
            raise InputError(problem)
    update.save()
    _sync_names(update.folder)
    thumbnail_jpeg(capture)
    freed, ledger = [], Ledger(setting)
    for file in large:
        copy = update.files[file.name]
        if on_one_disk(file, update.folder / file.name):  # through a link
            raise InputError(f"The copy of {file} lies on its own disk.", "Remove the link.")
        _replace(file, stamps[file], partial(_write_placeholder, file, setting, copy))
        freed.append(copy.source_bytes - size_and_time(file)[0])
        if stamp := stamp_of(file):
            ledger.stamps[file.name] = stamp
    ledger.save()
    return freed


def _may_go(file: Path) -> bool:
    return suffix_of(file.name) in _LARGE and not (file.is_symlink() or _has_users_work(file))


def _has_users_work(file: Path) -> bool:
    return suffix_of(file.name) in (MAPS, TRUTH) and bool(users_work_in(file))


def _write_placeholder(file: Path, setting: BackupSetting, copy: ArchivedFile, to: Path) -> None:
    note = Offload(
        folder=setting.folder,
        backup_id=setting.backup_id,
        name=file.name,
        size_bytes=copy.size_bytes,
        source_bytes=copy.source_bytes,
        source_modified_ns=size_and_time(file)[1],
        source_sha256=copy.source_sha256,
        datasets=pixel_datasets(file),
    )
    write_placeholder(file, to, note)
    # As a reader will: through the placeholder to the backup, against the frames' own checksums.
    require_intact(to)


def _bring_back(file: Path) -> int:
    def write(to: Path) -> None:
        pack(file, to)
        forget_cached(to)
        if not hold_the_same(file, to):
            raise StorageError(f"The copy of {file} reads back differently.", "Check the disk.")
        os.utime(to, ns=(modified_ns, modified_ns))

    note, stamp, modified_ns = offload_of(file), stamp_of(file), size_and_time(file)[1]
    require_free_space(file, note.size_bytes if note else 0)
    require_intact(file)
    _replace(file, stamp, write)
    return size_and_time(file)[0]


def _replace(file: Path, stamp: object, write: Callable[[Path], None]) -> None:
    with atomic_output(file, overwrite=True) as temporary:
        write(temporary)
        if stamp_of(file) != stamp:
            raise StorageError(f"{file} changed meanwhile, so it stays.", "Try again.")


def _sync_names(folder: Path) -> None:
    """Make the copies' names outlast a power cut. Windows cannot open a folder, nor needs to."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
