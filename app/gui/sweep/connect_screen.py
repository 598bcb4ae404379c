"""The Sweep page's first screen: which camera and which mount."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit

from ....core.settings import Settings
from ....drivers.driver import SerialPort
from ....drivers.registry import CAMERAS, MOUNTS
from ..widgets.basic import button, tip
from ..widgets.device_choice import ConnectScreen, DriverChoice
from ..widgets.layouts import row


class SweepConnectScreen(ConnectScreen):
    ports_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.camera_driver, self.mount_driver = DriverChoice(CAMERAS), DriverChoice(MOUNTS)
        self.mount_driver.currentIndexChanged.connect(self.ports_wanted)
        self.port = tip(
            QComboBox(editable=True),
            "The mount's serial port, such as COM3 or /dev/ttyUSB0. No other port is touched.",
        )
        self.serial = tip(
            QLineEdit(),
            "Needed only when several such cameras are connected, as the rig's three are.",
        )
        self.serial.setPlaceholderText("the only camera")
        if editor := self.port.lineEdit():
            editor.setPlaceholderText("choose or type one")
        refresh = button("Refresh", self.ports_wanted.emit, "List the ports again.")
        mount = {"Mount": self.mount_driver, "Mount's port": row(self.port, refresh, grow={0: 1})}
        self.monochrome, self.by_hand = QCheckBox("Monochrome camera"), QCheckBox("Turned by hand")
        tip(self.by_hand, "Practise with a mount that has no motor: you are asked for each angle.")
        self.lay_out(
            "Which devices shall the sweep use?",
            "A camera behind a polarizer that a motor turns, or that you turn by hand.",
            {"Camera": self.camera_driver, "Camera's serial": self.serial, **mount},
            "A rendered tabletop, a simulated camera and an emulated mount. Try everything without "
            "hardware, in a practice project of its own. Its captures are marked as simulated.",
            "Use the simulated bench",
            (self.monochrome, self.by_hand),
        )

    def chosen(self) -> dict[str, dict[str, str | None]]:
        serial, port = self.serial.text().strip(), self.port.currentText().strip()
        return {
            "camera": {"driver": self.camera_driver.currentData(), "serial": serial or None},
            "mount": {"driver": self.mount_driver.currentData(), "port": port or None},
        }

    def show_settings(self, settings: Settings) -> None:
        self.camera_driver.show_driver(settings.camera.driver)
        self.mount_driver.show_driver(settings.mount.driver)
        if settings.mount.port:
            self.port.setCurrentText(settings.mount.port)
        self.serial.setText(settings.camera.serial or "")

    def show_ports(self, ports: Sequence[SerialPort] | None) -> None:
        """Suggest a likely port, which Connect confirms. None means that the mount needs none."""
        self.port.setEnabled(ports is not None)
        typed, ports = self.port.currentText(), ports or ()
        self.port.clear()
        self.port.addItems([port.name for port in ports])
        self.port.setCurrentText(typed or next((p.name for p in ports if p.may_be_mount), ""))
