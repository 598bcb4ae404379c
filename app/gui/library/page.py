"""The Library page: the project's captures, searched and counted."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from ....storage.project import Entry
from ....storage.shot_file import Shot
from ...wording import local_time
from ..session import Session
from ..widgets.basic import STRETCH, button, card, column, label, plain_tip, row, tip
from ..widgets.scene_form import ask_reason, edit_scene
from .export_dialog import ExportDialog
from .sheet import PATH_ROLE, CardDelegate, describe

FILTERS = ("all", "kept", "rejected", "partial", "unreviewed", "damaged")


class LibraryPage(QWidget):
    view_wanted = Signal(object)
    resume_wanted = Signal(object)
    undo_wanted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._can_resume = False
        self.search = tip(
            QLineEdit(clearButtonEnabled=True),
            "Words from the name, description, notes, date or reason for rejection.",
        )
        self.search.setPlaceholderText("Search")
        self.search.setMinimumSize(260, 28)
        self.search.textChanged.connect(self._filter)
        self.filters: dict[str, QPushButton] = {}
        group = QButtonGroup(self)
        for name in FILTERS:
            self.filters[name] = button("", self._filter, f"Show {name} captures.")
            self.filters[name].setCheckable(True)
            group.addButton(self.filters[name])
        self.filters["all"].setChecked(True)

        self.sheet = QListWidget()
        self.sheet.setProperty("role", "sheet")
        self.sheet.setViewMode(QListWidget.ViewMode.IconMode)
        self.sheet.setMovement(QListWidget.Movement.Static)
        self.sheet.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.sheet.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.sheet.setUniformItemSizes(True)
        self.sheet.setSpacing(6)
        self.cards = CardDelegate(self.sheet, self._entry_at)
        self.sheet.setItemDelegate(self.cards)
        self.sheet.itemSelectionChanged.connect(self._enable_buttons)
        self.sheet.itemActivated.connect(self._view)
        self.empty = label(role="muted")
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)

        self.buttons = {
            "undo": button("Undo", self.undo_wanted.emit, "Take back the last decision or edit."),
            "describe": button("Describe…", self._describe, "Correct the scene's description."),
            "resume": button(
                "Resume",
                lambda: self.resume_wanted.emit(self._selected_path()),
                "Finish a partial sweep whose scene still stands. The devices must be idle.",
            ),
            "reject": button("Reject…", self._reject, "Mark it as rejected, with a reason."),
            "keep": button("Keep", lambda: self._review(decision="kept", reason="")),
            "view": button("View", self._view, "Open it in the viewer.", "primary"),
        }
        self._hint = label(role="muted")
        rescan = button("Refresh", session.rescan, "Find captures that other programs have added.")
        self.export_button = button("Export…", self.export, "Make a training set of the project.")
        top = row(
            self.search, *self.filters.values(), STRETCH, rescan, self.export_button, margin=8
        )
        bottom = row(self._hint, STRETCH, *self.buttons.values(), margin=10)
        layout = column(card(top), self.sheet, self.empty, card(bottom))
        layout.setStretch(1, 1)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        session.entries_changed.connect(self._fill)
        self._fill()

    def set_can_resume(self, can_resume: bool) -> None:
        self._can_resume = can_resume
        self._enable_buttons()

    def close_workers(self) -> None:
        self.cards.thumbnails.worker.close()
        for dialog in self.findChildren(ExportDialog):
            dialog.close_worker()

    @property
    def exporting(self) -> bool:
        return any(dialog.running for dialog in self.findChildren(ExportDialog))

    def export(self) -> None:
        if self._session.project:
            dialog = self.findChild(ExportDialog) or ExportDialog(self, self._session)
            dialog.show()
            dialog.activateWindow()

    def _entry_at(self, index: Any) -> Entry | None:
        return self._session.entries.get(Path(index.data(PATH_ROLE)))

    def _selected(self) -> Entry | None:
        shown = [item for item in self.sheet.selectedItems() if not item.isHidden()]
        return self._entry_at(shown[0]) if shown else None

    def _selected_path(self) -> Path | None:
        return entry.path if (entry := self._selected()) else None

    def _fill(self) -> None:
        selected, scrolled = self._selected_path(), self.sheet.verticalScrollBar().value()
        self.sheet.clear()
        for entry in reversed(self._session.entries.values()):
            item = QListWidgetItem(self.sheet)
            item.setData(PATH_ROLE, str(entry.path))
            notes = entry.review.scene.notes[:500] if entry.review else ""
            found = (finding.message for finding in entry.findings or ())
            lines = entry.path.name, *describe(entry), *found, notes
            item.setToolTip(plain_tip("\n".join(lines).strip()))
            item.setSelected(entry.path == selected)
        counts = self._session.counts()
        counts["all"] = len(self._session.entries)
        for name, choice in self.filters.items():
            choice.setText(f"{name.capitalize()}  {counts[name]}")
        self.export_button.setEnabled(counts["all"] > 0)
        self.filters["damaged"].setVisible(counts["damaged"] > 0)
        self._filter()
        self.sheet.verticalScrollBar().setValue(scrolled)

    def _filter(self) -> None:
        wanted = next(name for name, choice in self.filters.items() if choice.isChecked())
        words, shown = self.search.text().casefold().split(), 0
        for item in map(self.sheet.item, range(self.sheet.count())):
            entry = self._entry_at(item)
            assert entry
            text = _searchable(entry) if words else ""
            matches = wanted in ("all", entry.status) and all(word in text for word in words)
            item.setHidden(not matches)
            shown += matches
        self.sheet.setVisible(shown > 0)
        self.empty.setVisible(not shown)
        self.empty.setText(
            "No capture matches."
            if self._session.entries
            else "This project has no captures yet."
            if self._session.project
            else "No project is open. Connect an instrument, or open one from the File menu."
        )
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        entry = self._selected()
        status = entry.status if entry else "damaged"
        readable = status != "damaged"
        unfinished = bool(entry and entry.capture and entry.capture.ending != "completed")
        for name, enabled in {
            "undo": bool(self._session.undoable),
            "describe": readable,
            "resume": unfinished and self._can_resume,
            "reject": readable and status != "rejected",
            "keep": readable and status != "kept",
            "view": readable,
        }.items():
            self.buttons[name].setEnabled(enabled)
        self._hint.setText("" if entry else "Select a capture, or double-click one to view it.")

    def _view(self) -> None:
        self.view_wanted.emit(self._selected_path())

    def _review(self, **changes: object) -> None:
        if (entry := self._selected()) and entry.capture:
            self._session.review(entry.capture, **changes)

    def _reject(self) -> None:
        ask_reason(self, lambda reason: self._review(decision="rejected", reason=reason))

    def _describe(self) -> None:
        if (entry := self._selected()) and entry.review:
            edit_scene(self, entry.review.scene, lambda scene: self._review(scene=scene))


def _searchable(entry: Entry) -> str:
    parts = [entry.path.name]
    if entry.capture and entry.review:
        parts += [local_time(entry.capture.header.created_utc), entry.review.reason]
        parts.append("shot" if isinstance(entry.capture, Shot) else "sweep")
        parts += ["ground truth"] * entry.has_truth
        parts += [text for _, text in entry.review.scene]
    return " ".join(parts).casefold()
