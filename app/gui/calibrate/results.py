"""A step's figures: a button for each, the chosen one's picture, and its caption."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QWidget

from ....acquisition.wizards.wizard import Wizard
from ....calibration.figures.parts import StepFigure
from ....core.errors import StokeslabError
from ..remedies import in_window
from ..theme import Theme, theme
from ..widgets.basic import button, label
from ..widgets.layouts import STRETCH, Card, column, row
from ..workers import Worker

T = TypeVar("T")
_MARKS = {"ok": "", "warn": "! ", "fail": "✗ "}
SETTLE_MS = 80
"""The wait for a resize to end."""
ROOMY_PX = (900, 560)
"""In more room than this, the figure's text grows too."""


class _FigureCanvas(QWidget):
    outdated = Signal()
    """It was shown or resized, or the theme has changed."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setMinimumSize(360, 240)

    def event(self, event: QEvent, /) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Resize, QEvent.Type.PaletteChange):
            self.outdated.emit()
        return super().event(event)

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent, /) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.setPen(theme().muted)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing…")
            else:
                painter.drawImage(self.rect(), self.image)


class ResultsView(Card):
    """Figures are worked out and drawn on `worker`, and only while they can be seen."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self.figures: list[StepFigure] = []
        self.buttons: list[QPushButton] = []
        self._chosen = 0
        self._subject: object = None
        self._describe: Callable[[], list[StepFigure]] | None = None  # until it is submitted
        self._wanted: object = None  # stands for the newest job
        self._drawn_as: object = None
        self._choices = row(STRETCH, spacing=6)
        self.canvas = _FigureCanvas()
        self.caption = label(role="muted", wrap=True)
        self.setLayout(column(self._choices, self.canvas, self.caption, margin=8, grow={1: 1}))
        self._timer = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._timer.timeout.connect(self._catch_up)
        self.canvas.outdated.connect(self._timer.start)
        self.hide()

    @property
    def is_drawn(self) -> bool:
        return not (self._wanted or self._timer.isActive() or self.canvas.image.isNull())

    def show_step(self, wizard: Wizard, name: str) -> None:
        """It hides itself for a step that has no figure."""
        if (subject := (wizard, name, wizard.record.steps)) == self._subject:
            return
        self._subject, self._describe, self._wanted = subject, partial(wizard.figures, name), None
        self._list([])
        self.setVisible(
            name == "daily" or wizard.record.status(name, wizard.plan) in ("done", "failed")
        )
        self._timer.start()

    def choose(self, index: int) -> None:
        self._chosen = index
        for at, choice in enumerate(self.buttons):
            choice.setChecked(at == index)
        self.caption.setText(self.figures[index].caption)
        self.canvas.show_image(QImage())
        self._drawn_as = self._wanted = None
        self._timer.start()  # the caption may change the canvas's height

    def _list(self, figures: list[StepFigure]) -> None:
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.figures, self.buttons = figures, []
        for index, figure in enumerate(figures):
            title = _MARKS[figure.status] + figure.title
            self.buttons.append(choice := button(title, partial(self.choose, index)))
            choice.setCheckable(True)
            self._choices.insertWidget(index, choice)
        self.caption.clear()
        self.canvas.show_image(QImage())

    def _catch_up(self) -> None:
        if not self.isVisible():
            return
        if describe := self._describe:
            self._describe = None
            self._submit(describe, self._adopt)
        elif self.figures:
            looks = self.canvas.size(), self.devicePixelRatioF(), theme()
            if looks != self._drawn_as:
                self._drawn_as = looks
                draw = partial(_picture, self.figures[self._chosen], *looks)
                self._submit(draw, self.canvas.show_image)

    def _adopt(self, figures: list[StepFigure]) -> None:
        self._list(figures)
        if figures:
            worst = max(figures, key=lambda figure: list(_MARKS).index(figure.status))
            self.choose(next(at for at, figure in enumerate(figures) if figure is worst))
        else:
            self.hide()

    def _submit(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        self._wanted = job = object()

        def done(result: T) -> None:
            if job is self._wanted:
                self._wanted = None
                then(result)

        def failed(error: StokeslabError) -> None:
            if job is self._wanted:
                self._wanted = None
                self.caption.setText(in_window(error))

        self._worker.submit(work, done, failed, key=id(self))


def _picture(figure: StepFigure, size: QSize, ratio: float, colours: Theme) -> QImage:
    # Matplotlib is slow to load, which neither the start nor the window's thread should wait for.
    from ....calibration.figures.axes import Inks
    from ....calibration.figures.drawing import figure_pixels

    words = colours.line, colours.text, colours.muted
    inks = Inks(colours.panel, *words, colours.good, colours.warn, colours.bad)
    zoom = float(np.clip(min(size.width() / ROOMY_PX[0], size.height() / ROOMY_PX[1]), 1, 1.3))
    size_px = round(size.width() * ratio), round(size.height() * ratio)
    pixels = figure_pixels(figure, size_px, inks, zoom * ratio)
    height, width = pixels.shape[:2]
    return QImage(pixels.data, width, height, QImage.Format.Format_RGBA8888).copy()
