"""The rows of a shot list as a table."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from ....storage.shot_list import RowState
from ..theme import theme
from ..widgets.basic import plain_tip

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_FIRST_COLUMNS = "object", "pose", "lighting", "collection", "operator"


class RowTable(QAbstractTableModel):
    """Each row's state and captures, and the columns that any row fills."""

    states: Sequence[RowState] = ()
    _next: RowState | None = None
    _names: Sequence[str] = ()

    def show_states(self, states: Sequence[RowState]) -> None:
        used = {
            name: None for one in states for name, text in _texts(one).items() if text
        } | dict.fromkeys(_FIRST_COLUMNS[:2])
        ordered = dict.fromkeys((*_FIRST_COLUMNS, *used))
        self.beginResetModel()
        self.states = states
        self._next = next((state for state in states if state.status == "missing"), None)
        self._names = [name for name in ordered if name in used]
        self.endResetModel()

    def rowCount(self, /, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.states)

    def columnCount(self, /, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._names) + 2

    def headerData(self, section: int, orientation: Qt.Orientation, /, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return section + 1
        return ("state", *self._names, "capture")[section].capitalize()

    def data(self, index: Index, /, role: int = 0) -> Any:
        state, column = self.states[index.row()], index.column()
        if role == Qt.ItemDataRole.DisplayRole:
            return " ".join(self._cell(state, column).split())
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tip(self._cell(state, column))
        if role == Qt.ItemDataRole.ForegroundRole:
            if state.status == "skipped":
                return QColor(theme().muted)
            if column == 0 and (state.taken or state is self._next):
                return QColor(theme().good if state.taken else theme().warn)
        return None

    def _cell(self, state: RowState, column: int) -> str:
        if column > len(self._names):
            return ", ".join(entry.path.stem for entry in state.taken or state.unfinished)
        if column:
            return _texts(state).get(self._names[column - 1], "")
        if state.status != "missing":
            return state.status.capitalize()
        return "Next" if state is self._next else "Unfinished" if state.unfinished else "To take"


def _texts(state: RowState) -> dict[str, str]:
    return state.row.described.texts() | {"instrument": state.row.instrument}
