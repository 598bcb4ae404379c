"""The open project's backup, and whether the rest of the campaign fits on its disk."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....export.upkeep.backup import Backup
from ....export.upkeep.backup_status import BackupStatus
from ....export.upkeep.room import room_warning
from ....storage.backup_setting import SETTING_NAME
from ....storage.entry import Entry
from ....storage.owners import stamp_of
from ....storage.project import ProjectRecord
from ..session import Session
from ..shot_list.keeper import list_keeper


class BackupKeeper(QObject):
    """Runs the backup of whichever project is open. It never touches the backup's disk itself."""

    changed = Signal()
    offload_wanted = Signal(object)
    """With the paths of the selected captures, or None."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.status = BackupStatus()
        self.room_warning = ""
        self._unsafe: frozenset[str] = frozenset()
        self._backup: Backup | None = None  # only the worker replaces it
        self._seen: object = None
        session.project_changed.connect(self.look)  # the check of the disk sends it regularly

    def mark(self, entry: Entry) -> str:
        """What a capture's card says of its backup; empty if there is nothing to say."""
        if entry.path.stem in self._unsafe:
            return "not backed up"
        return "offloaded" if entry.summary and entry.summary.offloaded else ""

    def look(self) -> None:
        """Follow the project's setting, which a command may change too, and measure its room."""
        if (project := self.session.project) is None:
            return
        left = self._captures_left(project.record.goal)

        def measure() -> str:
            self._follow(project.folder)
            return room_warning(project.folder, left)

        self.session.disk.submit(measure, self._show, lambda _: None, key="backup")

    def close(self) -> None:
        """Once the session's last write is done. The backup then catches up out of sight."""
        if self._backup:
            self._backup.leave()

    def _captures_left(self, goal: int) -> int:
        if self.session.unread:
            return 0
        if progress := list_keeper(self.session).progress():
            return sum(state.status == "missing" for state in progress.states)
        is_practice = all(entry.simulated for entry in self.session.entries.values())
        if is_practice and goal == ProjectRecord().goal:  # which nobody has set
            return 0
        return max(goal - len(self.session.set_plan.taken), 0)

    def _follow(self, folder: Path) -> None:
        if (seen := (folder, stamp_of(folder / SETTING_NAME))) == self._seen:
            return
        if self._backup and self._backup.project == folder.resolve():
            self._backup.close()
        else:
            self.close()
        self._seen = seen
        self._backup = Backup(folder, lambda _: self.session.disk.post(self._show))

    def _show(self, warning: str | None = None) -> None:
        status = self._backup.status if self._backup else BackupStatus()
        warning = self.room_warning if warning is None else warning
        if (status, warning) != (self.status, self.room_warning):
            self.status, self.room_warning, self._unsafe = status, warning, status.unsafe_captures
            self.changed.emit()


def backup_keeper(session: Session) -> BackupKeeper:
    """The session's one keeper."""
    return session.findChild(BackupKeeper) or BackupKeeper(session)
