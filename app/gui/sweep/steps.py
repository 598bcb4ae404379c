"""What the Sweep page's bar says and offers, in each state of the devices."""

from dataclasses import replace

from ....acquisition.hooks import Progress
from ....acquisition.sweep.duration import knows_mount, sweep_duration_s
from ....acquisition.sweep.run import sweep_bytes
from ....acquisition.sweep.zero import SHOW_FILM
from ....core.errors import CancelledError, DeviceError, StokeslabError
from ....core.settings import Settings
from ....storage.capture_reader import Capture
from ....storage.entry import Entry
from ....storage.files import format_bytes
from ...wording import duration_text
from ..devices.controller import SweepController
from ..devices.flow import GOES_ON, progress_title
from ..session import Session
from ..widgets.step_bar import Screen, Step

FEW_SWEEPS = 5


def framing_step(
    session: Session, devices: SweepController, warnings: list[str], bare: Entry | None
) -> Step:
    """`bare` is the last sweep, if it lacks its RGB frame."""
    settings, path = session.settings, session.next_path
    facts, tone = [_plan_text(settings, devices)], "warn" if warnings or bare else ""
    if session.free_bytes is not None:
        fit = session.free_bytes // sweep_bytes(settings)
        free, sweeps = format_bytes(session.free_bytes), "sweep" if fit == 1 else "sweeps"
        facts.append(f"room for {fit} more {sweeps} on the disk ({free} free)")
        tone = "warn" if fit < FEW_SWEEPS else tone
    commands = ("meter", "start", "undo") if session.undoable else ("meter", "start")
    if bare:
        warnings = [*warnings, f"{bare.path.stem} has no RGB frame: add it while its scene stands."]
        commands = (*commands, "add_rgb")
    detail = "  ".join((*warnings, "  ·  ".join(facts)))
    title = f"Ready for {path.stem if path else 'a sweep'}"
    return Step("framing", title, detail, commands, tone, aside=("look",))


def _plan_text(settings: Settings, devices: SweepController) -> str:
    """The count of angles and their time. Simulated devices hurry, so theirs is the real ones'."""
    bench = devices.bench
    settings = bench.suited(settings) if bench else settings
    text = f"{len(settings.sweep.angles_deg)} angles"
    if not bench:
        return text
    if bench.rotator.is_turned_by_hand:
        return f"{text}, turned by hand"
    length = duration_text(sweep_duration_s(settings, bench.camera.exposure.exposure_us))
    if not knows_mount(settings):
        return f"{text}, {length} plus the mount's moves"
    return f"{text}, about {length}{' on real devices' if devices.simulator else ''}"


def running_step(devices: SweepController, screen: Screen, names: list[str]) -> Step:
    progress = devices.progress
    screen = "sweep" if progress.phase == "sweeping" else screen  # after a prompt for film
    done, planned = progress.frames_done, progress.frames_planned
    facts = *names, f"{done} of {planned} frames" if planned else ""
    detail, share = "  ·  ".join(filter(None, facts)), done / max(planned, 1)
    if devices.paused:
        return Step(screen, "Paused", detail, ("continue", "stop"), "warn", share=share)
    commands = ("pause", "stop") if progress.phase == "sweeping" else ("stop",)
    return Step(screen, progress_title(progress), detail, commands, share=share)


def revisiting_step(progress: Progress, name: str) -> Step | None:
    """The step while the turntable visits an object's poses again for their RGB frames."""
    done, planned = progress.frames_done, progress.frames_planned
    if progress.phase not in ("turning", "rgb") or done >= planned:
        return None
    detail = f"{name}  ·  RGB frame {done + 1} of {planned}  ·  leave the polarizer out"
    return Step("sweep", progress_title(progress), detail, ("stop",), share=done / planned)


def prompt_step(usual: Step, devices: SweepController, screen: Screen) -> Step:
    """The RGB frame's prompts can be skipped. Metering's cannot: no sweep would follow."""
    prompt = devices.prompt
    if prompt.action == "do":
        is_film = prompt.instruction == SHOW_FILM
        title = "Show the polarizer's zero" if is_film else "Set up the scene"
        commands = ("skip", "done") if is_film else ("stop", "done")
        return replace(usual, screen="framing", title=title, commands=commands)
    if devices.progress.phase == "metering":  # it has seen no polarizer turn
        removes = prompt.action == "remove"
        title = "Remove the polarizer, as a test" if removes else "Fit the polarizer"
        return replace(usual, title=title)
    goes_on = GOES_ON if prompt.look else "The image will confirm it."
    return replace(
        usual,
        screen=screen,
        detail=prompt.complaint or f"Leave the camera and the scene as they are. {goes_on}",
        commands=tuple("skip" if name == "stop" else name for name in usual.commands),
    )


def interrupted_step(usual: Step, error: StokeslabError, partial: Capture) -> Step:
    frames = f"{partial.frames_done} of {partial.frames_planned} frames"
    kept = f"{frames} of {partial.path.stem} are kept"
    if isinstance(error, CancelledError):
        detail = "It can be resumed for as long as the scene stands."
        return Step(usual.screen, f"Stopped: {kept}", detail, ("leave", "resume"), "warn")
    commands = "leave", "recover" if isinstance(error, DeviceError) else "resume"
    return replace(usual, title=f"Interrupted: {kept}", commands=commands)
