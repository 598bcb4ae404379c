"""The menus' Undo, which says what it would take back."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QStackedWidget

from .session import Session

KEY = "Ctrl+Z"


class UndoCommand(QAction):
    """It stands for the page's own Undo where there is one, since that shows what came back."""

    told = Signal(str)

    def __init__(self, pages: QStackedWidget, session: Session, undo: Callable[[], object]) -> None:
        super().__init__(pages)
        self._pages, self._session, self._undo = pages, session, undo
        self._own: QAction | None = None
        self.setIconText("Undo")
        self.setToolTip("Take back the last decision or edit.")
        self.setAutoRepeat(False)
        self.triggered.connect(self._take_back)
        pages.currentChanged.connect(self._follow_page)
        session.entries_changed.connect(self.refresh)
        self._follow_page()

    @property
    def wording(self) -> str:
        """For a button or a menu, which would take a single & for a key's mark."""
        return f"Undo {self._session.undo_text}".strip().replace("&", "&&")

    def refresh(self) -> None:
        can_undo = bool(self._session.undoable)
        self.setText(f"{self.wording}\t{KEY}" if can_undo else "Nothing to undo")
        self.setEnabled(can_undo and (self._own is None or self._own.isEnabled()))

    def _follow_page(self) -> None:
        page = self._pages.currentWidget()
        actions = page.findChildren(QAction) if page else []
        self._own = next((one for one in actions if QKeySequence(KEY) in one.shortcuts()), None)
        self.setShortcut(QKeySequence("" if self._own else KEY))  # two owners would get neither
        self.refresh()

    def _take_back(self) -> None:
        if self._own:
            self._own.trigger()
        else:
            undo_text = self._session.undo_text
            self._undo()
            self.told.emit(f"Undone: {undo_text}.")
