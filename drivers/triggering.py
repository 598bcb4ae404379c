"""One fresh, complete frame for each software trigger, whichever SDK carries it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..core.control import Clock, RunControl
from ..core.errors import TransientDeviceError

FRAME_MARGIN_S = 5.0
WAIT_SLICE_MS = 50  # waiting in slices makes an SDK's own way to abort a wait unnecessary
BUFFERS = 4


@dataclass(frozen=True)
class Delivery:
    """A buffer's contents, copied out. `pixels` is None if the transfer was incomplete."""

    pixels: np.ndarray | None
    frame_id: int
    time_ns: int = 0
    exposure_us: float | None = None
    gain: float | None = None


class TriggeredStream(ABC):
    """A make subclasses it with its SDK's few calls. The stream starts with the first `grab`."""

    readout_s = 0.25
    """The longest that a frame takes from the end of its exposure to the computer."""
    check_cable = (
        "Use a short USB 3 cable straight into the computer, and close other camera programs."
    )

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last_id: int | None = None  # None while a frame of unknown age may be under way
        self.clock_is_latched = False

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _halt(self) -> None:
        """End the stream if it runs, and discard its frames. Never raises."""

    @abstractmethod
    def _fire(self, control: RunControl) -> None: ...

    @abstractmethod
    def _take(self, timeout_ms: int) -> Delivery | None:
        """The next buffer; None if none comes in time."""

    @abstractmethod
    def _require_connected(self) -> None:
        """Raise if the camera has been unplugged."""

    def _latch_ns(self) -> int:
        """The time on the camera's own clock; 0 if it cannot be read."""
        return 0

    def grab(self, exposure_s: float, control: RunControl) -> Delivery:
        last_id, self._last_id = self._last_id, None
        if last_id is None or self.drain(0.0, control):
            last_id = self._synchronize(exposure_s, control)
        triggered_ns = self._latch_ns() if self.clock_is_latched else None
        frame = self._trigger(exposure_s, control)
        wrapped = last_id >= 0xFFFF and frame.frame_id <= 1
        if triggered_ns is not None and frame.time_ns < triggered_ns:
            raise TransientDeviceError("The camera sent a frame older than its trigger.")
        if frame.frame_id != last_id + 1 and not wrapped:
            cause = f"The camera sent frame {frame.frame_id} where {last_id + 1} was due."
            raise TransientDeviceError(cause, self.check_cable)
        self._last_id = frame.frame_id
        return frame

    def drain(self, quiet_s: float, control: RunControl) -> list[int]:
        """Discard frames until none has come for `quiet_s`; return their ids."""
        discarded: list[int] = []
        while len(discarded) <= 2 * BUFFERS and (frame := self._receive(quiet_s, control)):
            control.warn(f"Discarded frame {frame.frame_id}, which no trigger was waiting for.")
            discarded.append(frame.frame_id)
        return discarded

    def stop(self) -> None:
        self._last_id = None
        self._halt()

    def _synchronize(self, exposure_s: float, control: RunControl) -> int:
        """Restart, discard one frame, and wait for quiet; return the last frame's id.

        A late frame has the id that an ignored trigger's successor would have, so ids alone
        cannot be trusted after any failure.
        """
        self.stop()
        self._start()
        before_ns = self._latch_ns()
        frame = self._trigger(exposure_s, control)
        after_ns = self._latch_ns()
        # Frames are judged by the camera's clock only once a timestamp has agreed with it.
        self.clock_is_latched |= 0 < before_ns <= frame.time_ns <= after_ns
        extra = self.drain(exposure_s + self.readout_s, control)
        if len(extra) > 2 * BUFFERS:
            raise TransientDeviceError(
                "The camera sends frames without being triggered.", "Unplug it for a moment."
            )
        return extra[-1] if extra else frame.frame_id

    def _trigger(self, exposure_s: float, control: RunControl) -> Delivery:
        self._fire(control)
        frame = self._receive(exposure_s + FRAME_MARGIN_S, control)
        if frame is None:
            self._require_connected()
            cause = "The camera sent no frame for its trigger."
            raise TransientDeviceError(cause, self.check_cable)
        if frame.pixels is None:
            raise TransientDeviceError("The camera sent an incomplete frame.", self.check_cable)
        return frame

    def _receive(self, timeout_s: float, control: RunControl) -> Delivery | None:
        deadline_s = self._clock.now_s() + timeout_s
        while True:
            control.check()
            if frame := self._take(WAIT_SLICE_MS if timeout_s else 0):
                return frame
            if self._clock.now_s() >= deadline_s:
                return None
