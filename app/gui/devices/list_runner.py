"""An instrument's page at work on the shot list: one key takes one scene of the campaign."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....acquisition.bench import Bench, RigBench
from ....acquisition.campaign import (
    Call,
    CampaignResult,
    Doubt,
    run_campaign,
    set_up_scene,
    upcoming_call,
)
from ....acquisition.campaign.agenda import Agenda
from ....acquisition.campaign.attendant import Ruling
from ....acquisition.hooks import Hooks
from ....core.control import RunControl
from ....core.settings import Settings
from ....export.processing.shots import save_shot_maps
from ....storage.capture_reader import Capture
from ....storage.shot_list import ListProgress, RowState
from ..remedies import in_window
from ..session import Session
from ..shot_list.controls import ListControls
from ..shot_list.keeper import list_keeper
from ..widgets.step_bar import Step
from .controller import Controller, SweepController
from .one_scene import OneScene
from .rulings import Rulings

_CHANGED = "The list or its captures have changed, so nothing was taken: check the scene."


@dataclass(frozen=True)
class _News:
    """What has just happened. News of a row holds only while that row has this status."""

    text: str = ""
    row_id: str = ""
    status: str = ""

    def told_in(self, progress: ListProgress) -> str:
        statuses = (state.status for state in progress.states if state.row.id == self.row_id)
        return self.text if not self.row_id or next(statuses, "") == self.status else ""


class ListRunner(QObject):
    """Runs the campaign for one scene at a time, so that the devices are free in between."""

    changed = Signal()
    began = Signal(object)
    """The path of a capture that is begun or taken up again."""
    finished = Signal(bool)
    """The scene's work is over; with True if it was taken, and so may be changed."""

    def __init__(
        self, controls: ListControls, rulings: Rulings, devices: Controller, session: Session
    ) -> None:
        super().__init__(controls)
        self.controls, self._rulings = controls, rulings
        self._devices, self._session, self._keeper = devices, session, list_keeper(session)
        self._told: Call | None = None  # the campaign's last request, which knows of complaints
        self._overrules = False  # whether that stands even for another row than is foreseen here
        self._news = _News()
        self._staged = ""  # the row whose scene a simulated bench shows
        self._foreseen: tuple[ListProgress, object, object, Call | None] | None = None
        self.at_work: RowState | None = None
        """The row that the running campaign is taking."""
        controls.follows.toggled.connect(self.changed)
        self._keeper.changed.connect(self.changed)
        session.opened.connect(self._forget)
        devices.rested.connect(self._stage_again)

    @property
    def call(self) -> Call | None:
        """The scene that comes next; None without a list, or if it has nothing for this page."""
        progress, bench = self._progress, self._devices.bench
        if not (progress and bench):
            return None
        choices, known = (self._session.settings, self._keeps_clean), self._foreseen
        # By identity, since comparing every row would cost more than it saves.
        if not (known and known[0] is progress and known[1] is bench and known[2] == choices):
            known = progress, bench, choices, upcoming_call(progress, bench, *choices)
        self._foreseen, call, told = known, known[3], self._told
        if told and self._overrules:
            return told
        is_same = told and call and told.state.row.id == call.state.row.id
        return replace(call, complaint=told.complaint) if call and told and is_same else call

    def idle_step(self, usual: Step) -> Step:
        """The `usual` step of an idle page, as the list changes it."""
        if not (progress := self._progress):
            has_list = bool(self._keeper.shots.rows)
            return usual if has_list else replace(usual, commands=(*usual.commands, "shot_list"))
        if not self._keeper.is_ready:  # a row that was taken could still seem missing
            return Step(usual.screen, "Reading the project's captures…")
        aside = (*usual.aside, *(["retake_row"] if self._last_taken() else []))
        news = self._news.told_in(progress)
        if not (call := self.call):
            ended = "The rest is for the other page" if progress.missing() else "The list is done"
            detail = f"{news} Another capture is not on the list.  {usual.detail}".strip()
            return replace(usual, title=ended if news else usual.title, detail=detail, aside=aside)
        notes, tone = [in_window(call.complaint) or news], usual.tone
        if call.complaint or self._overrules:
            tone = "bad" if call.complaint else "warn"
        step = replace(usual, title=f"Set up {call.state.title}", aside=(*aside, "skip_row"))
        if call.is_resumed:
            notes.append("It was begun earlier, and must stand as it did then.")
            title, commands = f"Finish {call.state.title}", ("meter", "anew", "resume")
            step = replace(step, title=title, commands=commands, advised="resume")
        if call.by_hand_deg is not None:
            notes.append(f"Turn it by hand to {call.by_hand_deg:g}°.")
        if call.count > 1:
            notes.append(f"One key takes this row and {call.count - 1} more.")
        detail = "  ".join(filter(None, (*notes, usual.detail)))
        return replace(step, detail=" ".join(detail.splitlines()), tone=tone)

    def procedure(
        self, takes_scene: bool = True
    ) -> Callable[[Bench | RigBench, Settings, Hooks], CampaignResult]:
        """The campaign for the scene on screen, to be run by the page's controller.

        Unless it `takes_scene`, it only has the polarizer refitted after the last one.
        """
        project, keeps = self._session.project, self._keeps_clean
        call = self.call if takes_scene else None
        assert project
        self._session.save()
        self._forget()
        self.at_work, post = call.state if call else None, self._devices.station.post

        def run(bench: Bench | RigBench, settings: Settings, hooks: Hooks) -> CampaignResult:
            self._await_disk(hooks.control)  # the campaign reads skips and decisions from there
            attendant = OneScene(
                call,
                partial(self._ask, hooks, settings),
                lambda state, path: post(partial(self._begin_row, state, path)),
                lambda path: post(partial(self._session.refresh, path)),
            )
            result = run_campaign(
                bench,
                project.folder,
                settings,
                hooks=hooks,
                attendant=attendant,
                keep_clean=keeps,
                examine_shot=save_shot_maps,
            )
            if takes_scene:
                post(partial(self._conclude, attendant, result))
            self._await_disk(hooks.control)  # so that no row just taken is offered again
            return result

        return run

    def skip(self) -> None:
        if states := self._scene_rows():
            more = f", and {len(states) - 1} more of it" if len(states) > 1 else ""
            self._forget()
            self._news = _News(f"Skipped {states[0].title}{more}.", states[0].row.id, "skipped")
            self._keeper.skip([state.row.id for state in states])

    def retake_last(self) -> None:
        if state := self._last_taken():
            text = f"{state.taken[-1].path.stem} is rejected, and its row is open again."
            self._forget()
            self._news = _News(text, state.row.id, "missing")
            self._keeper.retake([state])

    def abandon(self) -> None:
        """Reject what was begun of the next scene, which then starts from nothing."""
        states = self._scene_rows()
        self._forget()
        self._keeper.retake(states)

    def show_row(self) -> None:
        """Show the row that is at work or comes next, and have a simulated bench set it up."""
        devices = self._devices
        if not devices.is_ready:
            if devices.is_busy and self.at_work:
                self.controls.show_row("Now", self.at_work)
            elif not devices.in_use:
                self.controls.show_row("", None)
            return
        self.at_work, call = None, self.call
        self.controls.show_row(
            "To finish" if call and call.is_resumed else "Next", call and call.state
        )
        if call and devices.simulator and self._staged != call.state.row.id:
            self._staged, state = call.state.row.id, call.state
            set_up = partial(set_up_scene, state=state, settings=self._session.settings)
            devices.station.run(set_up, None, lambda _: None, "scene")

    def _scene_rows(self) -> list[RowState]:
        """The next row, and those that a turntable or a lamp would take with it."""
        if not ((call := self.call) and (bench := self._devices.bench)):
            return []
        return Agenda(call.progress, bench).together_with(call.state, self._session.settings)

    def _ask(self, hooks: Hooks, settings: Settings, doubt: Doubt) -> tuple[Ruling, str]:
        is_first = self._is_sweep and settings.sweep.rgb and "rgb" not in doubt.choices
        return self._rulings.ask(hooks, doubt, is_first and not Capture(doubt.path).has_rgb)

    def _begin_row(self, state: RowState, path: Path) -> None:
        self.at_work = state
        self.began.emit(path)

    @property
    def _is_sweep(self) -> bool:
        return isinstance(self._devices, SweepController)

    @property
    def _progress(self) -> ListProgress | None:
        is_simulated = bool(self._devices.simulator)
        return self._keeper.progress(is_simulated) if self.controls.follows.isChecked() else None

    @property
    def _keeps_clean(self) -> bool:
        return bool(self._session.project and self._session.project.record.keep_clean != "never")

    def _last_taken(self) -> RowState | None:
        kind, progress = "sweep" if self._is_sweep else "shot", self._progress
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

    def _conclude(self, attendant: OneScene, result: CampaignResult) -> None:
        self._told = attendant.last_call
        if len(result.kept) > 1:
            self._news = _News(f"Kept {len(result.kept)} captures, up to {result.kept[-1].stem}.")
        elif result.kept:
            self._news = _News(f"Kept {result.kept[0].stem}.")
        elif not attendant.has_taken:
            self._news, self._overrules = _News(_CHANGED), self._told is not None
            self._session.rescan()
        self.finished.emit(attendant.has_taken and not result.problems)

    def _forget(self) -> None:
        self._told, self._overrules, self._news = None, False, _News()

    def _stage_again(self) -> None:
        self._staged = ""
        self.show_row()
