"""A campaign's questions and news, in a terminal."""

import sys
from pathlib import Path
from typing import TypeVar

from ...acquisition.campaign.attendant import Answer, Attendant, Call, Doubt, Ruling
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
    def __init__(self, line: ProgressLine, is_present: bool, instrument: str) -> None:
        self._line, self.is_present, self._instrument = line, is_present, instrument

    def next_scene(self, call: Call) -> Answer:
        counts = call.progress.line(self._instrument).partition(" · ")[2]
        verb = "stands as it did" if call.is_resumed else "stands"
        question = f"Press Enter when it {verb}. s and Enter skips it; q and Enter stops."
        lines = "", call.complaint, f"{call.text}  ({counts})", question
        answers: dict[str, Answer] = {"": "take", "s": "skip", "q": "stop"}
        return self._choose("\n".join(filter(None, lines)), answers, "stop")

    def judge(self, doubt: Doubt) -> Ruling:
        offered = {key: one for key, one in _RULINGS.items() if one[0] in doubt.choices}
        keys = ", ".join(f"{key} {does}" for key, (_, does) in offered.items())
        lines = f"{doubt.path.stem}: {doubt.verdict}", doubt.text, f"Then Enter: {keys}."
        answers: dict[str, Ruling] = {key: ruling for key, (ruling, _) in offered.items()}
        return self._choose("\n".join(filter(None, lines)), answers, "later")

    def on_row(self, state: RowState, path: Path) -> None:
        self._line.clear()
        tell(f"{path.stem}: {state.title}")

    def on_kept(self, state: RowState, path: Path) -> None:
        self._line.clear()
        tell(f"Kept {path.stem}.")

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
