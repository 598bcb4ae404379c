"""What the step bar says at each point of a scene's life."""

from pathlib import Path

from ....acquisition.hooks import PHASE_TEXT, Progress, Prompt
from ....acquisition.sweep.run import sweep_bytes
from ....core.errors import CancelledError, DeviceError, StokeslabError
from ....core.findings import Verdict
from ....storage.capture_reader import Capture
from ....storage.files import format_bytes
from ...wording import degrees_text, duration_text
from ..session import Session
from ..widgets.step_bar import Screen, Step

FEW_SWEEPS = 5


def framing_step(session: Session, polarizer_in_doubt: bool, unfinished: Path | None) -> Step:
    """`unfinished` is a sweep that the space bar is to resume."""
    settings, path = session.settings, session.next_path
    facts, tone = [f"{len(settings.sweep.angles_deg)} angles"], ""
    if session.free_bytes is not None:
        fit = session.free_bytes // sweep_bytes(settings)
        free = format_bytes(session.free_bytes)
        facts.append(f"room for {fit} more sweep{'s' * (fit != 1)} on the disk ({free} free)")
        tone = "warn" if fit < FEW_SWEEPS else ""
    if not (settings.sweep.calibration or settings.mount.zero_deg or settings.mount.clockwise):
        facts.append("not calibrated")
    if session.project and not session.project.record.scene.object:
        facts.append("the object has no name yet")
    detail = "  ·  ".join(facts)
    if polarizer_in_doubt:
        detail, tone = f"Make sure that the polarizer is fitted.  {detail}", "warn"
    commands = ("meter", "start", *("undo",) * bool(session.undoable))
    if unfinished:
        title = f"Resume {unfinished.stem}, or start {path.stem if path else 'a new sweep'}"
        return Step("framing", title, detail, (*commands, "resume"), tone, advised="resume")
    return Step("framing", f"Frame {path.stem if path else 'the scene'}", detail, commands, tone)


def running_step(screen: Screen, name: str, progress: Progress, paused: bool) -> Step:
    title, facts = PHASE_TEXT[progress.phase], [name]
    if progress.angle_deg is not None:
        title += f": {degrees_text(progress.angle_deg, 1)}"
    if progress.frames_planned:
        facts.append(f"{progress.frames_done} of {progress.frames_planned} frames")
    if progress.left_s is not None and not paused:
        title += f"  ·  {duration_text(progress.left_s)} left"
    commands = ("continue",) if paused else ("pause",) * (progress.phase == "sweeping")
    return Step(
        screen,
        "Paused" if paused else title,
        "  ·  ".join(filter(None, facts)),
        (*commands, "stop"),
        "warn" if paused else "",
        running=True,
        share=progress.frames_done / max(progress.frames_planned, 1),
    )


def prompt_step(prompt: Prompt, simulated: bool) -> Step:
    removing = prompt.action == "remove"
    return Step(
        "sweep" if removing else "review",
        "Remove the polarizer" if removing else "Refit the polarizer",
        prompt.complaint
        or "Leave the camera and the scene as they are. The image will confirm it.",
        ("skip", *("hand",) * simulated, "done"),
        "bad" if prompt.complaint else "warn",
        running=True,
    )


def polarizer_check_step(screen: Screen, prompt: Prompt, simulated: bool) -> Step:
    """Metering has seen no polarizer turn. That cannot be skipped, since no sweep would follow."""
    return Step(
        screen,
        "Remove the polarizer, as a test" if prompt.action == "remove" else "Fit the polarizer",
        prompt.complaint or prompt.text,
        ("stop", *("hand",) * simulated, "done"),
        "bad" if prompt.complaint else "warn",
        running=True,
    )


def review_step(capture: Capture, verdict: Verdict | None) -> Step:
    spoiled = verdict == "retake"
    return Step(
        "review",
        f"Review {capture.path.stem}",
        f"{'Put the cause right, and retake it' if spoiled else 'Decide'} while the scene still "
        "stands.",
        ("reject", "retake_rgb", "retake", "keep"),
        "warn" * spoiled,
        advised="retake" * spoiled,
    )


def trouble_step(screen: Screen, error: StokeslabError, partial: Capture | None) -> Step:
    """`partial` is the capture that the trouble left unfinished."""
    stopped, lost = isinstance(error, CancelledError), isinstance(error, DeviceError)
    detail = "" if stopped else " ".join(str(error).split())
    if partial is None:
        title = "A device needs attention" if lost else "That did not work"
        return Step(screen, title, detail, ("leave", *("reconnect",) * lost), "bad")
    kept = (
        f"{partial.frames_done} of {partial.frames_planned} frames of {partial.path.stem} are kept"
    )
    return Step(
        screen,
        f"{'Stopped' if stopped else 'Interrupted'}: {kept}",
        detail or "It can be resumed for as long as the scene stands.",
        ("leave", "recover" if lost else "resume"),
        "warn" if stopped else "bad",
    )
