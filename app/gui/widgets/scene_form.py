"""The fields that describe a scene, and the dialogs that change a capture's review."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QSignalBlocker, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QCompleter, QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from ....core.capture import SceneDescription
from ....core.errors import InputError
from ..session import Session
from .basic import button, label, tip
from .dialogs import FormDialog
from .layouts import column

_HINTS = {
    "collection": "A group of scenes, such as tabletop or outdoor.",
    "object": "The physical object. Give all its poses exactly the same name, so that they can "
    "stay in one split of a data set.",
    "pose": "How the object stands in this scene.",
    "operator": "Who takes the capture.",
}
REASONS = ("Something moved", "Out of focus", "Clipped", "The light changed", "Wrong scene")


class SceneForm(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        layout = column(spacing=3)
        self._shown = SceneDescription()
        self.fields: dict[str, QLineEdit] = {}
        self._known = {name: QStringListModel(self) for name in _HINTS}
        for name, hint in _HINTS.items():
            field = self.fields[name] = tip(QLineEdit(maxLength=200), hint)
            field.setMinimumHeight(26)
            completer = QCompleter(self._known[name], field)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            field.setCompleter(completer)
            field.textChanged.connect(self.edited)
            field.returnPressed.connect(field.clearFocus)  # gives the space bar back
            layout.addWidget(label(name.capitalize(), "muted"))
            layout.addWidget(field)
            layout.addSpacing(4)
        self.notes = tip(QPlainTextEdit(tabChangesFocus=True), "Anything else about the scene.")
        self.notes.setMinimumHeight(50)
        self.notes.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.notes.textChanged.connect(self.edited)
        layout.addWidget(label("Notes", "muted"))
        layout.addWidget(self.notes, 1)
        self.setLayout(layout)

    def scene(self) -> SceneDescription:
        values = {name: field.text().strip() for name, field in self.fields.items()}
        values["notes"] = self.notes.toPlainText()
        return SceneDescription.checked(dict(self._shown) | values, "The scene's description")

    def set_scene(self, scene: SceneDescription) -> None:
        self._shown = scene
        with QSignalBlocker(self):
            for name, field in self.fields.items():
                field.setText(getattr(scene, name))
            self.notes.setPlainText(scene.notes)

    def suggest(self, scenes: Iterable[SceneDescription]) -> None:
        """Complete from earlier scenes, so that an object keeps one spelling."""
        scenes = list(scenes)
        for name, model in self._known.items():
            model.setStringList(sorted({getattr(scene, name) for scene in scenes} - {""}))


def bind_to_project(
    form: SceneForm, session: Session, on_failed: Callable[[InputError], object]
) -> None:
    """Show and edit the project's carried-over description, which other forms edit too."""
    shown: SceneDescription | None = None

    def follow() -> None:
        nonlocal shown
        if session.project and session.project.record.scene != shown:
            shown = session.project.record.scene
            form.set_scene(shown)

    def store() -> None:
        nonlocal shown
        try:
            shown = form.scene()
            session.change_record(scene=shown)
        except InputError as error:
            on_failed(error)

    form.edited.connect(store)
    session.project_changed.connect(follow)
    session.entries_changed.connect(
        lambda: form.suggest(e.review.scene for e in session.entries.values() if e.review)
    )


def edit_scene(
    parent: QWidget, scene: SceneDescription, on_edited: Callable[[SceneDescription], object]
) -> None:
    fields = SceneForm()
    fields.set_scene(scene)
    FormDialog(
        parent, "Describe the scene", "Save", lambda: on_edited(fields.scene()), fields
    ).open()


def ask_reason(parent: QWidget, on_reason: Callable[[str], object]) -> None:
    """A usual reason takes one click."""
    typed = QLineEdit(maxLength=2000, placeholderText="Or type another reason")
    typed.setMinimumHeight(28)

    def apply() -> None:
        if not (reason := typed.text().strip()):
            raise InputError("Choose or type a reason.")
        on_reason(reason)

    def choose(reason: str) -> None:
        typed.setText(reason)
        dialog.accept()

    choices = [button(reason, lambda reason=reason: choose(reason)) for reason in REASONS]
    for choice in choices:
        choice.setAutoDefault(False)
    question = label("Why is it rejected? The capture stays on the disk, and this can be undone.")
    body = question, column(*choices, spacing=4), typed
    dialog = FormDialog(parent, "Reject the capture", "Reject", apply, *body)
    dialog.open()
    typed.setFocus()
