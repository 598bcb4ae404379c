"""Starting and resuming sweeps, with a shot list or without, and what an early end leaves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from ....acquisition.bench import Bench
from ....acquisition.campaign.rows import STOPPED_EARLY
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.sweep.lookout import HopelessSweepError
from ....acquisition.sweep.run import SweepResult, resume_sweep, run_sweep
from ....core.errors import CancelledError, InputError, StokeslabError
from ....core.maps import Maps
from ....storage.capture_reader import Capture
from ..devices.controller import SweepController
from ..devices.flow import InstrumentFlow
from ..remedies import in_window
from ..widgets.step_bar import Screen
from .page import SweepPage
from .review import SweepReview

T = TypeVar("T")


class SweepRunner(QObject):
    began = Signal()
    swept = Signal(object)
    """The `SweepResult` of a sweep that is not for a row of the list."""

    def __init__(
        self, flow: InstrumentFlow[SweepController], page: SweepPage, review: SweepReview
    ) -> None:
        super().__init__(flow)
        self._flow, self._page, self._review = flow, page, review
        self._devices, self._session = flow.devices, flow.session
        self.path: Path | None = None
        """The file of the running sweep."""
        self.partial: Capture | None = None
        """The sweep that trouble has left unfinished."""
        self.is_listed = False
        """Whether the running or interrupted sweep is the campaign's."""
        self.complaint = ""
        """Why the last sweep was given up as hopeless."""
        flow.campaign.began.connect(self._on_row_begun)
        self._session.opened.connect(lambda: setattr(self, "complaint", ""))

    def run(
        self,
        screen: Screen,
        progress: Progress,
        procedure: Callable[[Bench, Hooks], T],
        on_done: Callable[[T], object],
    ) -> None:
        self._devices.run(self._flow, progress, procedure, on_done, self._on_failed)
        self._page.show_step(replace(self._page.step, screen=screen))

    def start(self) -> None:
        """Sweep the list's next row, or else the scene that the fields describe."""
        if focused := self._page.focusWidget():
            focused.clearFocus()  # commits a number that is still being typed
        project = self._session.project
        assert project
        if self._flow.campaign.call:
            self.take_row()
            return

        def procedure(bench: Bench, hooks: Hooks) -> SweepResult:
            scene = project.record.scene
            with project.claim_names() as (path,), self._sweeping_into(path):
                return run_sweep(bench, path, project.settings, scene=scene, hooks=hooks)

        self._sweep(procedure, self.swept.emit)

    def resume(self, path: Path) -> None:
        simulator = self._devices.simulator

        def procedure(bench: Bench, hooks: Hooks) -> SweepResult:
            with self._sweeping_into(path):
                if simulator and (scene := Capture(path).header.simulation):
                    simulator.rearrange(scene)  # a simulated scene stands for ever
                    if simulator.polarizer_fitted:
                        simulator.refit(scene.polarizer_turn_deg or 0.0)
                return resume_sweep(bench, path, hooks=hooks)

        self._sweep(procedure, self.swept.emit)

    def take_row(self, takes_scene: bool = True) -> None:
        settings, campaign = self._session.settings, self._flow.campaign.procedure(takes_scene)

        def procedure(bench: Bench, hooks: Hooks) -> None:
            with self._sweeping_into(None):
                campaign(bench, settings, hooks)

        self._sweep(procedure, lambda _: None, is_listed=True)

    def forget(self) -> None:
        self.path = self.partial = None
        self.is_listed = False

    def _sweep(
        self,
        procedure: Callable[[Bench, Hooks], T],
        on_done: Callable[[T], object],
        is_listed: bool = False,
    ) -> None:
        def on_verdict(maps: Maps) -> bool:
            """The polarizer stays in until the operator has accepted a doubtful sweep."""
            self._page.station.post(lambda: self.path and self._review.show(self.path, maps))
            self._review.is_rgb_due = maps.verdict != "keep"
            return not self._review.is_rgb_due

        def run(bench: Bench, hooks: Hooks) -> T:
            return procedure(bench, replace(hooks, on_verdict=on_verdict))

        self.forget()
        self.is_listed, self.complaint, self._devices.under_review = is_listed, "", False
        self._review.clear()
        self._page.sweeping.begin()
        self.run("sweep", Progress("homing"), run, on_done)
        self.began.emit()

    def _on_row_begun(self, path: Path) -> None:
        if path != self.path:
            self.path = path
            self._review.clear()
            self._page.sweeping.begin()
        self._page.show_step(replace(self._page.step, screen="sweep"))

    @contextmanager
    def _sweeping_into(self, path: Path | None) -> Iterator[None]:
        """On the station's thread: note the sweep's file, and what a failure leaves of it."""
        self.path = path
        try:
            yield
        except Exception:
            with suppress(InputError):
                if self.path and (capture := Capture(self.path)).ending != "completed":
                    self.partial = capture
            raise

    def _on_failed(self, error: StokeslabError) -> None:
        self._review.accepted = None
        if self.path:
            self._session.refresh(self.path)
        if self.partial and isinstance(error, HopelessSweepError):  # resuming could not save it
            reason = f"{STOPPED_EARLY}: {error.cause}"
            self._session.review(self.partial, decision="rejected", reason=reason)
            self.complaint = " ".join(in_window(error).split())
            self._flow.wants_operator.emit("trouble")
        elif self.partial or not isinstance(error, CancelledError):
            self._devices.report_trouble(error)
