"""One wizard on screen: its steps, and the chosen step's set-up or result."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from ....core.calibration_record import CalibrationPlan, CalibrationRecord
from ....core.checks import Check
from ....core.rig import MIDDLE
from ...wording import local_time
from ..remedies import in_window
from ..widgets.basic import button, label, make_exclusive, restyle
from ..widgets.image_view import ImageView
from ..widgets.layouts import STRETCH, LayoutItem, card, column, row, side_panel
from ..workers import Worker
from .guide import MARKS, TONES, Guide
from .overlay import WizardOverlay
from .results import ResultsView

SIDE_WIDTH_PX = 256
STATUS_TEXT = {"waiting": "", "ready": "to do"}
_STATUS_TONES = {"done": "good", "failed": "bad", "stale": "warn", "due": "warn"}


class WizardPanel(QWidget):
    chosen = Signal(str)

    def __init__(
        self,
        plan: CalibrationPlan,
        drawer: Worker,
        live: QWidget,
        views: Sequence[ImageView],
        *options: LayoutItem,
    ) -> None:
        super().__init__()
        self.plan = plan
        self.overlays = [WizardOverlay(view) for view in views]
        self.step_buttons: dict[str, QPushButton] = {}
        self.statuses = {name: label(role="muted") for name in plan}
        steps = column(margin=6, spacing=3)
        for number, (name, step) in enumerate(plan.items(), 1):
            title = step.title if name == "daily" else f"{number}  {step.title}"
            self.step_buttons[name] = button(title, partial(self.chosen.emit, name), role="step")
            self.statuses[name].setFixedWidth(54)
            steps.addLayout(row(self.step_buttons[name], self.statuses[name], spacing=6))
        make_exclusive(self, self.step_buttons.values())
        self.in_force = label(role="muted", wrap=True)
        self.report_button = button("Save a report…", hint="Every verdict and figure, as a PDF.")
        hint = "An earlier calibration, or another project's."
        self.other_button = button("Use another…", hint=hint)
        self.none_button = button("Use none", hint="Its file is kept.")
        choices = row(self.other_button, self.none_button, spacing=6)
        items = *options, self.in_force, choices, self.report_button
        self.options = card(column(*items, margin=10, spacing=6))
        self.heading = label(role="heading", wrap=True)
        self.note = label(wrap=True)
        self.verdicts = column(spacing=4)
        self.verdict_labels: list[QWidget] = []
        said = column(self.heading, self.note, self.verdicts, STRETCH, margin=10)
        self.guide = Guide(side_by_side=len(views) > 1)
        # A single view is better served by the page's height than by its width.
        setup = (column if len(views) > 1 else row)(live, self.guide, grow={0: 1, 1: 1})
        self.results = ResultsView(drawer)
        # The verdicts fill the room while there is no figure.
        result = row(self.results, side_panel(280, card(said)), grow={0: 4, 1: 1})
        self.rooms = QStackedWidget()
        """The step's set-up, and then its result."""
        for layout in (setup, result):
            room = QWidget()
            room.setLayout(layout)
            self.rooms.addWidget(room)
        side = side_panel(SIDE_WIDTH_PX, card(steps), self.options, STRETCH)
        side.setFixedWidth(SIDE_WIDTH_PX)
        self.setLayout(row(side, self.rooms))

    def show_overlays(
        self,
        marks: Sequence[np.ndarray] = (),
        coverage: np.ndarray | None = None,
        handles: Sequence[np.ndarray] = (),
    ) -> None:
        """Replace what is drawn on the views; `marks` and `handles` hold (n, 2) pixels for each."""
        for index, overlay in enumerate(self.overlays):
            overlay.show_marks(marks[index] if index < len(marks) else None)
            overlay.show_coverage(coverage if index == MIDDLE else None)
            overlay.show_handles(handles[index] if index < len(handles) else None)

    def show_in_force(self, name: str | None, has_its_own: bool) -> None:
        """A simulated rig `has_its_own` calibration, which is used for want of a named one."""
        lack = "In force: the simulated rig's own" if has_its_own else "No calibration is in force."
        self.in_force.setText(f"In force: {name}" if name else lack)
        self.none_button.setEnabled(bool(name))

    def show_record(
        self, record: CalibrationRecord, chosen: str, running: bool, due: str | None = None
    ) -> None:
        for name, made in self.step_buttons.items():
            status = record.status(name, self.plan)
            text = STATUS_TEXT.get(status, status)
            if status == "ready" and self.plan[name].optional:
                text = "optional"
            if name == due and status != "failed":
                status = text = "due"
            if running and name == chosen:
                status, text = "running", "now"
            restyle(self.statuses[name], tone=_STATUS_TONES.get(status, "")).setText(text)
            made.setEnabled(not running or name == chosen)
        self.step_buttons[chosen].setChecked(True)
        self.options.setEnabled(not running)

    def show_verdicts(self, record: CalibrationRecord, name: str, note: str = "") -> None:
        if (taken := record.steps.get(name)) is None:
            self.show_checks("Verdicts appear here once the step is taken.", (), note)
            return
        heading = f"{self.plan[name].title}, {local_time(taken.taken_utc)}"
        if record.status(name, self.plan) == "stale":
            heading += "; stale, since a step before it was redone"
        self.show_checks(heading, taken.checks)

    def show_checks(self, heading: str, checks: Sequence[Check], note: str = "") -> None:
        self.heading.setText(heading)
        self.note.setText(note)
        self.note.setVisible(bool(note))
        for old in self.verdict_labels:
            old.hide()
            old.deleteLater()
        self.verdict_labels = []
        for check in sorted(checks, key=lambda check: check.status == "ok"):
            text = f"{MARKS[check.status]}  {check.name}: {check.detail} {in_window(check.remedy)}"
            line = restyle(label(text, wrap=True), tone=TONES.get(check.status, ""))
            line.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.verdicts.addWidget(line)
            self.verdict_labels.append(line)
