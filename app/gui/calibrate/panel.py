"""One wizard on screen: its steps, its live views, and the chosen step's verdicts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtWidgets import QPushButton, QWidget

from ....core.calibration_record import CalibrationPlan, CalibrationRecord
from ....core.checks import Check
from ....core.rig import MIDDLE
from ...wording import local_time
from ..remedies import in_window
from ..widgets.basic import button, label, make_exclusive, restyle
from ..widgets.image_view import ImageView
from ..widgets.layouts import STRETCH, LayoutItem, card, column, row, side_panel

HANDLE_NAMES = ("brown", "turquoise", "black", "white")
_UNVISITED_RGBA = (255, 150, 0, 70)
STATUS_TEXT = {"waiting": "", "ready": "to do"}
_STATUS_TONES = {"done": "good", "failed": "bad", "stale": "warn"}
_CHECK_TONES = {"ok": "good", "fail": "bad", "warn": "warn"}
_MARKS = {"ok": "✓", "warn": "!", "fail": "✗", "absent": "–"}


class WizardOverlay:
    def __init__(self, view: ImageView) -> None:
        self._view = view
        self._coverage: Any = pg.ImageItem(axisOrder="row-major")
        self._marks: Any = pg.ScatterPlotItem(size=6, pen="k", brush="#3dff8a")
        self.handles: list[Any] = []
        for item in (self._coverage, self._marks):
            view.box.addItem(item, ignoreBounds=True)

    def show_marks(self, points_px: np.ndarray | None) -> None:
        self._marks.setData(pos=np.zeros((0, 2)) if points_px is None else points_px + 0.5)

    def show_coverage(self, seen: np.ndarray | None) -> None:
        """The cells that the board has yet to visit are tinted."""
        self._coverage.setVisible(seen is not None)
        if seen is not None:
            tint = np.where(seen[..., None], 0, _UNVISITED_RGBA).astype(np.uint8)
            self._coverage.setImage(tint.repeat(32, 0).repeat(32, 1), autoLevels=False, levels=None)
            self._coverage.setRect(QRectF(0, 0, self._view.shape[1], self._view.shape[0]))

    def show_handles(self, points_px: np.ndarray | None) -> None:
        """Dragging one changes `points_px` in place."""
        for handle in self.handles:
            self._view.box.removeItem(handle)
        self.handles = []
        if points_px is None:
            return
        for point, name in zip(points_px, HANDLE_NAMES, strict=False):
            # Each name stands outside the chart, so that it hides no patch.
            above = point[1] < np.mean(points_px, 0)[1]
            place = {"anchor": (0.5, 1.5 if above else -0.5), "offset": (0, 0)}
            words = {"color": "w", "fill": (0, 0, 0, 170), **place}
            handle: Any = pg.TargetItem(
                point + 0.5, size=12, pen="#ff7a00", label=name, labelOpts=words
            )
            handle.sigPositionChanged.connect(
                lambda moved, point=point: np.copyto(point, np.array(moved.pos().toTuple()) - 0.5)
            )
            self._view.box.addItem(handle, ignoreBounds=True)
            self.handles.append(handle)


class WizardPanel(QWidget):
    chosen = Signal(str)

    def __init__(
        self, plan: CalibrationPlan, live: QWidget, views: Sequence[ImageView], *options: LayoutItem
    ) -> None:
        super().__init__()
        self.plan = plan
        self.overlays = [WizardOverlay(view) for view in views]
        self.step_buttons: dict[str, QPushButton] = {}
        self.statuses = {name: label(role="muted") for name in plan}
        steps = column(margin=8, spacing=3)
        for number, (name, step) in enumerate(plan.items(), 1):
            title = step.title if name == "daily" else f"{number}  {step.title}"
            self.step_buttons[name] = button(title, partial(self.chosen.emit, name), role="step")
            self.statuses[name].setFixedWidth(56)
            steps.addLayout(row(self.step_buttons[name], self.statuses[name]))
        make_exclusive(self, self.step_buttons.values())
        self.in_force = label(role="muted", wrap=True)
        self.report_button = button("Save a report…", hint="Every verdict, on one PDF page.")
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
        findings = side_panel(300, card(said))
        # A single view is better served by the page's height than by its width.
        main = (column if len(views) > 1 else row)(live, findings, grow={0: 3, 1: 2})
        side = side_panel(290, card(steps), self.options, STRETCH)
        side.setFixedWidth(290)
        self.setLayout(row(side, main))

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

    def show_in_force(self, name: str | None) -> None:
        self.in_force.setText(f"In force: {name}" if name else "No calibration is in force.")
        self.none_button.setEnabled(bool(name))

    def show_record(self, record: CalibrationRecord, chosen: str, running: bool) -> None:
        for name, made in self.step_buttons.items():
            status = record.status(name, self.plan)
            text = STATUS_TEXT.get(status, status)
            if status == "ready" and self.plan[name].optional:
                text = "optional"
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
            text = f"{_MARKS[check.status]}  {check.name}: {check.detail} {in_window(check.remedy)}"
            line = restyle(label(text, wrap=True), tone=_CHECK_TONES.get(check.status, ""))
            line.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.verdicts.addWidget(line)
            self.verdict_labels.append(line)
