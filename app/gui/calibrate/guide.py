"""Beside the live views: the drawing of what to put where, and whether the cameras see it so."""

from PySide6.QtWidgets import QLabel, QWidget

from ....calibration.staging.glimpse import Readiness, Staging
from ..remedies import in_window
from ..theme import font_of_size
from ..widgets.basic import label, restyle, show_text
from ..widgets.layouts import STRETCH, card, column, row, side_panel
from .drawing import Drawing, has_drawing

MARKS = {"ok": "✓", "warn": "!", "fail": "✗", "absent": "–"}
TONES = {"ok": "good", "fail": "bad", "warn": "warn"}
_HEADLINES = {"fail": "Not yet", "warn": "Look again", "absent": "Cannot tell"}


class Guide(QWidget):
    def __init__(self, side_by_side: bool) -> None:
        super().__init__()
        self.drawing = Drawing()
        self.instruction = label(role="title", wrap=True)
        self.headline = label(role="title")
        self.lines: list[QLabel] = []
        self.remedy = label(wrap=True)
        self._lines = column(spacing=4)
        said = column(self.headline, self._lines, self.remedy, STRETCH, margin=10, spacing=6)
        self._checks = side_panel(280, card(said))
        picture = card(column(self.drawing, self.instruction, margin=4))
        self.instruction.setMargin(12)
        self.setLayout((row if side_by_side else column)(picture, self._checks, grow={0: 3, 1: 2}))

    def show_staging(self, staging: Staging, instruction: str) -> None:
        """A step without a drawing shows its instruction, and one without a judge no checks."""
        self.drawing.show_drawing(staging.drawing)
        show_text(self.instruction, "" if has_drawing(staging.drawing) else instruction)
        self._checks.setVisible(staging.judge is not None)

    def show_waiting(self, text: str) -> None:
        self.show_readiness(Readiness(()))
        restyle(self.headline, tone="").setText(text)

    def show_readiness(self, readiness: Readiness, if_ready: str = "Ready") -> None:
        checks = readiness.checks
        statuses = {check.status for check in checks}
        worst = next((one for one in ("fail", "warn", "absent") if one in statuses), "ok")
        words = _HEADLINES.get(worst, if_ready)
        restyle(self.headline, tone=TONES.get(worst, "")).setText(words)
        while len(self.lines) < len(checks):
            self.lines.append(line := label(wrap=True))
            line.setFont(font_of_size(line.font(), 15))  # it is read from the bench
            self._lines.addWidget(line)
        for line, check in zip(self.lines, checks, strict=False):
            restyle(line, tone=TONES.get(check.status, ""))
            show_text(line, f"{MARKS[check.status]}  {check.name}: {check.detail}")
        for line in self.lines[len(checks) :]:
            show_text(line, "")
        remedies = (check.remedy for check in checks if check.status == worst)
        show_text(self.remedy, in_window(next(remedies, "")))
