"""Taking one frame that can be trusted, with retries."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from ...core.errors import DeviceError, TransientDeviceError
from ...core.frames import AngleFrame, Exposure, RawFrame
from ...core.retry import with_retries
from ...core.settings import Settings
from ...drivers.interfaces import grab_checked
from ..bench import Bench
from ..hooks import Hooks
from ..operators import Operators
from .bracketing import require_brighter
from .turning import HandTurning

T = TypeVar("T")
EXPOSURE_TOLERANCE = 0.005
EXPOSURE_SLACK_US = 70  # one sensor row, to which a camera may round what it reports


class Stepper:
    """Turns the mount and takes checked frames. With `holds_gain`, metering keeps the gain."""

    def __init__(
        self, bench: Bench, settings: Settings, hooks: Hooks, holds_gain: bool = False
    ) -> None:
        self.bench = bench
        self.settings = settings
        self.hooks = hooks
        self.sensor = bench.sensor(settings)
        # A measured dark level is true only at the gain at which it was measured.
        self.holds_gain = holds_gain or settings.camera.black_dn is not None
        self._previous_rows: np.ndarray = np.empty(0)
        self._standing: tuple[float, float] | None = None  # commanded and reached degrees
        self._bracket: tuple[Exposure, Exposure] | None = None  # metered and long
        self._is_long = False  # which of the two the camera is set to
        self.hand = HandTurning(bench, self.sensor) if bench.rotator.is_turned_by_hand else None

    @property
    def operators(self) -> Operators:
        return Operators(self.bench.operator, self.hooks)

    def survey_angles(self, by_motor_deg: Sequence[float]) -> Sequence[float]:
        """Angles for a look at the scene. A hand gets the fewest, ending where a sweep begins."""
        if self.hand is None:
            return by_motor_deg
        first_deg = self.settings.sweep.angles_deg[0]
        return first_deg + 120, first_deg + 60, first_deg

    def forget_scene(self) -> None:
        """Call it once somebody may have touched the scene or the polarizer."""
        if self.hand:
            self.hand.forget()

    def report_to(self, on_warning: Callable[[str], None]) -> None:
        """Pass on the retries and other warnings of this procedure and its drivers from now on."""
        self.hooks = replace(self.hooks, control=self.hooks.control.reporting_to(on_warning))

    @contextlib.contextmanager
    def bracketing(self, long: Exposure | None) -> Iterator[None]:
        """Meanwhile `take_at` adds a frame of the `long` exposure, if there is one."""
        self._bracket = (self.bench.camera.exposure, long) if long else None
        try:
            yield
        except BaseException:
            with contextlib.suppress(DeviceError):  # the first failure is the one to report
                self._choose_exposure(is_long=False)
            raise
        else:
            self._choose_exposure(is_long=False)
        finally:
            self._bracket, self._is_long = None, False

    def take_at(self, angle_deg: float) -> AngleFrame:
        """Take a frame, with the mount's angle read back before and after the exposure."""
        if self.hand:
            return self.hand.take_at(angle_deg, self.hooks, partial(self._take_at, angle_deg))
        return self._take_at(angle_deg)

    def _take_at(self, angle_deg: float) -> AngleFrame:
        rotator, control = self.bench.rotator, self.hooks.control

        def attempt() -> AngleFrame:
            standing, self._standing = self._standing, None
            if standing is None or standing[0] != angle_deg:
                standing = angle_deg, rotator.move_to(angle_deg, control)
                self.bench.clock.sleep(self.settings.sweep.settle_ms / 1000, control)
            taken = self._grab_pair(standing) if self._bracket else self._grab_at(standing)
            rotator.confirm_angle(control)
            self._standing = standing
            return taken

        return self._retrying(attempt, f"The frame at {angle_deg:g}°")

    def take(self) -> RawFrame:
        """Take a frame wherever the mount stands."""
        return self._retrying(self._grab, "A frame")

    def _retrying(self, attempt: Callable[[], T], subject: str) -> T:
        control = self.hooks.control

        def attempt_unless_paused() -> T:
            control.wait_while_paused()
            return attempt()

        return with_retries(attempt_unless_paused, subject, control, self.settings.sweep.retries)

    def _grab_at(self, standing: tuple[float, float]) -> AngleFrame:
        time_s = time.time()
        return AngleFrame(self._grab(), *standing, time_s)

    def _grab_pair(self, standing: tuple[float, float]) -> AngleFrame:
        """Begin with the exposure that is set, since each change may cost the camera a frame."""
        frames: dict[bool, AngleFrame] = {}
        for is_long in (self._is_long, not self._is_long):
            self._choose_exposure(is_long)
            frames[is_long] = self._grab_at(standing)
        metered, long = frames[False].frame, frames[True].frame
        ratio = long.exposure.exposure_us / metered.exposure.exposure_us
        require_brighter(metered.pixels, long.pixels, ratio, self.sensor)
        return replace(frames[False], long=frames[True])

    def _choose_exposure(self, is_long: bool) -> None:
        if self._bracket:
            self._is_long, camera = is_long, self.bench.camera
            if camera.exposure != self._bracket[is_long]:
                camera.set_exposure(self._bracket[is_long])

    def _grab(self) -> RawFrame:
        camera = self.bench.camera
        frame = grab_checked(camera, self.hooks.control)
        locked = self._bracket[self._is_long] if self._bracket else camera.exposure
        used = frame.exposure
        is_close = partial(math.isclose, rel_tol=EXPOSURE_TOLERANCE)
        is_same_time = is_close(used.exposure_us, locked.exposure_us, abs_tol=EXPOSURE_SLACK_US)
        if not (is_same_time and is_close(used.gain, locked.gain)):
            camera.set_exposure(locked)
            raise TransientDeviceError(
                f"The camera used {used.exposure_us:.0f} µs at gain {used.gain:g}, not the locked "
                f"{locked.exposure_us:.0f} µs at gain {locked.gain:g}.",
                "Close other camera programs.",
            )
        # Noise makes any two true frames differ, unless they are black or white but for bad pixels.
        rows = frame.pixels[:: max(len(frame.pixels) // 32, 1)].copy()
        if np.array_equal(rows, self._previous_rows) and np.mean(rows != np.median(rows)) > 0.01:
            raise TransientDeviceError(
                "The camera sent the same image twice.", "Unplug the camera for a moment."
            )
        self._previous_rows = rows
        if not self._is_long:  # the live view would flash
            self.hooks.on_frame(frame)
        return frame
