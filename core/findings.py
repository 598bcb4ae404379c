"""What was noticed about a stack, and the verdict that follows from it."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from .formats import Format, only_added
from .model import Model

Verdict = Literal["keep", "check", "retake"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the image's width and height."""
FrameKey = int | Literal["rgb", "left", "middle", "right"]
"""A raw frame: an index into a stack's `angles_deg`, the RGB frame, or one of a shot's views."""


def box_window(box: Box | None, shape: Sequence[int]) -> tuple[slice, slice]:
    """The rows and columns of a box, grown to whole Bayer cells; all of them for None.

    >>> box_window((0.25, 0, 0.5, 0.01), (100, 100))
    (slice(0, 2, None), slice(24, 50, None))
    """
    left, top, right, bottom = box or (0, 0, 1, 1)
    rows, columns = (
        slice(2 * math.floor(start * size / 2), min(2 * math.ceil(end * size / 2), size))
        for start, end, size in ((top, bottom, shape[0]), (left, right, shape[1]))
    )
    return rows, columns


class Finding(Model):
    """One thing that was noticed about a capture or its maps."""

    FORMAT = Format(only_added)

    code: str
    """A fixed name for programs, such as `drift`."""
    severity: Literal["note", "check", "retake"]
    """The verdict that it asks for; a `note` leaves the verdict alone."""
    message: str
    """What was seen, and how large it is."""
    remedy: str = ""
    """What to do about it."""
    region: Box | None = None
    """Left, top, right and bottom as shares of the image's sides; None for the whole image."""
    frames: tuple[FrameKey, ...] = ()
    """The raw frames that it names: indices into `angles_deg`, "rgb", or a camera's role."""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    return "retake" if "retake" in severities else "check" if "check" in severities else "keep"
