"""The line that calls an operator who is at work on one page to another."""

from collections.abc import Callable

from .widgets.notice import Notice
from .widgets.step_bar import StepPage


class OperatorCall(Notice):
    def __init__(self, show_page: Callable[[StepPage], object]) -> None:
        super().__init__()
        self._show_page = show_page
        self._call: tuple[StepPage, str, str] | None = None
        self.dismissed.connect(self._end)

    def call_to(self, page: StepPage, title: str, key: str) -> None:
        self._call = page, title, key
        self.follow()

    def follow(self) -> None:
        """Repeat the calling page's current title, until the operator has gone there."""
        if self._call is None:
            return
        page, title, key = self._call
        if page.isVisible():
            self._end()
            return
        text = f"The {title} page waits for you. {page.step.title}"
        self.offer(text, f"Go there ({key})", lambda: self._show_page(page))

    def _end(self) -> None:
        self._call = None
        self.hide()
