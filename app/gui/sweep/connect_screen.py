"""The Sweep page's first screen: which camera and which mount."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit

from ....core.settings import Settings
from ....drivers.ell14.ports import SerialPort
from ..widgets.basic import (
    button,
    row,
    tip,
)
from ..widgets.device_choice import DeviceChoice


class SweepConnectScreen(DeviceChoice):
    ports_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.port = tip(
            QComboBox(editable=True),
            "The mount's serial port, such as COM3 or /dev/ttyUSB0. No other port is touched.",
        )
        self.serial = tip(QLineEdit(), "Needed only when several IDS cameras are connected.")
        self.serial.setPlaceholderText("the only camera")
        if editor := self.port.lineEdit():
            editor.setPlaceholderText("choose or type one")
        port_row = row(
            self.port, button("Refresh", self.ports_wanted.emit, "List the ports again.")
        )
        port_row.setStretch(0, 1)
        about = (
            "A rendered tabletop, a simulated camera and an emulated mount. Try everything without "
            "hardware, in a practice project of its own. Its captures are marked as simulated."
        )
        self.lay_out(
            "Which devices shall the sweep use?",
            "An IDS camera behind a polarizer on a Thorlabs ELL14 mount.",
            {"Mount's port": port_row, "Camera's serial": self.serial},
            about,
            "Use the simulated bench",
        )

    def show_settings(self, settings: Settings) -> None:
        if settings.mount.port:
            self.port.setCurrentText(settings.mount.port)
        self.serial.setText(settings.camera.serial or "")

    def show_ports(self, ports: Sequence[SerialPort]) -> None:
        """A likely port is only suggested; pressing Connect is what confirms it."""
        typed = self.port.currentText()
        self.port.clear()
        self.port.addItems([port.name for port in ports])
        self.port.setCurrentText(typed or next((p.name for p in ports if p.may_be_mount), ""))
