"""The Calibrate page: the choice of instrument, its wizard, and the step bar."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from ....calibration.geometry.board import Board
from ....calibration.staging.glimpse import Readiness
from ....calibration.steps.records import PLANS
from ....core.rig import MIDDLE, ROLES
from ....reconstruction.display.framing import FramePreview
from ..devices.controller import Instrument
from ..devices.stations import RigStation
from ..rig.views import ThreeViews
from ..widgets.basic import ElidedLabel, button, label, make_exclusive, number_box, restyle
from ..widgets.film_outline import FilmOutline
from ..widgets.image_view import ImageView
from ..widgets.layouts import STRETCH, card, column, form, row
from ..widgets.pane import Pane
from ..widgets.step_bar import GO, Commands, Step, StepPage
from ..workers import Worker
from .drawing import Drawing
from .panel import SIDE_WIDTH_PX, WizardPanel

COMMANDS: Commands = {
    "connect": ("Connect", GO, "Go to this instrument's page."),
    "reopen": ("Try again", GO, "Restore the file first, or delete it to start afresh."),
    "stop": ("Stop", ("Esc",), "Leave this step. Views of the board are kept, to go on with."),
    "enough": ("Solve now", ("S",), "Solve with the views so far."),
    "again": ("Take again", ("R",), "Show its set-up. Steps that rest on it will go stale."),
    "afresh": ("Start afresh", ("R",), "Drop the kept views: do so if a lens was touched."),
    "resume": ("Go on", GO, "Add to the views that are kept."),
    "hand": ("Do it for me", ("H",), "A simulated hand does what is asked."),
    "board": ("Choose the board", GO, "Describe it, print it, or hold it up to be recognised."),
    "take": ("Start", GO, "Take this step."),
    "done": ("Done", GO, "It is done: go on."),
    "roles": ("Correct the roles", GO, "Name the cameras as they were found, and reconnect."),
    "next": ("Next", GO, "Go to the first step that is left."),
    "capture": ("Capture", GO, "Go to this instrument's page."),
    "publish": ("Put in force", GO, "New captures will carry it. Earlier calibrations are kept."),
}
NEEDS = {
    "sweep": "The sweep takes five minutes, with a lens cap, a grey card and polarizing film.",
    "rig": "The rig takes a quarter of an hour, with lens caps, a grey card, the printed board, "
    "a ColorChecker and polarizing film.",
}


class CalibratePage(StepPage):
    instrument_chosen = Signal()
    shown_or_hidden = Signal()

    def __init__(self, rig_station: RigStation) -> None:
        super().__init__(COMMANDS)
        self.instrument: Instrument = "sweep"
        self.rig_station, self.views = rig_station, ThreeViews(rig_station)
        self.shows_sharpness = False
        self.middle_view: ImageView | None = None
        """A dialog's copy of the middle camera's live view."""
        self.views.previewed.connect(self._show_sharpness)
        self.board: Board | None = None
        """None until the operator or the record has named one."""
        self._board_line = label(wrap=True)
        self.board_button = button("Choose the board…", hint=COMMANDS["board"][2])
        self._suggested: tuple[Path | None, Board | None, float] = None, None, 0
        self.film_dolp = number_box(0.5, 1, 3, "", "The film's DoLP, as its maker states it.")
        self.camera = Pane("Camera")
        self.camera.legend.hide()
        pen = pg.mkPen("#ff7a00", style=Qt.PenStyle.DashLine)
        self.level_line: Any = pg.InfiniteLine(angle=0, pen=pen)
        self.camera.view.box.addItem(self.level_line, ignoreBounds=True)
        self.film = FilmOutline(self.camera.view)
        options = self._board_line, self.board_button, form({"Film's DoLP": self.film_dolp})
        views = [pane.view for pane in self.views.panes]
        self.drawer = Worker("figures", self)
        self.panels: dict[Instrument, WizardPanel] = {
            "sweep": WizardPanel(PLANS["sweep"], self.drawer, self.camera, [self.camera.view]),
            "rig": WizardPanel(PLANS["rig"], self.drawer, self.views, views, *options),
        }
        self._wizards = QStackedWidget()
        self.choices = {}
        for name, panel in self.panels.items():
            self._wizards.addWidget(panel)
            self.choices[name] = button(f"The {name}", lambda name=name: self.choose(name))
        make_exclusive(self, self.choices.values())
        self.choices[self.instrument].setChecked(True)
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
        self.print_button = button("Choose and print the board…", hint="Before the rig is there.")
        lines = [label("What to have at hand", "title")]
        lines += [label(text, wrap=True) for text in NEEDS.values()]
        for line in lines:
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        below = *lines[1:], row(STRETCH, self.print_button, STRETCH)
        unconnected = card(column(lines[0], Drawing("kit"), *below, margin=20, grow={1: 1}))
        self.show_board(None)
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

    def show_board(self, board: Board | None) -> None:
        self.board, text = board, "No board is chosen yet."
        if board:
            kind = "ChArUco" if board.dictionary else "Chessboard"
            text = f"{kind}, {board.columns} × {board.rows} of {board.square_mm:g} mm"
        restyle(self._board_line, role="" if board else "muted").setText(text)

    def show_film(self, readiness: Readiness | None, name: str = "") -> None:
        colour = "#3dff8a" if readiness and readiness.is_ready else "#ff7a00"
        outline = readiness.outline if readiness else None
        self.film.show_outlines([] if outline is None else [outline], name, colour)

    def suggest_targets(self, folder: Path, board: Board | None, film_dolp: float) -> None:
        """Fill in the board and the film, but keep what the operator has chosen in this project."""
        old_folder, old_board, old_dolp = self._suggested
        if old_folder not in (None, folder) or self.board == old_board:
            self.show_board(board)
        if folder != old_folder or self.film_dolp.value() == old_dolp:
            self.film_dolp.setValue(film_dolp)
        self._suggested = folder, board, film_dolp

    def lock_instrument(self, locked: bool) -> None:
        for name, choice in self.choices.items():
            choice.setEnabled(not locked or name == self.instrument)

    def show_camera(self, preview: FramePreview) -> None:
        if self.camera.isVisible():
            self.camera.view.show_preview(preview)
            self.level_line.setPos(preview.shape[0] / 2)

    def _show_sharpness(self, previews: Sequence[FramePreview]) -> None:
        for pane, role, preview in zip(self.views.panes, ROLES, previews, strict=True):
            sharpness = f"  ·  sharpness {preview.sharpness:.1f}" if self.shows_sharpness else ""
            pane.title.setText(role.capitalize() + sharpness)
        if self.middle_view:
            self.middle_view.show_preview(previews[MIDDLE])

    def showEvent(self, event: QShowEvent, /) -> None:
        super().showEvent(event)
        self.shown_or_hidden.emit()

    def hideEvent(self, event: QHideEvent, /) -> None:
        super().hideEvent(event)
        self.shown_or_hidden.emit()
