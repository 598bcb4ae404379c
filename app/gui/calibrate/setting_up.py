"""Keeps a wizard's set-up on screen true: its drawing, its live checks, and the chosen board."""

from PySide6.QtCore import QObject, Signal

from ....acquisition.wizards.rig import RigWizard
from ....calibration.geometry.board import DEFAULT_BOARD, Board
from ....calibration.staging.glimpse import Readiness, Staging
from ....calibration.staging.rig import BoardRecogniser
from ....calibration.steps.rig_geometry import board_target
from ..devices.controller import Controller, DeviceState
from .board_dialog import BoardDialog
from .live_judge import EitherWizard, LiveJudge
from .page import CalibratePage

LOOKING = "Looking…"


class SettingUp(QObject):
    targets_changed = Signal()
    """Another board has been chosen, or another DoLP for the film."""
    print_wanted = Signal(object)
    """This `Board` is to be saved as a PDF."""

    def __init__(self, page: CalibratePage) -> None:
        super().__init__(page)
        self._page, self._judge = page, LiveJudge(page.rig_station)
        self.staging = Staging()
        """The one whose drawing is shown."""
        self.readiness: Readiness | None = None
        """The last verdict on it."""
        self._open: tuple[Controller, EitherWizard] | None = None
        self._name, self._is_live = "", False
        self._recognising: tuple[BoardDialog, BoardRecogniser] | None = None
        self._judge.judged.connect(self._show_readiness)
        page.shown_or_hidden.connect(self._follow)
        page.board_button.clicked.connect(self.ask_for_board)
        page.print_button.clicked.connect(self.ask_for_board)
        page.film_dolp.valueChanged.connect(self.targets_changed)

    @property
    def lacks_board(self) -> bool:
        """Whether the step would measure with a board that nobody has chosen."""
        target = self.staging.target
        return self._page.board is None and target is not None and target.kind == "board"

    def show_step(self, devices: Controller, wizard: EitherWizard, name: str, live: bool) -> None:
        """Show how a step begins, and if `live`, have the cameras say whether it is so."""
        if isinstance(wizard, RigWizard):
            wizard.board = self._page.board or DEFAULT_BOARD
            wizard.film_dolp = self._page.film_dolp.value()
        if name != self._name:
            self._judge.take_away()
        self._open, self._name, self._is_live = (devices, wizard), name, live
        staging = wizard.staging_of(name)
        if not self._recognising:
            wizard.glimpses.staging = staging
        self._show_staging(staging, LOOKING)
        self._follow()

    def show_running(self) -> None:
        """Follow the step that runs. The checks rest while it measures."""
        assert self._open
        devices, wizard = self._open
        staging, progress = wizard.glimpses.staging or Staging(), devices.progress
        is_prompting = devices.state is DeviceState.PROMPTING
        is_waiting = is_prompting or (isinstance(wizard, RigWizard) and bool(progress.marks))
        if staging is not self.staging or is_waiting != self._is_live:
            self._show_staging(staging, LOOKING if is_waiting else "Measuring: keep it so")
        self._is_live = is_waiting
        self._follow()
        if is_prompting:
            marks = self.readiness.marks if self.readiness else ()
            self._page.panel.show_overlays(marks, handles=devices.prompt.handles)
        else:
            self._page.panel.show_overlays(progress.marks, progress.coverage)

    def begin_step(self) -> None:
        """The step takes over the simulated hand, and clears the bench at its end."""
        self._judge.forget_placed()

    def close_wizard(self) -> None:
        self._open = None
        self._follow()

    def lend_a_hand(self) -> None:
        if self._open and self.staging.target:
            self._judge.place(self.staging.target)
            self.show_step(*self._open, self._name, live=True)  # drops the verdict on the old scene

    def ask_for_board(self) -> None:
        dialog = BoardDialog(self._page, self._page.board or DEFAULT_BOARD, self._use_board)
        dialog.print_wanted.connect(self.print_wanted)
        is_connected = bool(self._open and isinstance(self._open[1], RigWizard))
        dialog.recognise_button.setEnabled(is_connected)
        dialog.recognise_button.toggled.connect(lambda on: self._recognise(dialog if on else None))
        dialog.finished.connect(lambda: dialog.recognise_button.setChecked(False))
        dialog.open()

    def _use_board(self, board: Board) -> None:
        self._page.show_board(board)
        self._judge.take_away()
        self.targets_changed.emit()

    def _recognise(self, dialog: BoardDialog | None) -> None:
        """Have the live frames searched for any board, or with None for the staging again."""
        self._recognising = (dialog, BoardRecogniser()) if dialog else None
        if self._open:
            judge = self._recognising and self._recognising[1]
            self._open[1].glimpses.staging = Staging(judge=judge) if judge else self.staging
        self._page.middle_view = dialog.live if dialog else None
        self._follow()
        if dialog:
            self._judge.place(board_target(self._page.board or DEFAULT_BOARD, 0))
        else:
            self._judge.take_away()

    def _follow(self) -> None:
        is_wanted = self._is_live or self._recognising or (self._open and self._open[0].is_busy)
        if self._open and self._page.isVisible() and is_wanted:
            self._judge.follow(*self._open)
        else:
            self._judge.leave()

    def _show_staging(self, staging: Staging, waiting: str) -> None:
        assert self._open
        self.staging, self.readiness, panel = staging, None, self._page.panel
        panel.guide.show_staging(staging, self._open[1].plan[self._name].instruction)
        panel.guide.show_waiting(waiting)
        panel.show_overlays()
        self._page.show_film(None)
        self._page.shows_sharpness = staging.drawing == "rig-focus"
        self._page.level_line.setVisible(staging.drawing in ("sweep-level", "sweep-tilt"))

    def _show_readiness(self, readiness: Readiness) -> None:
        if self._recognising:
            dialog, recogniser = self._recognising
            dialog.show_seen(*recogniser.outcome)
        elif self._open and self._is_live:
            self.readiness, panel = readiness, self._page.panel
            is_running = self._open[0].state is DeviceState.RUNNING
            panel.guide.show_readiness(readiness, "In view" if is_running else "Ready")
            self._page.show_film(readiness, "Fixed patch" if self._name != "zero" else "")
            if not is_running:  # a step's own marks are newer
                panel.show_overlays(readiness.marks)
