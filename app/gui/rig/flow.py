"""The Rig page's devices: keeping them set as the project says, and running its procedures."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ....acquisition.bench import RigBench
from ....acquisition.hooks import Hooks, Progress
from ....core.calibration import RigCalibration
from ....core.errors import CancelledError, InputError, StokeslabError
from ....core.frames import Exposure, Region
from ....core.rig import MIDDLE
from ..devices.controller import DeviceState, RigController
from ..devices.flow import InstrumentFlow
from ..session import Session
from ..widgets.step_bar import Step
from . import steps
from .page import RigPage

T = TypeVar("T")
_ReadBack = tuple[Exposure, Region, RigCalibration | None, InputError | None]


class RigFlow(InstrumentFlow[RigController]):
    def __init__(self, page: RigPage, devices: RigController, session: Session) -> None:
        super().__init__(page, page.connection, devices, session)
        self.page = page
        self.calibration: RigCalibration | None = None
        self._region: Region | None = None
        self._news = ""  # what became of the last procedure, if it ended early
        self._requests = 0
        devices.state_changed.connect(self._follow_state)
        devices.rested.connect(self.apply_settings)

    def apply_settings(self) -> None:
        """Make the cameras follow the project's settings, and read the calibration in force."""
        chosen, screen = self.session.settings.rig, self.page.live
        self._requests += 1
        request = self._requests

        def apply(bench: RigBench) -> _ReadBack:
            self.page.station.live = True  # even if the settings are refused
            bench.apply(chosen)
            read_back = bench.rig.exposures[MIDDLE], bench.rig.region
            try:
                return *read_back, bench.calibration_in_force(chosen), None
            except InputError as problem:
                return *read_back, None, problem

        def show(read_back: _ReadBack) -> None:
            # An older answer would undo what was typed since.
            if request == self._requests and (bench := self.devices.bench):
                exposure, self._region, self.calibration, problem = read_back
                held = chosen.exposure_us is not None
                screen.show_exposure(exposure.exposure_us, bench.rig.limits.exposure_us, held)
                screen.show_calibration(self.calibration, problem)
                self.refresh_idle()

        self.devices.adjust("settings", apply, show)

    def run(
        self,
        progress: Progress,
        procedure: Callable[[RigBench, Hooks], T],
        on_done: Callable[[T], object],
        say_kept: Callable[[], str] = str,
    ) -> None:
        """Run a procedure under the step bar. `say_kept` tells what an early end has left."""

        def on_failed(error: StokeslabError) -> None:
            if isinstance(error, CancelledError):
                self._news = f"{error} {say_kept()}".strip()
            else:
                self._news = say_kept()
                self.devices.report_trouble(error)

        self.devices.run(self, progress, procedure, on_done, on_failed)

    def _idle_step(self) -> Step:
        return steps.ready_step(self.session, self._region, self._news)

    def _running_step(self) -> Step:
        return steps.running_step(self.devices.progress)

    def _trouble_step(self) -> Step:
        step, news, self._news = super()._trouble_step(), self._news, ""
        return replace(step, detail=f"{step.detail} {news}".strip())

    def _follow_state(self) -> None:
        devices, screen = self.devices, self.page.live
        if devices.state is DeviceState.PROMPTING and devices.owner is self:
            screen.polarizer_expected = True
        elif not devices.is_busy:
            screen.polarizer_expected = False
        if not devices.is_ready:
            self._news = ""
        if devices.state is DeviceState.DISCONNECTED:
            self.calibration = None
            self._requests += 1
            screen.clear()
