"""A verdict with its findings."""

import html
from collections.abc import Container, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from ....core.findings import Finding, FrameKey, verdict_of
from ....core.stack import StackInfo
from ..remedies import in_window
from .basic import label, restyle, show_text
from .layouts import column

_VERDICTS = {
    "keep": ("No flaw found", "good"),
    "check": ("Check it", "warn"),
    "retake": ("Better retake it", "bad"),
}
LINKED_FRAMES = 4
_ORDER = ("retake", "check", "note")
_LOOKED_FOR = "Exposure, light, movement and every frame were checked."


def verdict_heading(findings: Sequence[Finding]) -> tuple[str, str]:
    """Its text and its tone. Nothing examines a prediction, so that gets no verdict."""
    if any(finding.code == "predicted" for finding in findings):
        return "Predicted, not measured", "warn"
    return _VERDICTS[verdict_of(findings)]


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
        text, tone = ("", "") if findings is None else verdict_heading(findings)
        restyle(self.verdict, tone=tone).setText(text)
        listed = worst_first(findings or ())
        bullet = "• " if len(listed) > 1 else ""
        lines = [bullet + self._line(finding) for finding in listed]
        show_text(self.findings, "" if findings is None else self._joined(lines) or quiet)

    def _line(self, finding: Finding) -> str:
        return in_window(finding)

    def _joined(self, lines: list[str]) -> str:
        return "\n".join(lines)


class LinkedVerdictBox(VerdictBox):
    """A verdict in which each finding has links to its place and to its frames."""

    followed = Signal(object, object)
    """The `Finding`, and the `FrameKey` that was chosen or None for its place."""

    def __init__(self) -> None:
        super().__init__()
        self.links: list[tuple[Finding, FrameKey | None]] = []
        self._info = StackInfo()
        self._frames: Container[object] = ()
        self.findings.setTextFormat(Qt.TextFormat.RichText)
        self.findings.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.findings.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.findings.linkActivated.connect(lambda at: self.followed.emit(*self.links[int(at)]))

    def show_info(
        self, info: StackInfo, frames: Container[object], quiet: str = _LOOKED_FOR
    ) -> None:
        """Only these `frames` can be shown."""
        self._info, self._frames, self.links = info, frames, []
        self.show_findings(info.findings, quiet)
        self._frames = ()

    def _line(self, finding: Finding) -> str:
        targets: dict[FrameKey | None, str] = {None: "where"} if finding.region else {}
        for key in finding.frames[:LINKED_FRAMES]:
            if key in self._frames:
                targets[key] = _frame_text(key, self._info)
        links = []
        for key, text in targets.items():
            links.append(f'<a href="{len(self.links)}">{html.escape(text)}</a>')
            self.links.append((finding, key))
        said = html.escape(in_window(finding), quote=False)
        return f"{said} Show {', '.join(links)}." if links else said

    def _joined(self, lines: list[str]) -> str:
        return "".join(f'<div style="margin-bottom: 3px">{line}</div>' for line in lines)


def _frame_text(key: FrameKey, info: StackInfo) -> str:
    if isinstance(key, int):
        return f"frame {info.frame_name(key)}"
    return "the RGB frame" if key == "rgb" else f"the {key} view"
