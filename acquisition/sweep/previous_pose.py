"""Which earlier sweep the next pose is framed against, and its picture."""

from collections.abc import Iterable

from ...core.errors import InputError
from ...reconstruction.display.framing import preview_frame
from ...reconstruction.display.ghost import Ghost
from ...storage.capture_reader import Capture
from ...storage.entry import Entry


def previous_pose(entries: Iterable[Entry], object_name: str) -> Entry | None:
    """The object's latest sweep that counts, or else that of any object.

    An offloaded one is passed over, since its frames would have to be fetched from the backup.
    """
    ranked = [
        (entry.review.scene.object == object_name, summary.created_utc, place, entry)
        for place, entry in enumerate(entries)
        if (summary := entry.summary) and entry.review and entry.status in ("kept", "unreviewed")
        if summary.kind == "sweep" and not summary.offloaded
    ]
    return max(ranked)[-1] if ranked else None


def read_ghost(entry: Entry) -> Ghost:
    """A sweep's first frame, which like the live view is seen through the polarizer."""
    if not isinstance(capture := entry.capture, Capture):
        raise InputError(f"{entry.path} is no sweep.")
    header = capture.header
    preview = preview_frame(capture.read_frame(0), header.sensor, None, mark_clipping=False)
    return Ghost(preview.image, header.region, header.region)
