"""The Train page's widgets."""

from functools import cached_property

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from ....training.plan import TaskName
from ....training.survey import SetSurvey
from ..widgets.basic import ElidedLabel, button, choice_box, label, tip
from ..widgets.layouts import STRETCH, card, column, row
from ..widgets.step_bar import StepPage
from .curves import RunCurves
from .options import RunOptions
from .results import HeldOutCard, SamplesCard
from .steps import COMMANDS, TrainingState, step_of

TASKS: dict[TaskName, str] = {"rig": "The rig's network", "rgb": "Polarization from RGB"}
DEVICES = {"On the processor": "cpu", "On a CUDA card": "cuda"}
INTRODUCTION = (
    "Train the rig's network further on shots with ground truth, or train a network on sweeps "
    "to predict polarization from one photograph. The result is scored on objects that it has "
    "never seen."
)


class RunView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.curves, self.samples, self.scores = RunCurves(), SamplesCard(), HeldOutCard()
        right = column(self.samples, self.scores, grow={0: 1})
        self.setLayout(row(self.curves, right, grow={0: 1, 1: 1}))


class TrainPage(StepPage):
    shown = Signal()

    def __init__(self) -> None:
        super().__init__(COMMANDS)
        # It holds commands to copy.
        self.bar.detail.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.name, self.counts = ElidedLabel("heading"), ElidedLabel("muted")
        self.task = tip(QComboBox(), "The set's sweeps train the predictor, and its shots the rig.")
        self.task.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.device = choice_box(DEVICES, "A card needs PyTorch's CUDA build, and is untried.")
        for box in (self.task, self.device):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the space bar takes the next step
        choose = self.bind(button("Another set… (O)"), "choose")
        line = self.name, self.counts, STRETCH, self.task, self.device, choose
        self.header = card(row(*line, margin=8, spacing=12))
        self.add_header(self.header)
        self.options = RunOptions()
        self.introduction = label(INTRODUCTION, "muted", wrap=True)
        self.introduction.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.introduction.setFixedWidth(560)
        self._run_screen = QWidget()
        setup = card(row(STRETCH, self.options, self.introduction, STRETCH, margin=12))
        self.set_screens({"connect": setup, "run": self._run_screen})

    @cached_property
    def view(self) -> RunView:
        """It is made at its first use, since plots would slow the window's start."""
        self._run_screen.setLayout(column(view := RunView()))
        return view

    def show_state(self, state: TrainingState) -> None:
        step, run = step_of(state), state.run
        is_usable = bool(state.survey and run and not state.lacking)
        self.header.setVisible(is_usable)
        self.options.setVisible(is_usable)
        self.introduction.setVisible(not is_usable)
        if state.survey and run:
            self._show_set(state.survey, state.task)
            self.task.setEnabled(self.task.count() > 1 and not step.running)
            self.device.setEnabled(not step.running)
            self.options.show_task(state.task, run.folder)
            if run.progress and step.screen == "run" and self.isVisible():
                self.view.curves.show_progress(run.progress)
                self.view.samples.show_run(run)
                self.view.scores.show_run(run)
        if step != self.step:
            self.show_step(step)

    def showEvent(self, event: QShowEvent, /) -> None:
        super().showEvent(event)
        self.shown.emit()

    def _show_set(self, survey: SetSurvey, task: TaskName) -> None:
        tip(self.name, str(survey.folder)).setText(survey.folder.name)
        counts = survey.counts[task]
        kind = "simulated samples" if survey.simulated else "samples"
        self.counts.setText(
            f"{counts['train']:,} {kind} to train on, {counts['validation']:,} to validate, "
            f"{counts['test']:,} to test"
        )
        if [self.task.itemData(n) for n in range(self.task.count())] != list(survey.counts):
            self.task.clear()
            for name in survey.counts:
                self.task.addItem(TASKS[name], name)
        self.task.setCurrentIndex(self.task.findData(task))
