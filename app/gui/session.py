"""The open project and its captures, with every disk access on a worker."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from ...core.settings import Settings
from ...storage.files import free_bytes
from ...storage.project import Entry, Project, read_entry
from ...storage.review import Review, read_review, write_review
from ...storage.shot_file import AnyCapture
from .workers import Worker

log = logging.getLogger(__name__)

SAVE_DELAY_MS = 500
DISK_POLL_MS = 10_000


class Session(QObject):
    opened = Signal()
    """Another project is open, and its captures are known."""
    project_changed = Signal()
    entries_changed = Signal()
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: Project | None = None
        self.entries: dict[Path, Entry] = {}
        self.free_bytes: int | None = None
        self.next_path: Path | None = None
        self.undoable: list[tuple[AnyCapture, Review]] = []
        """Reviews as they were before each decision, the latest last."""
        self._saved: Project | None = None
        self.disk = Worker("project", self)
        self.disk.failed.connect(self.failed)
        self._save_timer = QTimer(self, singleShot=True, interval=SAVE_DELAY_MS)
        self._save_timer.timeout.connect(self.save)
        self._disk_timer = QTimer(self, interval=DISK_POLL_MS)
        self._disk_timer.timeout.connect(self._look_at_disk)
        self._disk_timer.start()

    @property
    def settings(self) -> Settings:
        return self.project.settings if self.project else Settings()

    def counts(self) -> Counter[str]:
        return Counter(entry.status for entry in self.entries.values())

    def open(self, folder: Path, new_settings: Settings, then: Callable[[], object]) -> None:
        """`new_settings` are for a folder that is not yet a project."""
        self.save()

        def read() -> tuple[Project, list[Entry]]:
            project = Project.open(folder, new_settings)
            return project, project.entries()

        def adopt(found: tuple[Project, list[Entry]]) -> None:
            self.project = self._saved = found[0]
            self.entries = {entry.path: entry for entry in found[1]}
            self.undoable.clear()
            log.info("Opened the project %s", folder)
            self._look_at_disk()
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
        """Write what has changed, so that a settings file edited by hand is otherwise left be."""
        project, saved, self._saved = self.project, self._saved, self.project
        if project and saved:
            if project.record != saved.record:
                self.disk.submit(project.save_record)
            if project.settings != saved.settings:
                self.disk.submit(project.save_settings)
            self._look_at_disk()

    def refresh(self, path: Path) -> None:
        """Read one capture again."""

        def adopt(entry: Entry | None) -> None:
            if entry and self.project and path.parent == self.project.folder:
                self.entries[path] = entry
                self.entries_changed.emit()

        self.disk.submit(lambda: read_entry(path) if path.exists() else None, adopt)
        self._look_at_disk()

    def rescan(self) -> None:
        """Find what other programs have added, changed or removed."""
        if (project := self.project) is None:
            return

        def adopt(entries: list[Entry]) -> None:
            if self.project and self.project.folder == project.folder:
                self.entries = {entry.path: entry for entry in entries}
                self.entries_changed.emit()

        self.disk.submit(project.entries, adopt, key="rescan")

    def review(self, capture: AnyCapture, **changes: Any) -> None:
        """Record a decision or a corrected description, which `undo` can take back."""

        def write() -> Review:
            before = read_review(capture)
            write_review(capture, Review.checked(dict(before) | changes, "The review"))
            return before

        self.disk.submit(write, lambda before: self.undoable.append((capture, before)))
        self.refresh(capture.path)

    def undo(self) -> AnyCapture | None:
        if not self.undoable:
            return None
        capture, before = self.undoable.pop()
        self.disk.submit(lambda: write_review(capture, before))
        self.refresh(capture.path)
        return capture

    def close(self) -> None:
        self._disk_timer.stop()
        self.save()
        self.disk.close(finish_jobs=True)

    def _adopt(self, project: Project) -> None:
        if project != self.project:
            self.project = project
            self._save_timer.start()
            self.project_changed.emit()

    def _look_at_disk(self) -> None:
        if (project := self.project) is None:
            return

        def adopt(found: tuple[int, Path]) -> None:
            self.free_bytes, self.next_path = found
            self.project_changed.emit()

        self.disk.submit(
            lambda: (free_bytes(project.folder), project.next_capture()[1]),
            adopt,
            lambda _: None,  # a disk that has gone is reported by the next write to it
            key="disk",
        )
