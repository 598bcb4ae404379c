"""How a procedure reports to a terminal, and asks the person at it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..wording import degrees_text, duration_text
from .terminal import ProgressLine, confirm, tell

if TYPE_CHECKING:
    from ...acquisition.hooks import Hooks, Progress


def terminal_hooks(
    line: ProgressLine, simulated: bool, watch: Callable[["Progress"], None] = lambda _: None
) -> "Hooks":
    from ...acquisition.hooks import PHASE_TEXT, Hooks, Progress, Prompt

    def show(progress: Progress) -> None:
        watch(progress)
        details = []
        if progress.angle_deg is not None:
            details.append(f"at {degrees_text(progress.angle_deg, 1)}")
        if progress.left_s is not None:
            details.append(f"{duration_text(progress.left_s)} left")
        counts = progress.frames_done, progress.frames_planned
        line.show(PHASE_TEXT[progress.phase], *counts, ", ".join(details))

    def ask(prompt: Prompt) -> bool:
        line.clear()
        return confirm("\a" + f"{prompt.complaint} {prompt.text}".lstrip())

    if simulated:
        tell("Using the SIMULATED bench.")
    return Hooks(ask=None if simulated else ask, on_progress=show)
