"""Saving the window's screens, for the manual or, given a folder as argument, for a look at all."""

import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication, QDialog, QWidget
from window_driver import run_for, run_until

from stokeslab.acquisition import Bench, SweepWizard
from stokeslab.app.gui.theme import THEMES
from stokeslab.app.gui.window import MainWindow
from stokeslab.core import Settings

SIZES = {"small": (1366, 700), "large": (1920, 1020)}  # what a desktop's own bars leave
MANUAL = {
    "welcome": "dark",
    "settings": "light",
    "wizard": "dark",
    "wizard-result": "light",
    "shot-list": "light",
    "framing": "dark",
    "sweep": "dark",
    "review": "dark",
    "library": "light",
    "viewer": "dark",
    "compare": "light",
    "rig": "dark",
    "tutorial-viewer": "dark",
    "tutorial-library": "light",
}
EVERYTHING = Path(sys.argv[1]) if len(sys.argv) > 1 else None


def calibrate_sweep(bench: Bench, folder: Path, settings: Settings) -> str:
    """Take the wizard's steps unattended, and return the calibration's path."""
    wizard = SweepWizard(bench, folder, settings)
    for name in ("dark", "zero", "floor"):
        wizard.take(name)
    return str(wizard.publish())


def shoot(
    window: MainWindow,
    name: str,
    dialog: QWidget | None = None,
    ready: Callable[[], object] = lambda: True,
) -> None:
    """`ready` is waited for after each change of theme, which holds the window up."""
    if EVERYTHING:
        EVERYTHING.mkdir(parents=True, exist_ok=True)
        wanted = {
            (theme, size): EVERYTHING / f"{name}-{theme}-{size}.png"
            for theme in sorted(THEMES, key=lambda one: not window.commands[one].isChecked())
            for size in (["small"] if dialog else SIZES)
        }
    elif name in MANUAL:
        wanted = {(MANUAL[name], "small"): Path(__file__).parents[1] / f"docs/images/{name}.jpg"}
    else:
        return
    for (theme, size), path in wanted.items():
        if not window.commands[theme].isChecked():  # a change restyles every widget
            window.set_theme(theme)
        window.resize(*SIZES[size])
        run_for(0.3)
        run_until(ready)
        path.parent.mkdir(exist_ok=True)
        (dialog or window).grab().save(str(path), quality=80)


def shoot_dialog(window: MainWindow, name: str) -> None:
    run_until(QApplication.activeModalWidget)
    dialog = QApplication.activeModalWidget()
    assert isinstance(dialog, QDialog)
    shoot(window, name, dialog)
    dialog.reject()
