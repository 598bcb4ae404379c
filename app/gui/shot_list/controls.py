"""What an instrument's page shows of the shot list: its line of progress, and the row's card."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QCheckBox

from ....core.errors import InputError
from ....storage.shot_list import RowState
from ..session import Session
from ..widgets.basic import button, tip
from ..widgets.row_card import RowCard
from ..widgets.step_bar import StepPage
from .line import ListLine


class ListControls(QObject):
    def __init__(self, page: StepPage, card: RowCard, session: Session, instrument: str) -> None:
        super().__init__(page)
        self._card, self._session = card, session
        self.line = ListLine(session, instrument)
        hint = "Untick it for a capture that is not on the list."
        self.follows = tip(QCheckBox("Follow the list"), hint)
        self.follows.setChecked(True)
        self.follows.clicked.connect(self.follows.clearFocus)
        retake = page.bind(button("Retake last (R)"), "retake_row")
        self.line.add(self.follows, retake, page.bind(button("Skip (S)"), "skip_row"))
        page.add_header(self.line)
        page.controls += self.follows, card.operator
        card.operator.textEdited.connect(self._store_operator)
        session.project_changed.connect(self._show_operator)

    def show_row(self, when: str, state: RowState | None) -> None:
        """`when` is such as "Next". Without a row, the fields that describe a scene come back."""
        self._card.show_scene(state.scene if state else None)
        self.line.set_head(f"{when}: {state.title}" if state else "")

    def _show_operator(self) -> None:
        field, project = self._card.operator, self._session.project
        if project and field.text().strip() != project.record.scene.operator:
            field.setText(project.record.scene.operator)

    def _store_operator(self, text: str) -> None:
        if project := self._session.project:
            try:
                scene = dict(project.record.scene) | {"operator": text.strip()}
                self._session.change_record(scene=scene)
            except InputError as error:
                self._session.failed.emit(error)
