"""The window's size, its splitters and the viewer's panes, kept from one run to the next."""

from PySide6.QtCore import QByteArray
from PySide6.QtWidgets import QMainWindow, QSplitter

from .preferences import Preferences
from .viewer.page import ViewerPage


def recall_layout(
    preferences: Preferences, window: QMainWindow, framing: QSplitter, viewer: ViewerPage
) -> None:
    if not window.restoreGeometry(preferences.get("geometry", QByteArray())):
        room = window.screen().availableGeometry()
        window.resize(min(room.width(), 1600), min(room.height() - 30, 950))
    framing.restoreState(preferences.get("framing", QByteArray()))
    viewer.splitter.restoreState(preferences.get("viewer", QByteArray()))
    if choice := viewer.count_buttons.get(preferences.get("panes", viewer.grid.count)):
        choice.click()
    for pane, layer in zip(viewer.grid.panes, preferences.get("layers", "").split(), strict=False):
        pane.wanted = layer


def remember_layout(
    preferences: Preferences, window: QMainWindow, framing: QSplitter, viewer: ViewerPage
) -> None:
    for key, value in {
        "geometry": window.saveGeometry(),
        "framing": framing.saveState(),
        "viewer": viewer.splitter.saveState(),
        "panes": viewer.grid.count,
        "layers": " ".join(pane.wanted for pane in viewer.grid.panes),
    }.items():
        preferences.set(key, value)
    preferences.sync()
