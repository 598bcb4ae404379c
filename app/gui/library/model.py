"""The rows that the contact sheet and the table both show, and which of them are selected."""

from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    Qt,
)

from ..widgets.basic import plain_tip
from .arranging import GroupHeading, LibraryRow
from .cards import COLUMNS, CaptureCard

_ROOT = QModelIndex()
_HEADING_FLAGS = Qt.ItemFlag.NoItemFlags
"""The arrow keys pass over a heading, or one key too many would decide on a whole group."""
_CARD_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_COMMAND = QItemSelectionModel.SelectionFlag


class LibraryModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: Sequence[LibraryRow] = []
        self.columns = list(COLUMNS)
        self.selection = QItemSelectionModel(self, self)

    @property
    def cards(self) -> list[CaptureCard]:
        """The cards that are shown, in their order."""
        return [row for row in self.rows if isinstance(row, CaptureCard)]

    @property
    def selected(self) -> list[CaptureCard]:
        # By ranges, since Qt's own lists ask for every cell of thousands of rows.
        chosen = self.selection.selection()
        ranges = map(chosen.at, range(chosen.count()))
        places = {place for one in ranges for place in range(one.top(), one.bottom() + 1)}
        rows = (self.rows[place] for place in sorted(places))
        return [row for row in rows if isinstance(row, CaptureCard)]

    def show_rows(self, rows: Sequence[LibraryRow], columns: list[str]) -> bool:
        """Replace the rows, and say whether any moved. Captures still shown stay selected."""
        if columns == self.columns and list(map(_key, rows)) == list(map(_key, self.rows)):
            self.rows = rows
            return False
        selected = {card.entry.path for card in self.selected}
        current = self.selection.currentIndex()
        was_current = _key(self.rows[current.row()]) if current.isValid() else None
        self.beginResetModel()
        self.rows, self.columns = rows, columns
        self.endResetModel()
        if was_current in (keys := list(map(_key, rows))):
            index = self.index(keys.index(was_current), 0)
            self.selection.setCurrentIndex(index, _COMMAND.NoUpdate)
        self.select(selected)
        return True

    def select(self, paths: Collection[Path], adding: bool = False) -> None:
        ranges, last = QItemSelection(), len(self.columns) - 1
        for is_wanted, run in groupby(enumerate(self.rows), lambda one: _key(one[1]) in paths):
            if is_wanted:
                places = [place for place, _ in run]
                ranges.select(self.index(places[0], 0), self.index(places[-1], last))
        self.selection.select(ranges, _COMMAND.Select if adding else _COMMAND.ClearAndSelect)

    def go_to(self, path: Path) -> None:
        """Select only this capture, and scroll to it."""
        if path in (keys := list(map(_key, self.rows))):
            index = self.index(keys.index(path), 0)
            self.selection.setCurrentIndex(index, _COMMAND.ClearAndSelect | _COMMAND.Rows)

    def rowCount(self, parent: Any = _ROOT, /) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Any = _ROOT, /) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def flags(self, index: Any, /) -> Qt.ItemFlag:
        is_card = index.isValid() and isinstance(self.rows[index.row()], CaptureCard)
        return _CARD_FLAGS if is_card else _HEADING_FLAGS

    def data(self, index: Any, /, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            is_card = isinstance(row, CaptureCard)
            return plain_tip(row.tooltip if is_card else "Click to select the whole group.")
        if role != Qt.ItemDataRole.DisplayRole or isinstance(row, GroupHeading):
            return None
        return " ".join(row.cells.get(self.columns[index.column()], "")[:200].split())

    def headerData(
        self, section: int, orientation: Qt.Orientation, /, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.columns[section][:1].upper() + self.columns[section][1:]
        return None


def _key(row: LibraryRow) -> Path | str:
    return row.entry.path if isinstance(row, CaptureCard) else row.title
