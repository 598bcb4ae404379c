"""The open project and its captures, with every disk access on a worker."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from ...core.errors import StokeslabError
from ...core.settings import Settings
from ...core.wording import counted
from ...export.jobs.captures import select_finished
from ...export.sets.planning import SetPlan, choose_captures
from ...storage.entry import Entry
from ...storage.files import free_bytes
from ...storage.listing import Listing
from ...storage.project import Project
from ...storage.review import Review, change_review, undo_review
from ...storage.shot_file import AnyCapture
from .workers import Worker

log = logging.getLogger(__name__)

SAVE_DELAY_MS = 500
DISK_POLL_MS = 10_000
INDEX_DELAY_MS = 5000
"""The wait before a rescan, since the index leaves out files that were only just written."""
READ_AT_ONCE = 10
"""How many captures one job reads, so that other work on the disk need not wait long."""
SHOWN_GROWTH = 1.5
SHOWN_EVERY_S = 2.0
"""A project that is being read is shown anew once it has grown by that factor, or after so long.

Each showing goes through all its captures.
"""
SHOWN_AT_ONCE = 50
"""A decision on many captures appears in steps of so many."""
_DOINGS = {
    "kept": "keeping",
    "rejected": "rejecting",
    "unreviewed": "unmarking",
    None: "describing",
}

Reviewed = AnyCapture | Entry


@dataclass(eq=False)
class _ReviewChange:
    sources: Sequence[Reviewed]
    decision: str | None
    written: dict[Path, tuple[Review, Review]] = field(default_factory=dict)
    """The reviews before and after, of those that the worker has got to."""


class Session(QObject):
    opened = Signal()
    """Another project is open, and its newest captures are known."""
    project_changed = Signal()
    entries_changed = Signal()
    exported = Signal(object)
    """With the folder of a training set that has just been made."""
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: Project | None = None
        self.entries: dict[Path, Entry] = {}
        self.unread = 0
        """How many captures are still missing from `entries`."""
        self.free_bytes: int | None = None
        self.next_path: Path | None = None
        self.undoable: list[_ReviewChange] = []
        """Decisions and edits, the latest last."""
        self.unsaved = 0
        """How many captures' decisions are still on their way to the disk."""
        self._saved: list[Project] = []  # the last one saved, which only the worker replaces
        self._listing: Listing | None = None
        self._shown_s = 0.0
        self._planned: tuple[dict[Path, Entry], SetPlan] | None = None
        self.disk = Worker("project", self)
        self.disk.failed.connect(self.failed)
        self._save_timer = QTimer(self, singleShot=True, interval=SAVE_DELAY_MS)
        self._save_timer.timeout.connect(self.save)
        self._index_timer = QTimer(self, singleShot=True, interval=INDEX_DELAY_MS)
        self._index_timer.timeout.connect(lambda: self.rescan(quietly=True))
        self._disk_timer = QTimer(self, interval=DISK_POLL_MS)
        self._disk_timer.timeout.connect(self._check_disk)
        self._disk_timer.start()

    @property
    def settings(self) -> Settings:
        return self.project.settings if self.project else Settings()

    @property
    def set_plan(self) -> SetPlan:
        """What an export with the default options would take. It counts towards the goal."""
        if self._planned is None or self._planned[0] is not self.entries:
            self._planned = self.entries, choose_captures(select_finished(self.entries))
        return self._planned[1]

    @property
    def undo_text(self) -> str:
        """What `undo` would take back, such as "rejecting 12 captures"; empty if nothing."""
        if not self.undoable:
            return ""
        sources, decision = self.undoable[-1].sources, self.undoable[-1].decision
        which = counted(len(sources), "capture") if len(sources) > 1 else sources[0].path.stem
        return f"{_DOINGS[decision]} {which}"

    def counts(self) -> Counter[str]:
        return Counter(entry.status for entry in self.entries.values())

    def open(self, folder: Path, new_settings: Settings, then: Callable[[], object]) -> None:
        """Open a project, or make one with `new_settings`, and call `then` once it is shown."""
        self._save_all()

        def read() -> tuple[Project, Listing, dict[Path, Entry], int]:
            project = Project.open(folder, new_settings)
            listing = Listing(project.folder)
            listing.scan()
            listing.read(READ_AT_ONCE)
            return project, listing, listing.entries, len(listing.unread)

        def adopt(found: tuple[Project, Listing, dict[Path, Entry], int]) -> None:
            if self._listing:  # its reading has gone on until now
                self.disk.submit(self._listing.save)
            self.project, self._listing, self.entries, self.unread = found
            self._saved = [self.project]
            if self.unread:
                self._read_listing()
            self.undoable.clear()
            log.info("Opened the project %s", folder)
            self._check_disk()
            self.opened.emit()
            self.project_changed.emit()
            self.entries_changed.emit()
            then()

        self.disk.submit(read, adopt)

    def change_record(self, **values: Any) -> None:
        assert self.project
        self._adopt(self.project.changed(**values))

    def change_settings(self, **sections: dict[str, Any]) -> None:
        assert self.project
        self._adopt(replace(self.project, settings=self.settings.changed(**sections)))

    def save(self) -> None:
        """Write only what has changed here, so that edits by hand or in another window stay."""
        project, saved = self.project, self._saved
        if project is None:
            return

        def write() -> None:
            if project != saved[0]:
                project.save_changes(saved[0])
                saved[0] = project  # after a failure, the next save tries again

        self.disk.submit(write)
        self._check_disk()

    def refresh(self, *paths: Path) -> None:
        """Read these captures again."""
        ours = [path for path in paths if self.project and path.parent == self.project.folder]

        def read_again(listing: Listing) -> None:
            for path in ours:
                listing.read_again(path)

        if ours:
            self._read_listing(read_again)
            self._index_timer.start()
        self._check_disk()

    def rescan(self, quietly: bool = False) -> None:
        """Find what other programs have added, changed or removed."""
        self._read_listing(Listing.scan, quietly)

    def review(self, *sources: Reviewed, **changes: Any) -> None:
        """Record a decision or a corrected description. One `undo` takes it back for all."""
        change = _ReviewChange(sources, changes.get("decision"))

        def write(source: Reviewed) -> None:
            change.written[source.path] = change_review(_opened(source), **changes)

        def forget() -> None:
            self.undoable = [other for other in self.undoable if other is not change]

        if sources:
            self.undoable.append(change)
            self._write_each(sources, write, if_none_written=forget)

    def undo(self) -> Reviewed | None:
        """Take back the latest `review`, and return its first source."""
        if not self.undoable:
            return None
        change = self.undoable.pop()

        def write(source: Reviewed) -> None:
            if reviews := change.written.get(source.path):
                undo_review(_opened(source), *reviews)

        self._write_each(change.sources, write)
        return change.sources[0]

    def close(self) -> None:
        self._disk_timer.stop()
        self._index_timer.stop()
        self._save_all()
        self.disk.close(finish_jobs=True)

    def _write_each(
        self,
        sources: Sequence[Reviewed],
        write: Callable[[Reviewed], None],
        if_none_written: Callable[[], None] = lambda: None,
    ) -> None:
        """A capture that fails does not stop the others, and all failures make one message."""
        outcomes: list[StokeslabError | None] = []

        def note(outcome: StokeslabError | None) -> None:
            outcomes.append(outcome)
            self.unsaved -= 1
            if len(outcomes) < len(sources) or not (errors := list(filter(None, outcomes))):
                return
            if len(errors) == len(sources):
                if_none_written()
            count = f"Left as they were: {len(errors):,} of {counted(len(sources), 'capture')}."
            among_many = StokeslabError(f"{count} {errors[0].cause}", errors[0].remedy)
            self.failed.emit(among_many if len(sources) > 1 else errors[0])

        self.unsaved += len(sources)
        for start in range(0, len(sources), SHOWN_AT_ONCE):
            for source in (part := sources[start : start + SHOWN_AT_ONCE]):
                self.disk.submit(partial(write, source), note, note)
            self.refresh(*(source.path for source in part))

    def _save_all(self) -> None:
        self.save()
        if self._listing:
            self.disk.submit(self._listing.save)

    def _read_listing(
        self, first: Callable[[Listing], None] | None = None, quietly: bool = False
    ) -> None:
        """Do `first`, and go on reading until every capture is listed."""
        if (listing := self._listing) is None:
            return

        def read() -> tuple[dict[Path, Entry], int]:
            if first:
                first(listing)
            if listing.unread:
                listing.read(READ_AT_ONCE)
            return listing.entries, len(listing.unread)

        def adopt(found: tuple[dict[Path, Entry], int]) -> None:
            if listing is not self._listing:
                return
            entries, unread = found
            has_grown = len(entries) >= SHOWN_GROWTH * len(self.entries)
            if first or not unread or has_grown or time.monotonic() > self._shown_s + SHOWN_EVERY_S:
                self.entries, self.unread = found
                self.entries_changed.emit()
                self._shown_s = time.monotonic()
            if unread:
                self._read_listing()

        key = first, listing  # a request that is already waiting is not repeated
        self.disk.submit(read, adopt, (lambda _: None) if quietly else None, key)

    def _adopt(self, project: Project) -> None:
        if project != self.project:
            self.project = project
            self._save_timer.start()
            self.project_changed.emit()

    def _check_disk(self) -> None:
        if (project := self.project) is None:
            return

        def adopt(found: tuple[int, Path]) -> None:
            self.free_bytes, self.next_path = found
            self.project_changed.emit()

        def measure() -> tuple[int, Path]:
            return free_bytes(project.folder), project.next_capture()[1]

        # A disk that has gone is reported by the next write to it.
        self.disk.submit(measure, adopt, lambda _: None, key="disk")


def _opened(source: Reviewed) -> AnyCapture:
    capture = source.capture if isinstance(source, Entry) else source
    assert capture
    return capture
