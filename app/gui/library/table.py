"""The library as a table."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QTableView

from ..theme import theme
from .arranging import GroupHeading
from .cards import CaptureCard
from .model import LibraryModel
from .sheet import STATUS_TONES, VERDICT_TONES, alarm_of, paint_heading

ROW_HEIGHT_PX = 26
WIDEST_COLUMN_PX = 260
PADDING_PX = 6


class CaptureTable(QTableView):
    def __init__(self, model: LibraryModel) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self._model = model
        self._fitted_px: dict[str, int] = {}
        self.setFrameShape(QTableView.Shape.NoFrame)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_CellDelegate(self, model))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT_PX)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.setStretchLastSection(True)
        # A click on the header sorts. It must not also select every capture.
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()

    def fit(self) -> None:
        """Hide the empty columns, and fit those whose texts have changed in width."""
        model, cards = self._model, self._model.cards
        for place, name in enumerate(model.columns):
            longest = max((card.cells.get(name, "") for card in cards), key=len, default="")
            self.setColumnHidden(place, not longest)
            width = self.fontMetrics().horizontalAdvance(longest[:100]) * 9 // 8 + 3 * PADDING_PX
            width = max(width, self.fontMetrics().horizontalAdvance(name[:40]) + 36)
            if longest and self._fitted_px.get(name) != width:
                self._fitted_px[name] = width
                self.setColumnWidth(place, min(width, WIDEST_COLUMN_PX))
        self.clearSpans()
        for place, row in enumerate(model.rows):
            if isinstance(row, GroupHeading):
                self.setSpan(place, 0, 1, len(model.columns))


class _CellDelegate(QStyledItemDelegate):
    def __init__(self, table: CaptureTable, model: LibraryModel) -> None:
        super().__init__(table)
        self._model = model

    def paint(self, painter: QPainter, option: Any, index: Any, /) -> None:
        card, colours = self._model.rows[index.row()], theme()
        if isinstance(card, GroupHeading):
            painter.fillRect(option.rect, QColor(colours.window))
            paint_heading(painter, option.rect, card)
            return
        column = self._model.columns[index.column()]
        fill = getattr(colours, f"{alarm_of(card)}_fill", colours.panel)
        colour = getattr(colours, _tone_of(card, column))
        if option.state & QStyle.StateFlag.State_Selected:
            fill, colour = colours.accent, "white"
        painter.save()
        painter.fillRect(option.rect, QColor(fill))
        font = painter.font()
        font.setBold(column in ("status", "verdict"))
        painter.setFont(font)
        painter.setPen(QColor(colour))
        place = option.rect.adjusted(PADDING_PX, 0, -PADDING_PX, 0)
        elided = Qt.TextElideMode.ElideRight
        text = painter.fontMetrics().elidedText(index.data(), elided, place.width())
        painter.drawText(place, Qt.AlignmentFlag.AlignVCenter, text)
        painter.restore()


def _tone_of(card: CaptureCard, column: str) -> str:
    entry = card.entry
    if column == "status":
        return STATUS_TONES.get(entry.status, "muted")
    if entry.status == "rejected":
        return "muted"
    if column == "verdict" and entry.verdict:
        return VERDICT_TONES[entry.verdict]
    return "warn" if column == "exported" and card.is_missed else "text"
