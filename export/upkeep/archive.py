"""A verified, compressed copy of a project, and the answer to: may its disk be cleared?"""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError
from ...storage import archive_record
from ...storage.capture_writer import sole_writer
from ...storage.entry import may_be_capture
from ...storage.files import (
    PathLike,
    format_bytes,
    reporting_write_errors,
    require_free_space,
    require_writable,
)
from ...storage.offloaded import offload_of
from ...storage.owners import stamp_of
from ..jobs.paths import as_paths, holds_captures
from ..jobs.runner import require_runnable
from .archive_copying import size_and_time
from .archive_needs import files_needed
from .archive_update import ArchiveUpdate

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
    if not project.is_dir() or not holds_captures(project):
        raise InputError(f"{project} is not a folder of captures.", "Give the project's folder.")
    require_suitable(project, folder)
    with reporting_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder / archive_record.RECORD_NAME):
        return _archive(project, folder, workers, on_progress, control)


def _archive(
    project: Path, folder: Path, workers: int | None, on_progress: OnProgress, control: RunControl
) -> ArchiveReport:
    update = ArchiveUpdate(project, folder)
    stamps = {path: stamp_of(path) for path in archive_record.files_below(project)}
    names = [path.relative_to(project).as_posix() for path in stamps]
    tidying = update.tidy(names)
    sources = files_needed(project, list(stamps)) | dict(zip(names, stamps, strict=True))
    new = (source for name, source in sources.items() if not (folder / name).exists())
    require_free_space(folder, sum(map(least_bytes, new)))
    problems: dict[Path, str] = {}
    verified: dict[Path, archive_record.ArchivedFile] = {}
    copied = 0
    on_progress(0, len(sources))
    with contextlib.closing(update.store(sources, workers, control)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            if outcome.result:
                verified[outcome.job.source] = outcome.result[0]
                copied += outcome.result[1]
            else:
                problems[outcome.job.source] = outcome.problem
            on_progress(done, len(sources))
    for path in {*stamps, *archive_record.files_below(project)}:  # someone may have gone on working
        if path not in problems and (path not in stamps or stamps[path] != stamp_of(path)):
            problems[path] = f"{path} appeared, changed or went while the archive was being made."
    update.save(completed=not problems)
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


def least_bytes(source: Path) -> int:
    """The least room that a file's copy takes."""
    if offload := offload_of(source):
        return offload.size_bytes
    return int(LEAST_SHARE * size_and_time(source)[0])


def on_one_disk(first: Path, second: Path) -> bool:
    return first.stat().st_dev == second.stat().st_dev


def require_apart(project: Path, folder: Path) -> None:
    if folder.is_relative_to(project) or project.is_relative_to(folder):
        raise InputError(
            "The archive and the project must not lie inside each other.",
            "Choose a folder on another disk.",
        )


def require_suitable(project: Path, folder: Path) -> None:
    require_apart(project, folder)
    require_writable(folder / archive_record.RECORD_NAME, overwrite=True)
    if not folder.exists() or archive_record.load_archive_record(folder):
        return
    if any(path.name[0] != "." for path in archive_record.files_below(folder)):
        raise InputError(f"{folder} is neither empty nor an archive.", "Give a new folder.")
