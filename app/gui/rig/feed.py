"""Hands the rig's newest set to a worker, for as long as a widget is on screen."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QWidget

from ....core.errors import StokeslabError
from ....core.rig import FrameSet
from ..devices.stations import RigStation
from ..workers import OnFailed, Worker


class SetFeed(QObject):
    """Runs `work_for(set)()` on each new set, and skips the sets that come meanwhile.

    `work_for` may return None to pass a set over. The worker ends with the station.
    """

    def __init__(
        self,
        name: str,
        widget: QWidget,
        station: RigStation,
        work_for: Callable[[FrameSet], Callable[[], Any] | None],
        show: Callable[[Any], object] = lambda _: None,
        on_failed: OnFailed | None = None,
    ) -> None:
        super().__init__(widget)
        self._station, self._work_for, self._show = station, work_for, show
        self._on_failed = on_failed or station.failed.emit
        self.taken: FrameSet | None = None
        self.newest: Callable[[], FrameSet | None] = lambda: station.newest_set
        self._working = False
        self.worker = Worker(name, station)
        self.worker.keeps_awake = False
        station.arrived.connect(self.pull)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent, /) -> bool:
        if event.type() == QEvent.Type.Show:
            self._station.watchers.add(id(self))
            self.pull()
        elif event.type() == QEvent.Type.Hide:
            self._station.watchers.discard(id(self))
        return False

    def pull(self) -> None:
        """Start on the newest set, unless it has been taken, or another is still under way."""
        newest, is_shown = self.newest(), id(self) in self._station.watchers
        if self._working or not is_shown or newest is None or newest is self.taken:
            return
        self.taken = newest
        if work := self._work_for(newest):
            self._working = True
            self.worker.submit(work, self._on_done, self._fail)

    def _on_done(self, result: object) -> None:
        self._working = False
        self.pull()  # the next is under way while this one is drawn
        self._show(result)

    def _fail(self, error: StokeslabError) -> None:
        self._working = False
        self._on_failed(error)
