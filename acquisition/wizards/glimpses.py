"""Making live frames fit to be judged: a wizard's exposure between steps, and the sweep's turns."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence

import numpy as np

from ...calibration.polarizers.turn import frame_cells
from ...calibration.staging.fields import judge_lit, peak_level
from ...calibration.staging.glimpse import Glimpse, Staging
from ...calibration.steps.step import DARK_EXPOSURES_US
from ...core.control import NO_CONTROL, RunControl
from ...core.frames import Exposure, RawFrame, SensorFormat
from ...core.rig import MIDDLE
from ...core.settings import Settings
from ..bench import Bench, RigBench
from ..exposure import whole_mains_periods
from ..hooks import Hooks
from ..sweep.stepper import Stepper

LEVELS, AIMED_LEVEL = (0.45, 0.92), 0.7
"""The exposure stays while the peak lies within these shares of the range."""
TURNS_DEG = (60, 120, 0)
"""From where the mount stands, to which it returns."""
NEW_CELLS, MOVING_SHARE = 4, 0.03
EAGER_READINGS, LONGEST_PAUSE_S = 8, 30


class GlimpseTaker(ABC):
    """Follows the live view for the present `staging`. It works on the devices' thread."""

    def __init__(self, settings: Settings) -> None:
        self.staging: Staging | None = None
        self._newest: deque[tuple[Staging, Glimpse]] = deque(maxlen=1)
        self._settings = settings
        self._found: Sequence[Exposure] | None = None  # before the first change
        self._left: Sequence[Exposure] | None = None

    def look(self, frames: Sequence[RawFrame], sensor: SensorFormat, control: RunControl) -> None:
        """Take in the newest live frames, and correct the exposure if they need it."""
        if (staging := self.staging) and staging.judge and not self._steer(frames, sensor):
            self._take_in(staging, Glimpse(tuple(frames), sensor), control)

    def offer(self, staging: Staging, glimpse: Glimpse) -> None:
        """Put a glimpse up for judging, in place of any that waits."""
        self._newest.append((staging, glimpse))

    def take_newest(self) -> tuple[Staging, Glimpse] | None:
        """For one other thread: the glimpse that waits, with the staging it was taken for."""
        return self._newest.pop() if self._newest else None

    def rest(self) -> None:
        """Put back what looking has changed, unless somebody else has set it since."""
        if self._found and self._exposures() == self._left:
            self._set_exposures(self._found)
        self._found = None

    def _take_in(self, staging: Staging, glimpse: Glimpse, control: RunControl) -> None:
        self.offer(staging, glimpse)

    def _steer(self, frames: Sequence[RawFrame], sensor: SensorFormat) -> bool:
        """Return whether the exposure was changed. Caps take it to the dark step's long one."""
        level = max(peak_level(frame.pixels, sensor) for frame in frames)
        if LEVELS[0] <= level <= LEVELS[1]:
            return False
        before = self._exposures()
        factor = 1 / 3 if level > LEVELS[1] else AIMED_LEVEL / max(level, 0.02)
        taken_us = frames[MIDDLE if frames[1:] else 0].exposure.exposure_us
        wanted_us = min(factor * taken_us, DARK_EXPOSURES_US[-1])
        wanted_us = whole_mains_periods(wanted_us, self._settings.sweep.mains_hz)
        if abs(wanted_us / taken_us - 1) < 0.1:
            return False
        self._found = self._found or before
        self._expose_for(wanted_us)
        self._left = self._exposures()
        return self._left != before

    @abstractmethod
    def _exposures(self) -> Sequence[Exposure]: ...

    @abstractmethod
    def _set_exposures(self, exposures: Sequence[Exposure]) -> None: ...

    @abstractmethod
    def _expose_for(self, exposure_us: float) -> None: ...


class RigGlimpseTaker(GlimpseTaker):
    def __init__(self, bench: RigBench, settings: Settings) -> None:
        super().__init__(settings)
        self._bench = bench

    def _exposures(self) -> Sequence[Exposure]:
        return self._bench.rig.exposures

    def _set_exposures(self, exposures: Sequence[Exposure]) -> None:
        self._bench.rig.set_exposures(exposures)

    def _expose_for(self, exposure_us: float) -> None:
        self._bench.expose_for(exposure_us, self._settings.rig)


class SweepGlimpseTaker(GlimpseTaker):
    """One frame shows no film, so the mount is turned, but only when a new scene has come to rest.

    Each live frame is followed by one turn at most, so the view stays live.
    """

    def __init__(self, bench: Bench, settings: Settings) -> None:
        super().__init__(settings.changed(camera={"black_dn": None}))
        self._bench = bench
        self._before: np.ndarray | None = None  # the last live frame's cells
        self._read: tuple[Staging, np.ndarray] | None = None  # of the scene that was last read
        self._turned: list[tuple[np.ndarray, float]] = []
        self._start_deg: float | None = None  # while a reading is under way
        self._readings, self._next_s = 0, 0.0

    def look(self, frames: Sequence[RawFrame], sensor: SensorFormat, control: RunControl) -> None:
        if self._start_deg is None:
            super().look(frames, sensor, control)
        else:
            self._turn(self._start_deg, sensor, control)

    def rest(self) -> None:
        start_deg, self._start_deg, self._read, self._readings = self._start_deg, None, None, 0
        if start_deg is not None:
            self._bench.rotator.move_to(start_deg, NO_CONTROL)
        super().rest()

    def _take_in(self, staging: Staging, glimpse: Glimpse, control: RunControl) -> None:
        if not staging.turns_polarizer:
            self.offer(staging, glimpse)
            return
        cells = frame_cells(glimpse.frames[0].pixels, glimpse.sensor)
        before, self._before = self._before, cells
        is_staged = self._read is not None and self._read[0] is staging
        if self._read and is_staged and _changed_cells(self._read[1], cells) < NEW_CELLS:
            return
        is_still = _changed_cells(before, cells) < MOVING_SHARE * cells.size
        if not (is_still and judge_lit(glimpse).is_ready):
            self.offer(staging, glimpse)
            self._read = None
        elif time.monotonic() >= self._next_s:
            if not is_staged:  # a small change leaves the last verdict up until the next
                self.offer(staging, glimpse)
            self._read, self._turned = (staging, cells), []
            self._start_deg = self._bench.rotator.angle_deg or 0.0

    def _turn(self, start_deg: float, sensor: SensorFormat, control: RunControl) -> None:
        stepper = Stepper(self._bench, self._settings, Hooks(control=control))
        taken = stepper.take_at((start_deg + TURNS_DEG[len(self._turned)]) % 360)
        self._turned.append((taken.frame.pixels, taken.reached_deg))
        if len(self._turned) < len(TURNS_DEG):
            return
        assert self._read
        (staging, before), self._start_deg = self._read, None
        if _changed_cells(before, frame_cells(taken.frame.pixels, sensor)) < (
            MOVING_SHARE * before.size
        ):
            self.offer(staging, Glimpse((taken.frame,), sensor, tuple(self._turned)))
        else:
            self._read = None
        # A scene that never rests, such as one with a screen in it, must not wear the mount.
        self._readings += 1
        self._next_s = time.monotonic() + min(self._readings - EAGER_READINGS, LONGEST_PAUSE_S)

    def _exposures(self) -> Sequence[Exposure]:
        return (self._bench.camera.exposure,)

    def _set_exposures(self, exposures: Sequence[Exposure]) -> None:
        self._bench.camera.set_exposure(exposures[0])

    def _expose_for(self, exposure_us: float) -> None:
        camera = self._bench.camera
        camera.set_exposure(camera.exposure.model_copy(update={"exposure_us": exposure_us}))


def _changed_cells(before: np.ndarray | None, now: np.ndarray) -> int:
    """How many cells differ by more than noise and the lamp's flicker."""
    if before is None or before.shape != now.shape:
        return now.size
    before, now = (np.nan_to_num(cells, nan=1) for cells in (before, now))
    now = now * (before.mean() / max(now.mean(), 1e-6))
    return int(np.count_nonzero(np.abs(now - before) > 0.03 + 0.05 * before))
