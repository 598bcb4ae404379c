"""A finished sweep that no campaign attends: its RGB frame, the refit, and the decision on it."""

from PySide6.QtCore import QObject

from ....acquisition.bench import Bench
from ....acquisition.campaign.agenda import show_scene
from ....acquisition.campaign.rows import RETAKEN
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.sweep.refit import confirm_refitted
from ....acquisition.sweep.rgb import retake_rgb
from ....acquisition.sweep.run import SweepResult
from ....core.findings import Finding
from ....core.maps import Maps
from ....storage.capture_reader import Capture
from ....storage.entry import Entry, findings_beside
from ..devices.controller import SweepController
from ..devices.flow import InstrumentFlow
from .polarizer import PolarizerState
from .review import SweepReview, flaws_in
from .running import SweepRunner


class Decisions(QObject):
    def __init__(
        self,
        flow: InstrumentFlow[SweepController],
        runner: SweepRunner,
        review: SweepReview,
        polarizer: PolarizerState,
    ) -> None:
        super().__init__(flow)
        self._flow, self._runner, self._review, self._polarizer = flow, runner, review, polarizer
        self._devices, self._session = flow.devices, flow.session
        self.last: Capture | None = None
        """The last sweep that was decided on, whose scene may still stand."""
        runner.began.connect(lambda: setattr(self, "last", None))
        runner.swept.connect(self._on_swept)

    def keep(self) -> None:
        """A doubtful sweep gets its RGB frame only now, and is kept unless that adds a flaw."""
        if self._review.is_rgb_due:
            self._review.accepted = flaws_in(self._review.findings)
            self.retake_rgb()
        else:
            self._decide("kept")

    def reject(self, reason: str) -> None:
        self._decide("rejected", reason)

    def retake(self) -> None:
        self.reject(RETAKEN)
        if not (self._polarizer.may_be_out or self._flow.campaign.call):
            self._runner.start()

    def reopen_last(self) -> None:
        if (capture := self.last) and capture.ending == "completed":
            self._flow.poses.take_back(capture.header.scene)
            self._open_review(capture, None)
            self._devices.rest()

    def add_rgb(self, entry: Entry) -> None:
        """Take a finished sweep's RGB frame. Its review opens if that shows the scene changed."""
        if self._devices.is_ready and isinstance(capture := entry.capture, Capture):
            self._open_review(capture, None)
            is_kept = entry.status == "kept"
            self._review.accepted = flaws_in(entry.findings or ()) if is_kept else None
            self.retake_rgb()

    def retake_rgb(self) -> None:
        review, is_listed = self._review, bool(self._flow.campaign.call)
        capture = review.capture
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
                self._session.refresh(capture.path)
            if findings is None:
                review.accepted = None
            review.findings = findings or ()
            self._conclude(capture)

        self._runner.run("sweep", Progress("rgb"), procedure, on_retaken)

    def _on_swept(self, result: SweepResult) -> None:
        capture, project, review = result.capture, self._session.project, self._review
        wants_rgb = capture.header.settings.sweep.rgb
        self._session.refresh(capture.path)
        if review.is_rgb_due or not wants_rgb:
            self._flow.wants_operator.emit("trouble" if review.is_rgb_due else "done")
        self._open_review(capture, result.maps)
        if project and project.record.keep_clean == "always" and capture.has_rgb == wants_rgb:
            review.accepted = set()
        self._conclude(capture)

    def _conclude(self, capture: Capture) -> None:
        """Have the polarizer refitted if it is out, and keep a capture that keeps itself."""

        def refit(bench: Bench, hooks: Hooks) -> bool:
            return confirm_refitted(bench, capture.path, hooks)

        def on_checked(refitted: bool) -> None:
            self._polarizer.may_be_out = not refitted
            if self._review.keeps_itself:
                self._decide("kept")
                self._flow.wants_operator.emit("next")

        if self._polarizer.may_be_out:
            self._runner.run("review", Progress("rgb", note="One moment…"), refit, on_checked)
        else:
            on_checked(True)

    def _open_review(self, capture: Capture, maps: Maps | None) -> None:
        self._runner.path, self._devices.under_review = None, True
        self._review.open(capture, maps)

    def _decide(self, decision: str, reason: str = "") -> None:
        if not (capture := self._review.capture):
            return
        self._session.review(capture, decision=decision, reason=reason)
        poses = self._flow.poses
        self._review.clear()
        self.last, self._devices.under_review = capture, False
        (poses.advance if decision == "kept" else poses.take_back)(capture.header.scene)
        if self._devices.is_idle:
            self._devices.rest()
