"""A part of the live view, pixel for pixel as the sensor sees it."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QGraphicsRectItem, QWidget

from ....reconstruction.display.framing import PixelWindow
from ..theme import theme
from ..widgets.basic import ElidedLabel, choice_box, label
from ..widgets.image_view import ImageView
from ..widgets.layouts import column, row
from ..widgets.pane import to_qimage

COLOUR = "#00e5ff"


class _Pixels(QWidget):
    """Gives each pixel of an image a whole square of the screen's own, with no smoothing."""

    def __init__(self) -> None:
        super().__init__()
        self.image, self.zoom = QImage(), 1
        self.setMinimumSize(100, 80)

    def paintEvent(self, event: QPaintEvent, /) -> None:
        width, height = self.image.width() * self.zoom, self.image.height() * self.zoom
        ratio = self.devicePixelRatioF()
        left, top = (self.width() * ratio - width) // 2, (self.height() * ratio - height) // 2
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().canvas))
            painter.scale(1 / ratio, 1 / ratio)
            painter.drawImage(QRectF(left, top, width, height), self.image)


class Loupe(QWidget):
    """It stays where `view` was last clicked, so that both hands are free for the lens."""

    moved = Signal()

    def __init__(self, view: ImageView) -> None:
        super().__init__()
        self._view, self._centre = view, (0.5, 0.5)  # as shares of the height and the width
        self.pixels = _Pixels()
        hint = "Pixels of the screen for each of the sensor."
        self.zoom = choice_box({f"{zoom} : 1": zoom for zoom in (1, 2, 4)}, hint, 2)
        self.zoom.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.zoom.activated.connect(self.zoom.clearFocus)  # gives the space bar back
        self.zoom.currentIndexChanged.connect(lambda: self.moved.emit())
        how = ElidedLabel("muted")
        how.setText("Click the view to move it")
        heading = row(label("Loupe", "heading"), how, self.zoom, grow={1: 1})
        self.setLayout(column(heading, self.pixels, spacing=4, grow={1: 1}))
        self.outline = QGraphicsRectItem()
        self.outline.setPen(pg.mkPen(COLOUR))
        view.box.addItem(self.outline, ignoreBounds=True)
        view.clicked.connect(self._move_to)
        self.set_shown(False)

    def set_shown(self, is_shown: bool) -> None:
        self.setVisible(is_shown)
        self.show_pixels(None)

    def pixel_window(self) -> PixelWindow | None:
        """As many pixels as there is room for, inside the frame; None while it is hidden."""
        if self.isHidden() or not self._view.shape[0]:
            return None
        per_point = self.devicePixelRatioF() / self.zoom.currentData()

        def span(centre: float, room: int, size: int) -> slice:
            length = min(int(room * per_point + 3), size) // 4 * 4
            start = min(max(round(centre * size - length / 2), 0), size - length) // 4 * 4
            return slice(start, start + length)

        room = self.pixels.height(), self.pixels.width()
        rows, columns = map(span, self._centre, room, self._view.shape)
        return rows, columns

    def show_pixels(self, image: np.ndarray | None) -> None:
        window = None if image is None else self.pixel_window()
        self.outline.setVisible(window is not None)
        self.pixels.image = QImage() if image is None else to_qimage(image)
        self.pixels.zoom = self.zoom.currentData()
        self.pixels.update()
        if window:
            (top, bottom), (left, right) = ((span.start, span.stop) for span in window)
            self.outline.setRect(left, top, right - left, bottom - top)

    def _move_to(self, row_px: int, column_px: int) -> None:
        height, width = self._view.shape
        self._centre = row_px / height, column_px / width
        if self.isVisible():
            self.moved.emit()
