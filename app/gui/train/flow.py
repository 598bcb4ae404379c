"""What the Train page's commands do. Its state is read from the set's and the run's folders."""

from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from PySide6.QtCore import QObject, QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from ....core.errors import InputError, StokeslabError
from ....core.wording import first_few
from ....export.sets import is_set
from ....training.child import TrainingJob
from ....training.held_out import adopt_weights
from ....training.plan import TaskName
from ....training.process import TrainingProcess
from ....training.progress import request_stop, require_extra
from ....training.survey import run_folder, survey_run, survey_set
from ..library.export_dialog import usual_set_folder
from ..preferences import Preferences
from ..session import Session
from ..widgets import dialogs
from ..workers import Worker
from .page import TrainPage
from .steps import TrainingState

POLL_MS = 500


@dataclass(frozen=True)
class _Wanted:
    """What the page is to show. None leaves the choice to what is on the disk."""

    training_set: Path | None = None
    task: TaskName | None = None
    run: Path | None = None
    is_new_run: bool = False


class TrainFlow(QObject):
    failed = Signal(object)
    export_wanted = Signal()

    def __init__(self, page: TrainPage, session: Session, preferences: Preferences) -> None:
        super().__init__(page)
        self.page, self._session, self._preferences = page, session, preferences
        self.state = TrainingState()
        self.process: TrainingProcess | None = None
        self._wanted, self._is_stopping, self._warned = _Wanted(), False, 0
        self._worker = Worker("train", self)
        self._worker.failed.connect(self.failed)
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self.look)
        page.shown.connect(self.look)
        page.task.activated.connect(self._choose_task)
        page.bar.commanded.connect(self._obey)
        session.opened.connect(self._recall_set)
        session.exported.connect(self.choose_set)
        session.project_changed.connect(lambda: page.isVisible() and self.look())
        self._recall_set()
        page.show_state(self.state)

    @property
    def running(self) -> bool:
        """Whether this window trains. It also follows a run that another program trains."""
        return self.process is not None and self.process.phase != "ended"

    def choose_set(self, folder: Path) -> None:
        if not self.running:
            self._want(_Wanted(folder.absolute()))

    def look(self) -> None:
        wanted, process, project = self._wanted, self.process, self._session.project
        in_use, is_stopping = self._session.settings.rig.weights, self._is_stopping

        def read() -> TrainingState:
            state = TrainingState(has_project=bool(project), is_new_run=wanted.is_new_run)
            if process:  # before the folder, which is then at least as new
                state = replace(state, phase=process.phase, scored_share=process.scored_share)
                state = replace(state, problem=process.problem)
            folder = wanted.training_set
            if not folder and project and is_set(usual := usual_set_folder(project.folder)):
                folder = usual
            state = _surveyed(state, replace(wanted, training_set=folder), in_use)
            if is_stopping and process and state.phase != "ended":
                process.stop()
            elif is_stopping and state.run and state.run.is_running:
                request_stop(state.run.folder)
            return state

        def adopt(state: TrainingState) -> None:
            if (wanted, process) == (self._wanted, self.process):
                self._show(state)

        self._worker.submit(read, adopt, key="look")

    def close(self) -> None:
        """The process saves its checkpoint and ends out of sight."""
        self._timer.stop()
        if self.process:
            self._worker.submit(self.process.stop)
        self._worker.close(finish_jobs=True)

    def _show(self, state: TrainingState) -> None:
        if state.phase != "ended" or (state.run and state.run.is_running):
            self._timer.start()
        else:
            self._timer.stop()
            self._is_stopping = False
        self.state = replace(state, is_stopping=self._is_stopping)
        self.page.show_state(self.state)
        if self.process and len(warnings := self.process.warnings) > self._warned:
            self._warned = len(warnings)
            self.page.offer.warn(first_few(warnings, 3))

    def _want(self, wanted: _Wanted) -> None:
        self._wanted, self.process = wanted, None
        self.page.offer.hide()
        self._remember()
        self.look()

    def _key(self) -> str:
        project = self._session.project
        return f"training/{quote(bytes(project.folder), safe='') if project else 'no project'}"

    def _remember(self) -> None:
        if folder := self._wanted.training_set:
            self._preferences.set(f"{self._key()}/set", str(folder))
            self._preferences.set(f"{self._key()}/task", self._wanted.task or "")

    def _recall_set(self) -> None:
        """Each project comes back to its own set and task."""
        if not self.running:
            name, task = (self._preferences.get(f"{self._key()}/{k}", "") for k in ("set", "task"))
            self._wanted, self.process = _Wanted(Path(name) if name else None, task or None), None

    def _choose_task(self) -> None:
        assert self.state.survey
        self._want(_Wanted(self.state.survey.folder, self.page.task.currentData()))

    def _obey(self, command: str) -> None:
        state = self.state
        if command == "choose":
            self._ask_for_set()
        elif command == "export":
            self.export_wanted.emit()
        elif command == "look":
            self.look()
        elif command == "stop":
            self._is_stopping = True
            self._show(state)
            self.look()
        elif command in ("new", "back") and state.survey:
            self._want(_Wanted(state.survey.folder, state.task, is_new_run=command == "new"))
        elif command == "folder" and state.run:
            QDesktopServices.openUrl(QUrl.fromLocalFile(state.run.folder))
        elif command == "accept":
            self._accept()
        elif command in ("start", "resume", "score"):
            self._start()

    def _ask_for_set(self) -> None:
        near = self._wanted.training_set or (self._session.project and self._session.project.folder)
        start = near.parent if near else Path.home()
        if folder := dialogs.ask_for_folder(self.page, "Choose an exported set", start):
            self.choose_set(folder)

    def _start(self) -> None:
        state = self.state
        assert state.survey and state.run
        job = TrainingJob(
            folder=str(state.run.folder),
            sets=(str(state.survey.folder),),
            task=state.task,
            asked=self.page.options.asked(),
            device=self.page.device.currentData(),
            in_use=self._session.settings.rig.weights,
        )
        self._want(_Wanted(state.survey.folder, state.task, state.run.folder))
        self.process, self._warned = TrainingProcess(job), 0
        self._show(replace(state, phase="loading", problem=""))

    def _accept(self) -> None:
        run, project = self.state.run, self._session.project
        assert run and project

        def use(path: Path) -> None:
            if self._session.project and self._session.project.folder == project.folder:
                self._session.change_settings(rig={"method": "network", "weights": str(path)})

        self._worker.submit(lambda: adopt_weights(run.folder, project.folder), use)


def _surveyed(state: TrainingState, wanted: _Wanted, in_use: str | None) -> TrainingState:
    """`state`, with what the disk says of the set, its run, and the packages."""
    try:
        if folder := wanted.training_set:
            survey = survey_set(folder)
            task = wanted.task if wanted.task in survey.counts else next(iter(survey.counts))
            state = replace(state, survey=survey, task=task)
            run = wanted.run or run_folder(folder, task, wanted.is_new_run)
            state = replace(state, run=survey_run(run, Path(in_use) if in_use else None))
    except StokeslabError as error:
        state = replace(state, unreadable=str(error))
    try:
        require_extra(*["transformers"] * (state.task == "rgb"))
    except InputError as error:
        state = replace(state, lacking=str(error))
    return state
