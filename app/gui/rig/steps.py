"""What the Rig page's step bar offers and says."""

from ....acquisition.hooks import Progress
from ....acquisition.rig.shot import shot_bytes
from ....core.frames import Region
from ....storage.files import format_bytes
from ..devices.flow import progress_title
from ..session import Session
from ..widgets.step_bar import GO, HAND, RECONNECT, Commands, Step

FEW_SHOTS = 20
MAPS_BYTES_PER_PIXEL = 69
COMMANDS: Commands = {
    "meter": ("Meter", ("M",), "Choose an exposure at which no view clips."),
    "truth": ("Ground truth…", ("G",), "A sweep of the middle camera with the mount, then a shot."),
    "series": ("Burst or series…", ("B",), "Several shots, at once or at an interval."),
    "shoot": ("Take a shot", GO, "A full-size shot. While typing in a field, press F5."),
    "stop": ("Stop", ("Esc",), "Stop now. The shots that were taken are kept."),
    "hand": HAND,
    "done": ("Done", GO, "It is done: go on."),
    "leave": ("Not now", ("Esc",), "Go on without this."),
    "reconnect": RECONNECT,
}


def ready_step(session: Session, region: Region | None, news: str) -> Step:
    """`news` is what became of the last run, if that needs saying."""
    facts, tone = [news], "warn" if news else ""
    if region and session.free_bytes is not None:
        pixels = region.width_px * region.height_px
        fit = session.free_bytes // (shot_bytes(pixels) + MAPS_BYTES_PER_PIXEL * pixels)
        facts += [
            f"{region.width_px} × {region.height_px} px",
            f"room for {fit} more with their maps ({format_bytes(session.free_bytes)} free)",
        ]
        tone = "warn" if fit < FEW_SHOTS else tone
    if session.project and not session.project.record.scene.object:
        facts.append("the object has no name yet")
    name = session.next_path.stem if session.next_path else "a shot"
    detail = "  ·  ".join(filter(None, facts))
    return Step("framing", f"Ready for {name}", detail, ("meter", "truth", "series", "shoot"), tone)


def running_step(progress: Progress) -> Step:
    title, done, planned = progress_title(progress), progress.frames_done, progress.frames_planned
    if planned < 2:
        return Step("framing", title, commands=("stop",))
    detail = f"{done} of {planned} {'shots' if progress.phase == 'shooting' else 'frames'}"
    return Step("framing", title, detail, ("stop",), share=done / planned)
