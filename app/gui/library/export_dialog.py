"""Exporting the project as a training set."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QLineEdit, QProgressBar, QScrollArea, QSpinBox, QWidget

from ....core.control import RunControl
from ....core.errors import CancelledError, InputError, StokeslabError
from ....export.audit import audit_set, save_audit
from ....export.sets import Recipe, export_set, is_set
from ....export.sets.card import summary_lines
from ....export.sets.layouts import LAYOUTS
from ....export.sets.splits import parse_shares
from ..remedies import in_window
from ..session import Session
from ..widgets import dialogs
from ..widgets.basic import button, choice_box, label, tip
from ..widgets.layouts import form, row
from ..widgets.processing_choice import ProcessingChoice
from ..workers import Worker

CUTS = {"In four quadrants": "quadrants", "Whole": "whole", "In tiles": "tiles"}
REPORT_HEIGHT_PX = 220


class ExportDialog(dialogs.FormDialog):
    """The export's options, progress and report. The rest of the window stays usable meanwhile."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        assert session.project
        self._session, self.project = session, session.project.folder
        self._control: RunControl | None = None
        self.folder = QLineEdit(str(self.project.with_name(f"{self.project.name}-set")))
        self.layout_choice = choice_box({layout.title: name for name, layout in LAYOUTS.items()})
        self.cut = choice_box(CUTS)
        self.tile = QSpinBox(minimum=16, maximum=8192, value=Recipe().tile_px, suffix=" px")
        self.shares = tip(QLineEdit("80, 10, 10"), "Of the objects: train, validation, test.")
        self.seed = tip(QSpinBox(maximum=999_999), "The same seed keeps each object in its split.")
        self.processing = ProcessingChoice(session.settings)
        self.retakes = QCheckBox("Include unreviewed captures that are flawed or to retake")
        self.simulated = QCheckBox("Let simulated captures join real ones")
        self.private = QCheckBox("Include private text: operators, notes and paths")
        self.replace = QCheckBox("Replace the set that is in this folder")
        rows = {
            "Folder": row(self.folder, button("Choose…", self._choose)),
            "Layout": self.layout_choice,
            "Sweeps": row(self.cut, self.tile),
            "Splits (%)": self.shares,
            "Seed": self.seed,
            "Maps": self.processing,
        }
        self.choices = QWidget()
        self.choices.setLayout(fields := form(rows))
        for box in (self.retakes, self.simulated, self.private, self.replace):
            fields.addRow("", box)
        self.progress = QProgressBar(textVisible=False)
        self.outcome = label(wrap=True)
        self.outcome.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.report = QScrollArea(widgetResizable=True)
        self.report.setFrameShape(QScrollArea.Shape.NoFrame)
        self.report.setMinimumHeight(REPORT_HEIGHT_PX)
        self.report.setWidget(self.outcome)
        body = self.choices, self.progress, self.report
        title = f"Export {self.project.name} as a training set"
        super().__init__(parent, title, "Export", self._start, *body)
        self.setMinimumWidth(680)
        help_role = self.buttons.ButtonRole.HelpRole
        self.show_button = self.buttons.addButton("Show the folder", help_role)
        self.show_button.clicked.connect(self._show_folder)
        self.worker = Worker("export", self)
        self.cut.currentIndexChanged.connect(self._refresh)
        self.folder.textChanged.connect(self._refresh)
        self._refresh()

    @property
    def running(self) -> bool:
        return self._control is not None

    def accept(self) -> None:
        self.attempt(self._start)
        self.adjustSize()

    def reject(self) -> None:
        """The first time, this only stops a running export."""
        if self._control:
            self._control.cancel()
            self.outcome.setText("Stopping…")
        else:
            self.close_worker()
            super().reject()

    def close_worker(self) -> None:
        if self._control:
            self._control.cancel()
        self._control = None
        self.worker.close()

    def _output(self) -> Path:
        return self.project.parent / Path(self.folder.text().strip()).expanduser()

    def _start(self) -> None:
        if not self.folder.text().strip():
            raise InputError("The set needs a folder.", "Choose a new or empty one.")
        if is_set(self._output()) and not self.replace.isChecked():
            raise InputError("That folder holds a set.", "Choose another, or tick Replace.")
        recipe = Recipe(
            layout=self.layout_choice.currentData(),
            cut=self.cut.currentData(),
            tile_px=self.tile.value(),
            seed=self.seed.value(),
            shares=parse_shares(self.shares.text()),
            with_retakes=self.retakes.isChecked(),
            with_simulated=self.simulated.isChecked(),
            with_private=self.private.isChecked(),
        )
        self._control = control = RunControl()
        folder, load, replace = self._output(), self.processing.loader(), self.replace.isChecked()

        def work() -> list[str]:
            hooks = self._hooks("Exporting", control)
            made = export_set(self.project, folder, recipe, load(), overwrite=replace, **hooks)
            lines = ["The set is ready.", *summary_lines(made.set.manifest)]
            return [*lines, *made.warning_lines, *made.problem_lines, self._audit(folder, control)]

        self._show_progress("Looking through the project", 0, 0)
        self._refresh()
        # Queued behind the session's writes, so that the last decision has reached the disk.
        self._session.disk.submit(lambda: self.worker.submit(work, self._finish, self._fail))

    def _audit(self, folder: Path, control: RunControl) -> str:
        try:
            audit = audit_set(folder, **self._hooks("Auditing", control))
        except (CancelledError, InputError) as error:
            return f"It was not audited. {error}"
        page = save_audit(audit, folder / "audit", overwrite=True)
        return f"{audit.summary} See audit/{page.name}." if audit.pairs else audit.summary

    def _hooks(self, title: str, control: RunControl) -> dict[str, Any]:
        def on_progress(done: int, total: int) -> None:
            self.worker.post(partial(self._show_progress, title, done, total))

        return {"on_progress": on_progress, "control": control}

    def _show_progress(self, title: str, done: int, total: int) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self.outcome.setText(f"{title}: {done} of {total}" if total else f"{title}…")

    def _finish(self, lines: list[str]) -> None:
        self._control = None
        self.replace.setChecked(False)
        spaced = (line if line.startswith(" ") else f"\n{line}" for line in lines)
        self.outcome.setText(in_window("\n".join(spaced).strip()))
        self._refresh()

    def _fail(self, error: StokeslabError) -> None:
        if isinstance(error, CancelledError):
            self._finish(["Stopped. Export again to go on from here."])
        else:
            self.show_problem(error)
            self._finish([])

    def _refresh(self) -> None:
        idle, exists = not self.running, is_set(self._output())
        self.choices.setEnabled(idle)
        self.accept_button.setEnabled(idle)
        self.cancel_button.setText("Close" if idle else "Stop")
        self.tile.setEnabled(self.cut.currentData() == "tiles")
        self.replace.setEnabled(exists)
        self.show_button.setVisible(idle and exists)
        self.progress.setVisible(not idle)
        self.report.setVisible(bool(self.outcome.text()))
        self.adjustSize()

    def _choose(self) -> None:
        if folder := dialogs.ask_for_folder(self, "Choose an empty folder", self.project.parent):
            self.folder.setText(str(folder))

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._output()))
