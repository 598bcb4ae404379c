"""The Sweep page's work on one scene: framing, the sweep, the RGB frame and the review."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ....acquisition.bench import Bench
from ....acquisition.campaign.agenda import show_scene
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.sweep.history import present_state
from ....acquisition.sweep.metering import meter
from ....acquisition.sweep.refit import confirm_refitted
from ....acquisition.sweep.rgb import retake_rgb
from ....acquisition.sweep.run import SweepResult, resume_sweep, run_sweep
from ....core.errors import CancelledError, InputError, StokeslabError
from ....core.findings import Finding
from ....core.frames import Exposure
from ....core.maps import Maps
from ....core.zero import ZeroEntry
from ....storage.capture_reader import Capture
from ....storage.entry import Entry, findings_beside
from ..devices.controller import DeviceState, SweepController
from ..devices.flow import InstrumentFlow
from ..session import Session
from ..widgets.scene_form import ask_reason
from ..widgets.step_bar import Screen, Step
from . import steps
from .framing import Framing
from .page import SweepPage
from .review import SweepReview, flaws_in
from .unfinished import UnfinishedOffer, lacking_rgb

T = TypeVar("T")


class SweepFlow(InstrumentFlow[SweepController]):
    review_screen = "review"

    def __init__(self, page: SweepPage, devices: SweepController, session: Session) -> None:
        super().__init__(page, page.connection, page.framing.row_card, devices, session)
        self.page = page
        self.review = SweepReview(page)
        self.framing = Framing(page, devices, session)
        self._unfinished = UnfinishedOffer(page.offer, session)
        self._path: Path | None = None  # of the running sweep
        self._partial: Capture | None = None  # the sweep that trouble has left unfinished
        self._recovering = False  # whether it resumes once the devices are open again
        self._is_listed = False  # whether the running or interrupted sweep is the campaign's
        self._decided: Capture | None = None  # the last one reviewed, whose scene may still stand
        self._polarizer_in_doubt = self._zero_is_lost = False
        self.commands |= {
            "meter": self._meter,
            "undo": self.undo,
            "start": self._start,
            "pause": lambda: devices.set_paused(True),
            "continue": lambda: devices.set_paused(False),
            "skip": lambda: devices.answer(False),
            "reject": self.campaign.ruling(
                "reject", lambda: ask_reason(page, lambda why: self._decide("rejected", why))
            ),
            "retake_rgb": self.campaign.ruling("rgb", self._retake_rgb),
            "retake": self.campaign.ruling("retake", self._retake),
            "keep": self.campaign.ruling("keep", self._keep),
            "add_rgb": self._add_last_rgb,
            "recover": self._recover,
            "resume": self._resume_offered,
        }
        page.framing.camera.meter_button.clicked.connect(self._meter)
        devices.changed.connect(self._follow_devices)
        devices.connected.connect(self._on_connected)
        devices.answered.connect(self._on_answered)
        devices.rested.connect(self._on_rested)
        self.review.worker.failed.connect(devices.failed)
        self.review.changed.connect(self.refresh_idle)
        self.campaign.began.connect(self._on_row_begun)
        self.campaign.doubted.connect(lambda doubt: self.review.show(doubt.path, None))
        self._unfinished.accepted.connect(self.resume)
        self._unfinished.withdrawn.connect(self.refresh_idle)
        session.entries_changed.connect(self.refresh_idle)

    def resume(self, path: Path) -> None:
        simulator = self.devices.simulator

        def procedure(bench: Bench, hooks: Hooks) -> SweepResult:
            with self._sweeping_into(path):
                if simulator and (scene := Capture(path).header.simulation):
                    simulator.rearrange(scene)  # a simulated scene stands for ever
                    if simulator.polarizer_fitted:
                        simulator.refit(scene.polarizer_turn_deg or 0.0)
                return resume_sweep(bench, path, hooks=hooks)

        self._sweep(procedure)

    def add_rgb(self, entry: Entry) -> None:
        """Take a finished sweep's RGB frame. Its review opens if that shows the scene changed."""
        if self.devices.is_ready and isinstance(capture := entry.capture, Capture):
            self._open_review(capture, None)
            is_kept = entry.status == "kept"
            self.review.accepted = flaws_in(entry.findings or ()) if is_kept else None
            self._retake_rgb()

    @property
    def is_capturing(self) -> bool:
        """Whether closing the window would cut a sweep short."""
        return self.devices.is_busy and (self.page.step.screen == "sweep" or bool(self._path))

    def undo(self) -> None:
        """Undoing the last scene's decision while framing the next reopens its review."""
        undone, capture = self.session.undo(), self._decided
        if not (capture and undone is capture):
            return
        if self.devices.is_ready and self.page.isVisible() and capture.ending == "completed":
            self.poses.take_back(capture.header.scene)
            self._open_review(capture, None)
            self.devices.rest()

    def _idle_step(self) -> Step:
        return (
            self.review.step()
            if self.review.capture
            else self._for_next_scene(self._framing_step())
        )

    def _framing_step(self) -> Step:
        warnings = ["Make sure that the polarizer is fitted."] if self._polarizer_in_doubt else []
        if self._zero_is_lost:
            warnings.append("The zero is lost: calibrate it.")
        step = steps.framing_step(self.session, bool(self.devices.simulator), warnings)
        if not (unfinished := self._unfinished.advised) or self.campaign.call:
            return step
        path = self.session.next_path
        title = f"Resume {unfinished.stem}, or start {path.stem if path else 'a new sweep'}"
        return replace(step, title=title, commands=(*step.commands, "resume"), advised="resume")

    def _running_step(self) -> Step:
        row, path = self.campaign.at_work, self._path
        names = [row.title if row else "", path.stem if path else ""]
        return steps.running_step(self.devices, self.page.step.screen, names)

    def _prompt_step(self) -> Step:
        is_retaken = self.devices.prompt.action == "remove" and self.review.capture
        screen = "review" if self.review.is_shown and not is_retaken else "sweep"
        return steps.prompt_step(super()._prompt_step(), self.devices, screen)

    def _trouble_step(self) -> Step:
        usual, partial = super()._trouble_step(), self._partial
        return steps.interrupted_step(usual, self.devices.trouble, partial) if partial else usual

    def _follow_devices(self) -> None:
        state, progress = self.devices.state, self.devices.progress
        if state is DeviceState.DISCONNECTED:
            self._decided = self._partial = None
            self.review.clear()
            self._unfinished.withdraw()
            self.page.framing.clear()
        elif state is DeviceState.PROMPTING and progress.phase == "metering":
            self._polarizer_in_doubt = True
        elif state is DeviceState.PROMPTING and self.devices.prompt.action == "refit":
            if self._is_listed and self._path:
                self.review.show(self._path, None)  # now with its RGB frame
                self.show_state()
        elif state is DeviceState.RUNNING:
            if progress.phase == "sweeping" and not progress.note:
                self._polarizer_in_doubt = False
            if progress.angle_deg is not None:
                self.framing.show_angle(progress.angle_deg)

    def _on_connected(self) -> None:
        self.framing.show_connected()
        if self._recovering and self._partial:
            self._resume_offered()
            return
        if self.review.capture is None and not ((call := self.campaign.call) and call.is_resumed):
            self._unfinished.make(simulated=bool(self.devices.simulator))
        self._look_up_zero()
        self.framing.home_mount()

    def _on_rested(self) -> None:
        self._path = self._partial = None
        self._is_listed = False
        if self.devices.is_ready:
            self.review.clear()
            self._look_up_zero()
            self.page.framing.reset_sharpness()
            self.framing.apply_settings()

    def _look_up_zero(self) -> None:
        # A history that cannot be read is reported by the next sweep.
        self.devices.station.run(present_state, self._show_zero, lambda _: None, "zero")

    def _show_zero(self, state: ZeroEntry) -> None:
        self._polarizer_in_doubt |= state.is_out
        is_unknown = state.zero_deg is None and bool(state.stated) and not state.is_out
        self._zero_is_lost = is_unknown and state.event != "calibrating"
        self.refresh_idle()

    def _recover(self) -> None:
        self._recovering = True
        self.devices.reconnect()

    def _resume_offered(self) -> None:
        if self._is_listed or (self.campaign.call and not self._partial):
            self._take_row()
        elif path := self._partial.path if self._partial else self._unfinished.advised:
            self.resume(path)

    def _on_answered(self, done: bool) -> None:
        if self._is_listed:  # the campaign has it refitted, and the zero's history tells the rest
            return
        self._polarizer_in_doubt |= done and self.devices.prompt.action == "remove"

    def _run(
        self,
        screen: Screen,
        progress: Progress,
        procedure: Callable[[Bench, Hooks], T],
        on_done: Callable[[T], object],
    ) -> None:
        self.devices.run(self, progress, procedure, on_done, self._on_failed)
        self.page.show_step(replace(self.page.step, screen=screen))

    def _meter(self) -> None:
        settings = self.session.settings

        def on_metered(exposure: Exposure) -> None:
            self._polarizer_in_doubt = False
            self.framing.adopt_metered(exposure)

        self._run("framing", Progress("metering"), lambda b, h: meter(b, settings, h), on_metered)

    def _start(self) -> None:
        if focused := self.page.focusWidget():
            focused.clearFocus()  # commits a number that is still being typed
        project = self.session.project
        assert project
        self._polarizer_in_doubt = False
        if self.campaign.call:
            self._take_row()
            return

        def procedure(bench: Bench, hooks: Hooks) -> SweepResult:
            scene = project.record.scene
            with project.claim_names() as (path,), self._sweeping_into(path):
                return run_sweep(bench, path, project.settings, scene=scene, hooks=hooks)

        self._sweep(procedure)

    def _take_row(self) -> None:
        settings, campaign = self.session.settings, self.campaign.procedure()

        def procedure(bench: Bench, hooks: Hooks) -> None:
            def on_verdict(maps: Maps) -> bool:
                self.page.station.post(lambda: self._show_verdict(maps))
                return True

            with self._sweeping_into(None):
                campaign(bench, settings, replace(hooks, on_verdict=on_verdict))

        self._begin(is_listed=True)
        self._run("sweep", Progress("homing"), procedure, lambda _: None)
        self._unfinished.withdraw()

    def _on_row_begun(self, path: Path) -> None:
        if path != self._path:
            self._path = path
            self.review.clear()
            self.page.sweeping.begin()
        self.page.show_step(replace(self.page.step, screen="sweep"))

    def _show_verdict(self, maps: Maps) -> None:
        if self._path:
            self.review.show(self._path, maps)

    @contextmanager
    def _sweeping_into(self, path: Path | None) -> Iterator[None]:
        """On the station's thread: note the sweep's file, and what a failure leaves of it."""
        self._path = path
        try:
            yield
        except Exception:
            with suppress(InputError):
                if self._path and (capture := Capture(self._path)).ending != "completed":
                    self._partial = capture
            raise

    def _begin(self, is_listed: bool) -> None:
        self._path = self._partial = self._decided = None
        self._recovering = self.devices.under_review = False
        self._is_listed = is_listed
        self.review.clear()
        self.page.sweeping.begin()

    def _sweep(self, procedure: Callable[[Bench, Hooks], SweepResult]) -> None:
        def on_verdict(maps: Maps) -> bool:
            """The polarizer stays in until the operator has accepted a doubtful sweep."""
            self.page.station.post(lambda: self._show_verdict(maps))
            self.review.is_rgb_due = maps.verdict != "keep"
            return not self.review.is_rgb_due

        def run(bench: Bench, hooks: Hooks) -> SweepResult:
            return procedure(bench, replace(hooks, on_verdict=on_verdict))

        self._begin(is_listed=False)
        self._run("sweep", Progress("homing"), run, self._on_swept)
        self._unfinished.withdraw()

    def _on_swept(self, result: SweepResult) -> None:
        capture, project = result.capture, self.session.project
        wants_rgb = capture.header.settings.sweep.rgb
        self.session.refresh(capture.path)
        if self.review.is_rgb_due or not wants_rgb:
            self.wants_operator.emit("trouble" if self.review.is_rgb_due else "done")
        self._open_review(capture, result.maps)
        if project and project.record.keep_clean == "always" and capture.has_rgb == wants_rgb:
            self.review.accepted = set()
        self._conclude(capture)

    def _on_failed(self, error: StokeslabError) -> None:
        self.review.accepted = None
        if self._path:
            self.session.refresh(self._path)
        if self._partial or not isinstance(error, CancelledError):
            self.devices.report_trouble(error)

    def _conclude(self, capture: Capture) -> None:
        """Have the polarizer refitted if it is out, and keep a capture that keeps itself."""

        def on_checked(refitted: bool) -> None:
            self._polarizer_in_doubt = not refitted
            if self.review.keeps_itself:
                self._decide("kept")
                self.wants_operator.emit("next")

        if self._polarizer_in_doubt:
            waiting, path = Progress("rgb", note="One moment…"), capture.path
            self._run("review", waiting, lambda b, h: confirm_refitted(b, path, h), on_checked)
        else:
            on_checked(True)

    def _add_last_rgb(self) -> None:
        if entry := lacking_rgb(self.session, bool(self.devices.simulator)):
            self.add_rgb(entry)

    def _open_review(self, capture: Capture, maps: Maps | None) -> None:
        self._path, self.devices.under_review = None, True
        self.review.open(capture, maps)

    def _keep(self) -> None:
        """A doubtful sweep gets its RGB frame only now, and is kept unless that adds a flaw."""
        if self.review.is_rgb_due:
            self.review.accepted = flaws_in(self.review.findings)
            self._retake_rgb()
        else:
            self._decide("kept")

    def _decide(self, decision: str, reason: str = "") -> None:
        if not (capture := self.review.capture):
            return
        self.session.review(capture, decision=decision, reason=reason)
        follow = self.poses.advance if decision == "kept" else self.poses.take_back
        self.review.clear()
        self._decided, self.devices.under_review = capture, False
        follow(capture.header.scene)
        if self.devices.is_idle:
            self.devices.rest()

    def _retake(self) -> None:
        if self.devices.state is DeviceState.TROUBLE and self._partial:
            self.review.capture = self._partial
        self._decide("rejected", "Retaken")
        if self._polarizer_in_doubt or self.campaign.call:
            self.devices.rest()
        else:
            self._start()

    def _retake_rgb(self) -> None:
        capture, review, is_listed = self.review.capture, self.review, bool(self.campaign.call)
        assert capture

        def procedure(bench: Bench, hooks: Hooks) -> tuple[bool, tuple[Finding, ...] | None]:
            if is_listed and (scene := capture.header.simulation):
                show_scene(bench, scene.seed)  # the next row's has taken its place
            is_taken = retake_rgb(bench, capture.path, hooks)
            return is_taken, findings_beside(Capture(capture.path))

        def on_retaken(outcome: tuple[bool, tuple[Finding, ...] | None]) -> None:
            (is_taken, findings), review.is_rgb_due = outcome, False
            if is_taken:
                self._open_review(capture, None)
                self.session.refresh(capture.path)
            if findings is None:
                review.accepted = None
            review.findings = findings or ()
            self._conclude(capture)

        self._run("sweep", Progress("rgb"), procedure, on_retaken)
