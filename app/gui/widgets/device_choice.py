"""An instrument's first screen: real or simulated, and what keeps the real one from connecting."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QLayout, QWidget

from ....core.errors import StokeslabError
from ....drivers.registry import Registry
from ..remedies import in_window
from .basic import ElidedLabel, button, label, restyle, tip
from .layouts import STRETCH, LayoutItem, card, column, form, row, side_panel


class DriverChoice(QComboBox):
    """The installed makes of one kind of device; `currentData` is the chosen driver's name."""

    def __init__(self, registry: Registry[Any]) -> None:
        super().__init__()
        tip(self, f"The make of the {registry.kind}. A plug-in package can add others.")
        for installed in registry.installed():
            self.addItem(installed.title, installed.name)

    def show_driver(self, name: str) -> None:
        """One that is missing stays chosen, so that Connect says so and opens no other make."""
        if self.findData(name) < 0:
            self.addItem(f"{name} (not installed)", name)
        self.setCurrentIndex(self.findData(name))


def _option(title: str, about: str, body: LayoutItem, choose: QWidget) -> QFrame:
    texts = label(title, "title"), label(about, "muted", wrap=True)
    return card(column(*texts, body, restyle(choose, large=True), margin=20, spacing=12))


class ConnectScreen(QWidget):
    real_chosen = Signal()
    simulated_chosen = Signal()
    folder_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.folder = ElidedLabel()
        self.connect_button = button("Connect", self.real_chosen.emit, role="primary")
        self.simulate_button = button("", self.simulated_chosen.emit)
        self._problem_list = column()
        self.problems: list[QFrame] = []

    def lay_out(
        self,
        question: str,
        about_real: str,
        fields: Mapping[str, QWidget | QLayout],
        about_simulated: str,
        simulate_text: str,
        simulated_options: Sequence[QWidget] = (),
    ) -> None:
        self.simulate_button.setText(simulate_text)
        folder_row = row(self.folder, button("Change…", self.folder_wanted.emit), grow={0: 1})
        devices = form({**fields, "Project": folder_row})
        real = _option("Real devices", about_real, devices, self.connect_button)
        options = column(STRETCH, *simulated_options) if simulated_options else STRETCH
        simulated = _option("Simulated devices", about_simulated, options, self.simulate_button)
        choices = row(real, simulated, spacing=16, grow={0: 3, 1: 2})
        heading = label(question, "display")
        hint = label("To look at data you need none: use File > Open, or drop it here.", "muted")
        middle = side_panel(
            900, STRETCH, heading, hint, label(), choices, self._problem_list, STRETCH
        )
        self.setLayout(row(STRETCH, middle, STRETCH))

    def show_problems(self, problems: Sequence[StokeslabError]) -> None:
        for old in self.problems:
            old.hide()
            old.deleteLater()
        self.problems = []
        for problem in problems:
            remedy = in_window(problem.remedy)
            lines = label(problem.cause, "heading", wrap=True), label(remedy, wrap=True)
            for line in lines:
                line.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.problems.append(restyle(card(column(*lines, margin=12, spacing=4)), tone="bad"))
            self._problem_list.addWidget(self.problems[-1])
