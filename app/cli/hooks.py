"""How a procedure reports to a terminal, and asks the person at it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..wording import degrees_text, duration_text
from .keyboard import confirm_or_see, discard_early_keys, is_interactive
from .terminal import ProgressLine, confirm, ring, tell

if TYPE_CHECKING:
    from ...acquisition.hooks import Hooks, Progress
    from ...core.maps import Maps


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
        line.show(progress.note or PHASE_TEXT[progress.phase], *counts, ", ".join(details))

    def ask(prompt: Prompt) -> bool:
        line.clear()
        if prompt.action != "turn" or prompt.complaint:  # whoever turns the mount is there
            ring()
        text = f"{prompt.complaint} {prompt.text}".lstrip()
        if prompt.action == "turn":
            discard_early_keys()
            return confirm(text, "stop")
        if prompt.look and is_interactive():
            return confirm_or_see(text, prompt.look)
        return confirm(text)

    def show_verdict(maps: "Maps") -> bool:
        line.clear()
        tell(f"Verdict: {maps.verdict}")
        for finding in maps.info.findings:
            if finding.severity != "note":
                tell(f"  {finding.message}")
        if maps.verdict == "retake":
            tell("To retake the sweep, skip its RGB frame and leave the polarizer in place.")
        return True

    if simulated:
        tell("Using the SIMULATED bench.")
        return Hooks(on_progress=show)
    return Hooks(ask=ask, on_verdict=show_verdict, on_progress=show)
