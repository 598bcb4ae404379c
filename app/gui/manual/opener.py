"""Opening the manual at the page for the current screen or dialog."""

from collections.abc import Mapping

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QApplication, QDialog, QMainWindow, QMenu, QWidget

from ..widgets.step_bar import StepPage
from .keys import keys_page
from .pages import KEYS_PAGE, read_pages
from .reader import ManualReader

TOPICS = {
    "Welcome": "operator-guide.md#first-start",
    "Sweep": "operator-guide.md#a-scene",
    "Sweep connect": "hardware.md#the-sweep-bench",
    "Sweep review": "verdict.md#findings",
    "Rig": "operator-guide.md#the-rig",
    "Rig connect": "hardware.md#the-rig",
    "Calibrate": "operator-guide.md#calibrating",
    "Library": "operator-guide.md#the-library",
    "Viewer": "viewer.md",
    "Train": "training.md#in-the-window",
    "trouble": "operator-guide.md#when-something-goes-wrong",
    "New project": "operator-guide.md#projects",
    "Project settings": "operator-guide.md#settings",
    "The camera's region": "operator-guide.md#the-region",
    "Make a shot list": "campaigns.md#the-shot-list",
    "Shot list": "campaigns.md#the-shot-list",
    "Export a training set": "datasets.md",
    "Reprocess the project": "batch-and-archive.md#batch",
    "Verify the project": "batch-and-archive.md#verify",
    "Archive the project": "batch-and-archive.md#archive",
    "Back up as you go": "batch-and-archive.md#backup",
    "Offload captures": "batch-and-archive.md#offload",
}
"""Links into the manual, by a page's title, that and its screen, or a dialog's title."""


class ManualOpener(QObject):
    def __init__(self, window: QMainWindow, pages: Mapping[str, QWidget]) -> None:
        super().__init__(window)
        self._window, self._pages = window, pages
        self.action = QAction("&Manual for this screen", self, shortcut=QKeySequence("F1"))
        self.action.setToolTip("Also in a dialog.")
        self.action.triggered.connect(self._open_for_screen)
        application = QApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.focusWindowChanged.connect(self._lend_key)

    def open_link(self, link: str) -> ManualReader:
        # A modal dialog lets only its own children take input.
        owner = QApplication.activeModalWidget() or self._window
        children = Qt.FindChildOption.FindDirectChildrenOnly
        shown = [one for one in owner.findChildren(ManualReader, "", children) if one.isVisible()]
        reader = shown[0] if shown else ManualReader(owner, self._texts())
        reader.setWindowState(reader.windowState() & ~Qt.WindowState.WindowMinimized)
        reader.show()
        reader.raise_()
        reader.activateWindow()
        reader.open_link(link)
        reader.view.setFocus()
        return reader

    def close(self) -> None:
        for reader in self._window.findChildren(ManualReader):
            reader.close()

    def _texts(self) -> dict[str, str]:
        own = {
            f"{title} page": [
                action
                for widget in (page, *page.findChildren(QWidget))
                for action in widget.actions()
            ]
            for title, page in self._pages.items()
        }
        entries = self._window.menuBar().actions()
        menus = [menu for entry in entries if isinstance(menu := entry.menu(), QMenu)]
        taken = {action for actions in own.values() for action in actions}
        shared = [one for menu in menus for one in menu.actions() if one not in taken]
        shared.sort(key=lambda action: action.shortcut().toString())
        return read_pages() | {KEYS_PAGE: keys_page({"Everywhere": shared, **own})}

    def _open_for_screen(self) -> None:
        active = QApplication.activeModalWidget() or QApplication.activeWindow()
        names = [active.windowTitle()] if active else []
        for title, page in self._pages.items():
            if page.isVisible():
                if isinstance(page, StepPage):
                    is_trouble = {"leave", "reconnect", "recover"} & set(page.step.commands)
                    names.append("trouble" if is_trouble else f"{title} {page.step.screen}")
                names.append(title)
        self.open_link(next((TOPICS[name] for name in names if name in TOPICS), TOPICS["Welcome"]))

    def _lend_key(self) -> None:
        """The menu's keys do not reach a dialog, so each one is given F1 as it comes up."""
        focused = QGuiApplication.focusWindow()
        if focused and isinstance(dialog := QWidget.find(focused.winId()), QDialog):
            dialog.addAction(self.action)
