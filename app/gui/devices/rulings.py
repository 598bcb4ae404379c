"""Deciding on a capture while its scene stands, when a campaign waits for the answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ....acquisition.campaign import Doubt
from ....acquisition.campaign.attendant import Ruling
from ....acquisition.hooks import Hooks, Prompt
from ....core.findings import Finding, verdict_of
from ..widgets.scene_form import ask_reason
from ..widgets.step_bar import Screen, Step
from .controller import Controller, DeviceState

_DECIDE = "Decide on the capture"


def review_step(
    screen: Screen, subject: str, findings: Sequence[Finding], offers_rgb: bool, is_rgb_due: bool
) -> Step:
    """The space bar follows the verdict, with a shot list and without."""
    title, verdict = f"Review {subject}", verdict_of(findings)
    commands = "reject", *(["retake_rgb"] if offers_rgb else []), "retake", "keep"
    if verdict == "retake":
        detail = "Put the cause right, and retake it while the scene still stands."
        return Step(screen, title, detail, commands, "warn", advised="retake")
    detail = "Decide while the scene still stands."
    if is_rgb_due:
        detail += " Leave the polarizer in: the RGB frame follows if you keep it."
    return Step(
        screen, title, detail, commands, "" if verdict == "keep" else "warn", advised="keep"
    )


@dataclass
class _Question:
    doubt: Doubt
    is_rgb_due: bool
    ruling: Ruling = "later"
    reason: str = ""
    """Why the capture is rejected, if it is."""


class Rulings(QObject):
    """Carries a campaign's `Doubt` to the page, and the operator's ruling back."""

    asked = Signal(object)
    """A `Doubt`, which the operator is about to be asked about."""

    def __init__(self, page: QWidget, devices: Controller) -> None:
        super().__init__(page)
        self._page, self._devices = page, devices
        self._latest: _Question | None = None

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def step(self, screen: Screen) -> Step:
        question = self._open
        assert question
        doubt = question.doubt
        subject, offers_rgb = f"{doubt.path.stem}: {doubt.state.title}", "rgb" in doubt.choices
        return review_step(screen, subject, doubt.findings, offers_rgb, question.is_rgb_due)

    def command(self, ruling: Ruling, otherwise: Callable[[], object]) -> Callable[[], None]:
        """A command that rules on the open doubt, or else does `otherwise`."""

        def answer(question: _Question, reason: str = "") -> None:
            if question is self._open:  # trouble may have ended it behind the dialog
                question.ruling, question.reason = ruling, reason
                self._devices.answer(True)

        def command() -> None:
            if not (question := self._open):
                otherwise()
            elif ruling == "reject":
                ask_reason(self._page, lambda reason: answer(question, reason))
            else:
                answer(question)

        return command

    def ask(self, hooks: Hooks, doubt: Doubt, is_rgb_due: bool) -> tuple[Ruling, str]:
        """On the station's thread: wait for the operator's ruling, and a rejection's reason."""
        assert hooks.ask
        self._latest = question = _Question(doubt, is_rgb_due)
        self._devices.station.post(lambda: self.asked.emit(doubt))
        hooks.ask(Prompt("do", instruction=_DECIDE))
        return question.ruling, question.reason

    @property
    def _open(self) -> _Question | None:
        devices = self._devices
        is_asked = devices.state is DeviceState.PROMPTING and devices.prompt.instruction == _DECIDE
        return self._latest if is_asked else None
