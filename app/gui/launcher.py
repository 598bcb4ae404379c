"""Choosing the devices and the project, and coming back to them at the next start."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject

from ...core.capture import Simulation
from ...core.control import VirtualClock
from ...core.settings import Settings
from ...drivers.ell14.ports import list_serial_ports
from ...drivers.simulated.bench import SimulatedBench
from ...storage.project import RECORD_NAME
from .capture.flow import CaptureFlow
from .memory import Memory
from .session import Session

PRACTICE_SIDE_PX = 800
PRACTICE_PACE = 0.15
"""Simulated devices take this share of real time: quick, but slow enough to watch and stop."""


def practice_bench(settings: Settings) -> SimulatedBench:
    side_px = max(settings.camera.width_px, settings.camera.height_px)
    world = SimulatedBench(Simulation(size_px=side_px), take=None)
    assert isinstance(world.clock, VirtualClock)
    world.clock.pace = PRACTICE_PACE
    return world


class Launcher(QObject):
    def __init__(self, flow: CaptureFlow, session: Session, memory: Memory) -> None:
        super().__init__(flow)
        self._flow = flow
        self._session = session
        self._memory = memory
        self._stage = stage = flow.page.connection
        stage.real_chosen.connect(self._connect_real)
        stage.simulated_chosen.connect(self.simulate)
        stage.ports_wanted.connect(self._list_ports)
        stage.folder.setText(str(memory.project_folder("real")))
        self._list_ports()

    def resume_last(self, connect: bool) -> None:
        """Reopen the last project and, if asked, the devices that it was used with."""
        devices = self._memory.get("devices", "")
        folder = self._memory.project_folder(devices or "real")
        if not (folder / RECORD_NAME).exists():
            return
        if connect and devices == "simulated":
            self.simulate()
        elif connect and devices == "real":
            self._open("real", folder, lambda: self._flow.connect_devices(None))
        else:
            self._open(devices or "real", folder, lambda: None)

    def simulate(self, folder: Path | None = None) -> None:
        def connect() -> None:
            self._memory.set("devices", "simulated")
            self._flow.connect_devices(practice_bench(self._session.settings))

        self._open("simulated", folder or self._memory.project_folder("simulated"), connect)

    def choose_devices(self) -> None:
        self._flow.disconnect_devices()
        self._list_ports()
        folder = self._memory.project_folder("real")
        if (folder / RECORD_NAME).exists():
            self._open("real", folder, lambda: None)

    def switch_project(self, folder: Path) -> None:
        """Devices that are connected stay so. A new project starts with the present settings."""
        simulated, connected = self._flow.simulator, self._flow.page.step.stage != "connect"
        self._flow.disconnect_devices()
        if simulated:
            self.simulate(folder)
        else:
            self._open("real", folder, self._connect_real if connected else lambda: None)

    def _connect_real(self) -> None:
        port = self._stage.port.currentText().strip() or None
        serial = self._stage.serial.text().strip() or None

        def connect() -> None:
            self._session.change_settings(mount={"port": port}, camera={"serial": serial})
            self._stage.show_settings(self._session.settings)
            self._memory.set("devices", "real")
            self._flow.connect_devices(None)

        self._open("real", self._memory.project_folder("real"), connect)

    def _open(self, devices: str, folder: Path, then: Callable[[], object]) -> None:
        project = self._session.project
        if project and project.folder == self._memory.project_folder(devices):
            settings = project.settings
        elif devices == "simulated":
            size = {"width_px": PRACTICE_SIDE_PX, "height_px": PRACTICE_SIDE_PX}
            settings = Settings().changed(camera=size)
        else:
            settings = Settings()

        def on_opened() -> None:
            self._memory.set(f"project/{devices}", str(folder.absolute()))
            if devices == "real":
                self._stage.folder.setText(str(folder))
                self._stage.show_settings(self._session.settings)
            then()

        self._session.open(folder, settings, on_opened)

    def _list_ports(self) -> None:
        self._session.disk.submit(list_serial_ports, self._stage.show_ports)
