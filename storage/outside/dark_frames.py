"""A dark frame that lies beside a stack, and that nobody asked to subtract."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ...core import remedies
from ...core.dark_frames import is_dark_frame
from ...core.errors import InputError
from ...core.findings import Finding
from .linear_frames import LinearFrames
from .series import thumbnail
from .sources import open_images

MOST_TRIED = 4
_LIKELY_NAME = re.compile(r"(?i)dark|black|bias|offset|back|bg|cap")


def unused_dark_frame(
    folder: Path, used: Sequence[str], others: Sequence[str], frames: LinearFrames
) -> tuple[Finding, ...]:
    """A finding for the first of the `others` that is one. Names only say which to try first."""
    suffix = PurePosixPath(used[0]).suffix.lower()[:4]
    alike = [name for name in others if PurePosixPath(name).suffix.lower()[:4] == suffix]
    if not alike:
        return ()
    # Of two frames, since polarized light may be extinct in one.
    first, second = (thumbnail(frames.read_stored(index)) for index in (0, 1 + len(used) // 4))
    for name in sorted(alike, key=lambda name: not _LIKELY_NAME.search(name))[:MOST_TRIED]:
        with contextlib.suppress(InputError):
            image = open_images(folder / name, None)[0].read()
            cells = thumbnail(image)
            is_alike = (
                image.dtype == frames.stored_type and cells.shape == first.shape == second.shape
            )
            if is_alike and image.any() and is_dark_frame(cells, (first + second) / 2):
                message = (
                    f"{name} looks like a dark frame, with a black level of {cells.mean():.4g}, "
                    "and was not subtracted. That makes DoLP too low."
                )
                remedy = remedies.GIVE_DARK
                return (
                    Finding(code="dark-frame", severity="check", message=message, remedy=remedy),
                )
    return ()
