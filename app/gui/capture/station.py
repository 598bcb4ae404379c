"""The one thread that owns the devices: it runs procedures, and between them the live view."""

import contextlib
import logging
import queue
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from ....acquisition.bench import Bench, open_bench
from ....acquisition.hooks import Hooks, Prompt
from ....core.control import RunControl
from ....core.errors import (
    CancelledError,
    DeviceError,
    DeviceLostError,
    TransientDeviceError,
    as_stokeslab_error,
)
from ....core.frames import RawFrame, SensorFormat
from ....core.settings import Settings
from ....drivers.simulated.bench import SimulatedBench
from ....reconstruction.live_fit import LiveFit
from ..workers import OnFailed, Worker

log = logging.getLogger(__name__)

T = TypeVar("T")
LIVE_INTERVAL_S = 1 / 25
LIVE_FAILURES = 3
# Cutting an exposure short makes the driver restart its stream, which a short one is not worth.
INTERRUPT_ABOVE_US = 300_000


class Station(Worker):
    """The window reads `newest_frame` and `live_fit` when it likes; nothing queues up for it."""

    progressed = Signal(object)
    prompted = Signal(object)
    lost = Signal(object)
    """The live view failed with this `StokeslabError`, and the devices are closed."""

    def __init__(self, parent: QObject) -> None:
        self.bench: Bench | None = None
        self.sensor: SensorFormat | None = None
        self.newest_frame: RawFrame | None = None
        self.live_fit: LiveFit | None = None
        self.live = False
        self.control = RunControl()
        """That of the latest procedure."""
        self._live_control = RunControl()
        self._live_failures = 0
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        super().__init__("devices", parent)

    def connect_devices(
        self,
        settings: Settings,
        simulator: SimulatedBench | None,
        on_done: Callable[[Bench], Any],
        on_failed: OnFailed,
    ) -> None:
        control = self.control = RunControl()

        def connect() -> Bench:
            self._close_bench()
            self.bench = open_bench(settings, simulator, control)
            self.sensor = self.bench.camera.sensor
            return self.bench

        self.live = False
        self.submit(connect, on_done, on_failed)

    def disconnect_devices(self) -> None:
        self.control.cancel()
        self._live_control.cancel()
        self.submit(self._close_bench)

    def run(
        self,
        procedure: Callable[[Bench, Hooks], T],
        on_done: Callable[[T], Any] | None,
        on_failed: OnFailed,
        key: Hashable = None,
    ) -> None:
        """Queue a procedure. One with a `key` is an adjustment, which Stop and Pause leave be."""
        control = RunControl()
        if key is None:
            self.control = control

        def job() -> T:
            if self.bench is None:
                raise DeviceLostError("The devices are not connected.", "Connect them again.")
            self.live_fit = fit = LiveFit(self.sensor or self.bench.camera.sensor)
            hooks = Hooks(
                ask=lambda prompt: self._ask(prompt, control),
                on_progress=lambda progress: self.post(lambda: self.progressed.emit(progress)),
                on_frame=lambda frame: setattr(self, "newest_frame", frame),
                on_fitted=fit.add,
                control=control,
            )
            try:
                return procedure(self.bench, hooks)
            except DeviceError:
                self._close_bench()
                raise

        self.submit(job, on_done, on_failed, key)
        if self.bench and self.bench.camera.exposure.exposure_us > INTERRUPT_ABOVE_US:
            self._live_control.cancel()

    def answer(self, done: bool) -> None:
        self._answers.put(done)

    def close(self, finish_jobs: bool = True) -> None:
        self.disconnect_devices()
        super().close(finish_jobs)

    def idle(self) -> float | None:
        self._live_control = RunControl()
        if self.bench is None or not self.live:
            return 0.1
        start_s = time.perf_counter()
        try:
            self._grab_live(self._live_control)
        except CancelledError:
            pass
        except Exception as error:
            failure = as_stokeslab_error(error)
            log.error("The live view failed: %s", failure, exc_info=failure is not error)
            self._close_bench()
            self.post(lambda: self.lost.emit(failure))
        return max(start_s + LIVE_INTERVAL_S - time.perf_counter(), 0)

    def _grab_live(self, control: RunControl) -> None:
        assert self.bench
        try:
            self.newest_frame = self.bench.camera.grab(control)
            self._live_failures = 0
        except TransientDeviceError:
            self._live_failures += 1
            if self._live_failures >= LIVE_FAILURES:
                raise

    def _ask(self, prompt: Prompt, control: RunControl) -> bool:
        """The live view goes on meanwhile, so that the operator sees what the check will see."""
        self._answers = answers = queue.SimpleQueue()
        self.post(lambda: self.prompted.emit(prompt))
        while True:
            control.check()
            with contextlib.suppress(queue.Empty):
                return answers.get(timeout=LIVE_INTERVAL_S)
            self._grab_live(control)

    def _close_bench(self) -> None:
        bench, self.bench, self._live_failures = self.bench, None, 0
        if bench:
            bench.close()
