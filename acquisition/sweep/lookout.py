"""Stopping a sweep that no correction could save, as soon as that is certain.

Frames are screened on another thread while the mount turns. Only after several that differ from
the earlier ones does the mount go back to sound angles, where the same image should still be.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.frames import AngleFrame
from ...reconstruction.sweep.quality.lasting_change import (
    LastingChange,
    departs_from,
    lasting_change,
    screening_cells,
)
from ...reconstruction.sweep.quality.spoiled import MAX_SHARE
from ..hooks import Progress
from .recorder import Recorder
from .stepper import Stepper

SUSPECT_FRAMES = 3
PATIENCE_S = 10.0
"""How long the light or the scene may take to come back. No frame is spoiled meanwhile."""
LOOK_INTERVAL_S = 1.0
MAX_FALSE_ALARMS = 3
CAUSES: dict[LastingChange, tuple[str, str]] = {
    "dark": ("the light went out, or the lens was covered", "Check the lamp and the lens"),
    "knocked": ("the camera was knocked", "Steady the camera"),
    "changed": ("the scene was moved, or something hides it", "Fasten the objects, clear the view"),
}


class HopelessSweepError(InputError):
    """A sweep was stopped early, since its verdict could only be to retake it."""


@dataclass(frozen=True)
class _Seen:
    index: int
    commanded_deg: float
    cells: np.ndarray


class Lookout:
    """Give it each recorded frame. It raises `HopelessSweepError` once the sweep is lost."""

    def __init__(self, stepper: Stepper, recorder: Recorder) -> None:
        self._stepper, self._recorder = stepper, recorder
        self._planned = len(stepper.settings.sweep.angles_deg)
        self._thread = ThreadPoolExecutor(1, "stokeslab-lookout")
        self._screening: Future[None] | None = None
        self._sound: list[_Seen] = []
        self._suspects: list[_Seen] = []
        self._has_changed_early = False
        self._alarms_left = MAX_FALSE_ALARMS if stepper.settings.sweep.stop_early else 0

    def add(self, index: int, taken: AngleFrame) -> None:
        """Act on the frames before this one, whose screening has had a whole step's time."""
        if not self._alarms_left:
            return
        if self._screening:
            self._screening.result()
        if len(self._suspects) >= SUSPECT_FRAMES:
            suspects, self._suspects = [*self._suspects, self._seen(index, taken)], []
            self._investigate(suspects)
        else:
            self._screening = self._thread.submit(self._screen, index, taken)

    def close(self) -> None:
        self._thread.shutdown()

    def _seen(self, index: int, taken: AngleFrame) -> _Seen:
        cells = screening_cells(taken.frame.pixels, self._stepper.sensor)
        return _Seen(index, taken.commanded_deg, cells)

    def _screen(self, index: int, taken: AngleFrame) -> None:
        seen = self._seen(index, taken)
        by_angle = sorted(self._sound, key=lambda each: each.commanded_deg % 180)
        if departs_from(seen.cells, [each.cells for each in by_angle]):
            self._suspects.append(seen)
        else:
            self._sound.append(seen)
            self._suspects.clear()

    def _investigate(self, suspects: list[_Seen]) -> None:
        stepper, clock = self._stepper, self._stepper.bench.clock
        stepper.hooks.on_progress(Progress("checking", suspects[-1].index + 1, self._planned))
        change, deadline_s = self._look_back(), clock.now_s() + PATIENCE_S
        while change and clock.now_s() < deadline_s:
            clock.sleep(LOOK_INTERVAL_S, stepper.hooks.control)
            change = self._look_back()
        share_before = suspects[0].index / self._planned
        if not change:
            if not self._retake(suspects):  # it was the polarization, or can be corrected
                self._sound += suspects
                self._alarms_left -= 1
        elif change == "changed" and (share_before <= MAX_SHARE or self._has_changed_early):
            # Either view may be the true one, and correcting may leave the other out.
            self._sound, self._has_changed_early = suspects, True
            self._alarms_left -= 1
        elif 1 - share_before <= MAX_SHARE:
            self._alarms_left = 0  # correcting may leave the rest out
        else:
            what, remedy = CAUSES[change]
            raise HopelessSweepError(
                f"The sweep was stopped, since {what} near {suspects[0].commanded_deg:.0f}°.",
                f"{remedy}, and start a new sweep.",
            )

    def _retake(self, suspects: list[_Seen]) -> bool:
        """The scene is as it was, so replace the frames that show it otherwise; True if any do."""
        stepper, has_replaced = self._stepper, False
        for old in suspects if stepper.settings.sweep.retake_spoiled else ():
            new = self._seen(old.index, taken := stepper.take_at(old.commanded_deg))
            if lasting_change(old.cells, new.cells):
                self._recorder.replace(old.index, taken)
                has_replaced = True
        return has_replaced

    def _look_back(self) -> LastingChange | None:
        """Two earlier frames must agree on it, since either might itself be spoiled."""
        change = None
        for earlier in sorted(self._sound, key=lambda seen: float(np.nansum(seen.cells)))[-2:]:
            fresh = self._stepper.take_at(earlier.commanded_deg).frame.pixels
            change = lasting_change(screening_cells(fresh, self._stepper.sensor), earlier.cells)
            if not change:
                break
        return change
