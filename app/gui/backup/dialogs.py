"""Asking where a project is backed up, and which of its captures are to be offloaded."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QWidget

from ....export.upkeep.backup_status import BackupStatus
from ..remedies import in_window
from ..widgets import dialogs
from ..widgets.basic import button, choice_box, label

_ABOUT_BACKUP = (
    "Each finished capture and every later decision is copied to the backup and read back, while "
    "you go on working. Choose a folder on another disk. While that disk is away nothing stops, "
    "and the backup catches up when it returns."
)
_ABOUT_OFFLOADING = (
    "Offloading frees the lab disk of frames and maps, once their copies have been read back from "
    "the backup. The captures keep their cards, and open whenever the backup's disk is connected. "
    "That disk then holds the only copy, so archive the project to a second one too."
)


def ask_for_backup(
    parent: QWidget, status: BackupStatus, choose: Callable[[], object], stop: Callable[[], object]
) -> None:
    state, about = label(in_window(status.summary), wrap=True), label(_ABOUT_BACKUP, "muted", True)
    dialog = dialogs.FormDialog(
        parent, "Back up as you go", "Choose the folder…", lambda: None, state, about
    )
    dialog.accepted.connect(choose)
    if status.folder or status.problem:
        stopper = button("Stop backing up", stop, "The backup stays as it is.")
        stopper.clicked.connect(dialog.reject)
        dialog.buttons.addButton(stopper, QDialogButtonBox.ButtonRole.ResetRole)
    dialog.open()


def ask_what_to_offload(
    parent: QWidget, scopes: dict[str, list[Path]], start: Callable[[list[Path], bool], object]
) -> None:
    """`start` is given the captures, and whether they are to be brought back instead."""
    scope = QComboBox()
    scope.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    scope.addItems(list(scopes))
    way = choice_box({"Offload to the backup": False, "Bring back to the lab disk": True})

    def apply() -> None:
        start(scopes[scope.currentText()], way.currentData())

    about = label(_ABOUT_OFFLOADING, wrap=True)
    dialogs.FormDialog(parent, "Offload captures", "Start", apply, about, scope, way).open()
