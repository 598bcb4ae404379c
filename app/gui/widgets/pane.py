"""A layer on screen: its title, its image and its legend."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QGraphicsRectItem, QLayout, QWidget

from ....core.findings import Box
from ....reconstruction.display.colours import colour_table
from ....reconstruction.display.layers import DIM_NOTE, VALID_GREY, Layer, Scale
from ....reconstruction.display.pictures import INVALID_MEANS, aolp_wheel, normals_ball
from ..theme import font_of_size, theme
from .basic import ElidedLabel, label, tip
from .image_view import ImageView, checks_brush
from .layouts import Card, column, row

_CENTRE = Qt.AlignmentFlag.AlignCenter
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
BLOCK_PX = 116, 102
STRIP_PX = 16
KEY_PX = 58
_UNITS = {"metres": " m", "degrees": "°", "pixels": " px"}
INVALID_HINT = f"Grey checks mark invalid pixels: {INVALID_MEANS}."


def to_qimage(pixels: np.ndarray) -> QImage:
    """A copy of (h, w, 3) or (h, w, 4) uint8."""
    height, width, channels = pixels.shape
    kind = QImage.Format.Format_RGB888 if channels == 3 else QImage.Format.Format_RGBA8888
    return QImage(pixels.tobytes(), width, height, width * channels, kind).copy()


def _number(value: float) -> str:
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


class Legend(QWidget):
    """A layer's colour scale and the key to its invalid pixels, as a block or as one line.

    It keeps its room when empty, so linked panes stay one size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.scale: Scale | None = None
        self.has_key = False
        self._image = QImage()
        self.set_strip(False)

    def set_strip(self, is_strip: bool) -> None:
        self.is_strip = is_strip
        self.setMinimumSize(*((BLOCK_PX[0], STRIP_PX) if is_strip else BLOCK_PX))
        self.setMaximumSize(*((1 << 16, STRIP_PX) if is_strip else BLOCK_PX))

    def set_scale(self, scale: Scale | None, has_key: bool = False) -> None:
        if (scale, has_key) == (self.scale, self.has_key):
            return
        self.scale, self.has_key = scale, has_key
        hint = ""
        if scale and scale.kind == "wheel":
            self._image = to_qimage(aolp_wheel(192))
            hint = (
                "Each direction has its own colour; 0° lies along the rows and 90° is up. Colours "
                f"dim below DoLP {scale.dimming[1]:.3g}."
            )
        elif scale and scale.kind == "normals":
            self._image = to_qimage(normals_ball(192))
            hint = "A surface has the colour of the part of this ball that faces the same way."
        elif scale and scale.label:
            hint = f"Scale: {scale.label}; {scale.note}".strip("; ") + "."
        tip(self, f"{hint} {INVALID_HINT if has_key else ''}".strip()).update()

    def paintEvent(self, event: QPaintEvent, /) -> None:
        if self.scale is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setFont(font_of_size(painter.font(), 11))
            painter.setPen(QColor(theme().muted))
            if self.is_strip:
                self._paint_strip(painter, self.scale)
            else:
                self._paint_block(painter, self.scale)

    def _paint_block(self, painter: QPainter, scale: Scale) -> None:
        if scale.kind == "wheel":
            self._paint_wheel(painter)
        elif scale.kind == "normals":
            painter.drawImage(QRectF(28, 6, 60, 60), self._image)
            painter.drawText(QRectF(0, 70, 116, 14), _CENTRE, "as a ball shows")
        elif scale.kind == "mask":
            _paint_key(painter, 29, 66, "valid")
        else:
            painter.drawText(QRectF(4, 22, 108, 16), _CENTRE, scale.label)
            _paint_bar(painter, QRectF(4, 40, 108, 12), scale)
            painter.drawText(QRectF(0, 70, 116, 14), _CENTRE, scale.note)
            for side, value in ((_LEFT, scale.low), (_RIGHT, scale.high)):
                painter.drawText(QRectF(4, 54, 108, 16), side, _number(value))
        if self.has_key:
            _paint_key(painter, 29, BLOCK_PX[1] - STRIP_PX, "invalid")

    def _paint_strip(self, painter: QPainter, scale: Scale) -> None:
        """AoLP's wheel is unrolled into a bar."""
        width = min(self.width(), 340) - (KEY_PX + 10) * self.has_key
        left = max(self.width() - 340, 0) / 2
        area = QRectF(left, 0, width, STRIP_PX)
        if scale.kind == "mask":
            _paint_key(painter, area.right() - KEY_PX, 0, "valid")
        elif scale.kind == "normals":
            painter.drawText(area, _RIGHT | _MIDDLE, "red right, green up")
        else:
            low, high = _number(scale.low), _number(scale.high) + _UNITS.get(scale.label, "")
            painter.drawText(area, _LEFT | _MIDDLE, low)
            painter.drawText(area, _RIGHT | _MIDDLE, high)
            before, after = (painter.fontMetrics().horizontalAdvance(t) + 4 for t in (low, high))
            _paint_bar(painter, area.adjusted(before, 2, -after, -2), scale)
        if self.has_key:
            _paint_key(painter, area.right() + 10, 0, "invalid")

    def _paint_wheel(self, painter: QPainter) -> None:
        centre, radius = QPointF(56, 43), 27
        painter.drawImage(QRectF(56 - radius, 43 - radius, 2 * radius, 2 * radius), self._image)
        for angle_deg, reach in ((0, 38), (45, 42), (90, 35), (135, 45)):
            angle = math.radians(angle_deg)
            at = centre + QPointF(math.cos(angle), -math.sin(angle)) * reach
            painter.drawText(QRectF(at.x() - 20, at.y() - 8, 40, 16), _CENTRE, f"{angle_deg}°")
        painter.drawText(QRectF(0, 70, 116, 14), _CENTRE, DIM_NOTE)


def _paint_bar(painter: QPainter, area: QRectF, scale: Scale) -> None:
    painter.drawImage(area, to_qimage(colour_table(scale.table)[None]))


def _paint_key(painter: QPainter, left: float, top: float, text: str) -> None:
    fill = QColor(VALID_GREY, VALID_GREY, VALID_GREY) if text == "valid" else checks_brush()
    painter.setBrushOrigin(round(left), round(top + 2))
    painter.fillRect(QRectF(round(left), top + 2, 16, 12), fill)
    painter.drawText(QRectF(left + 20, top, KEY_PX - 18, STRIP_PX), _LEFT | _MIDDLE, text)


class Pane(Card):
    """An image with its title and legend. `header` replaces the title, say with a choice."""

    def __init__(self, title: str = "", header: QWidget | QLayout | None = None) -> None:
        super().__init__()
        self.view = ImageView()
        self.legend = Legend()
        self.title = ElidedLabel("heading")
        self.title.setText(title)
        self._body = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._body.setSpacing(4)
        self._body.addWidget(self.view, 1)
        self._body.addWidget(self.legend, 0, _CENTRE)
        self._room = self.size()
        self._header = self.title if header is None else header
        self.setLayout(column(self._header, self._body, margin=6, spacing=4))
        self.outline = QGraphicsRectItem()
        self.outline.setPen(pg.mkPen("#00e5ff", width=2, style=Qt.PenStyle.DashLine))
        self.outline.hide()
        self.view.box.addItem(self.outline, ignoreBounds=True)

    def show_outline(self, box: Box | None) -> None:
        self.outline.setVisible(box is not None)
        if box:
            (height, width), (left, top, right, bottom) = self.view.shape, box
            self.outline.setRect(
                left * width, top * height, (right - left) * width, (bottom - top) * height
            )

    def show_layer(self, layer: Layer, shape: Sequence[int]) -> None:
        self.title.setText(layer.title)
        self.view.set_image(layer.see_through(), shape)
        self.legend.set_scale(layer.scale, layer.invalid is not None)
        self._place_legend()

    def clear(self, placeholder: str) -> None:
        self.view.clear(placeholder)
        self.outline.hide()
        self.legend.set_scale(None)

    def resizeEvent(self, event: QResizeEvent, /) -> None:
        """Neighbours that differ by a pixel of rounding must place their legends alike."""
        parent = self.parentWidget()
        for pane in parent.findChildren(Pane) if parent else [self]:
            if max(abs(pane.width() - self.width()), abs(pane.height() - self.height())) <= 1:
                pane._room = self.size()
                pane._place_legend()

    def _place_legend(self) -> None:
        """The legend is a block where the image leaves room for one, and otherwise a line."""
        width = self._room.width() - 12
        height = self._room.height() - 16 - self._header.sizeHint().height()
        rows, columns = (max(side, 1) for side in self.view.shape)
        zoom = min(width / columns, (height - STRIP_PX - 4) / rows)
        fits_beside = width - zoom * columns >= BLOCK_PX[0] + 4 and height >= BLOCK_PX[1]
        is_strip = not fits_beside and height - zoom * rows < BLOCK_PX[1] + 4
        directions = QBoxLayout.Direction
        self._body.setDirection(directions.LeftToRight if fits_beside else directions.TopToBottom)
        if is_strip != self.legend.is_strip:
            self.legend.set_strip(is_strip)
            self._body.setAlignment(self.legend, _MIDDLE if is_strip else _CENTRE)


class CompactPane(Pane):
    """A pane with its legend beside its fixed title, which leaves the image the whole width."""

    def __init__(self, title: str) -> None:
        header = row(label(title, "heading"), spacing=12)
        super().__init__(title, header)
        self.legend.set_strip(True)
        self._body.removeWidget(self.legend)
        header.addWidget(self.legend, 1)

    def _place_legend(self) -> None:
        pass
