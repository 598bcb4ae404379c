"""The Calibrate page: the choice of instrument, its wizard, and the step bar."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QTabBar, QWidget

from ....calibration.geometry.board import DEFAULT_BOARD
from ....calibration.steps.records import PLANS
from ....core.rig import ROLES
from ....reconstruction.display.framing import FramePreview
from ..devices.controller import Instrument
from ..devices.stations import RigStation
from ..rig.views import ThreeViews
from ..widgets.basic import ElidedLabel, button, label, make_exclusive, number_box, tip
from ..widgets.layouts import card, form, placeholder_card, row
from ..widgets.pane import Pane
from ..widgets.step_bar import GO, HAND, Commands, Step, StepPage
from ..workers import Worker
from .panel import SIDE_WIDTH_PX, WizardPanel

COMMANDS: Commands = {
    "connect": ("Connect", GO, "Go to this instrument's page."),
    "reopen": ("Try again", GO, "Restore the file first, or delete it to start afresh."),
    "stop": ("Stop", ("Esc",), "Leave this step. Views of the board are kept, to go on with."),
    "enough": ("Solve now", ("S",), "Solve with the views so far."),
    "again": ("Take again", ("R",), "Show its set-up. Steps that rest on it will go stale."),
    "afresh": ("Start afresh", ("R",), "Drop the kept views: do so if a lens was touched."),
    "resume": ("Go on", GO, "Add to the views that are kept."),
    "take": ("Start", GO, "Take this step."),
    "hand": HAND,
    "done": ("Done", GO, "It is done: go on."),
    "roles": ("Correct the roles", GO, "Name the cameras as they were found, and reconnect."),
    "next": ("Next", GO, "Go to the first step that is left."),
    "capture": ("Capture", GO, "Go to this instrument's page."),
    "publish": ("Put in force", GO, "New captures will carry it. Earlier calibrations are kept."),
}
NEEDS = {
    "rig": "The rig takes a quarter of an hour, with lens caps, a grey card, the printed board, "
    "a ColorChecker and polarizing film.",
    "sweep": "The sweep takes five minutes, with a lens cap, a grey card and polarizing film.",
}


class CalibratePage(StepPage):
    instrument_chosen = Signal()
    board_wanted = Signal()

    def __init__(self, rig_station: RigStation) -> None:
        super().__init__(COMMANDS)
        self.instrument: Instrument = "rig"
        self.views = ThreeViews(rig_station)
        self.views.previewed.connect(self._show_sharpness)
        self.board = tip(
            QLineEdit(DEFAULT_BOARD.text),
            "chessboard:9x6:25 (inner corners, square in mm) or charuco:10x7:25:18:DICT_4X4_50 "
            "(squares, square and marker in mm, dictionary). Measure the print, and type that.",
        )
        self.board.setCursorPosition(0)
        self._suggested: tuple[Path | None, str, float] = None, "", 0
        self.board.returnPressed.connect(self.setFocus)
        self.film_dolp = number_box(0.5, 1, 3, "", "The film's DoLP, as its maker states it.")
        printing = button("Save the board as PDF…", self.board_wanted.emit, "Print it at 100 %.")
        self.camera = Pane("Camera")
        self.camera.legend.hide()
        pen = pg.mkPen("#ff7a00", style=Qt.PenStyle.DashLine)
        self._level_line: Any = pg.InfiniteLine(angle=0, pen=pen)
        self.camera.view.box.addItem(self._level_line, ignoreBounds=True)
        options = label("Board"), self.board, printing, form({"Film's DoLP": self.film_dolp})
        views = [pane.view for pane in self.views.panes]
        self.drawer = Worker("figures", self)
        self.panels: dict[Instrument, WizardPanel] = {
            "rig": WizardPanel(PLANS["rig"], self.drawer, self.views, views, *options),
            "sweep": WizardPanel(PLANS["sweep"], self.drawer, self.camera, [self.camera.view]),
        }
        self._wizards = QStackedWidget()
        self.choices = {}
        for name, panel in self.panels.items():
            self._wizards.addWidget(panel)
            self.choices[name] = button(f"The {name}", lambda name=name: self.choose(name))
        make_exclusive(self, self.choices.values())
        self.choices["rig"].setChecked(True)
        self.about = ElidedLabel("muted")
        self.about.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title in ("Set-up", "Result"):
            self.tabs.addTab(title)
        chooser = QWidget()
        chooser.setLayout(row(*self.choices.values(), margin=3, spacing=6))
        chooser.setFixedWidth(SIDE_WIDTH_PX - 6)
        header = row(chooser, self.tabs, self.about, spacing=11, grow={2: 1})
        header.setContentsMargins(3, 0, 12, 0)
        self.add_header(card(header))
        needs = (label(text, wrap=True) for text in NEEDS.values())
        unconnected = placeholder_card(label("A wizard needs its instrument", "title"), *needs)
        self.set_screens({"connect": unconnected, "framing": self._wizards})

    @property
    def panel(self) -> WizardPanel:
        return self.panels[self.instrument]

    def choose(self, instrument: Instrument) -> None:
        self.instrument = instrument
        self.choices[instrument].setChecked(True)
        self._wizards.setCurrentWidget(self.panel)
        self.instrument_chosen.emit()

    def show_step(self, step: Step) -> None:
        self.tabs.setVisible(step.screen != "connect")
        self.tabs.setEnabled(not step.running)
        super().show_step(step)

    def show_room(self, at_setup: bool) -> None:
        """Bring the step's set-up to the front, or else its result."""
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(0 if at_setup else 1)
        self.panel.rooms.setCurrentIndex(self.tabs.currentIndex())

    def suggest_targets(self, folder: Path, board: str, film_dolp: float) -> None:
        """Fill in the board and the film, but keep what the operator has typed for this project."""
        old_folder, old_board, old_dolp = self._suggested
        if folder != old_folder or self.board.text() == old_board:
            self.board.setText(board)
            self.board.setCursorPosition(0)
        if folder != old_folder or self.film_dolp.value() == old_dolp:
            self.film_dolp.setValue(film_dolp)
        self._suggested = folder, board, film_dolp

    def lock_instrument(self, locked: bool) -> None:
        for name, choice in self.choices.items():
            choice.setEnabled(not locked or name == self.instrument)

    def show_camera(self, preview: FramePreview) -> None:
        if self.camera.isVisible():
            self.camera.view.show_preview(preview)
            self._level_line.setPos(preview.shape[0] / 2)

    def _show_sharpness(self, previews: Sequence[FramePreview]) -> None:
        for pane, role, preview in zip(self.views.panes, ROLES, previews, strict=True):
            pane.title.setText(f"{role.capitalize()}  ·  sharpness {preview.sharpness:.1f}")
