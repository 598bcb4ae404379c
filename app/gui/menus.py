"""The menu bar."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence

from ...core.version import VERSION
from ..log import log_path
from .theme import THEMES
from .widgets.basic import label
from .widgets.dialogs import FormDialog

if TYPE_CHECKING:
    from .window import MainWindow

_SWEEP_GROUPS = (
    ("meter", "start", "pause", "continue", "stop"),
    ("done", "skip", "hand"),
    ("keep", "retake", "retake_rgb", "reject", "undo"),
    ("resume", "reconnect", "recover", "leave"),
)
_ABOUT = (
    f"stokeslab {VERSION}: polarization imaging for the lab.\n\n"
    "The drivers are proven against emulators, and have not yet met a device. Run "
    "stokeslab doctor --hardware on the first day.\n\n"
    "It uses Qt (LGPL-3.0) and elliptec (GPL-3.0)."
)


def build_menus(window: "MainWindow") -> dict[str, QAction]:
    """Returns the actions by name."""
    bar, actions = window.menuBar(), {}
    file, sweep, rig, calibrate, view, help_ = (
        bar.addMenu(title) for title in ("&File", "&Sweep", "&Rig", "&Calibrate", "&View", "&Help")
    )
    for number, (title, page) in enumerate(window.titled_pages.items(), 1):
        show = partial(window.show_page, page)
        actions[title.lower()] = view.addAction(title, QKeySequence(f"Ctrl+{number}"), show)
    for name, menu, text, key, slot in (
        ("open", file, "&Open…", "Ctrl+O", window.ask_for_file),
        ("open_folder", file, "Open a &folder of images…", "Ctrl+Shift+O", window.ask_for_folder),
        ("project", file, "Open or start a &project…", "Ctrl+N", window.ask_for_project),
        ("settings", file, "Project se&ttings…", "Ctrl+,", window.edit_settings),
        ("reprocess", file, "Repro&cess the project…", "", window.project_tasks.reprocess),
        ("verify", file, "&Verify the project", "", window.project_tasks.verify),
        ("archive", file, "A&rchive the project…", "", window.project_tasks.archive),
        ("export", file, "&Export a training set…", "", window.library.export),
        ("devices", file, "Choose &devices…", "", window.launcher.choose_devices),
        ("search", view, "&Search the library", "Ctrl+F", window.search_library),
        ("log", help_, "Open the &log", "", _open_log),
        ("report", help_, "Save a &bug report", "", window.save_bug_report),
        ("about", help_, "&About stokeslab", "", lambda: _show_about(window)),
    ):
        actions[name] = menu.addAction(text, QKeySequence(key), slot)
    file.insertMenu(actions["project"], window.viewer.save_menu)
    file.insertSeparator(actions["project"])
    file.addSeparator()
    file.addAction("&Quit", QKeySequence("Ctrl+Q"), window.close)
    for group in _SWEEP_GROUPS:
        sweep.addSeparator()
        sweep.addActions([window.sweep.bar.commands[name] for name in group])
    rig.addActions(list(window.rig.bar.commands.values()))
    calibrate.addActions(list(window.calibrate.bar.commands.values()))
    view.addSeparator()
    themes = QActionGroup(view)
    for name in THEMES:
        action = view.addAction(f"{name.capitalize()} theme", lambda n=name: window.set_theme(n))
        action.setCheckable(True)
        actions[name] = themes.addAction(action)
    view.addSeparator()
    actions["sound"] = view.addAction("Chime when the operator is needed")
    actions["sound"].setCheckable(True)
    return actions


def _open_log() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_path()))


def _show_about(window: "MainWindow") -> None:
    dialog = FormDialog(window, "About stokeslab", "Close", lambda: None, label(_ABOUT, wrap=True))
    dialog.cancel_button.hide()
    dialog.open()
