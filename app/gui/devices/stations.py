"""The threads that own the devices: each runs procedures, and between them its live view."""

import contextlib
import logging
import queue
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np
from PySide6.QtCore import QObject, Signal

from ....acquisition.bench import Bench, RigBench
from ....acquisition.hooks import Hooks, Progress, Prompt
from ....core import errors
from ....core.control import RunControl
from ....core.errors import DeviceLostError
from ....core.frames import RawFrame, SensorFormat
from ....core.rig import FrameSet
from ....reconstruction.rig.preview import SetBinner
from ....reconstruction.sweep.live_fit import LiveFit
from ..workers import OnFailed, Worker
from .rate import Rate

log = logging.getLogger(__name__)

T = TypeVar("T")
BenchT = TypeVar("BenchT", Bench, RigBench)
LIVE_FAILURES = 3
# Interrupting an exposure restarts the driver's stream, which pays only for long exposures.
INTERRUPT_ABOVE_US = 300_000
UNWATCHED_INTERVAL_S = 1.0


class Station(Worker, Generic[BenchT]):
    """The thread of one instrument. It keeps only the newest picture, which the window pulls."""

    lost = Signal(object)
    """The live view failed with this `StokeslabError`, and the devices are closed."""

    froze = Signal(object)
    """This `StokeslabError` has closed the devices, so the pictures on screen are old ones."""

    live_interval_s = 1 / 25

    def __init__(self, name: str, parent: QObject) -> None:
        self.bench: BenchT | None = None
        self.live = False
        self.after_grab: Callable[[RunControl], None] | None = None
        """Runs on the station's thread after each live picture, and may use the devices."""
        self._live_control = RunControl()
        self._live_failures = 0
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        super().__init__(name, parent)

    def open(
        self,
        open_devices: Callable[[], BenchT],
        on_done: Callable[[BenchT], object],
        on_failed: OnFailed,
    ) -> None:
        """Queue the opening of the devices, after closing any that are open."""

        def job() -> BenchT:
            self._close_bench()
            self.bench = bench = open_devices()
            self._adopt(bench)
            return bench

        self.live = False
        self.submit(job, on_done, on_failed)

    def release(self, on_done: Callable[[], object] = lambda: None) -> None:
        """Queue the closing of the devices."""
        self._live_control.cancel()
        self.submit(self._close_bench, lambda _: on_done())

    def run(
        self,
        work: Callable[[BenchT], T],
        on_done: Callable[[T], object] | None,
        on_failed: OnFailed,
        key: Hashable = None,
    ) -> None:
        """Queue work on the open devices. A `DeviceError` closes them."""

        def job() -> T:
            if self.bench is None:
                raise DeviceLostError("The devices are not connected.", "Connect them again.")
            try:
                return work(self.bench)
            except errors.DeviceError as error:
                self._give_up(error)
                raise

        self.submit(job, on_done, on_failed, key)
        if (bench := self.bench) and self._exposure_us(bench) > INTERRUPT_ABOVE_US:
            self._live_control.cancel()

    def answer(self, done: bool) -> None:
        self._answers.put(done)

    def close(self, finish_jobs: bool = True, patience_s: float | None = None) -> None:
        """Close the devices, and end the workers that are the station's children."""
        self.release()
        super().close(finish_jobs, patience_s)
        for worker in self.findChildren(Worker):
            worker.close()

    def idle(self) -> float | None:
        self._live_control = RunControl()
        if self.bench is None or not self.live:
            return 0.1
        start_s = time.perf_counter()
        try:
            self.grab_live(self._live_control)
        except errors.CancelledError:
            pass
        except Exception as error:
            failure = errors.as_stokeslab_error(error)
            log.error("The live view failed: %s", failure, exc_info=failure is not error)
            self._give_up(failure)
            self.post(lambda: self.lost.emit(failure))
        return max(start_s + self.live_interval_s - time.perf_counter(), 0)

    def grab_live(self, control: RunControl) -> None:
        """On the station's thread: one picture for the live view. A few may fail in a row."""
        assert self.bench
        try:
            self._grab(self.bench, control)
            if after_grab := self.after_grab:
                after_grab(control)
            self._live_failures = 0
        except errors.TransientDeviceError:
            self._live_failures += 1
            if self._live_failures >= LIVE_FAILURES:
                raise

    def wait_for_answer(
        self,
        prompt: Prompt,
        control: RunControl,
        show: Callable[[], object],
        on_seen: Callable[[], object] = lambda: None,
    ) -> bool:
        """On the station's thread: have the window `show` the prompt, and keep the view live.

        If the image answers it before a key does, the window is told through `on_seen`.
        """
        self._answers = answers = queue.SimpleQueue()
        self.post(show)
        while True:
            control.check()
            with contextlib.suppress(queue.Empty):
                return answers.get(timeout=self.live_interval_s)
            if prompt.look:  # its frames are the live view
                if prompt.look() and answers.empty():
                    self.post(on_seen)
                    return True
            elif not prompt.handles:  # handles belong to one picture, which must stay
                self.grab_live(control)

    def _give_up(self, error: errors.StokeslabError) -> None:
        self._close_bench()
        self.post(lambda: self.froze.emit(error))

    def _close_bench(self) -> None:
        bench, self.bench, self._live_failures = self.bench, None, 0
        if bench:
            bench.close()

    def _adopt(self, bench: BenchT) -> None:
        raise NotImplementedError

    def _grab(self, bench: BenchT, control: RunControl) -> None:
        raise NotImplementedError

    def _exposure_us(self, bench: BenchT) -> float:
        raise NotImplementedError

    def with_display(self, bench: BenchT, hooks: Hooks) -> Hooks:
        """The hooks, with those through which a procedure's pictures reach the window."""
        raise NotImplementedError


class SweepStation(Station[Bench]):
    """The sweep's camera and mount."""

    def __init__(self, parent: QObject) -> None:
        self.sensor: SensorFormat | None = None
        self.newest_frame: RawFrame | None = None
        self.live_fit: LiveFit | None = None
        self.bracket_ratio = 1.0
        super().__init__("devices", parent)

    def _adopt(self, bench: Bench) -> None:
        self.sensor = bench.camera.sensor

    def _grab(self, bench: Bench, control: RunControl) -> None:
        self.newest_frame = bench.camera.grab(control)

    def _exposure_us(self, bench: Bench) -> float:
        return bench.camera.exposure.exposure_us

    def with_display(self, bench: Bench, hooks: Hooks) -> Hooks:
        def begin_fit() -> None:
            self.live_fit = LiveFit(self.sensor or bench.camera.sensor, self.bracket_ratio)

        def on_progress(progress: Progress) -> None:
            if progress.phase == "homing":  # a campaign takes several sweeps in one procedure
                begin_fit()
            hooks.on_progress(progress)

        def on_fitted(mosaic: np.ndarray, angle_deg: float) -> None:
            assert self.live_fit
            self.live_fit.add(mosaic, angle_deg)

        begin_fit()
        on_frame = partial(setattr, self, "newest_frame")
        return replace(hooks, on_frame=on_frame, on_progress=on_progress, on_fitted=on_fitted)


class RigStation(Station[RigBench]):
    """The rig's three cameras. With no `watchers`, they are read only to notice a lost one."""

    arrived = Signal()
    """There is another `newest_set`."""

    live_interval_s = 1 / 20  # quicker than the stream, so that a delay is caught up

    def __init__(self, parent: QObject) -> None:
        self.newest_set: FrameSet | None = None
        self.sets_rate = Rate()
        self.binner = SetBinner()
        self.watchers: set[int] = set()
        self._grabbed_s = 0.0
        super().__init__("rig", parent)

    def show_set(self, taken: FrameSet) -> None:
        self.newest_set = taken
        self.sets_rate.note(time.monotonic())
        self.post(self.arrived.emit)

    def _adopt(self, bench: RigBench) -> None:
        self.newest_set = None
        self.sets_rate.clear()

    def _grab(self, bench: RigBench, control: RunControl) -> None:
        if self.watchers or time.perf_counter() > self._grabbed_s + UNWATCHED_INTERVAL_S:
            self.show_set(bench.rig.preview(control))
            self._grabbed_s = time.perf_counter()

    def _exposure_us(self, bench: RigBench) -> float:
        return max(exposure.exposure_us for exposure in bench.rig.exposures)

    def with_display(self, bench: RigBench, hooks: Hooks) -> Hooks:
        return replace(hooks, on_set=self.show_set)
