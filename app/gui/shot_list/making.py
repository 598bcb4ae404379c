"""The dialog that makes rows from objects × poses × lighting."""

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from ....core.errors import InputError
from ....core.wording import counted
from ....storage.shot_list import ShotList, make_shot_list
from ..widgets.basic import label, tip
from ..widgets.dialogs import FormDialog
from ..widgets.layouts import form
from .keeper import ListKeeper


class MakingDialog(FormDialog):
    def __init__(self, parent: QWidget, keeper: ListKeeper) -> None:
        objects = QPlainTextEdit(tabChangesFocus=True, placeholderText="One on each line")
        poses = QLineEdit("8", placeholderText="8, or front, side, top")
        tip(poses, "How many poses each object has, or their names between commas.")
        lighting = QLineEdit(placeholderText="Optional: soft, hard")
        collection = QLineEdit(maxLength=200, placeholderText="Optional")
        rows = {"Objects": objects, "Poses": poses, "Lighting": lighting, "Collection": collection}
        count = label(role="muted", wrap=True)
        super().__init__(parent, "Make a shot list", "Add the rows", self._add, form(rows), count)
        self.objects, self.poses, self.lighting = objects, poses, lighting
        self.collection, self.count, self._keeper = collection, count, keeper
        for field in rows.values():
            field.textChanged.connect(self._show_count)
        objects.setFocus()

    def _made(self) -> ShotList:
        poses = self.poses.text().strip()
        return make_shot_list(
            self.objects.toPlainText().splitlines(),
            int(poses) if poses.isdecimal() and len(poses) < 10 else _between_commas(poses),
            _between_commas(self.lighting.text()),
            self.collection.text(),
        )

    def _show_count(self) -> None:
        try:
            made = self._made()
        except InputError as error:
            self.count.setText(error.cause)
            return
        known = len(set(made.ids) & set(self._keeper.shots.ids))
        already = f", of which the list has {known:,} already" if known else ""
        self.count.setText(f"That is {counted(len(made.rows), 'row')}{already}.")

    def _add(self) -> None:
        made = self._made()
        self._keeper.change(lambda shots: shots.with_added(made))


def _between_commas(text: str) -> list[str]:
    """Semicolons part the names if there are any, which leaves room for decimal commas."""
    return text.split(";" if ";" in text else ",")
