"""The last shot's picture on the Rig page."""

from pathlib import Path

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QWidget

from ....export.processing.thumbnails import thumbnail_jpeg
from ....storage.shot_file import Shot
from ..widgets.basic import tip
from ..workers import Worker

HEIGHT_PX = 84


class ShotThumbnail(QWidget):
    """The library's picture of a shot: its middle view, beside its AoLP."""

    clicked = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._path: Path | None = None
        self.pixmap = QPixmap()
        tip(self, "The middle view, and its AoLP. Click to view the shot.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFixedHeight(HEIGHT_PX)
        self.hide()

    def show_shot(self, path: Path) -> None:
        def adopt(jpeg: bytes) -> None:
            if path == self._path:
                self.setVisible(self.pixmap.loadFromData(jpeg))
                self.update()

        if path != self._path:  # it keeps its room, but must not pass for the new shot
            self._path, self.pixmap = path, QPixmap()
            self.update()
        # A shot that cannot be read says so in its verdict.
        self._worker.submit(lambda: thumbnail_jpeg(Shot(path)), adopt, lambda _: adopt(b""), "shot")

    def paintEvent(self, event: QPaintEvent, /) -> None:
        size = self.pixmap.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        place = QRect(self.rect().topLeft(), size)
        place.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(place, self.pixmap)

    def mouseReleaseEvent(self, event: QMouseEvent, /) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()
