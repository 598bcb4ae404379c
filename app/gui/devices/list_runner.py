"""An instrument's page at work on the shot list: one key takes one scene of the campaign."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QCheckBox

from ....acquisition.bench import Bench, RigBench
from ....acquisition.campaign import (
    Attendant,
    Call,
    CampaignResult,
    Doubt,
    run_campaign,
    set_up_scene,
    upcoming_call,
)
from ....acquisition.campaign.attendant import Answer, Ruling
from ....acquisition.hooks import Hooks, Prompt
from ....core.control import RunControl
from ....core.errors import InputError
from ....core.settings import Settings
from ....export.processing.shots import save_shot_maps
from ....storage.shot_list import ListProgress, RowState
from ..remedies import in_window
from ..session import Session
from ..shot_list.keeper import list_keeper
from ..shot_list.line import ProgressLine
from ..widgets.basic import button, tip
from ..widgets.row_card import RowCard
from ..widgets.scene_form import ask_reason
from ..widgets.step_bar import Screen, Step, StepPage
from .controller import Controller, DeviceState, Instrument

RETAKE_ADVICE = "Put the cause right, and retake it while the scene still stands."
_DECIDE = "Decide on the capture"
_CHANGED = "The list or its captures have changed, so nothing was taken: check the scene."


@dataclass
class _Question:
    doubt: Doubt
    ruling: Ruling = "later"
    reason: str = ""
    """Why the capture is rejected, if it is."""


class ListRunner(QObject):
    """Runs the campaign for one scene at a time, so that the devices are free in between."""

    changed = Signal()
    began = Signal(object)
    """The path of a capture that is begun or taken up again."""
    doubted = Signal(object)
    """A `Doubt`, which the operator is about to be asked about."""
    finished = Signal()
    """The scene may be changed."""

    def __init__(
        self,
        page: StepPage,
        card: RowCard,
        devices: Controller,
        session: Session,
        instrument: Instrument,
    ) -> None:
        super().__init__(page)
        self._page, self._card, self._devices, self._session = page, card, devices, session
        self._instrument, self._keeper = instrument, list_keeper(session)
        self._question: _Question | None = None
        self._told: Call | None = None  # the campaign's last request, which knows of complaints
        self._overrules = False  # whether that stands even for another row than is foreseen here
        self._news = ""
        self._staged: object = None
        self._foreseen: tuple[object, Call | None] = None, None
        self.at_work: RowState | None = None
        """The row that the running campaign is taking."""
        self._lay_out()
        self._keeper.changed.connect(self.changed)
        session.opened.connect(self._forget)
        session.project_changed.connect(self._show_operator)
        devices.rested.connect(self._stage_again)
        page.step_changed.connect(self._follow)

    def _lay_out(self) -> None:
        self.line = ProgressLine(self._session, self._instrument)
        hint = "Untick it for a capture that is not on the list."
        self.follows = tip(QCheckBox("Follow the list"), hint)
        self.follows.setChecked(True)
        self.follows.clicked.connect(self.follows.clearFocus)
        self.follows.toggled.connect(self.changed)
        self.retake_button = self._page.bind(button("Retake last (R)"), "retake_row")
        self.skip_button = self._page.bind(button("Skip (S)"), "skip_row")
        self.line.add(self.follows, self.retake_button, self.skip_button)
        self._page.add_header(self.line)
        self._page.controls += self.follows, self._card.operator
        self._card.operator.textEdited.connect(self._store_operator)

    @property
    def call(self) -> Call | None:
        """The scene that comes next; None without a list, or if it has nothing for this page."""
        progress, bench = self._progress, self._devices.bench
        if not (progress and bench):
            return None
        settings, keeps = self._session.settings, self._keeps_clean
        if self._foreseen[0] != (key := (_Same(progress), _Same(bench), settings, keeps)):
            self._foreseen = key, upcoming_call(progress, bench, settings, keeps)
        call, told = self._foreseen[1], self._told
        if told and self._overrules:
            return told
        is_same = told and call and told.state.row.id == call.state.row.id
        return replace(call, complaint=told.complaint) if call and told and is_same else call

    def idle_step(self, usual: Step) -> Step:
        """The `usual` step of an idle page, as the list changes it."""
        if not self._progress:
            return usual
        if not self._keeper.is_ready:  # a row that was taken could still seem missing
            return Step(usual.screen, "Reading the project's captures…")
        aside = (*usual.aside, *(["retake_row"] if self._last_taken() else []))
        if not (call := self.call):
            detail = f"{self._news} The list has nothing more for this page.  {usual.detail}"
            return replace(usual, detail=detail.strip(), aside=aside)
        notes, tone = [in_window(call.complaint) or self._news], usual.tone
        if call.complaint or self._overrules:
            tone = "bad" if call.complaint else "warn"
        if call.count > 1:
            notes.append(f"The turntable sets this pose and {call.count - 1} more.")
        step = replace(usual, title=f"Set up {call.state.title}", aside=(*aside, "skip_row"))
        if call.is_resumed:
            notes.append("It was begun earlier, and must stand as it did then.")
            title, commands = f"Finish {call.state.title}", ("meter", "anew", "resume")
            step = replace(step, title=title, commands=commands, advised="resume")
        detail = "  ".join(filter(None, (*notes, usual.detail)))
        return replace(step, detail=" ".join(detail.splitlines()), tone=tone)

    def procedure(self) -> Callable[[Bench | RigBench, Settings, Hooks], CampaignResult]:
        """The campaign for the scene on screen, to be run by the page's controller."""
        call, project, keeps = self.call, self._session.project, self._keeps_clean
        assert project
        self._session.save()
        self._forget()
        self.at_work = call.state if call else None

        def run(bench: Bench | RigBench, settings: Settings, hooks: Hooks) -> CampaignResult:
            self._await_disk(hooks.control)  # the campaign reads skips and decisions from there
            attendant = _OneScene(self, hooks, call)
            result = run_campaign(
                bench,
                project.folder,
                settings,
                hooks=hooks,
                attendant=attendant,
                keep_clean=keeps,
                examine_shot=save_shot_maps,
            )
            self._devices.station.post(lambda: self._conclude(attendant, result))
            self._await_disk(hooks.control)  # so that no row just taken is offered again
            return result

        return run

    def skip(self) -> None:
        if call := self.call:
            self._forget()
            self._news = f"Skipped {call.state.title}."
            self._keeper.skip([call.state.row.id])

    def retake_last(self) -> None:
        if state := self._last_taken():
            self._forget()
            self._news = f"{state.taken[-1].path.stem} is rejected, and its row is open again."
            self._keeper.retake([state])

    def abandon(self) -> None:
        """Reject what was begun of the next row, which then starts from nothing."""
        if call := self.call:
            self._forget()
            self._keeper.retake([call.state])

    @property
    def doubt(self) -> Doubt | None:
        """The capture that waits for a ruling."""
        devices, question = self._devices, self._question
        is_asked = devices.state is DeviceState.PROMPTING and devices.prompt.instruction == _DECIDE
        return question.doubt if question and is_asked else None

    def doubt_step(self, doubt: Doubt, screen: Screen) -> Step:
        commands = "reject", *(["retake_rgb"] if "rgb" in doubt.choices else []), "retake", "keep"
        title = f"Review {doubt.path.stem}: {doubt.state.title}"
        if doubt.verdict == "retake":
            return Step(screen, title, RETAKE_ADVICE, commands, "warn", advised="retake")
        detail, tone = "Decide while the scene still stands.", "warn" if doubt.text else ""
        return Step(screen, title, detail, commands, tone, advised="keep")

    def ruling(self, ruling: Ruling, otherwise: Callable[[], object]) -> Callable[[], None]:
        """A command that rules on the open doubt, or else does `otherwise`."""

        def answer(question: _Question, reason: str = "") -> None:
            if question.doubt is self.doubt:  # trouble may have ended it behind the dialog
                question.ruling, question.reason = ruling, reason
                self._devices.answer(True)

        def command() -> None:
            if not (self.doubt and (question := self._question)):
                otherwise()
            elif ruling == "reject":
                ask_reason(self._page, lambda reason: answer(question, reason))
            else:
                answer(question)

        return command

    def ask(self, hooks: Hooks, doubt: Doubt) -> tuple[Ruling, str]:
        """On the station's thread: wait for the operator's ruling, and a rejection's reason."""
        assert hooks.ask
        self._question = question = _Question(doubt)
        self._devices.station.post(lambda: self.doubted.emit(doubt))
        hooks.ask(Prompt("do", instruction=_DECIDE))
        return question.ruling, question.reason

    def note_row(self, state: RowState, path: Path) -> None:
        """From the station's thread: a row's capture begins."""

        def show() -> None:
            self.at_work = state
            self.began.emit(path)

        self._devices.station.post(show)

    def note_capture(self, path: Path) -> None:
        """From the station's thread: a capture has changed."""
        self._devices.station.post(lambda: self._session.refresh(path))

    @property
    def _progress(self) -> ListProgress | None:
        is_simulated = bool(self._devices.simulator)
        return self._keeper.progress(is_simulated) if self.follows.isChecked() else None

    @property
    def _keeps_clean(self) -> bool:
        return bool(self._session.project and self._session.project.record.keep_clean != "never")

    def _last_taken(self) -> RowState | None:
        kind, progress = "sweep" if self._instrument == "sweep" else "shot", self._progress
        times = {
            summary.created_utc: state
            for state in (progress.states if progress else ())
            if state.taken and (summary := state.taken[-1].summary) and summary.kind == kind
        }
        return times[max(times)] if times else None

    def _await_disk(self, control: RunControl) -> None:
        """On the station's thread: let the window's reading and writing catch up."""
        done = threading.Event()
        self._devices.station.post(lambda: self._session.disk.submit(done.set))
        while not done.wait(0.05):
            control.check()

    def _conclude(self, attendant: "_OneScene", result: CampaignResult) -> None:
        self._told = attendant.last_call
        if len(result.kept) > 1:
            self._news = f"Kept {len(result.kept)} captures, up to {result.kept[-1].stem}."
        elif result.kept:
            self._news = f"Kept {result.kept[0].stem}."
        elif not attendant.has_taken:
            self._news, self._overrules = _CHANGED, self._told is not None
            self._session.rescan()
        self.finished.emit()

    def _forget(self) -> None:
        self._told, self._overrules, self._news = None, False, ""

    def _follow(self) -> None:
        """Show the row, and have a simulated bench set it up."""
        devices = self._devices
        if not devices.is_ready:
            if devices.is_busy and self.at_work:
                self._card.show_scene(self.at_work.scene)
            return
        self.at_work, call = None, self.call
        self._card.show_scene(call.state.scene if call else None)
        if call and devices.simulator and self._staged != call.state.row.id:
            self._staged, state = call.state.row.id, call.state
            set_up = partial(set_up_scene, state=state, settings=self._session.settings)
            devices.station.run(set_up, None, lambda _: None, "scene")

    def _stage_again(self) -> None:
        self._staged = None
        self._follow()

    def _show_operator(self) -> None:
        field, project = self._card.operator, self._session.project
        if project and field.text().strip() != project.record.scene.operator:
            field.setText(project.record.scene.operator)

    def _store_operator(self, text: str) -> None:
        if project := self._session.project:
            try:
                scene = dict(project.record.scene) | {"operator": text.strip()}
                self._session.change_record(scene=scene)
            except InputError as error:
                self._devices.failed.emit(error)


class _Same:
    """Compares by identity, where comparing every row would cost more than it saves."""

    def __init__(self, held: object) -> None:
        self._held = held

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._held is self._held


class _OneScene(Attendant):
    """Lets the campaign take the scene that the operator has set up, and no other."""

    is_present = True

    def __init__(self, runner: ListRunner, hooks: Hooks, shown: Call | None) -> None:
        self._runner, self._hooks = runner, hooks
        self._row_id = shown.state.row.id if shown else None
        self._reason = ""
        self.has_taken = False
        self.last_call: Call | None = None

    def next_scene(self, call: Call) -> Answer:
        if self.has_taken or call.state.row.id != self._row_id:
            self.last_call = call
            return "stop"
        self.has_taken = True
        return "take"

    def judge(self, doubt: Doubt) -> Ruling:
        ruling, self._reason = self._runner.ask(self._hooks, doubt)
        return ruling

    def reason(self, doubt: Doubt) -> str:
        return self._reason

    def on_row(self, state: RowState, path: Path) -> None:
        self._runner.note_row(state, path)

    def on_capture(self, path: Path) -> None:
        self._runner.note_capture(path)
