"""Operating the real window from a script, for benchmarks and screenshots."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer

from stokeslab.app.gui.application import open_window
from stokeslab.app.gui.window import MainWindow


def run_for(duration_s: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * duration_s), loop.quit)
    loop.exec()


def run_until(condition: Callable[[], object], timeout_s: float = 300) -> None:
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline_s:
            raise TimeoutError("the window did not get there")
        run_for(0.005)


def press(window: MainWindow, command: str) -> None:
    """Click a button of the step bar, once it is on offer."""
    run_until(lambda: command in window.capture.step.commands)
    window.capture.bar.buttons[command].click()


@contextmanager
def fresh_window(size: tuple[int, int]) -> Iterator[tuple[MainWindow, Path]]:
    """A window at its first start, with its state in a temporary folder."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["STOKESLAB_HOME"] = home
        os.environ["GENICAM_GENTL64_PATH"] = home  # so that no real camera is searched for
        window = open_window()
        window.commands["sound"].setChecked(False)
        window.setGeometry(0, 0, *size)
        try:
            yield window, Path(home)
        finally:
            window.flow.station.control.cancel()
            run_until(lambda: not window.capture.step.running)
            window.close()
