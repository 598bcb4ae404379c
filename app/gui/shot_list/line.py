"""One line that says how far the shot list has got."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ..session import Session
from ..widgets.basic import ElidedLabel, button, tip
from ..widgets.layouts import row
from .dialog import open_shot_list, progress_text
from .keeper import list_keeper


class ListLine(QWidget):
    """The next row for the "sweep" or the "rig", today's count and the finishing date.

    It is hidden while the project has no list.
    """

    def __init__(self, session: Session, instrument: str = "") -> None:
        super().__init__()
        self._keeper, self._instrument = list_keeper(session), instrument
        self._head = ""
        self.text = ElidedLabel("heading")
        self.text.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self.list_button = button(
            "Shot list…", lambda: open_shot_list(self, session), "Skip, reorder or retake rows."
        )
        self._row = row(self.text, self.list_button, grow={0: 1})
        self.setLayout(self._row)
        self.hide()
        self._keeper.changed.connect(self._follow)
        session.project_changed.connect(self._follow)  # comes regularly, so also after midnight

    def add(self, *widgets: QWidget) -> None:
        """Put a page's own controls before the list's button."""
        for widget in widgets:
            self._row.insertWidget(self._row.count() - 1, widget)

    def set_head(self, head: str) -> None:
        """Name the page's own row in place of the list's first missing one; empty for that."""
        if head != self._head:
            self._head = head
            self._follow()

    def _follow(self) -> None:
        has_list = bool(self._keeper.shots.rows)
        text = progress_text(self._keeper, self._instrument) if has_list else ""
        if self._head and self._keeper.is_ready and (progress := self._keeper.progress()):
            text = f"{self._head} · {progress.tally}"
        tip(self.text, text).setText(text)
        if self.parentWidget():  # or it would become a window
            self.setVisible(has_list)
