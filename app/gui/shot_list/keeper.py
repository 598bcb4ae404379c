"""The open project's shot list and its progress, with every disk access on a worker."""

from collections.abc import Callable, Collection
from datetime import date, datetime
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....core.errors import StokeslabError
from ....storage.owners import Stamp, stamp_of
from ....storage.project import ProjectRecord
from ....storage.shot_list import ListProgress, RowState, ShotList, list_progress
from ....storage.shot_list.progress import RETAKEN
from ....storage.shot_list.stored import LIST_NAME, change_shot_list, load_shot_list
from ..session import Session
from ..workers import OnFailed

Change = Callable[[ShotList], ShotList]


class ListKeeper(QObject):
    """Follows the list on the disk, which a campaign on the command line may change too."""

    changed = Signal()
    """The list, or the state of a row, may be another."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.shots = ShotList()
        self._simulated: bool | None = None
        self._is_loaded = False
        self._writes = 0
        self._seen: list[tuple[Path, Stamp | None]] = []  # only the worker uses it
        self._progress: dict[tuple[bool | None, str, str, date], ListProgress] = {}
        self._counted = session.entries
        session.opened.connect(self._open)
        session.project_changed.connect(self._look)  # the check of the disk sends it regularly
        session.entries_changed.connect(self._announce)
        self._look()

    @property
    def is_ready(self) -> bool:
        """False until the list and all captures are read, while a taken row may seem missing."""
        return self._is_loaded and not self.session.unread

    def progress(self, simulated: bool | None = None) -> ListProgress | None:
        """None without a list. Unless `simulated` is given, the connected devices decide it."""
        if not (self.session.project and self.shots.rows):
            return None
        simulated = self._simulated if simulated is None else simulated
        carried, today = self.session.project.record.scene, datetime.now().astimezone().date()
        entries, key = (
            self.session.entries,
            (simulated, carried.operator, carried.collection, today),
        )
        if key not in self._progress or entries is not self._counted:
            found = list_progress(self.shots, entries.values(), simulated, carried, today)
            self._progress, self._counted = {key: found}, entries
        return self._progress[key]

    def set_simulated(self, simulated: bool | None) -> None:
        """Say whether the connected devices are simulated; None if there are none."""
        if simulated != self._simulated:
            self._simulated = simulated
            self._announce()

    def change(self, change: Change, on_failed: OnFailed | None = None) -> None:
        """Change the list here at once, and on the disk soon. `change` may raise `InputError`."""
        if (project := self.session.project) is None:
            return
        before, self.shots = self.shots, change(self.shots)
        self._writes += 1
        is_goal = project.record.goal == len(before.rows) or (
            project.record.goal == ProjectRecord().goal and not self.session.entries
        )
        if is_goal and self.shots.rows:  # a new project's goal is its list, and follows that
            self.session.change_record(goal=len(self.shots.rows))
        self._announce()

        def write() -> ShotList:
            self._seen.clear()
            return change_shot_list(project.folder, change)

        def adopt(shots: ShotList) -> None:
            self._writes -= 1
            self._adopt(project.folder, shots)

        def fail(error: StokeslabError) -> None:
            self._writes -= 1
            self.shots = before
            self._announce()
            self._look()
            (on_failed or self.session.failed.emit)(error)

        self.session.disk.submit(write, adopt, fail)

    def skip(self, ids: Collection[str], skipped: bool = True) -> None:
        self.change(lambda shots: shots.with_skipped(ids, skipped))

    def retake(self, states: Collection[RowState]) -> None:
        """Reject the rows' captures, which the library can undo."""
        entries = (entry for state in states for entry in (*state.taken, *state.unfinished))
        self.session.review(*entries, decision="rejected", reason=RETAKEN)
        if skipped := [state.row.id for state in states if state.row.skipped]:
            self.skip(skipped, False)

    def _open(self) -> None:
        self.shots, self._is_loaded = ShotList(), False
        self._announce()
        self.session.disk.submit(self._seen.clear)
        self._look()

    def _look(self) -> None:
        if (project := self.session.project) is None:
            return

        def read() -> ShotList | None:
            seen = [(project.folder, stamp_of(str(project.folder / LIST_NAME)))]
            if seen == self._seen:
                return None
            self._seen[:] = seen  # first, so that a damaged file is reported once
            return load_shot_list(project.folder)

        def adopt(shots: ShotList | None) -> None:
            if shots is not None:
                self._adopt(project.folder, shots)

        def fail(error: StokeslabError) -> None:
            adopt(self.shots)
            self.session.failed.emit(error)

        self.session.disk.submit(read, adopt, fail, key="shot list")

    def _adopt(self, folder: Path, shots: ShotList) -> None:
        if self.session.project and self.session.project.folder == folder and not self._writes:
            self.shots, self._is_loaded = shots, True
            self._announce()

    def _announce(self) -> None:
        self._progress = {}
        self.changed.emit()


def list_keeper(session: Session) -> ListKeeper:
    """The session's one keeper."""
    return session.findChild(ListKeeper) or ListKeeper(session)
