"""A campaign's questions and news, in a terminal."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ...acquisition.campaign.attendant import Answer, Attendant, Call, Doubt, Ruling
from ...core.maps import Maps
from ...storage.shot_list import RowState
from .keyboard import discard_early_keys
from .terminal import ProgressLine, ring, tell

T = TypeVar("T", Answer, Ruling)
_RULINGS: dict[str, tuple[Ruling, str]] = {
    "k": ("keep", "keeps it"),
    "r": ("retake", "retakes it"),
    "g": ("rgb", "takes its RGB frame again"),
    "l": ("later", "leaves it for later"),
}


class TerminalAttendant(Attendant):
    """`room_warning` is given the count of captures kept so far, and is shown once."""

    def __init__(
        self,
        line: ProgressLine,
        is_present: bool,
        room_warning: Callable[[int], str] = lambda kept: "",
    ) -> None:
        self._line, self.is_present = line, is_present
        self._room_warning, self._kept, self._has_warned = room_warning, 0, False
        self._warn_of_room()

    def show_verdict(self, maps: Maps) -> bool:
        """Any other verdict comes with its findings, as a question or a warning."""
        if maps.verdict == "keep":
            self._line.clear()
            tell("Verdict: keep")
        return True

    def next_scene(self, call: Call) -> Answer:
        verb = "stands as it did" if call.is_resumed else "stands"
        question = f"Press Enter when it {verb}. s and Enter skips it; q and Enter stops."
        lines = call.complaint, f"{call.text}  ({call.progress.tally})", question
        answers: dict[str, Answer] = {"": "take", "s": "skip", "q": "stop"}
        return self._choose("\n".join(filter(None, lines)), answers, "stop")

    def judge(self, doubt: Doubt) -> Ruling:
        offered = {key: one for key, one in _RULINGS.items() if one[0] in doubt.choices}
        keys = ", ".join(f"{key} {does}" for key, (_, does) in offered.items())
        lines = f"{doubt.path.stem}: {doubt.verdict}", doubt.text, f"A letter, then Enter: {keys}."
        answers: dict[str, Ruling] = {key: ruling for key, (ruling, _) in offered.items()}
        return self._choose("\n".join(filter(None, lines)), answers, "later")

    def on_row(self, state: RowState, path: Path) -> None:
        self._line.clear()
        tell(f"{path.stem}: {state.title}")

    def on_kept(self, state: RowState, path: Path) -> None:
        self._line.clear()
        tell(f"Kept {path.stem}.")
        self._kept += 1
        self._warn_of_room()

    def _warn_of_room(self) -> None:
        if not self._has_warned and (warning := self._room_warning(self._kept)):
            self._has_warned = True
            tell(f"Warning: {warning}")

    def _choose(self, question: str, answers: dict[str, T], without_keyboard: T) -> T:
        """Ask until one of the keys is typed, or the word that it stands for."""
        self._line.clear()
        discard_early_keys()
        ring()
        answers = answers | {str(answer): answer for answer in answers.values()}
        while True:
            tell(question)
            if not (typed := sys.stdin.readline() if sys.stdin else ""):
                tell("There is no keyboard input.")
                return without_keyboard
            if answer := answers.get(typed.strip().lower()):
                return answer
