"""A run's sample predictions, and its scores on the test split."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from ....core.wording import counted
from ....training.previews import COLUMNS, TOP_DOLP
from ....training.survey import RunSurvey
from ...wording import CONTENDERS, MEASURE_WORDS, figure_text
from ..theme import font_of_size, theme
from ..widgets.basic import label, restyle
from ..widgets.layouts import Card, column

CAPTION_PX = 20


class _SamplesPicture(QWidget):
    """The run's picture, as large as fits, under the names of its columns."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setMinimumSize(300, 80)

    def paintEvent(self, event: QPaintEvent, /) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(theme().muted))
            centred = Qt.AlignmentFlag.AlignCenter
            if self.image.isNull():
                painter.drawText(self.rect(), centred, "They appear after the first validation.")
                return
            keep = Qt.AspectRatioMode.KeepAspectRatio
            size = self.image.size().scaled(self.width(), self.height() - CAPTION_PX, keep)
            left, step = (self.width() - size.width()) / 2, size.width() / len(COLUMNS)
            painter.setFont(font_of_size(self.font(), 11))
            for index, name in enumerate(COLUMNS):
                caption = QRectF(left + index * step, 0, step, CAPTION_PX)
                painter.drawText(caption, centred | Qt.TextFlag.TextDontClip, name)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRectF(left, CAPTION_PX, size.width(), size.height()), self.image)


class SamplesCard(Card):
    def __init__(self) -> None:
        super().__init__()
        self._png = b""
        self.heading, self.picture = label(role="heading"), _SamplesPicture()
        key = f"DoLP runs from 0 (violet) to {TOP_DOLP} (yellow). AoLP is the hue, dimmed by DoLP."
        parts = self.heading, self.picture, label(key, "muted", wrap=True)
        self.setLayout(column(*parts, margin=12, spacing=4, grow={1: 1}))

    def show_run(self, run: RunSurvey) -> None:
        validations = run.progress.validations if run.progress else ()
        when = f", at step {validations[-1][0]:,}" if validations else ""
        self.heading.setText(f"Validation samples{when}")
        if run.samples_png != self._png:
            self._png, self.picture.image = run.samples_png, QImage.fromData(run.samples_png)
            self.picture.update()


class HeldOutCard(Card):
    def __init__(self) -> None:
        super().__init__()
        self.cells = [[label() for _ in range(3)] for _ in range(4)]
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        for line, cells in enumerate(self.cells):
            for place, cell in enumerate(cells):
                side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
                grid.addWidget(cell, line, place, side)
                restyle(cell, role="heading" if line == 0 else "")
        self.setLayout(column(grid, margin=12))

    @property
    def rows(self) -> list[list[str]]:
        return [[cell.text() for cell in cells] for cells in self.cells if cells[0].text()]

    def show_run(self, run: RunSurvey) -> None:
        self.setVisible(run.scores is not None)
        if not (found := run.scores):
            return
        measures = list(found.scores["network"])
        count = counted(found.samples, "simulated sample" if found.simulated else "sample")
        rows = [[f"Test split: {count}", *(MEASURE_WORDS[name][0] for name in measures)]]
        for name, figures in found.scores.items():
            title = "Weights before" if run.is_in_use and name == "in_use" else CONTENDERS[name]
            rows.append([title, *(figure_text(one, figures[one]) for one in measures)])
        for line, cells in enumerate(self.cells):
            texts = rows[line] if line < len(rows) else []
            for place, cell in enumerate(cells):
                cell.setText(texts[place] if place < len(texts) else "")
                cell.setVisible(place < len(texts))
        for cell in self.cells[1]:
            restyle(cell, tone="warn" if found.unbeaten else "good")
