"""A layer on screen: its title, its image and its legend."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QGraphicsRectItem, QWidget

from ....core.findings import Box
from ....reconstruction.display.colours import FULL_COLOUR_DOLP, colour_table
from ....reconstruction.display.layers import VALID_GREY, Layer, Scale
from ....reconstruction.display.pictures import aolp_wheel, normals_ball
from ..theme import font_of_size, theme
from .basic import ElidedLabel, label, tip
from .image_view import ImageView
from .layouts import STRETCH, Card, column, row

_CENTRE = Qt.AlignmentFlag.AlignCenter
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


def to_qimage(pixels: np.ndarray) -> QImage:
    """A copy of (h, w, 3) or (h, w, 4) uint8."""
    height, width, channels = pixels.shape
    kind = QImage.Format.Format_RGB888 if channels == 3 else QImage.Format.Format_RGBA8888
    return QImage(pixels.tobytes(), width, height, width * channels, kind).copy()


class Legend(QWidget):
    """A layer's colour scale. It keeps its room when empty, so linked panes stay one size."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(116, 84)
        self.scale: Scale | None = None
        self._image = QImage()

    def set_scale(self, scale: Scale | None) -> None:
        if scale == self.scale:
            return
        self.scale = scale
        hint = ""
        if scale and scale.kind == "wheel":
            self._image = to_qimage(aolp_wheel(192))
            hint = (
                "Each direction has its own colour; 0° lies along the rows and 90° is up. Colours "
                f"dim below DoLP {FULL_COLOUR_DOLP}, and invalid pixels are black."
            )
        elif scale and scale.kind == "normals":
            self._image = to_qimage(normals_ball(192))
            hint = "A surface has the colour of the part of this ball that faces the same way."
        elif scale:
            self._image = to_qimage(colour_table(scale.table)[None])
            hint = "Invalid pixels are clipped, too dark, or hidden from a camera of the rig."
        tip(self, hint).update()

    def paintEvent(self, event: QPaintEvent, /) -> None:
        if self.scale is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setFont(font_of_size(painter.font(), 11))
            painter.setPen(QColor(theme().muted))
            self._paint(painter, self.scale)

    def _paint(self, painter: QPainter, scale: Scale) -> None:
        if scale.kind == "wheel":
            self._paint_wheel(painter)
        elif scale.kind == "normals":
            painter.drawImage(QRectF(28, 6, 60, 60), self._image)
            painter.drawText(QRectF(0, 70, 116, 14), _CENTRE, "as a ball shows")
        elif scale.kind == "mask":
            for top, grey, text in ((24, VALID_GREY, "valid"), (46, 0, "invalid")):
                painter.setBrush(QColor(grey, grey, grey))
                painter.drawRect(4, top, 14, 14)
                painter.drawText(24, top + 12, text)
        else:
            self._paint_bar(painter, scale)

    def _paint_wheel(self, painter: QPainter) -> None:
        centre, radius = QPointF(56, 43), 27
        painter.drawImage(QRectF(56 - radius, 43 - radius, 2 * radius, 2 * radius), self._image)
        for angle_deg, reach in ((0, 38), (45, 42), (90, 35), (135, 45)):
            angle = math.radians(angle_deg)
            at = centre + QPointF(math.cos(angle), -math.sin(angle)) * reach
            painter.drawText(QRectF(at.x() - 20, at.y() - 8, 40, 16), _CENTRE, f"{angle_deg}°")
        painter.drawText(QRectF(0, 70, 116, 14), _CENTRE, "dim = low DoLP")

    def _paint_bar(self, painter: QPainter, scale: Scale) -> None:
        painter.drawText(QRectF(4, 18, 108, 16), _CENTRE, scale.label)
        painter.drawImage(QRectF(4, 36, 108, 12), self._image)
        for side, value in ((_LEFT, scale.low), (_RIGHT, scale.high)):
            text = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
            painter.drawText(QRectF(4, 51, 108, 16), side, text)


class Pane(Card):
    """An image with its title and legend. `header` replaces the title, say with a choice."""

    def __init__(self, title: str = "", header: QWidget | None = None) -> None:
        super().__init__()
        self.view = ImageView()
        self.legend = Legend()
        self.title = ElidedLabel("heading")
        self.title.setText(title)
        self._body = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._body.setSpacing(4)
        self._body.addWidget(self.view, 1)
        self._body.addWidget(self.legend, 0, _CENTRE)
        self.setLayout(column(header or self.title, self._body, margin=8, spacing=6))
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
        self.view.set_image(layer.image, shape)
        self.legend.set_scale(layer.scale)

    def clear(self, placeholder: str) -> None:
        self.view.clear(placeholder)
        self.outline.hide()
        self.legend.set_scale(None)

    def resizeEvent(self, event: QResizeEvent, /) -> None:
        directions = QBoxLayout.Direction
        wide = self.width() > self.height()
        self._body.setDirection(directions.LeftToRight if wide else directions.TopToBottom)


class StripLegend(Legend):
    """A legend one line high. AoLP's wheel is unrolled into a bar."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(200, 16)

    def _paint(self, painter: QPainter, scale: Scale) -> None:
        unit = {"metres": " m", "degrees": "°"}.get(scale.label, "")
        painter.drawImage(QRectF(48, 2, 104, 12), to_qimage(colour_table(scale.table)[None]))
        painter.drawText(QRectF(0, 1, 44, 15), _RIGHT, f"{scale.low:.3g}")
        painter.drawText(QRectF(156, 1, 44, 15), _LEFT, f"{scale.high:.3g}{unit}")


class CompactPane(Pane):
    """A pane with its legend beside its fixed title, which leaves the image the whole width."""

    def __init__(self, title: str) -> None:
        header, strip = QWidget(), StripLegend()
        header.setLayout(row(label(title, "heading"), STRETCH, strip, spacing=0))
        super().__init__(title, header)
        self.legend.hide()
        self.legend = strip
