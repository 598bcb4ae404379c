"""The sweep under review: its pictures, and what the operator has accepted of it."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....core.errors import InputError
from ....core.findings import Finding
from ....core.maps import Maps
from ....export.processing.inspection import own_maps
from ....storage.capture_reader import Capture
from ..devices.rulings import review_step
from ..widgets.step_bar import Step
from ..workers import Worker
from .page import SweepPage
from .result_screens import ReviewContent, prepare_review


def flaws_in(findings: Iterable[Finding]) -> set[str]:
    return {finding.code for finding in findings if finding.severity != "note"}


class SweepReview(QObject):
    changed = Signal()

    def __init__(self, page: SweepPage) -> None:
        super().__init__(page)
        self._screen = page.review
        self.worker = Worker("review", page.station)
        self._request: object = None
        self.is_shown = False
        """Whether the review's screen is about the sweep at hand."""
        self.capture: Capture | None = None
        """The one that waits for a decision, unless a campaign asks for that."""
        self.findings: tuple[Finding, ...] = ()
        self.is_rgb_due = False
        """Whether the RGB frame was put off until the verdict has been accepted."""
        self.accepted: set[str] | None = None
        """The flaws with which it keeps itself; None if it does not."""

    def clear(self) -> None:
        self.capture = self._request = self.accepted = None
        self.is_shown = self.is_rgb_due = False

    def open(self, capture: Capture, maps: Maps | None) -> None:
        """The pictures follow when they are ready; deciding need not wait for them."""
        self.capture, self.findings = capture, maps.info.findings if maps else ()
        self.show(capture.path, maps)

    def show(self, path: Path, maps: Maps | None, findings: tuple[Finding, ...] = ()) -> None:
        """A campaign's `findings` replace those of the maps, which know of no missing frame."""
        request = self._request = object()
        if not self.is_shown:
            self._screen.begin()
        if maps:
            self._screen.verdict.show_findings(maps.info.findings)
        self.is_shown = True

        def prepare() -> ReviewContent:
            capture = Capture(path)
            if (found := maps or own_maps(capture)) is None:
                raise InputError(f"{path.name} has no maps.", "Open it in the viewer.")
            return prepare_review(
                capture, found.with_info(findings=findings) if findings else found
            )

        def deliver(content: ReviewContent) -> None:
            if self._request is request:
                self._screen.show_content(content)
                self.findings = content.maps.info.findings
                self.changed.emit()

        self.worker.submit(prepare, deliver, key="review")

    @property
    def keeps_itself(self) -> bool:
        return self.accepted is not None and flaws_in(self.findings) <= self.accepted

    def step(self) -> Step:
        assert self.capture
        is_due = self.is_rgb_due
        return review_step("review", self.capture.path.stem, self.findings, not is_due, is_due)
