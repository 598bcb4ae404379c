"""The offers to resume a sweep that was left unfinished, and to add a missing RGB frame."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....storage.entry import Entry
from ..session import Session
from ..widgets.notice import Notice


def lacking_rgb(session: Session, simulated: bool) -> Entry | None:
    """The newest sweep, whose scene may still stand, if it counts but has no RGB frame."""
    sweeps = {
        summary.created_utc: (entry, summary)
        for entry in session.entries.values()
        if (summary := entry.summary) and (summary.kind, summary.simulated) == ("sweep", simulated)
    }
    if not (sweeps and session.settings.sweep.rgb):
        return None
    entry, summary = sweeps[max(sweeps)]
    counts = entry.status != "rejected" and summary.ending == "completed"
    return entry if counts and not summary.has_rgb else None


class UnfinishedOffer(QObject):
    accepted = Signal(object)
    """The sweep's path."""
    withdrawn = Signal()

    def __init__(self, notice: Notice, session: Session) -> None:
        super().__init__(notice)
        self._notice, self._session = notice, session
        self._path: Path | None = None
        self._is_newest = False
        notice.dismissed.connect(self.withdraw)
        session.entries_changed.connect(self._withdraw_if_settled)

    @property
    def advised(self) -> Path | None:
        """The sweep on offer, unless a later one shows that its scene is gone."""
        return self._path if self._is_newest else None

    def make(self, simulated: bool) -> None:
        sweeps = sorted(
            (summary.created_utc, entry.path, entry.status, summary)
            for entry in self._session.entries.values()
            if (summary := entry.summary) and summary.kind == "sweep"
            if summary.simulated == simulated
        )
        partial = [(path, summary) for _, path, status, summary in sweeps if status == "partial"]
        if not partial:
            return
        path, latest = partial[-1]
        # Without a frame, nothing would show that the scene has changed.
        self._path, self._is_newest = path, path == sweeps[-1][1] and latest.frames_done > 0
        text = (
            f"{path.stem} is unfinished, with {latest.frames_done} of "
            f"{latest.frames_planned} frames. It can be resumed if its scene still stands."
        )
        if len(partial) > 1:
            text += f" The library has {len(partial) - 1} more."
        self._notice.offer(text, "Resume", lambda: self.accepted.emit(path))

    def withdraw(self) -> None:
        self._path = None
        self._notice.hide()
        self.withdrawn.emit()

    def _withdraw_if_settled(self) -> None:
        if self._path is None:
            return
        entry = self._session.entries.get(self._path)
        if entry is None or entry.status != "partial":
            self.withdraw()
