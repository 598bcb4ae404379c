"""What was noticed about a stack, and the verdict that follows from it."""

from collections.abc import Iterable
from typing import Literal

from .model import Model

Verdict = Literal["keep", "check", "retake"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the image's width and height."""


class Finding(Model):
    """`code` is for programs. A `note` informs and leaves the verdict alone."""

    code: str
    severity: Literal["note", "check", "retake"]
    message: str
    remedy: str = ""
    region: Box | None = None
    """Where it lies, unless that is the whole image."""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    return "retake" if "retake" in severities else "check" if "check" in severities else "keep"
