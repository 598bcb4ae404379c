"""Exporting the project, or another lab's stack, as a training set."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QLineEdit, QProgressBar, QScrollArea, QSpinBox, QWidget

from ....core.control import RunControl
from ....core.errors import CancelledError, InputError, StokeslabError
from ....core.wording import folded
from ....export.audit import audit_set, save_audit
from ....export.jobs.captures import CaptureSelection, gather_captures, select_finished
from ....export.processing.options import Processing
from ....export.sets import Recipe, export_set, is_set
from ....export.sets.card import summary_lines
from ....export.sets.layouts import LAYOUTS
from ....export.sets.planning import SetPlan, choose_captures
from ....export.sets.splits import parse_shares
from ....storage.outside.options import ReadOptions
from ..remedies import in_window
from ..session import Session
from ..widgets import dialogs
from ..widgets.basic import button, choice_box, label, tip
from ..widgets.layouts import STRETCH, card, column, form, row
from ..widgets.processing_choice import ProcessingChoice
from ..workers import Worker

CUTS = {"In four quadrants": "quadrants", "Whole": "whole", "In tiles": "tiles"}
STATUSES = {"Kept, and unreviewed with no flaw": False, "Only kept": True}
REPORT_WIDTH_PX = 430
_PROJECT_BUSY = "project is still being read or saved"


def usual_set_folder(source: Path) -> Path:
    return source.with_name(f"{source.name if source.is_dir() else source.stem}-set")


class ExportDialog(dialogs.FormDialog):
    """The export's options, what they would take, and the report. The window stays usable."""

    def __init__(
        self, parent: QWidget, session: Session, source: Path, reading: ReadOptions | None = None
    ) -> None:
        """`source` is the open project's folder; with `reading`, it is an outside stack."""
        self._session, self.project, self._reading = session, source.absolute(), reading
        self._control: RunControl | None = None
        self._gathering = RunControl()
        self.folder = QLineEdit(str(usual_set_folder(self.project)))
        self._selection, self._is_complete = CaptureSelection([], {}), False
        self._processing = Processing()
        self.plan: SetPlan | None = None
        self.statuses = choice_box(STATUSES, "Rejected and partial captures are never exported.")
        self.collection = choice_box(_collections(session))
        self.collection.setMaximumWidth(220)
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
            "Captures": row(self.statuses, self.collection),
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
        if reading:
            for only_for_captures in (rows["Captures"], self.simulated):
                fields.setRowVisible(only_for_captures, False)
            self.processing.calibration.hide()
        self.progress = QProgressBar(textVisible=False)
        self.outcome = label(wrap=True)
        self.headline, self.preview = label(role="heading", wrap=True), label(wrap=True)
        texts = column(self.headline, self.preview, self.outcome, STRETCH, margin=12)
        self.report = QScrollArea(widgetResizable=True)
        self.report.setFrameShape(QScrollArea.Shape.NoFrame)
        self.report.setMinimumWidth(REPORT_WIDTH_PX)
        self.report.setWidget(card(texts))
        body = (
            row(column(self.choices, STRETCH), self.report, spacing=16, grow={1: 1}),
            self.progress,
        )
        super().__init__(parent, "Export a training set", "Export", self._start, *body)
        self.setMinimumWidth(1020)
        help_role = self.buttons.ButtonRole.HelpRole
        self.show_button = self.buttons.addButton("Show the folder", help_role)
        self.show_button.clicked.connect(self._show_folder)
        self.worker = Worker("export", self)
        self.cut.currentIndexChanged.connect(self._refresh)
        self.folder.textChanged.connect(self._refresh)
        for changed in (
            *(box.currentIndexChanged for box in (self.statuses, self.collection)),
            *(box.currentIndexChanged for box in (self.layout_choice, self.cut)),
            *(box.valueChanged for box in (self.tile, self.seed)),
            *(box.toggled for box in (self.retakes, self.simulated)),
            self.shares.textChanged,
        ):
            changed.connect(self._on_option_changed)
        for box in (self.processing.calibration, self.processing.correct):
            box.currentIndexChanged.connect(self._load_processing)
        if reading:
            gather = partial(gather_captures, source, self._gathering, reading)
            self.worker.submit(gather, self._adopt_scenes, self.show_problem)
        else:
            session.entries_changed.connect(self._follow_library)
            session.rescan(quietly=True)
            self._follow_library()
        self._show_plan()
        self._refresh()

    @property
    def running(self) -> bool:
        return self._control is not None

    def accept(self) -> None:
        self.attempt(self._start)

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
        self._gathering.cancel()
        self.worker.close()

    def _output(self) -> Path:
        return self.project.parent / Path(self.folder.text().strip()).expanduser()

    def _recipe(self) -> Recipe:
        return Recipe(
            layout=self.layout_choice.currentData(),
            cut=self.cut.currentData(),
            tile_px=self.tile.value(),
            seed=self.seed.value(),
            shares=parse_shares(self.shares.text()),
            with_retakes=self.retakes.isChecked(),
            with_simulated=self.simulated.isChecked(),
            with_private=self.private.isChecked(),
            only_kept=self.statuses.currentData(),
            collection=self.collection.currentData(),
        )

    def _adopt_scenes(self, selection: CaptureSelection) -> None:
        self._selection, self._is_complete = selection, True
        self._show_plan()

    def _follow_library(self) -> None:
        session = self._session
        if session.project and session.project.folder.absolute() == self.project:
            self._selection = select_finished(session.entries)
            self._is_complete = not (session.unread or session.unsaved)
            offered = {folded(self.collection.itemText(n)) for n in range(self.collection.count())}
            for text, name in _collections(session).items():
                if folded(text) not in offered:
                    self.collection.addItem(text, name)
            self._show_plan()

    def _load_processing(self) -> None:
        def adopt(processing: Processing) -> None:
            self._processing = processing
            if not self.running:
                self._on_option_changed()

        self.worker.submit(self.processing.loader(), adopt, self.show_problem)

    def _on_option_changed(self) -> None:
        """The last export's report gives way to what the next one would take."""
        self.outcome.clear()
        self.problem.hide()
        self._show_plan()
        self._refresh()

    def _show_plan(self) -> None:
        try:
            recipe = self._recipe()
        except InputError as error:
            self.plan, headline, lines = None, "", [in_window(error)]
        else:
            self.plan = choose_captures(self._selection, recipe, self._processing)
            plan, headline = self.plan, self.plan.size_line
            parts = [line.strip() for line in plan.split_lines], plan.left_out_lines, plan.cautions
            lines = [line for part in parts if part for line in ("", *part)]
        if not self._is_complete:
            doing = "images are still being read" if self._reading else _PROJECT_BUSY
            lines += "", f"The {doing}, so these counts will change."
        self.headline.setText(headline)
        self.preview.setText("\n".join(lines).strip())

    def _start(self) -> None:
        if not self.folder.text().strip():
            raise InputError("The set needs a folder.", "Choose a new or empty one.")
        if is_set(self._output()) and not self.replace.isChecked():
            raise InputError("That folder holds a set.", "Choose another, or tick Replace.")
        recipe = self._recipe()
        self._control = control = RunControl()
        folder, load, replace = self._output(), self.processing.loader(), self.replace.isChecked()

        def work() -> list[str]:
            what, hooks = (self.project, folder, recipe, load()), self._hooks("Exporting", control)
            made = export_set(*what, reading=self._reading, overwrite=replace, **hooks)
            self.worker.post(partial(self._session.exported.emit, folder))
            lines = ["The set is ready.", *summary_lines(made.set.manifest)]
            return [*lines, *made.warning_lines, *made.problem_lines, self._audit(folder, control)]

        self._show_progress("Looking through the captures", 0, 0)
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
        self.retakes.setEnabled(not self.statuses.currentData())
        has_outcome = bool(self.outcome.text())
        self.outcome.setVisible(has_outcome)
        for text in (self.headline, self.preview):
            text.setVisible(not has_outcome)

    def _choose(self) -> None:
        if folder := dialogs.ask_for_folder(self, "Choose an empty folder", self.project.parent):
            self.folder.setText(str(folder))

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._output()))


def _collections(session: Session) -> dict[str, str | None]:
    """The choices of a collection by their texts, with one for all spellings of a name."""
    scenes = (entry.review.scene for entry in session.entries.values() if entry.review)
    names = {folded(name): name for name in sorted({scene.collection for scene in scenes})}
    choices: dict[str, str | None] = {"All collections": None}
    for key, name in sorted(names.items()):
        choices[f"Only “{' '.join(name.split())}”" if key else "Only those of none"] = name
    return choices
