"""What the Sweep page's step bar offers and says."""

from dataclasses import replace
from pathlib import Path

from ....acquisition.hooks import Progress, Prompt
from ....acquisition.sweep.run import sweep_bytes
from ....core.errors import CancelledError, DeviceError, StokeslabError
from ....core.findings import Verdict
from ....storage.capture_reader import Capture
from ....storage.files import format_bytes
from ..devices.flow import progress_title
from ..session import Session
from ..widgets.step_bar import GO, HAND, RECONNECT, Commands, Screen, Step

FEW_SWEEPS = 5
COMMANDS: Commands = {
    "meter": ("Meter across angles", ("M",), "Choose an exposure at which no angle clips."),
    "undo": ("Undo", ("Ctrl+Z",), "Take back the last decision."),
    "start": ("Start sweep", (*GO, "N"), "Capture this scene. While typing in a field, press F5."),
    "pause": ("Pause", ("P",), "Hold the sweep after this frame."),
    "continue": ("Continue", (*GO, "P"), "Go on with the sweep."),
    "stop": ("Stop", ("Esc",), "Stop now. The frames are kept, and the sweep can be resumed."),
    "skip": ("Skip", ("S",), "Go on without this step."),
    "hand": HAND,
    "done": ("Done", GO, "It is done: check it from the image."),
    "reject": ("Reject…", ("X",), "Mark the capture as rejected, with a reason."),
    "retake_rgb": ("Retake RGB", ("G",), "Take only the polarizer-off frame again."),
    "retake": ("Retake", ("R",), "Reject this capture, and sweep the same scene again."),
    "keep": ("Keep", (*GO, "K"), "Keep it, and frame the next scene."),
    "leave": ("Not now", ("Esc",), "Go on without this; a partial sweep stays in the library."),
    "reconnect": RECONNECT,
    "recover": ("Reconnect and resume", GO, "Open the devices again, and finish the sweep."),
    "resume": ("Resume", GO, "Check that the scene is unchanged, and finish the sweep."),
}


def framing_step(session: Session, polarizer_in_doubt: bool, unfinished: Path | None) -> Step:
    """`unfinished` is a sweep that the space bar is to resume."""
    settings, path = session.settings, session.next_path
    facts, tone = [f"{len(settings.sweep.angles_deg)} angles"], ""
    if session.free_bytes is not None:
        fit = session.free_bytes // sweep_bytes(settings)
        free = format_bytes(session.free_bytes)
        sweeps = "sweep" if fit == 1 else "sweeps"
        facts.append(f"room for {fit} more {sweeps} on the disk ({free} free)")
        tone = "warn" if fit < FEW_SWEEPS else ""
    if not (settings.sweep.calibration or settings.mount.zero_deg or settings.mount.clockwise):
        facts.append("not calibrated")
    if session.project and not session.project.record.scene.object:
        facts.append("the object has no name yet")
    detail = "  ·  ".join(facts)
    if polarizer_in_doubt:
        detail, tone = f"Make sure that the polarizer is fitted.  {detail}", "warn"
    commands = ("meter", "start", "undo") if session.undoable else ("meter", "start")
    if unfinished:
        title = f"Resume {unfinished.stem}, or start {path.stem if path else 'a new sweep'}"
        return Step("framing", title, detail, (*commands, "resume"), tone, advised="resume")
    return Step("framing", f"Frame {path.stem if path else 'the scene'}", detail, commands, tone)


def running_step(screen: Screen, name: str, progress: Progress, paused: bool) -> Step:
    done, planned = progress.frames_done, progress.frames_planned
    facts = name, f"{done} of {planned} frames" if planned else ""
    detail, share = "  ·  ".join(filter(None, facts)), done / max(planned, 1)
    if paused:
        return Step(screen, "Paused", detail, ("continue", "stop"), "warn", share=share)
    commands = ("pause", "stop") if progress.phase == "sweeping" else ("stop",)
    return Step(screen, progress_title(progress), detail, commands, share=share)


def rgb_prompt_step(usual: Step, prompt: Prompt) -> Step:
    """The prompts before and after the RGB frame, which can be skipped."""
    hint = "Leave the camera and the scene as they are. The image will confirm it."
    return replace(
        usual,
        screen="sweep" if prompt.action == "remove" else "review",
        detail=prompt.complaint or hint,
        commands=tuple("skip" if name == "stop" else name for name in usual.commands),
    )


def polarizer_check_step(usual: Step, prompt: Prompt) -> Step:
    """Metering has seen no polarizer turn. That cannot be skipped, since no sweep would follow."""
    title = "Remove the polarizer, as a test" if prompt.action == "remove" else "Fit the polarizer"
    return replace(usual, title=title)


def review_step(capture: Capture, verdict: Verdict | None) -> Step:
    title, commands = f"Review {capture.path.stem}", ("reject", "retake_rgb", "retake", "keep")
    if verdict == "retake":
        detail = "Put the cause right, and retake it while the scene still stands."
        return Step("review", title, detail, commands, "warn", advised="retake")
    return Step("review", title, "Decide while the scene still stands.", commands)


def interrupted_step(usual: Step, error: StokeslabError, partial: Capture) -> Step:
    """The step for trouble that has left the sweep `partial` unfinished."""
    frames = f"{partial.frames_done} of {partial.frames_planned} frames"
    kept = f"{frames} of {partial.path.stem} are kept"
    if isinstance(error, CancelledError):
        detail = "It can be resumed for as long as the scene stands."
        return Step(usual.screen, f"Stopped: {kept}", detail, ("leave", "resume"), "warn")
    commands = "leave", "recover" if isinstance(error, DeviceError) else "resume"
    return replace(usual, title=f"Interrupted: {kept}", commands=commands)
