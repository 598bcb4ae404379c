"""The menu bar."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

from ...core.version import VERSION
from ..log import log_path
from .theme import THEMES
from .widgets.basic import label
from .widgets.dialogs import FormDialog
from .widgets.step_bar import StepPage

_ENTRIES = (
    ("open", "File", "&Open…", "Ctrl+O"),
    ("open_folder", "File", "Open a &folder of images…", "Ctrl+Shift+O"),
    ("project", "File", "Open or start a &project…", "Ctrl+N"),
    ("settings", "File", "Project se&ttings…", "Ctrl+,"),
    ("shot_list", "File", "Shot &list…", "Ctrl+L"),
    ("reprocess", "File", "Repro&cess the project…", ""),
    ("verify", "File", "&Verify the project", ""),
    ("archive", "File", "A&rchive the project…", ""),
    ("backup", "File", "&Back up as you go…", ""),
    ("offload", "File", "Offload capt&ures…", ""),
    ("export", "File", "&Export a training set…", ""),
    ("devices", "File", "Choose &devices…", ""),
    ("search", "View", "&Search the library", "Ctrl+F"),
    ("log", "Help", "Open the &log", ""),
    ("report", "Help", "Save a &bug report", ""),
    ("about", "Help", "&About stokeslab", ""),
)
_SWEEP_GROUPS = (
    ("meter", "start", "pause", "continue", "stop"),
    ("done", "skip", "hand"),
    ("keep", "retake", "retake_rgb", "reject", "undo"),
    ("add_rgb", "skip_row", "retake_row", "anew"),
    ("resume", "reconnect", "recover", "leave"),
)
_ABOUT = (
    f"stokeslab {VERSION}: polarization imaging for the lab.\n\n"
    "The drivers are proven against emulators, and have not yet met a device. Run "
    "the hardware self-test of stokeslab doctor on the first day.\n\n"
    "It uses Qt (LGPL-3.0) and elliptec (GPL-3.0)."
)


def build_menus(
    window: QMainWindow,
    pages: Mapping[str, QWidget],
    slots: Mapping[str, Callable[[], object]],
    save_menu: QMenu,
) -> dict[str, QAction]:
    """Fill the menu bar, and return its actions by name.

    `pages` are by title. `slots` has the name of each page, theme and entry of `_ENTRIES`.
    """
    titles = "File", "Sweep", "Rig", "Calibrate", "View", "Help"
    menus = {title: window.menuBar().addMenu(f"&{title}") for title in titles}
    file, view, actions = menus["File"], menus["View"], {}
    slots = {**slots, "log": _open_log, "about": lambda: _show_about(window)}
    for number, (title, page) in enumerate(pages.items(), 1):
        name = title.lower()
        actions[name] = view.addAction(title, QKeySequence(f"Ctrl+{number}"), slots[name])
        if isinstance(page, StepPage):
            for group in _SWEEP_GROUPS if title == "Sweep" else [page.bar.commands]:
                menus[title].addSeparator()
                menus[title].addActions([page.bar.commands[command] for command in group])
    for name, title, text, key in _ENTRIES:
        actions[name] = menus[title].addAction(text, QKeySequence(key), slots[name])
    file.insertMenu(actions["project"], save_menu)
    file.insertSeparator(actions["project"])
    file.addSeparator()
    file.addAction("&Quit", QKeySequence("Ctrl+Q"), window.close)
    view.addSeparator()
    themes = QActionGroup(view)
    for name in THEMES:
        actions[name] = themes.addAction(view.addAction(f"{name.capitalize()} theme", slots[name]))
        actions[name].setCheckable(True)
    view.addSeparator()
    actions["sound"] = view.addAction("Chime when the operator is needed")
    actions["sound"].setCheckable(True)
    return actions


def _open_log() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_path()))


def _show_about(window: QMainWindow) -> None:
    dialog = FormDialog(window, "About stokeslab", "Close", lambda: None, label(_ABOUT, wrap=True))
    dialog.cancel_button.hide()
    dialog.open()
