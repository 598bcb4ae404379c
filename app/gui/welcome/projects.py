"""Starting a project by its name, and opening an earlier one."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QWidget

from ....storage.project import RECORD_NAME, new_project_folder
from ..launcher import Launcher
from ..preferences import Preferences, RecentProject
from ..widgets import dialogs
from ..widgets.basic import ElidedLabel, button, choice_box, label, tip
from ..widgets.layouts import form, row
from ..widgets.notice import Notice

_ABOUT = (
    "A project is a folder for captures. If you had one before, the new one starts with its "
    "settings and calibration."
)
_DEVICES = {"Real devices": "real", "Simulated devices, for practice": "simulated"}


class NewProjectDialog(dialogs.FormDialog):
    named = Signal(object, str)
    """The new project's folder, and whether its devices are "real" or "simulated"."""

    def __init__(self, parent: QWidget, place: Path) -> None:
        self._place = place
        self.name = QLineEdit(placeholderText="such as Kitchen objects")
        self.name.setMinimumHeight(28)
        self.folder = ElidedLabel()
        self.devices = choice_box(
            _DEVICES, "A project is for one kind, so practice never joins data."
        )
        browse = button("Change…", self._ask_for_place, "Choose a disk with room for captures.")
        browse.setAutoDefault(False)
        folder = row(self.folder, browse, grow={0: 1})
        fields = form({"Name": self.name, "Folder": folder, "For": self.devices})
        body = label(_ABOUT, "muted", wrap=True), fields
        super().__init__(parent, "New project", "Create", self._create, *body)
        self.setMinimumWidth(600)
        self.name.textChanged.connect(self._show_folder)
        self._show_folder()
        self.name.setFocus()

    def _ask_for_place(self) -> None:
        start = next(
            one for one in (self._place, *self._place.parents, Path.home()) if one.exists()
        )
        if place := dialogs.ask_for_folder(self, "Choose where the project's folder goes", start):
            self._place = place
            self._show_folder()

    def _show_folder(self) -> None:
        shown = str(self._place / "_")[:-1] + (self.name.text().strip() or "…")
        tip(self.folder, shown).setText(shown)

    def _create(self) -> None:
        self.named.emit(
            new_project_folder(self._place, self.name.text()), self.devices.currentData()
        )


class ProjectChooser(QObject):
    forgot = Signal()
    """A project has left the list of recent ones."""

    def __init__(
        self, window: QWidget, launcher: Launcher, preferences: Preferences, notice: Notice
    ) -> None:
        super().__init__(window)
        self._window, self._launcher = window, launcher
        self._preferences, self._notice = preferences, notice

    def ask_for_new(self) -> None:
        dialog = NewProjectDialog(self._window, self._preferences.project_folder("real").parent)
        dialog.named.connect(self._launcher.switch_project)
        other = button("Open an existing one…", dialog.reject)
        other.clicked.connect(self.ask_for_existing)
        other.setAutoDefault(False)
        dialog.buttons.addButton(other, QDialogButtonBox.ButtonRole.ResetRole)
        dialog.open()

    def ask_for_existing(self) -> None:
        place = self._preferences.project_folder("real").parent
        start = place if place.exists() else Path.home()
        if folder := dialogs.ask_for_folder(self._window, "Choose the project's folder", start):
            self._launcher.switch_project(folder)

    def open_recent(self, recent: RecentProject) -> None:
        """One that has gone is not made anew: its disk may only be unplugged."""

        def forget() -> None:
            self._preferences.forget_project(recent.folder)
            self.forgot.emit()

        self._notice.hide()
        if (recent.folder / RECORD_NAME).exists():
            self._launcher.switch_project(recent.folder, recent.devices)
        else:
            text = f"{recent.folder} is not there. Connect its disk, or open it where it is now."
            self._notice.offer(text, "Take it off the list", forget)
