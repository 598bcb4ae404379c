"""The scene that a shot list asks for, in place of the fields that describe one."""

from PySide6.QtWidgets import QLineEdit, QWidget

from ....core.capture import SceneDescription
from .basic import label, show_text, tip
from .layouts import STRETCH, column


class RowCard(QWidget):
    def __init__(self, *replaced: QWidget) -> None:
        super().__init__()
        self._replaced = replaced
        self.name = label(role="title", wrap=True)
        self.details = label(wrap=True)
        self.operator = tip(QLineEdit(maxLength=200), "Who takes the captures.")
        self.operator.setMinimumHeight(26)
        self.operator.returnPressed.connect(self.operator.clearFocus)  # gives the space bar back
        for line in (self.name, self.details):
            line.setMinimumWidth(1)  # or a long word would widen the panel
        who = label("Operator", "muted"), self.operator
        self.setLayout(column(self.name, self.details, STRETCH, *who, spacing=4))
        self.hide()

    def show_scene(self, scene: SceneDescription | None) -> None:
        """None brings the fields back."""
        for widget in self._replaced:
            widget.setVisible(scene is None)
        self.setVisible(scene is not None)
        if scene:
            texts = scene.texts()
            del texts["operator"]
            show_text(self.name, texts.pop("object"))
            lines = (
                f"{name[:1].upper()}{name[1:]}: {text}" for name, text in texts.items() if text
            )
            self.details.setText("\n".join(lines))
