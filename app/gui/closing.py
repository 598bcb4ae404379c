"""Asking before the window is closed on work that is under way."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from .widgets.basic import label
from .widgets.dialogs import FormDialog

KEPT_ON_CLOSING = {
    "sweep": "A sweep is running. Its frames so far are kept, and it can be resumed later.",
    "export": "A training set is being exported. The same export goes on from here next time.",
    "training": "A network is being trained. Its checkpoint is saved, and the Train page resumes "
    "it next time.",
    "rig": "The rig is at work. The shots that it has taken are kept.",
    "work on the files": "The project is being reprocessed, verified, archived or offloaded. "
    "Stopping loses nothing: the same command goes on from here next time.",
    "calibration": "A calibration step is running. The finished steps and the geometry's views "
    "are kept, and the wizard goes on at this step next time.",
}


def ask_before_closing(window: QWidget, work: str, allow: Callable[[], object]) -> None:
    """`work` is a key of `KEPT_ON_CLOSING`. On a yes, `allow` is called and the window closed."""
    text = label(KEPT_ON_CLOSING[work], wrap=True)
    dialog = FormDialog(window, f"Stop the {work}?", "Stop and close", allow, text)
    dialog.cancel_button.setText("Keep sweeping" if work == "sweep" else "Keep going")
    dialog.cancel_button.setDefault(True)
    dialog.accepted.connect(window.close)
    dialog.open()
    dialog.cancel_button.setFocus()
