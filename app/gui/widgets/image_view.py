"""An image with zoom and pan. Coordinates are the full image's pixels, whatever is drawn."""

import functools
import math
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPaintEvent

from ....reconstruction.display.colours import CHECK_PX, checks
from ....reconstruction.display.framing import FramePreview, PixelWindow
from ..theme import theme
from .basic import tip

_CONVERTED_PIXELS = 1024**2


@functools.cache
def checks_brush() -> QBrush:
    """What invalid pixels look like."""
    side = 32 * CHECK_PX  # a small tile is slow to repeat
    tile = QImage(checks((side, side)).tobytes(), side, side, 3 * side, QImage.Format.Format_RGB888)
    return QBrush(tile.convertToFormat(QImage.Format.Format_RGB32))


class _ImageOverChecks(pg.ImageItem):
    """An image whose clear pixels show checks, which keep their size on the screen."""

    def render(self) -> None:
        """Small images are converted to the format that Qt scales quickly."""
        super().render()
        made: Any = self.qimage
        if made is not None and made.width() * made.height() <= _CONVERTED_PIXELS:
            kinds = QImage.Format
            kind = (
                kinds.Format_ARGB32_Premultiplied if made.hasAlphaChannel() else kinds.Format_RGB32
            )
            self.qimage = made.convertToFormat(kind)

    def paint(self, painter: QPainter, *args: Any) -> None:
        if self.image is not None and self.image.shape[2:] == (4,):
            area = painter.transform().mapRect(self.boundingRect()).adjusted(1, 1, -1, -1)
            painter.save()
            painter.resetTransform()
            painter.fillRect(area, checks_brush())
            painter.restore()
        super().paint(painter, *args)


class ImageView(pg.GraphicsView):
    """Draws a coarse image, and over it a finer one once the zoom would show the coarse pixels."""

    clicked = Signal(int, int)
    """The row and column under a click."""
    hovered = Signal(object)
    """The row and column under the cursor, or None once it has left the image."""
    moved = Signal()
    """The user has zoomed or panned."""

    def __init__(self) -> None:
        super().__init__(background=theme().canvas)
        self.box: Any = pg.ViewBox(
            lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0
        )
        self.box.setLimits(minXRange=8, minYRange=8)
        self.setCentralItem(self.box)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAcceptDrops(False)
        self.setMinimumSize(120, 80)
        tip(self, "Scroll to zoom, drag to pan, double-click to see it all.")
        self.shape: tuple[int, ...] = (0, 0)
        self.placeholder = ""
        self.frozen: tuple[str, bool] | None = None
        """The words over an outdated image, and whether they name a fault."""

        self._whole = True
        self.coarse: Any = _ImageOverChecks(axisOrder="row-major")
        self.fine: Any = _ImageOverChecks(axisOrder="row-major")
        self.box.addItem(self.coarse)
        self.box.addItem(self.fine)
        self.box.sigRangeChangedManually.connect(self._on_moved)
        self.box.sigRangeChanged.connect(self._choose_detail)
        self.box.sigResized.connect(self._on_resized)
        scene: Any = self.scene()
        scene.sigMouseClicked.connect(self._on_click)
        scene.sigMouseMoved.connect(lambda point: self.hovered.emit(self._pixel_at(point)))

    def set_image(self, image: np.ndarray, shape: Sequence[int]) -> None:
        """Show (h, w, 3) or `see_through` uint8 over `shape`, and drop any finer image."""
        before = self.coarse.image
        is_alike = before is not None and before.shape[:2] == image.shape[:2]
        self.coarse.setImage(image, autoLevels=False, levels=None)
        if self.fine.image is not None:
            self.fine.clear()
        if not (is_alike and tuple(shape[:2]) == self.shape):  # a live view's images are alike
            self.coarse.setRect(QRectF(0, 0, shape[1], shape[0]))
            self.set_shape(shape)
            self._choose_detail()

    def set_shape(self, shape: Sequence[int]) -> None:
        """The full image's size. A new one is shown whole."""
        if tuple(shape[:2]) != self.shape:
            self.shape = tuple(shape[:2])
            self.fit()

    def set_detail(self, image: np.ndarray, window: PixelWindow | None = None) -> None:
        rows, columns = window or (slice(0, self.shape[0]), slice(0, self.shape[1]))
        self.fine.setImage(image, autoLevels=False, levels=None)
        top, left = rows.start, columns.start
        self.fine.setRect(QRectF(left, top, columns.stop - left, rows.stop - top))

    def show_preview(self, preview: FramePreview) -> None:
        self.set_image(preview.image, preview.shape)
        if preview.detail is not None:
            self.set_detail(preview.detail, preview.window)

    def mark_frozen(self, text: str = "Not live", is_fault: bool = False) -> None:
        """Dim the image, and say why it no longer changes, until `mark_live` or `clear`."""
        self.frozen = text, is_fault
        self.viewport().update()

    def mark_live(self) -> None:
        self.frozen = None

    def clear(self, placeholder: str = "") -> None:
        self.mark_live()
        self.coarse.clear()
        self.fine.clear()
        self.placeholder = placeholder
        self.viewport().update()

    def fit(self) -> None:
        self._whole = True
        if self.shape[0]:
            self.box.setRange(QRectF(0, 0, self.shape[1], self.shape[0]), padding=0)

    def follow(self, other: "ImageView") -> None:
        self._whole = other._whole
        if self._whole:
            self.fit()
        else:
            self.box.setRange(other.box.viewRect(), padding=0)

    @property
    def zoom(self) -> float:
        """The screen's pixels for each of the full image's."""
        return self.box.width() * self.devicePixelRatioF() / self.box.viewRect().width()

    def visible_pixels(self) -> PixelWindow | None:
        if self._whole:
            return None
        (left, right), (top, bottom) = self.box.viewRange()
        return slice(math.floor(top), math.ceil(bottom)), slice(math.floor(left), math.ceil(right))

    def changeEvent(self, event: QEvent, /) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.setBackground(theme().canvas)
        super().changeEvent(event)

    def leaveEvent(self, ev: QEvent) -> None:
        super().leaveEvent(ev)
        self.hovered.emit(None)

    def paintEvent(self, ev: QPaintEvent) -> None:
        super().paintEvent(ev)
        if self.coarse.image is None:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self.placeholder)
        elif self.frozen:
            self._paint_frozen(*self.frozen)

    def _paint_frozen(self, text: str, is_fault: bool) -> None:
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.rect(), QColor(0, 0, 0, 150))
            words = painter.boundingRect(self.rect().adjusted(12, 0, -12, 0), flags, text)
            if is_fault:
                painter.fillRect(words.adjusted(-8, -5, 8, 5), QColor("#b3261e"))
            painter.setPen(QColor("white"))
            painter.drawText(words, flags, text)

    def _on_moved(self) -> None:
        self._whole = False
        self.moved.emit()

    def _on_resized(self) -> None:
        if self._whole:
            self.fit()
        self._choose_detail()

    def _choose_detail(self) -> None:
        if self.coarse.image is None:
            return
        screen_px = self.zoom
        self.fine.setVisible(screen_px * self.shape[1] / self.coarse.image.shape[1] > 1.1)
        # Smoothing avoids moiré in a reduced image; magnified pixels stay square, as measured.
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, screen_px < 2)

    def _on_click(self, event: Any) -> None:
        pixel = self._pixel_at(event.scenePos())
        if event.double():
            self.fit()
            self.moved.emit()
        elif event.button() == Qt.MouseButton.LeftButton and pixel:
            self.clicked.emit(*pixel)

    def _pixel_at(self, scene_point: QPointF) -> tuple[int, int] | None:
        point = self.box.mapSceneToView(scene_point)
        inside = 0 <= point.y() < self.shape[0] and 0 <= point.x() < self.shape[1]
        return (int(point.y()), int(point.x())) if inside else None


def link_views(views: Sequence[ImageView]) -> None:
    """Zooming or panning one moves them all."""
    for leader, follower in permutations(views, 2):
        leader.moved.connect(lambda a=leader, b=follower: b.follow(a))
