"""Starting Qt, and keeping the process healthy while the window is open."""

import gc
import logging
import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QApplication

from ...core.errors import as_stokeslab_error
from ..desktop import NAME
from ..icon import icon_file
from ..kernels import WINDOW_USES, compile_ahead
from .theme import apply_base_style
from .window import MainWindow

log = logging.getLogger(__name__)

COLLECT_EVERY_MS = 1000


def open_window() -> MainWindow:
    """Build and show the window, in an application that exists already or is made here."""
    compile_ahead(*WINDOW_USES, free_cores=1)  # they end with this process
    application = QApplication.instance() or QApplication([NAME])
    QApplication.setWindowIcon(QIcon(QPixmap.fromImage(QImage.fromData(icon_file("png")))))
    QApplication.setDesktopFileName(NAME)  # by which Wayland finds the launcher's icon
    apply_base_style()
    window = MainWindow()
    window.show()
    application.processEvents()
    return window


def collect_garbage_on_this_thread(window: MainWindow) -> None:
    """Collect garbage only on the window's thread: Qt objects crash if another frees them.

    What exists by now is frozen, so that a collection is too short to stall the window.
    """

    def collect() -> None:
        young, middle, old = gc.get_count()
        if young:
            gc.collect(2 if old >= 10 else 1 if middle >= 3 else 0)

    gc.collect()
    gc.freeze()
    gc.disable()
    timer = QTimer(window, interval=COLLECT_EVERY_MS)
    timer.timeout.connect(collect)
    timer.start()


def run_window(simulate: bool, path: Path | None) -> int:
    window = open_window()

    def report(_: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        log.error("Unexpected failure in the window", exc_info=error)
        window.notice.complain(as_stokeslab_error(error))

    sys.excepthook = report
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    collect_garbage_on_this_thread(window)
    window.start(simulate, path)
    return QApplication.exec()
