"""Running work off the window's thread, and bringing its outcome back."""

import contextlib
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from ...core.awake import BRIEF_S, staying_awake
from ...core.errors import StokeslabError, as_stokeslab_error

log = logging.getLogger(__name__)

T = TypeVar("T")
OnFailed = Callable[[StokeslabError], None]


class Worker(QObject):
    """One thread that runs jobs in order. Outcomes are delivered on the window's thread."""

    failed = Signal(object)
    """A `StokeslabError` from a job that has no handler of its own."""
    _posted = Signal(object)
    keeps_awake = True
    """Whether a long job keeps the computer awake, which costs every job a thread."""

    def __init__(self, name: str, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs: OrderedDict[Hashable, Callable[[], None]] = OrderedDict()
        self._changed = threading.Condition()
        self._closing = False
        self._running = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._loop, name=f"stokeslab-{name}", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return self._running or bool(self._jobs)

    def submit(
        self,
        work: Callable[[], T],
        on_done: Callable[[T], Any] | None = None,
        on_failed: OnFailed | None = None,
        key: Hashable = None,
    ) -> None:
        """Queue `work`. A waiting job with the same `key` is dropped in its favour."""

        def job() -> None:
            try:
                with staying_awake(BRIEF_S) if self.keeps_awake else contextlib.nullcontext():
                    result = work()
            except Exception as error:
                failure = as_stokeslab_error(error)
                log.error("%s", failure, exc_info=failure is not error)
                self.post(lambda: (on_failed or self.failed.emit)(failure))
            else:
                if on_done:
                    self.post(partial(on_done, result))

        with self._changed:
            self._jobs.pop(key, None)
            self._jobs[job if key is None else key] = job
            self._changed.notify()

    def post(self, action: Callable[[], Any]) -> None:
        """From any thread: run this on the window's."""
        if not self._closing:
            self._posted.emit(action)

    def close(self, finish_jobs: bool = False, patience_s: float | None = None) -> None:
        """Wait for the job that is running, and with `finish_jobs` for those that wait."""
        with self._changed:
            self._closing = True
            if not finish_jobs:
                self._jobs.clear()
            self._changed.notify()
        self._thread.join(patience_s)

    def idle(self) -> float | None:
        """Runs on the thread when no job waits; returns the seconds until it wants to again."""
        return None

    def _deliver(self, action: Callable[[], Any]) -> None:
        if not self._closing:
            action()

    def _loop(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._changed:
            job = self._jobs.popitem(last=False)[1] if self._jobs else None
            self._running = job is not None
        if job:
            job()
            return True
        if self._closing:
            return bool(self._jobs)
        rest_s = self.idle()
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closing, rest_s)
        return True
