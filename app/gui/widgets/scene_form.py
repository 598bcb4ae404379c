"""The fields that describe a scene, and the dialogs that change a capture's review."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QSignalBlocker, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QCompleter, QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from ....core.capture import SceneDescription
from ....core.errors import InputError
from ..session import Session
from .basic import button, label, tip
from .dialogs import FormDialog
from .layouts import column, form, side_panel

_HINTS = {
    "collection": "A group of scenes, such as tabletop or outdoor.",
    "object": "The physical object. Give all its poses exactly the same name, so that they can "
    "stay in one split of a data set.",
    "pose": "How the object stands in this scene.",
    "lighting": "How the scene is lit, if the same pose is taken in several lights.",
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
        # The fields are not shown here, so they must not pass unseen to another object.
        fields = self._shown.fields if values["object"] == self._shown.object else {}
        return SceneDescription.checked(values | {"fields": fields}, "The scene's description")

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
    fields: SceneForm, session: Session, on_failed: Callable[[InputError], object]
) -> None:
    """Show and edit the project's carried-over description, which other forms edit too."""
    shown: SceneDescription | None = None

    def follow() -> None:
        nonlocal shown
        if session.project and session.project.record.scene != shown:
            shown = session.project.record.scene
            fields.set_scene(shown)

    def store() -> None:
        nonlocal shown
        try:
            shown = fields.scene()
            session.change_record(scene=shown)
        except InputError as error:
            on_failed(error)

    fields.edited.connect(store)
    session.project_changed.connect(follow)
    session.entries_changed.connect(
        lambda: fields.suggest(e.review.scene for e in session.entries.values() if e.review)
    )


def edit_scene(
    parent: QWidget,
    scene: SceneDescription,
    on_edited: Callable[[SceneDescription], object],
    count: int = 1,
) -> None:
    known = SceneForm()
    known.set_scene(scene)
    own = {name: QLineEdit(text) for name, text in scene.fields.items()}
    shown = {name: field.text() for name, field in own.items()}

    def save() -> None:
        edited = {
            name: one.text().strip() for name, one in own.items() if one.text() != shown[name]
        }
        values = dict(known.scene()) | {"fields": scene.fields | edited}
        on_edited(SceneDescription.checked(values, "The scene's description"))

    body: list[QWidget] = [known, side_panel(200, form(own))] if own else [known]
    title = "Describe the scene"
    if count > 1:
        title = f"Describe {count:,} captures"
        about = f"What you edit changes in all {count:,}. A field in which they differ is empty."
        body.insert(0, label(about, wrap=True))
    FormDialog(parent, title, "Save", save, *body).open()


def ask_reason(parent: QWidget, on_reason: Callable[[str], object], count: int = 1) -> None:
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
    title, question = "Reject the capture", "Why is it rejected? The capture stays"
    if count > 1:
        title, question = (
            f"Reject {count:,} captures",
            f"Why are these {count:,} rejected? They stay",
        )
    body = label(f"{question} on the disk, and this can be undone."), column(*choices, spacing=4)
    dialog = FormDialog(parent, title, "Reject", apply, *body, typed)
    dialog.open()
    typed.setFocus()
