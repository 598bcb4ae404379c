"""The contact sheet: its cards, and the thumbnails that are fetched as cards come into view."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QPixmapCache
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from ....export.processing.thumbnails import thumbnail_jpeg
from ....storage.entry import Entry
from ..theme import font_of_size, theme
from ..workers import Worker
from .arranging import GroupHeading
from .cards import CaptureCard
from .model import LibraryModel

CARD = QSize(250, 190)
SPACING_PX = 6
HEADING_HEIGHT_PX = 26
PICTURE_HEIGHT = 117
STATUS_TONES = {"kept": "good", "rejected": "bad", "partial": "warn", "damaged": "bad"}
VERDICT_TONES = {"keep": "good", "check": "warn", "retake": "bad"}
_BADGES = {
    "good": ("#15804a", "white"),
    "warn": ("#f2b53c", "#241a00"),
    "bad": ("#c22b22", "white"),
    "plain": ("#3a3f4b", "white"),
}
"""Fill and text. Badges lie on pictures, so they are the same in both themes."""
_ALIGN = Qt.AlignmentFlag


def alarm_of(card: CaptureCard) -> str:
    """The tone of a capture that needs a look: "warn", "bad", or else empty."""
    entry = card.entry
    if entry.status == "rejected":
        return ""
    if entry.status == "damaged" or entry.verdict == "retake":
        return "bad"
    return "warn" if entry.verdict == "check" or card.is_missed else ""


def paint_heading(painter: QPainter, place: QRect, heading: GroupHeading) -> None:
    painter.save()
    for text, colour in ((heading.title, theme().text), (heading.counts, theme().muted)):
        font = painter.font()
        font.setBold(text is heading.title)
        painter.setFont(font)
        painter.setPen(QColor(colour))
        metrics = painter.fontMetrics()
        text = metrics.elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, 600)
        painter.drawText(place.adjusted(4, 0, 0, 0), _ALIGN.AlignVCenter, text)
        place = place.adjusted(metrics.horizontalAdvance(text) + 14, 0, 0, 0)
    painter.restore()


class Thumbnails(QObject):
    def __init__(self, view: QListView) -> None:
        super().__init__(view)
        self._view = view
        self.worker = Worker("thumbnails", self)
        self.jpegs: dict[Path, tuple[Entry | None, bytes]] = {}
        self._scrolled_px = 0

    def pixmap(self, entry: Entry) -> QPixmap | None:
        """The latest one known; a newer entry than it was made for has it fetched again."""
        self._scrolled_px = self._view.verticalScrollBar().value()
        made_for, jpeg = self.jpegs.get(entry.path, (None, b""))
        if made_for is not entry and entry.summary:
            self.jpegs[entry.path] = entry, jpeg
            asked_at_px, reach_px = self._scrolled_px, self._view.height()

            def make() -> bytes | None:
                """None if the card has been scrolled away, so that those in view need not wait."""
                if abs(self._scrolled_px - asked_at_px) > reach_px:
                    return None
                return thumbnail_jpeg(capture) if (capture := entry.capture) else b""

            def adopt(fresh: bytes | None) -> None:
                self.jpegs[entry.path] = (None, jpeg) if fresh is None else (entry, fresh)
                self._view.viewport().update()

            self.worker.submit(make, adopt, lambda _: None, entry.path)
        if not jpeg:
            return None
        pixmap, key = QPixmap(), f"thumbnail-{hash(jpeg)}"
        if not QPixmapCache.find(key, pixmap):
            pixmap.loadFromData(jpeg)
            QPixmapCache.insert(key, pixmap)
        return pixmap


class Sheet(QListView):
    def __init__(self, model: LibraryModel) -> None:
        super().__init__()
        self.setProperty("role", "sheet")
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setSpacing(SPACING_PX)
        self.thumbnails = Thumbnails(self)
        self.setItemDelegate(_CardDelegate(self, model))


class _CardDelegate(QStyledItemDelegate):
    def __init__(self, sheet: Sheet, model: LibraryModel) -> None:
        super().__init__(sheet)
        self._sheet, self._model = sheet, model

    def sizeHint(self, option: Any, index: Any, /) -> QSize:
        if isinstance(self._model.rows[index.row()], CaptureCard):
            return CARD
        # As wide as the sheet, so that each group begins a new line.
        return QSize(self._sheet.viewport().width() - 3 * SPACING_PX, HEADING_HEIGHT_PX)

    def paint(self, painter: QPainter, option: Any, index: Any, /) -> None:
        card, frame, colours = self._model.rows[index.row()], option.rect, theme()
        if isinstance(card, GroupHeading):
            paint_heading(painter, frame, card)
            return
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        entry, alarm = card.entry, alarm_of(card)
        fill = getattr(colours, f"{alarm}_fill", colours.panel)
        selected = option.state & QStyle.StateFlag.State_Selected
        painter.setPen(QPen(QColor(colours.accent if selected else fill), 4))
        painter.setBrush(QColor(fill))
        painter.drawRoundedRect(QRectF(frame).adjusted(2, 2, -2, -2), 7, 7)
        picture = QRect(frame.x() + 8, frame.y() + 8, frame.width() - 16, PICTURE_HEIGHT)
        self._paint_picture(painter, card, picture)

        def write(line: int, text: str, colour: str, bold: bool, width: int, side: Any) -> None:
            font = painter.font()
            font.setBold(bold)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            text = " ".join(text.split())
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)
            place = QRect(picture.x(), picture.bottom() + 5 + 18 * line, picture.width(), 18)
            painter.drawText(place, side, text)

        left, right, width = _ALIGN.AlignLeft, _ALIGN.AlignRight, picture.width()
        status_colour = getattr(colours, STATUS_TONES.get(entry.status, "muted"))
        write(0, entry.path.stem, colours.text, True, width - 92, left)
        write(0, entry.status, status_colour, True, 90, right)
        write(1, card.what, colours.text, False, width, left)
        write(2, card.last_line, getattr(colours, alarm or "muted"), False, width, left)
        painter.restore()

    def _paint_picture(self, painter: QPainter, card: CaptureCard, picture: QRect) -> None:
        entry = card.entry
        painter.save()
        painter.fillRect(picture, QColor(theme().canvas))
        if pixmap := self._sheet.thumbnails.pixmap(entry):
            size = pixmap.size().scaled(picture.size(), Qt.AspectRatioMode.KeepAspectRatio)
            place = QRect(picture.topLeft(), size)
            place.moveCenter(picture.center())
            painter.setOpacity(0.35 if entry.status == "rejected" else 1)
            painter.drawPixmap(place, pixmap)
            painter.setOpacity(1)

        def badge(text: str, tone: str, corner: Any, is_loud: bool = False) -> None:
            font = font_of_size(painter.font(), 13 if is_loud else 10)
            font.setBold(is_loud)
            painter.setFont(font)
            size = painter.fontMetrics().size(0, text.upper()) + QSize(10, 4)
            place = QStyle.alignedRect(Qt.LayoutDirection.LeftToRight, corner, size, picture)
            painter.fillRect(place, QColor(_BADGES[tone][0]))
            painter.setPen(QColor(_BADGES[tone][1]))
            painter.drawText(place, _ALIGN.AlignCenter, text.upper())

        top, bottom = _ALIGN.AlignTop, _ALIGN.AlignBottom
        if entry.verdict:
            tone = "plain" if entry.status == "rejected" else VERDICT_TONES[entry.verdict]
            badge(card.cells["verdict"], tone, top | _ALIGN.AlignLeft, tone in ("warn", "bad"))
        if card.is_missed:
            badge("not exported", "plain", top | _ALIGN.AlignRight)
        if entry.simulated:
            badge("simulated", "warn", bottom | _ALIGN.AlignLeft)
        if card.backup:
            badge(card.backup, "plain", bottom | _ALIGN.AlignRight)
        painter.restore()
