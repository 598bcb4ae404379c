"""The Library page: the project's captures, searched and counted."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from ....core.capture import SceneDescription
from ....storage.entry import Entry
from ...wording import local_time
from ..session import Session
from ..widgets.basic import button, label, make_exclusive, plain_tip, tip
from ..widgets.layouts import STRETCH, card, column, row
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
        self._cards: dict[Path, tuple[Entry, QListWidgetItem]] = {}
        hint = "Words from the name, description, notes, date or reason for rejection."
        self.search = tip(QLineEdit(clearButtonEnabled=True, placeholderText="Search"), hint)
        self.search.setMinimumSize(260, 28)
        self.search.textChanged.connect(self._filter)
        self.filters = {
            name: button("", self._filter, f"Show {name} captures.") for name in FILTERS
        }
        make_exclusive(self, self.filters.values())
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
        self.setLayout(column(card(top), self.sheet, self.empty, card(bottom), grow={1: 1, 2: 1}))
        session.entries_changed.connect(self._fill)
        self._fill()

    def event(self, event: QEvent, /) -> bool:
        """Whoever comes back to the library sees what other programs have done meanwhile."""
        if event.type() in (QEvent.Type.Show, QEvent.Type.WindowActivate) and self.isVisible():
            self._session.rescan(quietly=True)
        return super().event(event)

    def shown_paths(self) -> list[Path]:
        """The captures that can be viewed, as they are filtered now."""
        cards = self._cards.values()
        return [entry.path for entry, item in cards if entry.summary and not item.isHidden()]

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
        if project := self._session.project:
            shown = [d for d in self.findChildren(ExportDialog) if d.project == project.folder]
            dialog = shown[0] if shown else ExportDialog(self, self._session)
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
        """Only the cards that changed are touched, since there may be thousands."""
        selected, scrolled = self._selected_path(), self.sheet.verticalScrollBar().value()
        entries, earlier, self._cards = self._session.entries, self._cards, {}
        if list(earlier) != [path for path in reversed(entries) if path in earlier]:
            self.sheet.clear()
            earlier = {}
        for place, (path, entry) in enumerate(reversed(entries.items())):
            shown, item = earlier.get(path, (None, None))
            if item is None:
                item = QListWidgetItem()
                item.setData(PATH_ROLE, str(path))
                self.sheet.insertItem(place, item)
                if path == selected:
                    item.setSelected(True)
            if shown is not entry:
                item.setToolTip(_tip(entry))
            self._cards[path] = entry, item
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
        for entry, item in self._cards.values():
            text = _searchable(entry) if words else ""
            matches = wanted in ("all", entry.status) and all(word in text for word in words)
            if item.isHidden() == matches:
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
        unfinished = bool(entry and entry.summary and entry.summary.ending != "completed")
        for name, enabled in {
            "undo": bool(self._session.undoable),
            "describe": readable,
            "resume": unfinished and self._can_resume,
            "reject": readable and status != "rejected",
            "keep": readable and status != "kept",
            "view": readable,
        }.items():
            self.buttons[name].setEnabled(enabled)
        hint = "" if entry else "Select a capture, or double-click one to view it."
        if unread := self._session.unread:
            hint = f"Captures still to be read: {unread:,}. The counts and the search lack them."
        self._hint.setText(hint)

    def _view(self) -> None:
        if path := self._selected_path():
            self.view_wanted.emit(path)

    def _review(self, **changes: object) -> None:
        if (entry := self._selected()) and entry.summary:
            self._session.review(entry, **changes)

    def _reject(self) -> None:
        ask_reason(self, lambda reason: self._review(decision="rejected", reason=reason))

    def _describe(self) -> None:
        if not ((entry := self._selected()) and entry.review):
            return
        shown = entry.review.scene

        def save(scene: SceneDescription) -> None:
            changed = {name: value for name, value in scene if value != getattr(shown, name)}
            self._session.review(entry, scene=changed)

        edit_scene(self, shown, save)


def _tip(entry: Entry) -> str:
    notes = entry.review.scene.notes[:500] if entry.review else ""
    found = (finding.message for finding in entry.findings or ())
    return plain_tip("\n".join((entry.path.name, *describe(entry), *found, notes)).strip())


def _searchable(entry: Entry) -> str:
    parts = [entry.path.name]
    if entry.summary and entry.review:
        parts += [local_time(entry.summary.created_utc), entry.review.reason, entry.summary.kind]
        parts.append("ground truth" if entry.has_truth else "")
        parts += entry.review.scene.texts().values()
    return " ".join(parts).casefold()
