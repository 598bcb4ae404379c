"""The viewer's title, which gives way to progress while a document is made."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from ....core.control import OnProgress, RunControl
from ....core.errors import CancelledError, StokeslabError
from ..widgets.basic import ElidedLabel, button, tip
from ..widgets.layouts import row
from ..workers import OnFailed, Worker
from .document import Document

MakeDocument = Callable[[OnProgress, RunControl], Document]
ShowDocument = Callable[[Document], None]


class Loading(QWidget):
    changed = Signal()
    """Work has begun or ended."""

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker("viewer", self)
        self.is_busy = False
        self._control, self._caption = RunControl(), ""
        self.title = ElidedLabel("heading")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(100)
        self.cancel_button = button("Cancel", self.cancel)
        self.setLayout(row(self.title, self.progress, self.cancel_button, grow={0: 1}))
        self._show_doing("")

    def set_caption(self, caption: str) -> None:
        self._caption = caption
        if not self.is_busy:
            self._show_doing("")

    def cancel(self) -> None:
        self._control.cancel()

    def start(
        self, doing: str, make: MakeDocument, show: ShowDocument, refuse: OnFailed | None = None
    ) -> None:
        """Whatever was being made is given up."""
        self.cancel()
        control = self._control = RunControl()
        self.progress.setValue(0)
        self._show_doing(doing)

        def on_progress(done: int, total: int) -> None:
            self.worker.post(lambda: self.progress.setValue(100 * done // total))

        def on_made(document: Document | None) -> None:
            if control is self._control:
                self._show_doing("")
                if document and not control.cancelled:
                    show(document)

        def on_failed(error: StokeslabError) -> None:
            on_made(None)
            if not isinstance(error, CancelledError):
                (refuse or self.worker.failed.emit)(error)

        self.worker.submit(lambda: make(on_progress, control), on_made, on_failed, "load")

    def _show_doing(self, doing: str) -> None:
        self.is_busy = bool(doing)
        tip(self.title, doing or self._caption).setText(doing or self._caption)
        self.progress.setVisible(self.is_busy)
        self.cancel_button.setVisible(self.is_busy)
        self.changed.emit()
