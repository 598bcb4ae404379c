"""Reprocessing, verifying, archiving and offloading the project, while the window stays in use."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QComboBox, QLayout, QPlainTextEdit, QProgressBar, QWidget

from ...core.control import RunControl
from ...core.errors import StokeslabError
from ...core.wording import about_file, counted
from ...export.upkeep.archive import ArchiveReport, archive_project
from ...export.upkeep.backup_folder import choose_backup, forget_backup
from ...export.upkeep.batch import BatchReport, run_batch
from ...export.upkeep.offload import OffloadReport, bring_back, offload_captures
from ...export.upkeep.verification import Verification, verify_files
from ...storage.archive_record import RECORD_NAME
from ...storage.entry import Entry
from ..wording import local_time
from .backup.dialogs import ask_for_backup, ask_what_to_offload
from .backup.keeper import backup_keeper
from .preferences import Preferences
from .remedies import in_window
from .session import Session
from .widgets import dialogs
from .widgets.basic import label, restyle, show_text, tip
from .widgets.processing_choice import ProcessingChoice
from .workers import Worker

CLOSING_WAIT_S = 5.0
"""A task on a disk that hangs is left behind after this. Each bears a kill at any instant."""
TaskOutcome = ArchiveReport | BatchReport | OffloadReport | Verification
_ABOUT_REPROCESSING = (
    "Maps that are missing, or were made in another way, are made again. What you choose here "
    "is remembered for each capture. Shots without a method of their own take that of the Rig "
    "page. No capture is changed."
)


class TaskDialog(dialogs.FormDialog):
    """A project task's progress, and then its outcome. Closing the dialog stops the work."""

    def __init__(self, parent: QWidget, title: str, doing: str) -> None:
        headline, detail = label(doing, "heading", wrap=True), label(role="muted", wrap=True)
        bar, problems = QProgressBar(textVisible=False, maximum=0), QPlainTextEdit(readOnly=True)
        super().__init__(parent, title, "Close", lambda: None, headline, detail, bar, problems)
        self.headline, self.detail, self._bar, self.problems = headline, detail, bar, problems
        self.running = True
        headline.setFixedWidth(590)
        if layout := self.layout():  # it then grows and shrinks with its text
            layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.cancel_button.setText("Stop")
        self.accept_button.hide()
        problems.hide()

    def show_progress(self, done: int, total: int) -> None:
        self._bar.setMaximum(total)
        self._bar.setValue(done)
        self.detail.setText(f"{done:,} of {total:,} files. Stopping loses nothing.")

    def show_outcome(self, outcome: TaskOutcome) -> None:
        tone = "bad" if outcome.problems else "good"
        if isinstance(outcome, Verification | OffloadReport):
            self._finish(outcome.summary, "", tone)
        elif isinstance(outcome, BatchReport):
            only_warned = outcome.warnings and not outcome.problems
            self._finish(*_batch_summary(outcome), "warn" if only_warned else tone)
        else:
            only_the_disk = outcome.same_disk and not outcome.problems
            self._finish(outcome.advice, outcome.summary, "warn" if only_the_disk else tone)
        problems = (about_file(path, problem) for path, problem in outcome.problems.items())
        lines = [*problems, *(outcome.warnings if isinstance(outcome, BatchReport) else ())]
        self.problems.setPlainText(in_window("\n\n".join(lines)))
        self.problems.setVisible(bool(lines))

    def show_failure(self, error: StokeslabError) -> None:
        self._finish(error.cause, error.remedy, "bad")

    def _finish(self, headline: str, detail: str, tone: str) -> None:
        restyle(self.headline, tone=tone).setText(in_window(headline))
        show_text(self.detail, in_window(detail))
        self.running = False
        self._bar.hide()
        self.cancel_button.hide()
        self.accept_button.show()


def _batch_summary(report: BatchReport) -> tuple[str, str]:
    made = sum(bool(maps.reason) for maps in report.maps)
    headline = f"Maps made: {made}. Up to date already: {len(report.maps) - made}."
    if report.problems:
        headline += f" Not processed: {len(report.problems)}."
    left_out = ", ".join(f"{len(paths)} {why}" for why, paths in report.left_out.items())
    return headline, f"Left out: {left_out}." if left_out else ""


def _scopes(folder: Path, entries: Iterable[Entry]) -> dict[str, list[Path]]:
    """What can be reprocessed, by its label: the project, a day, or one capture; newest first."""
    days: dict[str, list[Path]] = {}
    singles: dict[str, list[Path]] = {}
    for entry in reversed(list(entries)):
        if entry.summary:
            day = local_time(entry.summary.created_utc).split()[0]
            days.setdefault(f"The captures of {day}", []).append(entry.path)
            singles[f"Only {entry.path.name}"] = [entry.path]
    return {"Every capture of the project": [folder]} | days | singles


class ProjectTasks(QObject):
    def __init__(self, window: QWidget, session: Session, preferences: Preferences) -> None:
        super().__init__(window)
        self._window, self._session, self._preferences = window, session, preferences
        self._worker = Worker("project-tasks", self)
        self._control = RunControl()
        self.dialog: TaskDialog | None = None
        self._backup = backup_keeper(session)
        self._backup.offload_wanted.connect(self.offload)

    @property
    def busy(self) -> bool:
        return self.dialog is not None and self.dialog.running

    def reprocess(self) -> None:
        if not (folder := self._project_folder()):
            return
        choice = ProcessingChoice(self._session.settings)
        scopes = _scopes(folder, self._session.entries.values())
        scope = tip(QComboBox(), "A new calibration seldom suits the captures of earlier days.")
        scope.setObjectName("scope")
        scope.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        scope.addItems(list(scopes))

        def start() -> None:
            load, sources = choice.loader(), scopes[scope.currentText()]
            doing = f"Reprocessing {folder}"
            self._start(title, doing, lambda **hooks: run_batch(sources, load(), **hooks))

        title, about = "Reprocess the project", label(_ABOUT_REPROCESSING, wrap=True)
        dialogs.FormDialog(self._window, title, "Reprocess", start, about, scope, choice).open()

    def verify(self) -> None:
        if folder := self._project_folder():
            self._start("Verify the project", f"Verifying {folder}", verify_files, folder)

    def archive(self) -> None:
        if not (project := self._project_folder()):
            return
        if folder := self._ask_where(project, "archive"):
            self._start(
                "Archive the project", f"Archiving to {folder}", archive_project, project, folder
            )

    def choose_backup(self) -> None:
        if not (project := self._project_folder()):
            return

        def change(work: Callable[[], None]) -> None:
            self._worker.submit(work, lambda _: self._backup.look(), self._session.failed.emit)

        def choose() -> None:
            # Anew, since whoever picks the folder sees which disk lies there.
            if folder := self._ask_where(project, "backup"):
                change(lambda: choose_backup(project, folder, anew=True))

        stop = partial(change, lambda: forget_backup(project))
        ask_for_backup(self._window, self._backup.status, choose, stop)

    def offload(self, chosen: list[Path] | None = None) -> None:
        if not (folder := self._project_folder()):
            return

        def start(sources: list[Path], back: bool) -> None:
            work, doing = (
                (bring_back, "Bringing back") if back else (offload_captures, "Offloading")
            )
            self._start("Offload captures", f"{doing} captures of {folder}", partial(work, sources))

        scopes = {f"The selection of {counted(len(chosen), 'capture')}": chosen} if chosen else {}
        ask_what_to_offload(
            self._window, scopes | _scopes(folder, self._session.entries.values()), start
        )

    def close(self) -> None:
        if self.dialog:
            self.dialog.reject()
        self._worker.close(patience_s=CLOSING_WAIT_S)

    def _ask_where(self, project: Path, what: str) -> Path | None:
        start = Path(self._preferences.get(f"{what}s", str(Path.home())))
        if place := dialogs.ask_for_folder(self._window, f"Choose where the {what} goes", start):
            self._preferences.set(f"{what}s", str(place))
            is_itself = (place / RECORD_NAME).exists() or place.name == project.name
            return place if is_itself else place / project.name
        return None

    def _project_folder(self) -> Path | None:
        """None while there is no project, or the last task is still at work."""
        if self.dialog and self.busy:
            self.dialog.raise_()
            return None
        if self.dialog:
            self.dialog.reject()
        self._session.save()
        return self._session.project.folder if self._session.project else None

    def _start(self, title: str, doing: str, task: Callable[..., Any], *folders: Path) -> None:
        control = self._control = RunControl()
        dialog = self.dialog = TaskDialog(self._window, title, doing)
        dialog.finished.connect(self._forget)
        dialog.show()

        def while_open(show: Callable[..., None]) -> Callable[..., None]:
            return lambda *values: None if control.cancelled else show(*values)

        def on_progress(done: int, total: int) -> None:
            self._worker.post(lambda: while_open(TaskDialog.show_progress)(dialog, done, total))

        def on_done(outcome: Any) -> None:
            while_open(dialog.show_outcome)(outcome)
            self._session.rescan()

        work = partial(task, *folders, on_progress=on_progress, control=control)
        on_failed = while_open(dialog.show_failure)
        # Queued behind the session's writes, so that the last changes have reached the disk.
        self._session.disk.submit(lambda: self._worker.submit(work, on_done, on_failed))

    def _forget(self) -> None:
        self._control.cancel()
        self.dialog = None
