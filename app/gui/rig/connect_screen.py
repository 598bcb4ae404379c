"""The Rig page's first screen: which cameras stand left, in the middle and right."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox

from ....core.frames import DeviceInfo
from ....core.rig import ROLES
from ....core.settings import Settings
from ....drivers.registry import RIGS
from ..widgets.basic import button, label, tip
from ..widgets.device_choice import ConnectScreen, DriverChoice
from ..widgets.layouts import row


class RigConnectScreen(ConnectScreen):
    cameras_wanted = Signal()
    arrived = Signal()
    """The operator has come to this screen, or chosen another make on it."""

    def __init__(self) -> None:
        super().__init__()
        self.driver = DriverChoice(RIGS)
        self.driver.currentIndexChanged.connect(lambda: self.isVisible() and self.arrived.emit())
        self.serials = {
            role: tip(QComboBox(editable=True), f"The {role} camera, as seen from behind the rig.")
            for role in ROLES
        }
        for box in self.serials.values():
            if editor := box.lineEdit():
                editor.setPlaceholderText("serial number")
        self.found = label(wrap=True)
        self.refresh_button = button("Refresh", self.cameras_wanted.emit, "Look for cameras again.")
        found_row = row(self.found, self.refresh_button, grow={0: 1})
        roles = {role.capitalize(): box for role, box in self.serials.items()}
        self.lay_out(
            "Which rig shall stokeslab use?",
            "Three synchronized cameras, named as seen from behind them.",
            {"Cameras": self.driver, "Found": found_row, **roles},
            "A rendered tabletop before three simulated cameras. Try everything without hardware, "
            "in the practice project. Its shots are marked as simulated.",
            "Use the simulated rig",
        )

    def showEvent(self, event: QShowEvent, /) -> None:
        """Cameras are looked for only once someone comes to this screen."""
        if not self.problems:  # which a new search would clear
            self.arrived.emit()

    def chosen(self) -> dict[str, dict[str, str | None]]:
        typed = {role: box.currentText().strip() for role, box in self.serials.items()}
        serials = {f"{role}_serial": serial or None for role, serial in typed.items()}
        return {"rig": {"driver": self.driver.currentData(), **serials}}

    def show_settings(self, settings: Settings) -> None:
        self.driver.show_driver(settings.rig.driver)
        for box, serial in zip(self.serials.values(), settings.rig.serials, strict=True):
            if serial:
                box.setCurrentText(serial)

    def show_cameras(self, cameras: Sequence[DeviceInfo] | None) -> None:
        """List the cameras, and guess the roles that have no serial yet."""
        if cameras is None:
            self.found.setText("This make cannot list its cameras. Type their serial numbers.")
            return
        found = sorted(camera.serial for camera in cameras)
        typed = [box.currentText().strip() for box in self.serials.values()]
        spare = [serial for serial in found if serial not in typed]
        lines = [f"{camera.model}, serial {camera.serial}" for camera in cameras]
        if spare and not all(typed):
            lines.append("The order below is a guess: cover a lens to check it.")
        self.found.setText("\n".join(lines) or f"No {self.driver.currentText()}")
        for box, serial in zip(self.serials.values(), typed, strict=True):
            box.clear()
            box.addItems(found)
            box.setCurrentText(serial or (spare.pop(0) if spare else ""))
