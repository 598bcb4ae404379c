"""What was noticed about a stack, and the verdict that follows from it."""

from collections.abc import Iterable
from typing import Literal

from .model import Model

Verdict = Literal["keep", "check", "retake"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the image's width and height."""


class Finding(Model):
    """One thing that was noticed about a capture or its maps."""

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

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    return "retake" if "retake" in severities else "check" if "check" in severities else "keep"
