"""What our dialogs share. None blocks: each is opened, and reports through a callback."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QWidget

from ....core.errors import InputError
from ..remedies import in_window
from .basic import label, restyle
from .layouts import LayoutItem, column


class FormDialog(QDialog):
    """A dialog that calls `apply` when accepted, and stays open if that raises `InputError`."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        accept_text: str,
        apply: Callable[[], object],
        *body: LayoutItem,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)
        self._apply = apply
        self.problem = restyle(label(wrap=True), tone="bad")
        self.problem.hide()
        self.buttons = QDialogButtonBox()
        roles = QDialogButtonBox.ButtonRole
        self.accept_button = self.buttons.addButton(accept_text, roles.AcceptRole)
        restyle(self.accept_button, role="primary").setDefault(True)
        self.cancel_button = self.buttons.addButton("Cancel", roles.RejectRole)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.setLayout(column(*body, self.problem, self.buttons, margin=16, spacing=12))

    def accept(self) -> None:
        if self.attempt(self._apply):
            super().accept()

    def show_problem(self, problem: object) -> None:
        self.problem.setText(in_window(problem))
        self.problem.show()

    def attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except InputError as error:
            self.show_problem(error)
            return False
        self.problem.hide()
        return True


def ask_for_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(name) if name else None


def ask_for_file(parent: QWidget, title: str, start: Path, kinds: str) -> Path | None:
    briefly = QFileDialog.Option.HideNameFilterDetails  # the images' suffixes would fill a line
    name, _ = QFileDialog.getOpenFileName(parent, title, str(start), kinds, options=briefly)
    return Path(name) if name else None


def ask_where_to_save(parent: QWidget, suggested: Path) -> Path | None:
    """Ask for a file's name. The dialog itself asks before an existing file is chosen."""
    dialog = QFileDialog(parent, "Save", str(suggested.parent), f"*{suggested.suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggested.suffix)
    dialog.selectFile(suggested.name)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen
