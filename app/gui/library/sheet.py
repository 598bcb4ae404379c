"""The contact sheet's cards, and the thumbnails that are fetched as cards come into view."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QPixmapCache
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from ....export.processing.thumbnails import thumbnail_jpeg
from ....storage.entry import Entry
from ...wording import local_time
from ..remedies import in_window
from ..theme import font_of_size, theme
from ..workers import Worker

PATH_ROLE = Qt.ItemDataRole.UserRole
CARD = QSize(250, 190)
PICTURE_HEIGHT = 117
STATUS_TONES = {"kept": "good", "rejected": "bad", "partial": "warn", "damaged": "bad"}


def describe(entry: Entry) -> tuple[str, str]:
    """A card's two lines: what the scene is, and what else matters about the capture."""
    if entry.summary is None or entry.review is None:
        return "Cannot be read", in_window(entry.problem)
    scene, capture = entry.review.scene, entry.summary
    named = filter(None, (scene.object, scene.pose, scene.collection))
    what = " · ".join(named) or "No description"
    if entry.status == "rejected":
        return what, entry.review.reason
    if capture.kind == "shot":
        flags = ["with ground truth"] if entry.has_truth else []
        if not capture.calibrated:
            flags.append("not calibrated")
    elif entry.status == "partial":
        return what, f"{capture.frames_done} of {capture.frames_planned} frames"
    else:
        flags = [] if capture.has_rgb else ["no RGB frame"]
    if flaws := [finding.code for finding in entry.findings or () if finding.severity != "note"]:
        flags.append(f"{entry.verdict}: {', '.join(flaws).replace('-', ' ')}")
    remark = " · ".join(flags) or local_time(capture.created_utc)
    return what, f"shot · {remark}" if capture.kind == "shot" else remark


class Thumbnails(QObject):
    def __init__(self, view: QListView) -> None:
        super().__init__(view)
        self._view = view
        self.worker = Worker("thumbnails", self)
        self.jpegs: dict[Path, tuple[Entry, bytes]] = {}

    def pixmap(self, entry: Entry) -> QPixmap | None:
        """The latest one known; a newer entry than it was made for has it fetched again."""
        made_for, jpeg = self.jpegs.get(entry.path, (None, b""))
        if made_for is not entry and entry.summary:
            self.jpegs[entry.path] = entry, jpeg

            def make() -> bytes:
                return thumbnail_jpeg(capture) if (capture := entry.capture) else b""

            def adopt(fresh: bytes) -> None:
                self.jpegs[entry.path] = entry, fresh
                self._view.viewport().update()

            self.worker.submit(make, adopt, lambda _: None, entry.path)
        if not jpeg:
            return None
        pixmap, key = QPixmap(), f"thumbnail-{hash(jpeg)}"
        if not QPixmapCache.find(key, pixmap):
            pixmap.loadFromData(jpeg)
            QPixmapCache.insert(key, pixmap)
        return pixmap


class CardDelegate(QStyledItemDelegate):
    def __init__(self, view: QListView, entry_at: Callable[[Any], Entry | None]) -> None:
        super().__init__(view)
        self._entry_at = entry_at
        self.thumbnails = Thumbnails(view)

    def sizeHint(self, option: Any, index: Any, /) -> QSize:
        return CARD

    def paint(self, painter: QPainter, option: Any, index: Any, /) -> None:
        if (entry := self._entry_at(index)) is None:
            return
        colours, card = theme(), option.rect
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        selected = option.state & QStyle.StateFlag.State_Selected
        painter.setPen(QPen(QColor(colours.accent if selected else colours.panel), 2))
        painter.setBrush(QColor(colours.panel))
        painter.drawRoundedRect(QRectF(card).adjusted(1, 1, -1, -1), 8, 8)
        picture = QRect(card.x() + 8, card.y() + 8, card.width() - 16, PICTURE_HEIGHT)
        self._paint_picture(painter, entry, picture)

        def write(line: int, text: str, colour: str, bold: bool, width: int, side: Any) -> None:
            font = painter.font()
            font.setBold(bold)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            text = " ".join(text.split())
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)
            place = QRect(picture.x(), picture.bottom() + 6 + 18 * line, picture.width(), 18)
            painter.drawText(place, side, text)

        left, right = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
        status_colour = getattr(colours, STATUS_TONES.get(entry.status, "muted"))
        what, remark = describe(entry)
        write(0, entry.path.stem, colours.text, True, picture.width() - 92, left)
        write(0, entry.status, status_colour, True, 90, right)
        write(1, what, colours.text, False, picture.width(), left)
        write(2, remark, colours.muted, False, picture.width(), left)
        painter.restore()

    def _paint_picture(self, painter: QPainter, entry: Entry, picture: QRect) -> None:
        painter.fillRect(picture, QColor(theme().canvas))
        if pixmap := self.thumbnails.pixmap(entry):
            size = pixmap.size().scaled(picture.size(), Qt.AspectRatioMode.KeepAspectRatio)
            place = QRect(picture.topLeft(), size)
            place.moveCenter(picture.center())
            painter.setOpacity(0.35 if entry.status == "rejected" else 1)
            painter.drawPixmap(place, pixmap)
            painter.setOpacity(1)
        if entry.summary and entry.summary.simulated:
            painter.save()
            painter.setFont(font_of_size(painter.font(), 10))
            badge = QRect(picture.x(), picture.bottom() - 14, 68, 15)
            painter.fillRect(badge, QColor("#f2b53c"))
            painter.setPen(QColor("#241a00"))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, "SIMULATED")
            painter.restore()
