"""Choosing the devices and the project, and coming back to them at the next start."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from ...acquisition.sweep.history import continue_simulated
from ...core.capture import Simulation
from ...core.control import VirtualClock
from ...core.errors import InputError, StokeslabError
from ...core.settings import Settings
from ...drivers.hand import HAND
from ...drivers.registry import MOUNTS, RIGS
from ...drivers.simulated.bench import SimulatedBench, SimulatedWorld
from ...drivers.simulated.rig import SimulatedRig
from ...storage.project import RECORD_NAME, SETTINGS_NAME
from ...storage.settings_file import load_settings
from .devices.controller import DeviceState
from .preferences import Preferences
from .rig.flow import RigFlow
from .session import Session
from .sweep.flow import SweepFlow

PRACTICE_SIDE_PX = 800
PRACTICE_RIG_WIDTH_PX = 800
PRACTICE_PACE = 0.15
"""Simulated devices take this share of real time: quick, but slow enough to watch and stop."""
_BUSY = "The devices are busy.", "Let them finish, or stop."
WorldT = TypeVar("WorldT", bound=SimulatedWorld)


def practice_bench(settings: Settings) -> SimulatedBench:
    side_px = max(settings.camera.width_px, settings.camera.height_px)
    return _paced(continue_simulated(SimulatedBench(Simulation(size_px=side_px), take=None)))


def practice_rig() -> SimulatedRig:
    return _paced(SimulatedRig(Simulation(size_px=PRACTICE_RIG_WIDTH_PX), take=None))


def _paced(world: WorldT) -> WorldT:
    assert isinstance(world.clock, VirtualClock)
    world.clock.pace = PRACTICE_PACE
    return world


class Launcher(QObject):
    """Opens projects and connects instruments. Sharing a project, both are real or neither is."""

    failed = Signal(object)
    project_opened = Signal()

    def __init__(
        self, flow: SweepFlow, rig_flow: RigFlow, session: Session, preferences: Preferences
    ) -> None:
        super().__init__(flow)
        self._flow, self._rig_flow = flow, rig_flow
        self._flows: dict[str, SweepFlow | RigFlow] = {"sweep": flow, "rig": rig_flow}
        self._session, self._preferences = session, preferences
        self._devices = ""  # whose project is open: the "real" or the "simulated" ones'
        self._wanted: tuple[str, Path] | None = None  # the same, with the folder, as last asked for
        self._shown_names: object = None
        # A search touches devices that others may be using, so a simulation starts none.
        self._started_simulated = self._simulating = False
        for name, each in self._flows.items():
            screen = each.page.connection
            screen.real_chosen.connect(lambda name=name: self.connect_real([name]))
            screen.folder.setText(str(preferences.project_folder("real")))
        rig_flow.page.connection.simulated_chosen.connect(lambda: self.simulate(["rig"]))
        flow.page.connection.simulated_chosen.connect(self._simulate_as_ticked)
        flow.page.connection.monochrome.setChecked(bool(preferences.get("practice/monochrome", 0)))
        flow.page.connection.by_hand.setChecked(bool(preferences.get("practice/by_hand", 0)))
        session.project_changed.connect(self._follow_settings)
        flow.page.connection.ports_wanted.connect(self._list_ports)
        rig_flow.page.connection.cameras_wanted.connect(lambda: self._list_cameras(asked=True))
        rig_flow.page.connection.arrived.connect(self._look_for_cameras)

    @property
    def last_instruments(self) -> list[str]:
        remembered = self._preferences.get("instruments", "").split()
        return [name for name in self._flows if name in remembered] or ["sweep"]

    @property
    def busy(self) -> bool:
        return any(flow.devices.is_busy for flow in self._flows.values())

    @property
    def is_practice(self) -> bool:
        """Whether the open project is one for simulated devices."""
        return self._devices == "simulated"

    def start_simulated(self) -> None:
        self._started_simulated = True
        self.simulate()

    def resume_last(self, connect: bool) -> bool:
        """Reopen the last project and, if asked, its devices. True if any are being connected."""
        devices = self._preferences.get("devices", "")
        folder = self._preferences.project_folder(devices or "real")
        if devices != "simulated":
            self._list_ports()
        if not (folder / RECORD_NAME).exists():
            return False
        instruments = self.last_instruments if connect and devices else []
        self._open(devices or "real", folder, lambda: self._connect(instruments))
        return bool(instruments)

    def simulate(self, instruments: Sequence[str] = (), folder: Path | None = None) -> None:
        chosen = instruments or self.last_instruments
        folder = folder or self._preferences.project_folder("simulated")
        self._open("simulated", folder, lambda: self._connect(chosen))

    def connect_real(self, instruments: Sequence[str], folder: Path | None = None) -> None:
        """Connect the makes, the port and the serial numbers that the first screens show."""
        typed = {}
        for name in instruments:
            typed |= self._flows[name].page.connection.chosen()

        def connect() -> None:
            try:
                self._session.change_settings(**typed)
            except InputError as error:
                self._flows[instruments[-1]].page.connection.show_problems([error])
                return
            self._show_settings()
            self._connect(instruments)

        self._open("real", folder or self._preferences.project_folder("real"), connect)

    def choose_devices(self) -> None:
        self._simulating = False
        self._disconnect()
        folder = self._preferences.project_folder("real")
        if (folder / RECORD_NAME).exists():
            self._open("real", folder, lambda: None)
        if not self._started_simulated:
            self._list_ports()
        if self._rig_flow.page.isVisible():
            self._look_for_cameras()

    def switch_project(self, folder: Path, devices: str = "") -> None:
        """Open or make a project for "real" or "simulated" devices; by default, for its usual ones.

        Connected devices of that kind stay so. A new project starts with the last one's settings.
        """
        if self.busy:
            self.failed.emit(InputError(*_BUSY))
            return
        connected = self._in_use()
        devices = devices or self._preferences.devices_of(folder)
        devices = devices or (self._devices if connected else "real")
        if devices != self._devices:  # and the next start must not go back to those
            connected = []
            self._preferences.set("devices", "simulated" if devices == "simulated" else "")
        self._disconnect()
        if devices == "simulated":
            self._open(devices, folder, lambda: self._connect(connected))
        else:
            self.connect_real(connected, folder)

    def _simulate_as_ticked(self) -> None:
        screen, preferences = self._flow.page.connection, self._preferences
        preferences.set("practice/monochrome", int(screen.monochrome.isChecked()))
        preferences.set("practice/by_hand", int(by_hand := screen.by_hand.isChecked()))

        def connect() -> None:
            if by_hand != (self._session.settings.mount.driver == HAND):
                driver = HAND if by_hand else Settings().mount.driver
                self._session.change_settings(mount={"driver": driver})
            self._connect(["sweep"])

        self._open("simulated", preferences.project_folder("simulated"), connect)

    def _in_use(self) -> list[str]:
        return [name for name, flow in self._flows.items() if flow.devices.in_use]

    def _disconnect(self) -> None:
        for flow in self._flows.values():
            flow.devices.disconnect_devices()

    def _connect(self, instruments: Sequence[str]) -> None:
        simulated = self._devices == "simulated"
        if instruments:
            self._preferences.set("devices", self._devices)
            self._preferences.set("instruments", " ".join({*self._in_use(), *instruments}))
        if "sweep" in instruments:
            bench = practice_bench(self._session.settings) if simulated else None
            if bench:
                bench.fit_camera(bool(self._preferences.get("practice/monochrome", 0)))
            self._flow.devices.connect_devices(bench)
        if "rig" in instruments:
            self._rig_flow.devices.connect_devices(practice_rig() if simulated else None)

    def _show_settings(self) -> None:
        for flow in self._flows.values():
            flow.page.connection.show_settings(self._session.settings)

    def _follow_settings(self) -> None:
        """Update the first screens, or Connect would undo a correction made elsewhere."""
        settings, project = self._session.settings, self._session.project
        names = settings.rig.serials, settings.mount.port, settings.camera.serial
        names += settings.rig.driver, settings.mount.driver, settings.camera.driver
        if project and self._wanted == ("real", project.folder) and names != self._shown_names:
            self._shown_names = names
            self._show_settings()

    def _open(self, devices: str, folder: Path, then: Callable[[], object]) -> None:
        project, wanted = self._session.project, (devices, folder.absolute())
        if project and wanted == self._wanted == (self._devices, project.folder):
            self._simulating = devices == "simulated"
            then()
            return
        if self.busy:
            self.failed.emit(InputError(*_BUSY))
            return
        self._wanted, self._simulating = wanted, devices == "simulated"
        self._disconnect()
        settings = self._last_settings(devices)

        def on_opened() -> None:
            self._devices = devices
            if wanted != self._wanted:  # another project is on its way
                return
            self._preferences.note_project(folder.absolute(), devices)
            if devices == "real":
                for flow in self._flows.values():
                    flow.page.connection.folder.setText(str(folder))
                self._show_settings()
            self.project_opened.emit()
            then()

        self._session.open(folder, settings, on_opened)

    def _last_settings(self, devices: str) -> Settings:
        """Those of the last project of these devices, so that no wiring is typed twice."""
        project, last = self._session.project, self._preferences.project_folder(devices)
        if project and project.folder == last:
            return project.settings
        with suppress(InputError):  # there is none, or opening it will say what is wrong
            return load_settings(last / SETTINGS_NAME)
        size = {"width_px": PRACTICE_SIDE_PX, "height_px": PRACTICE_SIDE_PX}
        return Settings().changed(camera=size if devices == "simulated" else {})

    def _look_for_cameras(self) -> None:
        if not (self._started_simulated or self._simulating):
            self._list_cameras(asked=False)
        else:
            self._rig_flow.page.connection.found.setText("Not looked for while simulating.")

    def _list_cameras(self, asked: bool) -> None:
        screen, devices = self._rig_flow.page.connection, self._rig_flow.devices

        def on_failed(error: StokeslabError) -> None:
            screen.show_cameras([])
            if asked:
                screen.show_problems([error])
            else:
                screen.found.setText(error.cause)

        if devices.state is DeviceState.DISCONNECTED:
            screen.show_problems([])
            screen.found.setText("Looking…")
            name, show = screen.driver.currentData(), screen.show_cameras
            devices.station.submit(lambda: RIGS.get(name).find(), show, on_failed, "list")

    def _list_ports(self) -> None:
        screen = self._flow.page.connection
        name, show = screen.mount_driver.currentData(), screen.show_ports
        # If the driver does not load, Connect says why.
        self._session.disk.submit(lambda: MOUNTS.get(name).find(), show, lambda _: show([]))
