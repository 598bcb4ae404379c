"""The rig's connection: opening it, keeping it set as the project says, and any trouble."""

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from ....acquisition.hooks import Hooks, Progress, Prompt
from ....acquisition.rig_bench import RigBench, open_rig
from ....core.calibration import RigCalibration
from ....core.errors import CancelledError, DeviceError, InputError, StokeslabError
from ....core.frames import Exposure, Region
from ....core.rig import MIDDLE
from ....drivers.flir.library import list_flir_cameras
from ....drivers.simulated.rig import SimulatedRig
from ..session import Session
from ..widgets.step_bar import Step
from ..workers import Worker
from . import steps
from .page import RigPage

T = TypeVar("T")
_ReadBack = tuple[Exposure, Region, RigCalibration | None, InputError | None]


class RigFlow(QObject):
    connection_changed = Signal()
    settings_applied = Signal()
    """`exposure`, `region`, `calibration` and `calibration_problem` have been read anew."""
    calibrate_wanted = Signal()
    wants_operator = Signal(str)
    failed = Signal(object)

    def __init__(self, page: RigPage, session: Session) -> None:
        super().__init__(page)
        self.page = page
        self.session = session
        self.station = page.station
        self.simulator: SimulatedRig | None = None
        self.exposure: Exposure | None = None
        self.region: Region | None = None
        self.calibration: RigCalibration | None = None
        self.calibration_problem: InputError | None = None
        """Why the calibration that the settings name is not in force."""
        self._running = False  # a procedure of this page's; other pages use the station too
        self._prompt: Prompt | None = None
        self._news = ""
        self._requests = 0
        self.commands: dict[str, Callable[[], object]] = {
            "stop": lambda: self.station.control.cancel(),
            "hand": self._lend_a_hand,
            "done": self._confirm,
            "leave": lambda: self.carry_on() if self.station.bench else self.disconnect_devices(),
            "reconnect": self.connect_devices,
        }
        page.bar.commanded.connect(lambda name: self.commands[name]())
        page.connection.cameras_wanted.connect(lambda: self.list_cameras(asked=True))
        self.station.progressed.connect(self._on_progress)
        self.station.prompted.connect(self._on_prompt)
        self.station.lost.connect(self._on_adjustment_failed)
        self.station.failed.connect(self.failed)
        session.project_changed.connect(self._refresh_ready)

    @property
    def is_ready(self) -> bool:
        return "shoot" in self.page.step.commands

    def list_cameras(self, asked: bool) -> None:
        screen = self.page.connection

        def on_failed(error: StokeslabError) -> None:
            screen.show_cameras([])
            if asked:
                screen.show_problems([error])
            else:
                screen.found.setText(error.cause)

        if self.page.step == steps.CHOOSING:
            screen.show_problems([])
            screen.found.setText("Looking…")
            self.station.submit(list_flir_cameras, screen.show_cameras, on_failed, key="list")

    def connect_devices(self) -> None:
        """Open `simulator`'s cameras, or the real ones, with the project's settings."""
        settings, simulator, screen = self.session.settings, self.simulator, self.page.step.screen
        self.page.connection.show_problems([])
        self.page.show_step(Step(screen, "Connecting…", running=True))
        if simulator:  # the simulated hand plugs everything back in
            simulator.unplugged.clear()
            simulator.sync_cable_in = simulator.mount.plugged_in = True
            simulator.mount.clear_faults()

        def on_connected(_: RigBench) -> None:
            if not control.cancelled:
                self.carry_on()
                self.connection_changed.emit()

        def on_failed(error: StokeslabError) -> None:
            if control.cancelled:
                return
            if screen == "connect":
                self.page.show_step(steps.CHOOSING)
                self.page.connection.show_problems([error])
                self.connection_changed.emit()
            else:
                self.show_trouble(DeviceError(error.cause, error.remedy))

        self.station.connect_devices(
            lambda _: open_rig(settings, simulator), on_connected, on_failed
        )
        control = self.station.control

    def disconnect_devices(self) -> None:
        self.station.disconnect_devices(self.connection_changed.emit)
        self.simulator = self.calibration = self.calibration_problem = None
        self._requests += 1
        self.page.live.clear()
        self.page.show_step(steps.CHOOSING)
        self.connection_changed.emit()

    def apply_settings(self) -> None:
        """Make the cameras follow the project's settings, and read the calibration in force."""
        chosen, station = self.session.settings.rig, self.station
        self._requests += 1
        request = self._requests

        def apply(bench: RigBench, _: Hooks) -> _ReadBack:
            station.live = True  # even if the settings are refused
            bench.apply(chosen)
            read_back = bench.rig.exposures[MIDDLE], bench.rig.region
            try:
                return *read_back, bench.calibration_in_force(chosen), None
            except InputError as problem:
                return *read_back, None, problem

        def adopt(read_back: _ReadBack) -> None:
            if request == self._requests:  # an older answer would undo what was typed since
                self.exposure, self.region, self.calibration, self.calibration_problem = read_back
                self._refresh_ready()
                self.settings_applied.emit()

        station.run(apply, adopt, self._on_adjustment_failed, key="settings")

    def run(
        self,
        progress: Progress,
        procedure: Callable[[RigBench, Hooks], T],
        on_done: Callable[[T], Any] = lambda _: None,
        say_kept: Callable[[], str] = str,
    ) -> None:
        """Run it under the step bar. `say_kept` tells what an early end has left."""

        def finish(result: T) -> None:
            self._running = self.page.live.polarizer_expected = False
            on_done(result)
            self.carry_on()

        def fail(error: StokeslabError) -> None:
            self._running = self.page.live.polarizer_expected = False
            if isinstance(error, CancelledError):
                self.carry_on(f"{error} {say_kept()}".strip())
            else:
                self.show_trouble(error, say_kept())

        self._running = True
        self._on_progress(progress)
        self.station.run(procedure, finish, fail)

    def carry_on(self, news: str = "") -> None:
        self._news = news
        self.page.show_step(steps.ready_step(self.session, self.region, news))
        self.apply_settings()

    def show_trouble(self, error: StokeslabError, kept: str = "") -> None:
        self.page.show_step(steps.trouble_step(error, kept))
        self.connection_changed.emit()
        self.wants_operator.emit("trouble")

    def close(self) -> None:
        self.station.close()
        for worker in self.station.findChildren(Worker):
            worker.close()

    def _refresh_ready(self) -> None:
        if self.is_ready:
            self.page.show_step(steps.ready_step(self.session, self.region, self._news))

    def _on_progress(self, progress: Progress) -> None:
        if self._running:
            self.page.show_step(steps.running_step(progress))

    def _on_prompt(self, prompt: Prompt) -> None:
        if self._running:
            self._prompt, self.page.live.polarizer_expected = prompt, True
            self.page.show_step(steps.prompt_step(prompt, bool(self.simulator)))
            if prompt.complaint or prompt.action == "remove":
                self.wants_operator.emit("trouble" if prompt.complaint else "done")

    def _confirm(self) -> None:
        self.station.answer(True)
        self.page.show_step(Step("framing", "One moment…", commands=("stop",), running=True))

    def _lend_a_hand(self) -> None:
        assert self.simulator and self._prompt
        self.simulator.polarizer_fitted = self._prompt.action != "remove"
        self._confirm()

    def _on_adjustment_failed(self, error: StokeslabError) -> None:
        if not isinstance(error, DeviceError):
            self.failed.emit(error)
        elif self.is_ready:
            self.show_trouble(error)
