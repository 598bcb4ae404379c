"""What was noticed about a stack, and the verdict that follows from it."""

from collections.abc import Iterable
from typing import Literal

from .model import Model

Verdict = Literal["keep", "check", "retake"]


class Finding(Model):
    """`code` is for programs. A `note` informs and leaves the verdict alone."""

    code: str
    severity: Literal["note", "check", "retake"]
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    return "retake" if "retake" in severities else "check" if "check" in severities else "keep"
