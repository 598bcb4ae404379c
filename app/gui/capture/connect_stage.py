"""The first screen: real or simulated devices, and what keeps the real ones from connecting."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit, QWidget

from ....core.errors import StokeslabError
from ....core.settings import Settings
from ....drivers.ell14.ports import SerialPort
from ..widgets.basic import (
    STRETCH,
    ElidedLabel,
    button,
    card,
    column,
    form,
    label,
    restyle,
    row,
    side_panel,
    tip,
)


class ConnectStage(QWidget):
    real_chosen = Signal()
    simulated_chosen = Signal()
    folder_wanted = Signal()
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
        self.folder = ElidedLabel()
        self.connect_button = button("Connect", self.real_chosen.emit, role="primary")
        self.simulate_button = button("Use the simulated bench", self.simulated_chosen.emit)
        port_row = row(
            self.port, button("Refresh", self.ports_wanted.emit, "List the ports again.")
        )
        folder_row = row(self.folder, button("Change…", self.folder_wanted.emit))
        for stretched in (port_row, folder_row):
            stretched.setStretch(0, 1)
        real = column(
            label("Real devices", "title"),
            label("An IDS camera behind a polarizer on a Thorlabs ELL14 mount.", "muted", True),
            form({"Mount's port": port_row, "Camera's serial": self.serial, "Project": folder_row}),
            restyle(self.connect_button, large=True),
            margin=20,
            spacing=12,
        )
        about = (
            "A rendered tabletop, a simulated camera and an emulated mount. Try everything without "
            "hardware, in a practice project of its own. Its captures are marked as simulated."
        )
        simulated = column(
            label("Simulated devices", "title"),
            label(about, "muted", wrap=True),
            STRETCH,
            restyle(self.simulate_button, large=True),
            margin=20,
            spacing=12,
        )
        choices = row(card(real), card(simulated), spacing=16)
        choices.setStretch(0, 3)
        choices.setStretch(1, 2)
        self._problem_list = column()
        self.problems: list[QFrame] = []
        heading = label("Which devices shall stokeslab use?", "display")
        hint = label("To look at data you need none: use File > Open, or drop it here.", "muted")
        middle = side_panel(
            900, STRETCH, heading, hint, label(), choices, self._problem_list, STRETCH
        )
        self.setLayout(row(STRETCH, middle, STRETCH))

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

    def show_problems(self, problems: Sequence[StokeslabError]) -> None:
        for old in self.problems:
            old.hide()
            old.deleteLater()
        self.problems = []
        for problem in problems:
            lines = label(problem.cause, "heading", True), label(problem.remedy, wrap=True)
            for line in lines:
                line.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.problems.append(restyle(card(column(*lines, margin=12, spacing=4)), tone="bad"))
            self._problem_list.addWidget(self.problems[-1])
