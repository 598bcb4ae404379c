"""The menu bar: every command with its key, and when it can be given."""

from collections.abc import Callable, Mapping

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from .theme import THEMES

# fmt: off
COMMANDS = {
    "new_project": ("&New project…", "Ctrl+N", "Start a project, by its name."),
    "project": ("Open a &project…", "Ctrl+Shift+N", "Choose a project's folder."),
    "open": ("&Open…", "Ctrl+O", "View a capture, maps or another lab's stack."),
    "open_folder": ("Open a &folder of images…", "Ctrl+Shift+O", "Fit another lab's images."),
    "settings": ("Project se&ttings…", "Ctrl+,", "Names, angles and wiring."),
    "shot_list": ("Shot &list…", "Ctrl+L", "Plan which scenes are to be taken."),
    "reprocess": ("Repro&cess the project…", "", ""),
    "verify": ("&Verify the project", "", ""),
    "archive": ("A&rchive the project…", "", ""),
    "backup": ("&Back up as you go…", "", ""),
    "offload": ("Offload capt&ures…", "", ""),
    "export": ("&Export a training set…", "", ""),
    "devices": ("Choose &devices…", "", "Disconnect, and choose again."),
    "quit": ("&Quit", "Ctrl+Q", "It asks first if work is under way."),
    "search": ("&Search the library", "Ctrl+F", "Find captures by any word."),
    "welcome": ("Welcome page", "Ctrl+0", "Projects, and the checklist."),
    "sweep": ("Sweep page", "Ctrl+1", "One camera behind a turning polarizer."),
    "rig": ("Rig page", "Ctrl+2", "Three cameras at once."),
    "calibrate": ("Calibrate page", "Ctrl+3", "Both instruments' wizards."),
    "library": ("Library page", "Ctrl+4", "The project's captures."),
    "viewer": ("Viewer page", "Ctrl+5", "The maps of one capture."),
    "train": ("Train page", "Ctrl+6", "Train a network on a set, and score it."),
    "simulate_sweep": ("Use the simulated &bench", "", "In a practice project of its own."),
    "simulate_rig": ("Use the simulated &rig", "", "In a practice project of its own."),
    "calibrate_sweep": ("Calibrate the &sweep", "", ""),
    "calibrate_rig": ("Calibrate the ri&g", "", ""),
    "sweep_settings": ("&Angles and exposure…", "", ""),
    "rig_settings": ("Gain and &exposure…", "", ""),
    **{name: (f"{name.capitalize()} theme", "", "") for name in THEMES},
    "sound": ("Chime when the operator is needed", "", ""),
    "keys": ("&Keys", "Shift+F1", "This list."),
    "launcher": ("Put stokeslab on the &desktop", "", "And into the system's menu."),
    "log": ("Open the &log", "", ""),
    "report": ("Save a &bug report", "", ""),
    "about": ("&About stokeslab", "", ""),
}
"""By name, each with its text, its key and its tooltip."""
# fmt: on
MENUS = {
    "File": "new_project project | open open_folder save | settings shot_list devices"
    " | reprocess export | verify archive backup offload | quit",
    "Edit": "undo | search",
    "Sweep": "sweep_steps | sweep sweep_settings calibrate_sweep | simulate_sweep devices",
    "Rig": "rig_steps | rig rig_settings calibrate_rig | simulate_rig devices",
    "Calibrate": "calibrate_steps | calibrate_sweep calibrate_rig",
    "Train": "train_steps | train export",
    "View": f"welcome sweep rig calibrate library viewer train | {' '.join(THEMES)} | sound",
    "Help": "manual keys | launcher | log report about",
}
"""What each menu holds, with | for a line."""
_NEED_NO_WORK = {"new_project", "project", "devices", "simulate_sweep", "simulate_rig"}
_NEED_PROJECT = {"shot_list", "backup", "offload", "export"}
_NEED_BOTH = {"settings", "sweep_settings", "rig_settings", "reprocess", "verify", "archive"}


def build_menus(
    window: QMainWindow,
    slots: Mapping[str, Callable[[], object]],
    ready_made: Mapping[str, list[QAction]],
) -> dict[str, QAction]:
    """Fill the menu bar, and return its actions by name.

    `slots` has what each of `COMMANDS` does, and `ready_made` the other names of `MENUS`.
    """
    actions = {}
    for name, (text, key, hint) in COMMANDS.items():
        action = actions[name] = QAction(text, window, toolTip=hint)
        action.setShortcut(QKeySequence(key))
        action.setCheckable(name in (*THEMES, "sound"))
        if name != "sound":
            action.triggered.connect(lambda _=False, slot=slots[name]: slot())
    themes = QActionGroup(window)
    for name in THEMES:
        themes.addAction(actions[name])
    for title, names in MENUS.items():
        menu = QMenu(f"&{title}", window)
        window.menuBar().addMenu(menu)
        for name in names.split():
            if name == "|":
                menu.addSeparator()
            else:
                menu.addActions([actions[name]] if name in actions else ready_made[name])
    return actions | {name: made[0] for name, made in ready_made.items() if len(made) == 1}


def enable_commands(
    actions: Mapping[str, QAction], has_project: bool, busy: bool, simulated: Mapping[str, bool]
) -> None:
    """`simulated` says for each instrument whether it is being simulated already."""
    for name in _NEED_NO_WORK | _NEED_PROJECT | _NEED_BOTH:
        may_run = not busy or name in _NEED_PROJECT
        actions[name].setEnabled(may_run and (has_project or name in _NEED_NO_WORK))
    for instrument, is_simulated in simulated.items():
        actions[f"simulate_{instrument}"].setVisible(not is_simulated)
