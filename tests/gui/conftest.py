import gc
import threading

import pytest
from helpers import small_settings
from kernel_calls import lines_lacking, listed_for, recording_calls
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication

from stokeslab.app.gui import chime, launcher
from stokeslab.app.gui.widgets import dialogs
from stokeslab.app.gui.window import MainWindow
from stokeslab.app.kernels import WINDOW_USES
from stokeslab.storage import Project

TIMEOUT_MS = 60_000


class Operator:
    """Works the window with the mouse and the keyboard."""

    def __init__(self, qtbot, folder):
        self.qtbot = qtbot
        self.folder = folder
        self.chimes = []
        self.window = None

    def start(self, **options):
        self.window = MainWindow()
        self.window.resize(1366, 700)
        with self.qtbot.waitActive(self.window):
            self.window.show()
            self.window.activateWindow()
        self.window.start(**options)
        return self.window

    def start_simulated(self):
        self.start(simulate=True)
        self.wait_for("start")
        self.wait(lambda: not self.window.sweep_devices.station.busy)
        return self.window

    def quit(self):
        if self.window:
            self.window._may_close = True
            self.window.close()
            self.window.deleteLater()
            self.window = None
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            # As in a new process: under a style sheet, a window is much slower to build.
            QApplication.instance().setStyleSheet("")

    @property
    def step(self):
        return self.window.sweep.step

    @property
    def world(self):
        return self.window.sweep_devices.simulator

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    def wait_for(self, command):
        self.wait(lambda: command in self.step.commands)

    def click(self, widget):
        assert widget.isVisible()
        assert widget.isEnabled()
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)

    def press(self, *commands):
        for command in commands:
            self.wait_for(command)
            self.click(self.window.sweep.bar.buttons[command])

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key, modifier)

    def type_into(self, field, text):
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def dialog(self):
        self.wait(QApplication.activeModalWidget)
        return QApplication.activeModalWidget()

    def start_slow_sweep(self):
        """Returns with a few frames taken, and the rest a long way off."""
        self.press("start")
        self.world.clock.pace = 0.15
        self.wait(lambda: (self.step.share or 0) > 0.1)
        self.world.clock.pace = 1

    def statuses(self):
        self.wait(lambda: not self.window.session.disk.busy)
        return [entry.status for entry in Project.open(self.folder).entries()]


@pytest.fixture
def kernels_compiled_ahead():
    """The test calls only kernels that the window compiles ahead, and none on its thread."""
    with recording_calls() as calls:
        yield
    lines = lines_lacking(calls, listed_for(*WINDOW_USES))
    assert calls
    assert not lines, f"add to app/kernels.txt: {lines}"
    assert not [one for one, threads in calls.items() if threading.main_thread() in threads]


@pytest.fixture
def operator(qtbot, tmp_path, monkeypatch):
    monkeypatch.setenv("STOKESLAB_HOME", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_documents_dir", lambda: str(tmp_path / "Documents"))
    monkeypatch.setattr(launcher, "PRACTICE_PACE", 0)
    monkeypatch.setattr(launcher, "PRACTICE_RIG_WIDTH_PX", 256)
    operator = Operator(qtbot, tmp_path / "Practice project")
    monkeypatch.setattr(chime, "play", operator.chimes.append)
    for name in ("ask_for_file", "ask_for_folder", "ask_where_to_save"):  # they would block
        monkeypatch.setattr(dialogs, name, lambda *_: pytest.fail("A file dialog opened."))
    Project.open(operator.folder, small_settings(96, 36))
    gc.collect()
    gc.freeze()  # as in the application, which collects only new objects, on the window's thread
    gc.disable()
    yield operator
    operator.quit()
    gc.collect()
    gc.enable()
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("stokeslab")]
