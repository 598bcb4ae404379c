"""A scene's life on the Sweep page: frame, sweep, the RGB frame, review, and any trouble."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from ....acquisition.bench import Bench, open_bench
from ....acquisition.hooks import Hooks, Progress, Prompt
from ....acquisition.sweep.metering import meter
from ....acquisition.sweep.rgb import confirm_refitted, retake_rgb
from ....acquisition.sweep.run import SweepResult, resume_sweep, run_sweep
from ....core.errors import CancelledError, ConnectError, DeviceError, InputError, StokeslabError
from ....core.findings import Verdict
from ....core.frames import Exposure
from ....core.maps import Maps
from ....drivers.simulated.bench import SimulatedBench
from ....export.processing.inspection import own_maps
from ....storage.capture_reader import Capture
from ..devices.previewer import Previewer
from ..devices.stations import SweepStation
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


class SweepFlow(QObject):
    connection_changed = Signal()
    wants_operator = Signal(str)
    """The operator, who may stand away, is needed; the name of the chime says why."""
    failed = Signal(object)

    def __init__(self, page: SweepPage, session: Session) -> None:
        super().__init__(page)
        self.page = page
        self.session = session
        self.simulator: SimulatedBench | None = None
        self.station = SweepStation(self)
        self.previewer = Previewer(self.station, self)
        self.processor = Worker("review", self)
        self.framing = Framing(page.framing, self.station, session, self._on_adjustment_failed)
        self._unfinished = UnfinishedOffer(page.offer, session)
        self._path: Path | None = None  # the sweep that is running or was interrupted
        self._reviewed: Capture | None = None
        self._decided: Capture | None = None  # whose scene may still stand
        self._verdict: Verdict | None = None
        self._progress = Progress("homing")
        self._prompt: Prompt | None = None
        self._polarizer_in_doubt = False
        self._commands: dict[str, Callable[[], object]] = {
            "meter": self._meter,
            "undo": self.undo,
            "start": self._start,
            "pause": lambda: self._set_paused(True),
            "continue": lambda: self._set_paused(False),
            "stop": lambda: self.station.control.cancel(),
            "skip": lambda: self._answer(False),
            "hand": self._lend_a_hand,
            "done": lambda: self._answer(True),
            "reject": lambda: ask_reason(page, lambda why: self._decide("rejected", why)),
            "retake_rgb": self._retake_rgb,
            "retake": self._retake,
            "keep": lambda: self._decide("kept"),
            "leave": self._leave_trouble,
            "reconnect": lambda: self.connect_devices(self.simulator),
            "recover": lambda: self.connect_devices(self.simulator, resume=self._path),
            "resume": lambda: (
                (path := self._path or self._unfinished.advised) and self.resume(path)
            ),
        }
        page.bar.commanded.connect(lambda name: self._commands[name]())
        page.framing.camera.meter_wanted.connect(self._meter)
        page.framing.clipping.toggled.connect(
            lambda on: setattr(self.previewer, "mark_clipping", on)
        )
        self.previewer.visible_window = page.visible_window
        self.previewer.previewed.connect(page.show_preview)
        self.previewer.converged.connect(page.sweeping.show_fit)
        self.station.progressed.connect(self._on_progress)
        self.station.prompted.connect(self._on_prompt)
        self.station.lost.connect(self._on_adjustment_failed)
        for worker in (self.processor, self.previewer.worker, self.station):
            worker.failed.connect(self.failed)
        self._unfinished.accepted.connect(self.resume)
        self._unfinished.withdrawn.connect(self._refresh_framing)
        session.project_changed.connect(self._refresh_framing)
        session.entries_changed.connect(self._refresh_framing)

    @property
    def is_ready(self) -> bool:
        return "start" in self.page.step.commands

    def connect_devices(self, simulator: SimulatedBench | None, resume: Path | None = None) -> None:
        """After trouble this returns to where the operator was; otherwise to framing."""
        self.simulator, screen = simulator, self.page.step.screen
        self.page.connection.show_problems([])
        self.page.show_step(Step(screen, "Connecting…", commands=("stop",), running=True))
        if simulator:  # the simulated hand plugs everything back in
            simulator.camera_plugged_in = simulator.mount.plugged_in = True
            simulator.mount.clear_faults()

        def on_connected(bench: Bench) -> None:
            self.framing.show_connected(bench)
            self.connection_changed.emit()
            if resume:
                self.resume(resume)
            else:
                if self._reviewed is None:
                    self._unfinished.make(simulated=bool(simulator))
                self.carry_on()
                self.framing.home_mount()

        def on_failed(error: StokeslabError) -> None:
            if screen != "connect":
                self.show_trouble(DeviceError(error.cause, error.remedy))
                return
            self.page.show_step(Step("connect", ""))
            self.connection_changed.emit()
            if not isinstance(error, CancelledError):
                problems = error.problems if isinstance(error, ConnectError) else [error]
                self.page.connection.show_problems(problems)

        settings = self.session.settings
        self.station.connect_devices(
            lambda control: open_bench(settings, simulator, control), on_connected, on_failed
        )

    def disconnect_devices(self, on_done: Callable[[], object] = lambda: None) -> None:
        self.station.disconnect_devices(on_done)
        self.simulator = self._path = self._reviewed = self._decided = None
        self._unfinished.withdraw()
        self.page.framing.view.clear("Waiting for the first frame…")
        self.page.show_step(Step("connect", ""))
        self.connection_changed.emit()

    def resume(self, path: Path) -> None:
        simulator = self.simulator

        def procedure(bench: Bench, hooks: Hooks) -> SweepResult:
            if simulator and (scene := Capture(path).header.simulation):
                simulator.rearrange(scene)  # a simulated scene stands for ever
            return resume_sweep(bench, path, hooks=hooks)

        self._sweep(path, procedure)

    def undo(self) -> None:
        """Undoing the last scene's decision while framing the next reopens its review."""
        undone, capture = self.session.undo(), self._decided
        if not (capture and undone is capture):
            return
        if self.is_ready and self.page.isVisible() and capture.ending == "completed":
            self._open_review(capture, None)
            self.carry_on()

    def close(self) -> None:
        self.station.close()
        self.previewer.close()
        self.processor.close()

    def carry_on(self) -> None:
        """Show the review that is still open, or else go back to framing."""
        self._path = None
        if self._reviewed:
            self.page.show_step(steps.review_step(self._reviewed, self._verdict))
            return
        self._show_framing()
        self.page.framing.reset_sharpness()
        self.framing.apply_settings()

    def _refresh_framing(self) -> None:
        if self.is_ready:
            self._show_framing()

    def _show_framing(self) -> None:
        doubt, unfinished = self._polarizer_in_doubt, self._unfinished.advised
        self.page.show_step(steps.framing_step(self.session, doubt, unfinished))

    def _run(
        self,
        screen: Screen,
        progress: Progress,
        procedure: Callable[[Bench, Hooks], T],
        on_done: Callable[[T], Any],
    ) -> None:
        self.station.run(procedure, on_done, self._on_run_failed)
        self._progress = progress
        self._show_running(screen)

    def _show_running(self, screen: Screen) -> None:
        name, paused = self._path.stem if self._path else "", self.station.control.paused
        self.page.show_step(steps.running_step(screen, name, self._progress, paused))

    def _on_progress(self, progress: Progress) -> None:
        self._progress = progress
        self._polarizer_in_doubt &= progress.phase != "sweeping"
        if progress.angle_deg is not None:
            self.framing.show_angle(progress.angle_deg)
        self._show_running(self.page.step.screen)

    def _set_paused(self, paused: bool) -> None:
        self.station.control.set_paused(paused)
        self._show_running(self.page.step.screen)

    def _meter(self) -> None:
        settings = self.session.settings

        def on_metered(exposure: Exposure) -> None:
            self._polarizer_in_doubt = False
            self.framing.adopt_metered(exposure)
            self.carry_on()

        self._run("framing", Progress("metering"), lambda b, h: meter(b, settings, h), on_metered)

    def _start(self) -> None:
        if focused := self.page.focusWidget():
            focused.clearFocus()  # commits a number that is still being typed
        project = self.session.project
        assert project
        self._polarizer_in_doubt = False

        def procedure(bench: Bench, hooks: Hooks) -> SweepResult:
            scene = project.record.scene
            with project.claim_names() as (path,):
                self.station.post(lambda: setattr(self, "_path", path))
                return run_sweep(bench, path, project.settings, scene=scene, hooks=hooks)

        self._sweep(None, procedure)

    def _sweep(self, path: Path | None, procedure: Callable[[Bench, Hooks], SweepResult]) -> None:
        self._path, self._reviewed, self._decided = path, None, None
        self._unfinished.withdraw()
        self.page.sweeping.begin()
        self._run("sweep", Progress("homing"), procedure, self._on_swept)

    def _on_swept(self, result: SweepResult) -> None:
        self._note_new_capture()
        if not result.capture.header.settings.sweep.rgb:
            self.wants_operator.emit("done")
        self._open_review(result.capture, result.maps)
        self._refit_if_out()

    def _note_new_capture(self) -> None:
        if self._path:
            self.session.refresh(self._path)

    def _on_prompt(self, prompt: Prompt) -> None:
        if prompt.action == "do":  # a wizard's
            return
        self._prompt = prompt
        self.station.control.set_paused(False)
        simulated = bool(self.simulator)
        if self._progress.phase == "metering":
            self._polarizer_in_doubt = True
            self.page.show_step(
                steps.polarizer_check_step(self.page.step.screen, prompt, simulated)
            )
        else:
            self.page.show_step(steps.prompt_step(prompt, simulated))
        if prompt.complaint or (prompt.action == "remove" and self._reviewed is None):
            self.wants_operator.emit("trouble" if prompt.complaint else "done")

    def _answer(self, done: bool) -> None:
        assert self._prompt
        self._polarizer_in_doubt |= done and self._prompt.action == "remove"
        self.station.answer(done)
        title = "Checking the image…" if done else "Skipping…"
        self.page.show_step(Step(self.page.step.screen, title, commands=("stop",), running=True))

    def _lend_a_hand(self) -> None:
        assert self.simulator and self._prompt
        self.simulator.polarizer_fitted = self._prompt.action == "refit"
        self._answer(True)

    def _refit_if_out(self) -> None:
        capture = self._reviewed
        if capture is None or not self._polarizer_in_doubt:
            self.carry_on()
            return

        def on_checked(refitted: bool) -> None:
            self._polarizer_in_doubt = not refitted
            self.carry_on()

        self.station.run(
            lambda bench, hooks: confirm_refitted(bench, capture.path, hooks),
            on_checked,
            self._on_run_failed,
        )
        self.page.show_step(Step("review", "One moment…", commands=("stop",), running=True))

    def _open_review(self, capture: Capture, maps: Maps | None) -> None:
        """The pictures follow when they are ready; deciding need not wait for them."""
        self._path, self._reviewed, self._verdict = None, capture, maps and maps.verdict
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
                if "keep" in self.page.step.commands:
                    self.carry_on()

        self.processor.submit(prepare, show, key="review")

    def _decide(self, decision: str, reason: str = "") -> None:
        if self._reviewed:
            self.session.review(self._reviewed, decision=decision, reason=reason)
            self._decided, self._reviewed = self._reviewed, None
            if self.station.bench and "keep" in self.page.step.commands:
                self.carry_on()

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
            self._refit_if_out()

        self._run("sweep", Progress("rgb"), lambda b, h: retake_rgb(b, capture.path, h), on_retaken)

    def _on_run_failed(self, error: StokeslabError) -> None:
        self._note_new_capture()
        self.show_trouble(error)

    def _on_adjustment_failed(self, error: StokeslabError) -> None:
        if not isinstance(error, DeviceError):
            self.failed.emit(error)
        elif self.page.step.screen != "connect" and not self.page.step.running:
            self.show_trouble(error)

    def show_trouble(self, error: StokeslabError) -> None:
        path, screen = self._path, self.page.step.screen
        self.connection_changed.emit()
        self.page.show_step(replace(self.page.step, commands=(), running=True))

        def find_partial() -> Capture | None:
            with contextlib.suppress(InputError):
                if path and (capture := Capture(path)).ending != "completed":
                    return capture
            return None

        def show(partial: Capture | None) -> None:
            stopped = isinstance(error, CancelledError)
            if stopped and partial is None:
                self.carry_on()
                return
            self.page.show_step(steps.trouble_step(screen, error, partial))
            if not stopped:
                self.wants_operator.emit("trouble")

        self.session.disk.submit(find_partial, show)

    def _leave_trouble(self) -> None:
        if self.station.bench:
            self.carry_on()
        else:
            self.disconnect_devices()
