"""The Sweep page's work on one scene: framing, the sweep, the RGB frame and the review."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ....acquisition.bench import Bench
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.sweep.metering import meter
from ....acquisition.sweep.rgb import confirm_refitted, retake_rgb
from ....acquisition.sweep.run import SweepResult, resume_sweep, run_sweep
from ....core.errors import CancelledError, InputError, StokeslabError
from ....core.findings import Verdict
from ....core.frames import Exposure
from ....core.maps import Maps
from ....export.processing.inspection import own_maps
from ....storage.capture_reader import Capture
from ..devices.controller import DeviceState, SweepController
from ..devices.flow import InstrumentFlow
from ..session import Session
from ..widgets.scene_form import ask_reason
from ..widgets.step_bar import Screen, Step
from ..workers import Worker
from . import steps
from .framing import Framing
from .page import SweepPage
from .result_screens import ReviewContent, prepare_review
from .unfinished import UnfinishedOffer

T = TypeVar("T")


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
        self._polarizer_in_doubt = False
        self.commands |= {
            "meter": self._meter,
            "undo": self.undo,
            "start": self._start,
            "pause": lambda: devices.set_paused(True),
            "continue": lambda: devices.set_paused(False),
            "skip": lambda: devices.answer(False),
            "hand": lambda: self._confirm(devices.lend_a_hand),
            "done": lambda: self._confirm(lambda: devices.answer(True)),
            "reject": lambda: ask_reason(page, lambda why: self._decide("rejected", why)),
            "retake_rgb": self._retake_rgb,
            "retake": self._retake,
            "keep": lambda: self._decide("kept"),
            "recover": self._recover,
            "resume": self._resume_offered,
        }
        page.framing.camera.meter_wanted.connect(self._meter)
        devices.changed.connect(self._follow_devices)
        devices.connected.connect(self._on_connected)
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
        if self._reviewed:
            return steps.review_step(self._reviewed, self._verdict)
        return steps.framing_step(self.session, self._polarizer_in_doubt, self._unfinished.advised)

    def _running_step(self) -> Step:
        screen, name = self.page.step.screen, self._path.stem if self._path else ""
        return steps.running_step(screen, name, self.devices.progress, self.devices.paused)

    def _prompt_step(self) -> Step:
        metering = self.devices.progress.phase == "metering"
        reword = steps.polarizer_check_step if metering else steps.rgb_prompt_step
        return reword(super()._prompt_step(), self.devices.prompt)

    def _trouble_step(self) -> Step:
        step = super()._trouble_step()
        if self._partial:
            return steps.interrupted_step(step, self.devices.trouble, self._partial)
        return step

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
        self.framing.home_mount()

    def _on_rested(self) -> None:
        self._path = self._partial = None
        if self.devices.is_ready:
            self.page.framing.reset_sharpness()
            self.framing.apply_settings()

    def _recover(self) -> None:
        self._recovering = True
        self.devices.reconnect()

    def _resume_offered(self) -> None:
        if path := self._partial.path if self._partial else self._unfinished.advised:
            self.resume(path)

    def _confirm(self, answer: Callable[[], None]) -> None:
        self._polarizer_in_doubt |= self.devices.prompt.action == "remove"
        answer()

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
        def procedure(bench: Bench, hooks: Hooks) -> bool:
            return confirm_refitted(bench, capture.path, hooks)

        def on_checked(refitted: bool) -> None:
            self._polarizer_in_doubt = not refitted

        if self._polarizer_in_doubt:
            self._run("review", Progress("rgb", note="One moment…"), procedure, on_checked)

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
