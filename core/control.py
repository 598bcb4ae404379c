"""Following, pausing and stopping a procedure, and the clocks that it waits on."""

import copy
import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime, timezone

from .errors import CancelledError

log = logging.getLogger(__name__)


class RunControl:
    """The stop and pause switches of a procedure, which any thread may set."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._switches = {"cancelled": False, "paused": False}  # shared by `reporting_to`
        self._on_warning: Callable[[str], None] = lambda text: None

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has been called."""
        return self._switches["cancelled"]

    @property
    def paused(self) -> bool:
        """Whether the procedure is to wait before its next frame."""
        return self._switches["paused"]

    def cancel(self) -> None:
        """Make the procedure raise `CancelledError` at its present or next wait."""
        self._set("cancelled", True)

    def set_paused(self, paused: bool) -> None:
        """Hold the procedure before its next frame, or let it go on."""
        self._set("paused", paused)

    def _set(self, switch: str, value: bool) -> None:
        with self._changed:
            self._switches[switch] = value
            self._changed.notify_all()

    def check(self) -> None:
        """Raise `CancelledError` if the run was cancelled."""
        if self.cancelled:
            raise CancelledError

    def wait(self, duration_s: float) -> None:
        """Sleep, but raise `CancelledError` the moment the run is cancelled."""
        deadline_s = time.perf_counter() + duration_s
        while not self.cancelled and (left_s := deadline_s - time.perf_counter()) > 0:
            with self._changed:  # in slices, since Windows delivers Ctrl+C only between them
                self._changed.wait_for(lambda: self.cancelled, min(left_s, 0.2))
        self.check()

    def wait_while_paused(self) -> None:
        """Return once the run is not paused; raise `CancelledError` if it was cancelled."""
        with self._changed:
            self._changed.wait_for(lambda: self.cancelled or not self.paused)
        self.check()

    def warn(self, text: str) -> None:
        """Log a retry or another mishap. During a sweep it also goes into the capture's log."""
        log.warning("%s", text)
        self._on_warning(text)

    def reporting_to(self, on_warning: Callable[[str], None]) -> "RunControl":
        """A control that stops and pauses with this one, and passes its own warnings on."""
        linked = copy.copy(self)
        linked._on_warning = on_warning
        return linked


NO_CONTROL = RunControl()
"""The default for callers that never cancel."""

OnProgress = Callable[[int, int], None]
"""Told the steps done and the steps in all, on the thread that does the work."""
NO_PROGRESS: OnProgress = lambda done, total: None  # noqa: E731


def now_utc() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


class Clock:
    """The time that devices and deadlines run on."""

    def now_s(self) -> float:
        return time.perf_counter()

    def sleep(self, duration_s: float, control: RunControl = NO_CONTROL) -> None:
        control.wait(duration_s)


class VirtualClock(Clock):
    """Time that passes only by sleeping; each second of it takes `pace` real seconds."""

    def __init__(self, pace: float = 0.0) -> None:
        self.pace = pace
        self._now_s = 0.0

    def now_s(self) -> float:
        return self._now_s

    def sleep(self, duration_s: float, control: RunControl = NO_CONTROL) -> None:
        control.wait(duration_s * self.pace)
        self._now_s += max(duration_s, 0.0)
