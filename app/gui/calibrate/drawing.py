"""A staging's drawing, from `drawings.svg`, in the colours of the theme."""

import html
from functools import cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import QByteArray, QEvent, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QSizePolicy, QWidget

from ..theme import theme


@cache
def _source() -> str:
    assert __package__
    return files(__package__).joinpath("drawings.svg").read_text("utf-8")


def has_drawing(name: str) -> bool:
    return f'<g id="{name}">' in _source()


class Drawing(QWidget):
    """It hides itself for a name that has no drawing."""

    def __init__(self, name: str = "") -> None:
        super().__init__()
        self.setMinimumSize(300, 115)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.name = name
        self._renderer: QSvgRenderer | None = None

    def show_drawing(self, name: str) -> None:
        self.setVisible(has_drawing(name))
        if name != self.name:
            self.name, self._renderer = name, None
            self.update()

    def changeEvent(self, event: QEvent, /) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._renderer = None
        super().changeEvent(event)

    def paintEvent(self, event: QPaintEvent, /) -> None:
        if not has_drawing(self.name):
            return
        if self._renderer is None:
            font = html.escape(self.font().family())
            text = Template(_source()).substitute(vars(theme()), name=self.name, font=font)
            self._renderer = QSvgRenderer(QByteArray(text.encode()))
            self._renderer.setAspectRatioMode(Qt.AspectRatioMode.KeepAspectRatio)
        with QPainter(self) as painter:
            self._renderer.render(painter, QRectF(self.rect()))
