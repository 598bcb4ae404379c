"""The Rig page's devices: keeping them set as the project says, and running its procedures."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ....acquisition.bench import RigBench
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.rig.shot import shot_bytes
from ....core.calibration import RigCalibration
from ....core.errors import CancelledError, InputError, StokeslabError
from ....core.frames import Exposure, Region
from ....core.rig import MIDDLE
from ....storage.files import format_bytes
from ..devices.controller import DeviceState, RigController
from ..devices.flow import InstrumentFlow, progress_title
from ..session import Session
from ..widgets.step_bar import Step
from .last_shots import LastShots
from .page import RigPage

FEW_SHOTS = 20
MAPS_BYTES_PER_PIXEL = 69
T = TypeVar("T")
_ReadBack = tuple[Exposure, Region, RigCalibration | None, InputError | None]


class RigFlow(InstrumentFlow[RigController]):
    def __init__(self, page: RigPage, devices: RigController, session: Session) -> None:
        super().__init__(page, page.connection, page.live.row_card, devices, session)
        self.page = page
        self.last_shots = LastShots(page.live, session)
        self.calibration: RigCalibration | None = None
        self.is_read_back = False
        """Whether `calibration` has been looked up for the connected cameras."""
        self._region: Region | None = None
        self._news = ""  # what became of the last procedure, if it ended early
        devices.state_changed.connect(self._follow_state)
        devices.rested.connect(self.apply_settings)
        self.last_shots.changed.connect(self.refresh_idle)

    def apply_settings(self) -> None:
        """Make the cameras follow the project's settings, and read the calibration in force."""
        chosen, screen = self.session.settings.rig, self.page.live

        def apply(bench: RigBench) -> _ReadBack:
            self.page.station.live = True  # even if the settings are refused
            bench.apply(chosen)
            read_back = bench.rig.exposures[MIDDLE], bench.rig.region
            try:
                return *read_back, bench.calibration_in_force(chosen), None
            except InputError as problem:
                return *read_back, None, problem

        def show(read_back: _ReadBack) -> None:
            if bench := self.devices.bench:
                exposure, self._region, self.calibration, problem = read_back
                self.is_read_back = True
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
        free_bytes, path = self.session.free_bytes, self.session.next_path
        facts, tone = [self._news], "warn" if self._news else ""
        if (region := self._region) and free_bytes is not None:
            pixels = region.width_px * region.height_px
            fit = free_bytes // (shot_bytes(pixels) + MAPS_BYTES_PER_PIXEL * pixels)
            facts.append(f"{region.width_px} × {region.height_px} px")
            facts.append(f"room for {fit} more with their maps ({format_bytes(free_bytes)} free)")
            tone = "warn" if fit < FEW_SHOTS else tone
        title = f"Ready for {path.stem if path else 'a shot'}"
        detail, commands = "  ·  ".join(filter(None, facts)), ("meter", "truth", "series", "shoot")
        step = Step("framing", title, detail, commands, tone, aside=self.last_shots.commands)
        return self._for_next_scene(step)

    def _running_step(self) -> Step:
        progress = self.devices.progress
        done, planned = progress.frames_done, progress.frames_planned
        if planned < 2:
            return Step("framing", progress_title(progress), commands=("stop",))
        detail = f"{done} of {planned} {'shots' if progress.phase == 'shooting' else 'frames'}"
        return Step("framing", progress_title(progress), detail, ("stop",), share=done / planned)

    def _trouble_step(self) -> Step:
        step, news, self._news = super()._trouble_step(), self._news, ""
        return replace(step, detail=f"{step.detail} {news}".strip())

    def _follow_state(self) -> None:
        devices, screen = self.devices, self.page.live
        if (
            devices.state is DeviceState.PROMPTING
            and devices.owner is self
            and not self.rulings.is_open
        ):
            screen.polarizer_expected = True
        elif not devices.is_busy:
            screen.polarizer_expected = False
        if not devices.is_ready:
            self._news = ""
        if devices.state is DeviceState.DISCONNECTED:
            self.calibration, self.is_read_back = None, False
            screen.clear()
