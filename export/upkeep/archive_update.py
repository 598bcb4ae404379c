"""One run's changes to an archive, in an order that leaves its record true after a kill."""

import contextlib
import time
from collections.abc import Generator
from datetime import datetime, timezone
from pathlib import Path

from natsort import natsorted

from ...core.control import RunControl, now_utc
from ...core.errors import StorageError
from ...storage import archive_record
from ...storage.records import save_record
from ..jobs.runner import JobOutcome, run_jobs
from .archive_copying import CopyJob, require_disk, store
from .archive_retiring import ArchiveMoves, plan_moves
from .verification import JOB_BYTES

SAVE_EVERY_S = 5.0
CopyOutcome = JobOutcome[CopyJob, tuple[archive_record.ArchivedFile, bool]]


class ArchiveUpdate:
    """Its caller is the record's sole writer. With a `backup_id`, no other disk is written to."""

    def __init__(self, project: Path, folder: Path, backup_id: str = "") -> None:
        self.project, self.folder = project, folder
        self._backup = (folder, backup_id) if backup_id else None
        record = archive_record.load_archive_record(folder)
        self.files = dict(record.files) if record else {}
        self.is_completed = bool(record and record.completed_utc)
        self.saved_s = time.monotonic()
        self._cleared_ids = set(record.cleared_ids if record else ())
        self._run = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")

    def require_disk(self) -> None:
        require_disk(self._backup)

    def save(self, completed: bool = False) -> None:
        record = archive_record.ArchiveRecord(
            source=str(self.project),
            completed_utc=now_utc() if completed else "",
            files=dict(natsorted(self.files.items())),
            cleared_ids=tuple(sorted(self._cleared_ids)),
        )
        self.require_disk()
        save_record(self.folder / archive_record.RECORD_NAME, record)
        self.is_completed, self.saved_s = completed, time.monotonic()

    def tidy(self, names: list[str]) -> ArchiveMoves:
        """Rename and set aside, until the archive exports what a project of these files does."""
        tidying = plan_moves(self.project, names, self.folder, self._cleared_ids, self._run)
        self._cleared_ids = tidying.cleared_ids
        # Taken off the record before they move, so that after a kill it names no file that is gone.
        moved = {old: self.files.pop(old) for old, _ in tidying.moves if old in self.files}
        self.save()
        tidying.carry_out(self.folder)
        self.files |= {new: moved[old] for old, new in tidying.removed.items() if old in moved}
        self.save()
        return tidying

    def store(
        self, sources: dict[str, Path], workers: int | None, control: RunControl
    ) -> Generator[CopyOutcome, None, None]:
        """Copy those of the files that differ, and read all back. Keys are names in the archive."""
        folder, earlier = self.folder, self.folder / archive_record.SUPERSEDED / self._run
        jobs = [
            CopyJob(name, path, folder / name, earlier / name, self.files.get(name), self._backup)
            for name, path in sources.items()
        ]
        outcomes = run_jobs(store, jobs, workers=workers, control=control, job_bytes=JOB_BYTES)
        try:
            for outcome in outcomes:
                if outcome.result:
                    self.files[outcome.job.name] = outcome.result[0]
                if time.monotonic() > self.saved_s + SAVE_EVERY_S:
                    self.save()
                yield outcome
        except BaseException:
            outcomes.close()
            with contextlib.suppress(StorageError):
                self.save()
            raise
