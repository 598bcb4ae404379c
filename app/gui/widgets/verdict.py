"""A verdict with its findings."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from ....core.findings import Finding, verdict_of
from ..remedies import in_window
from .basic import label, restyle, show_text
from .layouts import column

VERDICTS = {
    "keep": ("No flaw found", "good"),
    "check": ("Check it", "warn"),
    "retake": ("Better retake it", "bad"),
}
_ORDER = ("retake", "check", "note")
_LOOKED_FOR = "Exposure, light, movement, every frame and the RGB frame were checked."


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda found: _ORDER.index(found.severity))


class VerdictBox(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.verdict = label(role="title")
        self.findings = label(wrap=True)
        self.setLayout(column(self.verdict, self.findings, spacing=4))

    def show_findings(self, findings: Sequence[Finding] | None, quiet: str = _LOOKED_FOR) -> None:
        """`quiet` is said when there are no findings; None means that they are not known yet."""
        text, tone = ("", "") if findings is None else VERDICTS[verdict_of(findings)]
        restyle(self.verdict, tone=tone).setText(text)
        listed = worst_first(findings or ())
        bullet = "• " if len(listed) > 1 else ""
        lines = [bullet + in_window(finding) for finding in listed]
        show_text(self.findings, "" if findings is None else "\n".join(lines) or quiet)
