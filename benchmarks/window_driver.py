"""Operating the real window from a script, for benchmarks and screenshots."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, QObject, QTimer
from report import report

from stokeslab.app.gui.application import collect_garbage_on_this_thread, open_window
from stokeslab.app.gui.viewer.page import ViewerPage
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
    page = window.rig if window.rig.isVisible() else window.sweep
    run_until(lambda: command in page.step.commands)
    page.bar.buttons[command].click()


def settle_viewer(viewer: ViewerPage) -> bool:
    """Wait until the viewer has shown all that was asked of it. One result may ask for more."""
    for _ in range(3):
        run_for(0.002)
        run_until(
            lambda: (
                not (
                    viewer.loading.is_busy
                    or viewer.drawer.is_busy
                    or any(worker.busy for worker in viewer.workers)
                )
            )
        )
    return True


class Paints(QObject):
    """Notes when a widget is painted."""

    def __init__(self, widget: QObject) -> None:
        super().__init__()
        self.times_s: list[float] = []
        widget.installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            self.times_s.append(time.perf_counter())
        return False


def watch_memory(minutes: float) -> None:
    resident_mb = []
    for _ in range(round(minutes * 60)):
        run_for(1)
        resident_mb.append(psutil.Process().memory_info().rss / 1e6)
    first, *_, last = (np.median(part) for part in np.array_split(resident_mb, 5))
    figure = f"{last / first:.3f} times, from {first:.0f} MB in the first fifth to {last:.0f} MB"
    report(f"Memory over {minutes:g} minutes of live view", figure, "flat", last < 1.03 * first)


@contextmanager
def fresh_window(size: tuple[int, int]) -> Iterator[tuple[MainWindow, Path]]:
    """A window at its first start, with its state in a temporary folder."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["STOKESLAB_HOME"] = home
        os.environ["GENICAM_GENTL64_PATH"] = home  # so that no real camera is searched for
        window = open_window()
        collect_garbage_on_this_thread(window)
        window.commands["sound"].setChecked(False)
        window.setGeometry(0, 0, *size)
        try:
            yield window, Path(home)
        finally:
            window.sweep_devices.stop()
            window.rig_devices.stop()
            run_until(lambda: not window.launcher.busy)
            window.close()
