"""The Sweep page's work on one scene: framing, the sweep, the RGB frame and the review."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ....acquisition.bench import Bench
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.sweep.history import present_state
from ....acquisition.sweep.metering import meter
from ....acquisition.sweep.refit import confirm_refitted
from ....acquisition.sweep.rgb import retake_rgb
from ....acquisition.sweep.run import SweepResult, resume_sweep, run_sweep, sweep_bytes
from ....acquisition.sweep.zero import SHOW_FILM
from ....core.errors import CancelledError, DeviceError, InputError, StokeslabError
from ....core.findings import Verdict
from ....core.frames import Exposure
from ....core.maps import Maps
from ....core.zero import ZeroEntry
from ....export.processing.inspection import own_maps
from ....storage.capture_reader import Capture
from ....storage.files import format_bytes
from ..devices.controller import DeviceState, SweepController
from ..devices.flow import InstrumentFlow, progress_title
from ..session import Session
from ..widgets.scene_form import ask_reason
from ..widgets.step_bar import Screen, Step
from ..workers import Worker
from .framing import Framing
from .page import SweepPage
from .result_screens import ReviewContent, prepare_review
from .unfinished import UnfinishedOffer

T = TypeVar("T")
FEW_SWEEPS = 5


class SweepFlow(InstrumentFlow[SweepController]):
    def __init__(self, page: SweepPage, devices: SweepController, session: Session) -> None:
        super().__init__(page, page.connection, devices, session)
        self.page = page
        self.processor = Worker("review", page.station)
        self.framing = Framing(page, devices, session)
        self._unfinished = UnfinishedOffer(page.offer, session)
        self._path: Path | None = None  # of the running sweep
        self._partial: Capture | None = None  # the sweep that trouble has left unfinished
        self._recovering = False  # whether it resumes once the devices are open again
        self._reviewed: Capture | None = None
        self._decided: Capture | None = None  # the last one reviewed, whose scene may still stand
        self._verdict: Verdict | None = None
        self._polarizer_in_doubt = self._zero_is_lost = False
        self.commands |= {
            "meter": self._meter,
            "undo": self.undo,
            "start": self._start,
            "pause": lambda: devices.set_paused(True),
            "continue": lambda: devices.set_paused(False),
            "skip": lambda: devices.answer(False),
            "reject": lambda: ask_reason(page, lambda why: self._decide("rejected", why)),
            "retake_rgb": self._retake_rgb,
            "retake": self._retake,
            "keep": lambda: self._decide("kept"),
            "recover": self._recover,
            "resume": self._resume_offered,
        }
        page.framing.camera.meter_button.clicked.connect(self._meter)
        devices.changed.connect(self._follow_devices)
        devices.connected.connect(self._on_connected)
        devices.answered.connect(self._on_answered)
        devices.rested.connect(self._on_rested)
        self.processor.failed.connect(devices.failed)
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

    def undo(self) -> None:
        """Undoing the last scene's decision while framing the next reopens its review."""
        undone, capture = self.session.undo(), self._decided
        if not (capture and undone is capture):
            return
        if self.devices.is_ready and self.page.isVisible() and capture.ending == "completed":
            self._open_review(capture, None)
            self.devices.rest()

    def _idle_step(self) -> Step:
        if self._reviewed is None:
            return self._framing_step()
        title = f"Review {self._reviewed.path.stem}"
        commands = "reject", "retake_rgb", "retake", "keep"
        if self._verdict == "retake":
            detail = "Put the cause right, and retake it while the scene still stands."
            return Step("review", title, detail, commands, "warn", advised="retake")
        return Step("review", title, "Decide while the scene still stands.", commands)

    def _framing_step(self) -> Step:
        session, settings, path = self.session, self.session.settings, self.session.next_path
        facts, tone = [f"{len(settings.sweep.angles_deg)} angles"], ""
        if session.free_bytes is not None:
            fit = session.free_bytes // sweep_bytes(settings)
            free, sweeps = format_bytes(session.free_bytes), "sweep" if fit == 1 else "sweeps"
            facts.append(f"room for {fit} more {sweeps} on the disk ({free} free)")
            tone = "warn" if fit < FEW_SWEEPS else ""
        if not (settings.sweep.calibration or settings.mount.zero_deg or settings.mount.clockwise):
            facts.append("not calibrated")
        detail = self._idle_detail(facts)
        if self._zero_is_lost:
            detail, tone = f"The zero is lost: calibrate it.  {detail}", "warn"
        if self._polarizer_in_doubt:
            detail, tone = f"Make sure that the polarizer is fitted.  {detail}", "warn"
        commands = ("meter", "start", "undo") if session.undoable else ("meter", "start")
        if unfinished := self._unfinished.advised:
            title = f"Resume {unfinished.stem}, or start {path.stem if path else 'a new sweep'}"
            return Step("framing", title, detail, (*commands, "resume"), tone, advised="resume")
        title = f"Frame {path.stem if path else 'the scene'}"
        return Step("framing", title, detail, commands, tone)

    def _running_step(self) -> Step:
        screen, progress = self.page.step.screen, self.devices.progress
        screen = "sweep" if progress.phase == "sweeping" else screen  # after a prompt for film
        done, planned = progress.frames_done, progress.frames_planned
        facts = self._path and self._path.stem, f"{done} of {planned} frames" if planned else ""
        detail, share = "  ·  ".join(filter(None, facts)), done / max(planned, 1)
        if self.devices.paused:
            return Step(screen, "Paused", detail, ("continue", "stop"), "warn", share=share)
        commands = ("pause", "stop") if progress.phase == "sweeping" else ("stop",)
        return Step(screen, progress_title(progress), detail, commands, share=share)

    def _prompt_step(self) -> Step:
        """The RGB frame's prompts can be skipped. Metering's cannot: no sweep would follow."""
        usual, removes = super()._prompt_step(), self.devices.prompt.action == "remove"
        if self.devices.prompt.action == "do":
            is_film = self.devices.prompt.instruction == SHOW_FILM
            title = "Show the polarizer's zero" if is_film else "Set up the scene"
            commands = ("skip", "done") if is_film else ("stop", "done")
            return replace(usual, screen="framing", title=title, commands=commands)
        if self.devices.progress.phase == "metering":  # it has seen no polarizer turn
            title = "Remove the polarizer, as a test" if removes else "Fit the polarizer"
            return replace(usual, title=title)
        hint = "Leave the camera and the scene as they are. The image will confirm it."
        return replace(
            usual,
            screen="sweep" if removes else "review",
            detail=self.devices.prompt.complaint or hint,
            commands=tuple("skip" if name == "stop" else name for name in usual.commands),
        )

    def _trouble_step(self) -> Step:
        usual, error, partial = super()._trouble_step(), self.devices.trouble, self._partial
        if partial is None:
            return usual
        frames = f"{partial.frames_done} of {partial.frames_planned} frames"
        kept = f"{frames} of {partial.path.stem} are kept"
        if isinstance(error, CancelledError):
            detail = "It can be resumed for as long as the scene stands."
            return Step(usual.screen, f"Stopped: {kept}", detail, ("leave", "resume"), "warn")
        commands = "leave", "recover" if isinstance(error, DeviceError) else "resume"
        return replace(usual, title=f"Interrupted: {kept}", commands=commands)

    def _follow_devices(self) -> None:
        state, progress = self.devices.state, self.devices.progress
        if state is DeviceState.DISCONNECTED:
            self._reviewed = self._decided = self._partial = None
            self._unfinished.withdraw()
            self.page.framing.clear()
        elif state is DeviceState.PROMPTING and progress.phase == "metering":
            self._polarizer_in_doubt = True
        elif state is DeviceState.RUNNING:
            if progress.phase == "sweeping" and not progress.note:
                self._polarizer_in_doubt = False
            if progress.angle_deg is not None:
                self.framing.show_angle(progress.angle_deg)

    def _on_connected(self) -> None:
        self.framing.show_connected()
        if self._recovering and self._partial:
            self.resume(self._partial.path)
            return
        if self._reviewed is None:
            self._unfinished.make(simulated=bool(self.devices.simulator))
        self._look_up_zero()
        self.framing.home_mount()

    def _on_rested(self) -> None:
        self._path = self._partial = None
        if self.devices.is_ready:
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
        if path := self._partial.path if self._partial else self._unfinished.advised:
            self.resume(path)

    def _on_answered(self, done: bool) -> None:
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

        def procedure(bench: Bench, hooks: Hooks) -> SweepResult:
            scene = project.record.scene
            with project.claim_names() as (path,), self._sweeping_into(path):
                return run_sweep(bench, path, project.settings, scene=scene, hooks=hooks)

        self._sweep(procedure)

    @contextmanager
    def _sweeping_into(self, path: Path) -> Iterator[None]:
        """On the station's thread: note the sweep's file, and what a failure leaves of it."""
        self._path = path
        try:
            yield
        except Exception:
            with suppress(InputError):
                if (capture := Capture(path)).ending != "completed":
                    self._partial = capture
            raise

    def _sweep(self, procedure: Callable[[Bench, Hooks], SweepResult]) -> None:
        self._path = self._partial = self._reviewed = self._decided = None
        self._recovering = self.devices.under_review = False
        self.page.sweeping.begin()
        self._run("sweep", Progress("homing"), procedure, self._on_swept)
        self._unfinished.withdraw()

    def _on_swept(self, result: SweepResult) -> None:
        self.session.refresh(result.capture.path)
        if not result.capture.header.settings.sweep.rgb:
            self.wants_operator.emit("done")
        self._open_review(result.capture, result.maps)
        self._refit_if_out(result.capture)

    def _on_failed(self, error: StokeslabError) -> None:
        if self._path:
            self.session.refresh(self._path)
        if self._partial or not isinstance(error, CancelledError):
            self.devices.report_trouble(error)

    def _refit_if_out(self, capture: Capture) -> None:
        def on_checked(refitted: bool) -> None:
            self._polarizer_in_doubt = not refitted

        if self._polarizer_in_doubt:
            waiting, path = Progress("rgb", note="One moment…"), capture.path
            self._run("review", waiting, lambda b, h: confirm_refitted(b, path, h), on_checked)

    def _open_review(self, capture: Capture, maps: Maps | None) -> None:
        """The pictures follow when they are ready; deciding need not wait for them."""
        self._path, self._reviewed, self._verdict = None, capture, maps and maps.verdict
        self.devices.under_review = True
        self.page.review.begin()

        def prepare() -> ReviewContent:
            found = maps or own_maps(capture)
            if found is None:
                raise InputError(f"{capture.path.name} has no maps.", "Open it in the viewer.")
            return prepare_review(Capture(capture.path), found)

        def show(content: ReviewContent) -> None:
            if self._reviewed is capture:
                self.page.review.show_content(content)
                self._verdict = content.maps.verdict
                self.refresh_idle()

        self.processor.submit(prepare, show, key="review")

    def _decide(self, decision: str, reason: str = "") -> None:
        if self._reviewed:
            self.session.review(self._reviewed, decision=decision, reason=reason)
            self._decided, self._reviewed, self.devices.under_review = self._reviewed, None, False
            if self.devices.is_idle:
                self.devices.rest()

    def _retake(self) -> None:
        self._decide("rejected", "Retaken")
        if not self._polarizer_in_doubt:
            self._start()

    def _retake_rgb(self) -> None:
        capture = self._reviewed
        assert capture

        def on_retaken(taken: bool) -> None:
            if taken:
                self._open_review(capture, None)
                self.session.refresh(capture.path)
            self._refit_if_out(capture)

        self._run("sweep", Progress("rgb"), lambda b, h: retake_rgb(b, capture.path, h), on_retaken)
