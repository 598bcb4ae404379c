"""Whoever attends a campaign, and the two questions that it puts to them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...core.findings import Finding, Verdict, verdict_of
from ...core.settings import Settings
from ...storage.shot_list import ListProgress, RowState

Answer = Literal["take", "skip", "stop", "refresh"]
Ruling = Literal["keep", "retake", "rgb", "later", "reject"]


@dataclass(frozen=True)
class Call:
    """A campaign's request for the next scene."""

    state: RowState
    """The row to set up."""
    progress: ListProgress
    """How far the whole list has got."""
    complaint: str = ""
    """Why the last attempt at this row failed, if one did."""
    is_resumed: bool = False
    """Whether the scene was begun earlier, and so should stand as it did then."""
    count: int = 1
    """How many rows the answer covers; more than one if a turntable or a lamp does the rest."""
    by_hand_deg: float | None = None
    """The row's turntable angle in degrees, if no turntable is there to set it."""

    @property
    def text(self) -> str:
        """Such as "Next: mug, pose 3 of 8"."""
        others = f", then {self.count - 1} more of it" if self.count > 1 else ""
        turn = "" if self.by_hand_deg is None else f", turned by hand to {self.by_hand_deg:g}°"
        return f"{'To finish' if self.is_resumed else 'Next'}: {self.state.title}{turn}{others}"


@dataclass(frozen=True)
class Doubt:
    """A finished capture that does not keep itself."""

    state: RowState
    """The row that it was taken for."""
    path: Path
    """Its file."""
    findings: tuple[Finding, ...]
    """What was noticed about it."""
    choices: tuple[Ruling, ...] = ("keep", "retake", "later")
    """What can be done with it. `rgb` takes only its RGB frame again."""

    @property
    def verdict(self) -> Verdict:
        """`keep`, `check` or `retake`."""
        return verdict_of(self.findings)

    @property
    def text(self) -> str:
        """The findings that are more than notes, one a line."""
        return "\n".join(str(one) for one in self.findings if one.severity != "note")


class Attendant:
    """The person who attends a campaign. This base class stands for nobody.

    Methods are called on the campaign's thread. The two questions may block.
    """

    is_present: bool = False
    """Set it to True if you override `next_scene` and `judge`, which are otherwise not called."""

    def next_scene(self, call: Call) -> Answer:
        """Return `take` once the scene stands, or `skip` or `stop`.

        `refresh` says that the list was edited meanwhile, so that the campaign asks anew.
        """
        return "take"

    def judge(self, doubt: Doubt) -> Ruling:
        """Return one of `doubt.choices`. `later` leaves the capture for the library.

        `reject` is always allowed too: unlike after `retake`, the scene is then asked for again.
        """
        return "later"

    def reason(self, doubt: Doubt) -> str:
        """Why `judge` has just rejected this capture."""
        return ""

    def settings(self, usual: Settings) -> Settings:
        """The settings for the capture that is about to begin."""
        return usual

    def on_row(self, state: RowState, path: Path) -> None:
        """Learn that this row's capture is begun or taken up again."""

    def on_capture(self, path: Path) -> None:
        """Learn that a capture, or its review, has changed on the disk."""

    def on_kept(self, state: RowState, path: Path) -> None:
        """Learn that a row is done."""
