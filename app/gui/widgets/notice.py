"""A line across the window that says something without stopping the work."""

from collections.abc import Callable

from PySide6.QtCore import QTimer, Signal

from ....core.errors import StokeslabError
from ..remedies import in_window
from .basic import button, label, restyle
from .layouts import Card, row

BRIEF_MS = 6000


class Notice(Card):
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._action: Callable[[], object] | None = None
        self._timer = QTimer(self, singleShot=True, interval=BRIEF_MS)
        self._timer.timeout.connect(self.hide)
        self.text = label(wrap=True)
        self.action_button = button("", self._act, role="primary")
        self.dismiss_button = button("Dismiss", self.hide)
        self.dismiss_button.clicked.connect(self.dismissed)
        layout = row(self.text, self.action_button, self.dismiss_button, grow={0: 1})
        layout.setContentsMargins(12, 6, 8, 6)
        self.setLayout(layout)
        self.hide()

    def tell(self, text: str) -> None:
        """Good news, which goes away by itself."""
        self._show(text, "")
        self._timer.start()

    def offer(self, text: str, action_text: str, action: Callable[[], object]) -> None:
        self._show(text, "warn")
        self._action = action
        self.action_button.setText(action_text)
        self.action_button.show()

    def warn(self, text: str) -> None:
        self._show(in_window(text), "warn")

    def complain(self, error: StokeslabError) -> None:
        self._show(in_window(error), "bad")

    def _show(self, text: str, tone: str) -> None:
        self._timer.stop()
        self.text.setText(text)
        self.action_button.hide()
        restyle(self, tone=tone).show()

    def _act(self) -> None:
        self.hide()
        if self._action:
            self._action()
