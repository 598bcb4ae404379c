"""The options of a new run. The command line has the rarer ones."""

from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFormLayout, QLineEdit, QSpinBox, QWidget

from ....training.plan import DINOV2, PredictorPlan, Schedule, TaskName, TrainingPlan
from ..widgets import dialogs
from ..widgets.basic import button, label, tip
from ..widgets.layouts import STRETCH, column, form, row

MIN_STEPS_BETWEEN_VALIDATIONS = 25
ABOUT: dict[TaskName, str] = {
    "rig": "The network that makes the maps of the rig's shots is trained further on this set's "
    "shots with ground truth. It starts from the weights in use, and is offered in their place "
    "only if it does better on the test split.",
    "rgb": "The predictor learns from this set's sweeps to guess DoLP and AoLP from one plain "
    "photograph. Stage I learns both, and Stage II sharpens DoLP. On the test split it has to "
    "beat the best constant answer.",
}


def _steps_box(least: int, value: int) -> QSpinBox:
    box = QSpinBox(minimum=least, maximum=10**7, value=value, singleStep=100)
    box.setMinimumHeight(26)
    box.setMaximumWidth(120)
    return box


def _schedule(usual: Schedule, steps: int) -> dict[str, Any]:
    """A short run is validated more often, so that its curves and samples move too.

    >>> [_schedule(TrainingPlan(), steps)["validate_every"] for steps in (30, 400, 9000)]
    [25, 50, 500]
    """
    every = usual.validate_every * min(steps, usual.steps) // usual.steps
    return {"steps": steps, "validate_every": max(every, MIN_STEPS_BETWEEN_VALIDATIONS)}


class RunOptions(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._task: TaskName = "rig"
        self.steps = _steps_box(1, TrainingPlan().steps)
        self.first_steps = _steps_box(1, PredictorPlan().steps)
        self.refine_steps = _steps_box(0, PredictorPlan().refine_steps)
        hint = "A DINOv2 model: its name on the Hugging Face hub, or its folder."
        self.model = tip(QLineEdit(DINOV2, placeholderText=DINOV2), hint)
        self.about, self.folder = label(wrap=True), label(role="muted", wrap=True)
        self._form: QFormLayout = form(
            {
                "Steps": self.steps,
                "Steps of Stage I": self.first_steps,
                "Steps of Stage II": self.refine_steps,
                "Backbone": row(self.model, button("Choose…", self._choose_model)),
            }
        )
        heading = label("A new run", "title")
        body = column(STRETCH, heading, self.about, self._form, self.folder, STRETCH, spacing=14)
        self.setLayout(body)
        self.setFixedWidth(560)

    def show_task(self, task: TaskName, folder: Path) -> None:
        self._task = task
        self.about.setText(ABOUT[task])
        self.folder.setText(f"It is kept beside the set, in {folder.name}.")
        for index in range(self._form.rowCount()):
            self._form.setRowVisible(index, (index == 0) == (task == "rig"))

    def asked(self) -> dict[str, Any]:
        """Fields of the task's plan."""
        for box in (self.steps, self.first_steps, self.refine_steps):
            box.interpretText()  # F5 starts while a number is being typed
        if self._task == "rig":
            return _schedule(TrainingPlan(), self.steps.value())
        return _schedule(PredictorPlan(), self.first_steps.value()) | {
            "refine_steps": self.refine_steps.value(),
            "model": self.model.text().strip().strip('"') or DINOV2,
        }

    def _choose_model(self) -> None:
        if folder := dialogs.ask_for_folder(self, "The backbone's folder", Path.home()):
            self.model.setText(str(folder))
