"""The Library page: the project's captures, counted and reviewed, one or many at a time."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from ....core.capture import SceneDescription
from ....core.wording import counted
from ....storage.entry import Entry
from ....storage.files import write_file
from ....storage.outside.options import ReadOptions
from ..backup.keeper import backup_keeper
from ..preferences import Preferences
from ..session import Session
from ..widgets import dialogs
from ..widgets.basic import ElidedLabel, button, tip
from ..widgets.layouts import STRETCH, card, column, row
from ..widgets.scene_form import ask_reason, edit_scene
from ..widgets.step_bar import Commands
from .arranging import group_key
from .browser import Browser
from .cards import CaptureCard, cards_of, table_csv
from .export_dialog import ExportDialog

COMMANDS: Commands = {
    "view": ("View", ("Return", "Enter"), "Open it in the viewer."),
    "keep": ("Keep", ("K",), "Keep the selected captures."),
    "reject": ("Reject…", ("X", "Del"), "Mark them as rejected, with a reason."),
    "unreview": ("Mark as unreviewed", ("U",), "Take back their keeping or rejection."),
    "describe": ("Describe…", ("E", "F2"), "Correct their description."),
    "resume": ("Resume", (), "Finish a partial sweep, if its scene still stands."),
    "add_rgb": ("Add its RGB frame", (), "Take the missing frame, if the scene still stands."),
    "offload": ("Offload or bring back…", (), ""),
    "burst": ("Select the whole burst", ("B",), "Widen the selection to every shot of its burst."),
    "object": ("Select the whole object", ("O",), "Widen it to every pose of its object."),
    "all": ("Select all", ("Ctrl+A",), "All that the search and the filter show."),
    "undo": ("Undo", ("Ctrl+Z",), "Take back the last decision or edit, for all its captures."),
    "look": ("Cards or table", ("T",), "Change between the two."),
}
BUTTONS = ("resume", "add_rgb", "undo", "describe", "reject", "keep", "view")
MENU = (
    ("view", "keep", "reject", "unreview", "describe"),
    ("resume", "add_rgb", "offload"),
    ("burst", "object", "all"),
    ("undo",),
)


class LibraryPage(QWidget):
    view_wanted = Signal(object)
    resume_wanted = Signal(object)
    rgb_wanted = Signal(object)
    """With the sweep's entry."""
    told = Signal(str)

    def __init__(self, session: Session, preferences: Preferences) -> None:
        super().__init__()
        self._session, self._backup = session, backup_keeper(session)
        self._can_resume = False
        self._cards: dict[Path, CaptureCard] = {}
        browser = self.browser = Browser(preferences)
        self.model, self.sheet = browser.model, browser.sheet
        self.search, self.filters = browser.search, browser.filters
        self._make_commands()
        self.count, self._hint = ElidedLabel(), ElidedLabel("muted")
        rescan = button("Refresh", session.rescan, "Find captures that other programs have added.")
        self.table_button = button("Save CSV…", self._save_table, "The captures that are shown.")
        self.export_button = button("Export…", self.export, "Make a training set of the project.")
        saving = rescan, self.table_button, self.export_button
        finding = row(self.search, *self.filters.values(), STRETCH, *saving, grow={0: 100})
        arranging = browser.grouping, browser.order, browser.reverse, *browser.looks.values()
        top = column(finding, row(self.count, *arranging, grow={0: 1}), margin=8, spacing=6)
        bottom = row(self._hint, *self.buttons.values(), margin=10, grow={0: 1})
        self.setLayout(column(card(top), browser, card(bottom), grow={1: 1}))
        for view in browser.views:
            view.doubleClicked.connect(self._on_double_click)
            view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            view.customContextMenuRequested.connect(self._show_menu)
        browser.changed.connect(self._enable_commands)
        session.entries_changed.connect(self._fill)
        self._backup.changed.connect(self._fill)
        self._fill()

    def _make_commands(self) -> None:
        slots: dict[str, Callable[[], object]] = {
            "view": lambda: self.view_wanted.emit(self._readable()[0].path),
            "keep": lambda: self._decide("kept"),
            "reject": self._reject,
            "unreview": lambda: self._decide("unreviewed"),
            "describe": self._describe,
            "resume": lambda: self.resume_wanted.emit(self._readable()[0].path),
            "add_rgb": lambda: self.rgb_wanted.emit(self._readable()[0]),
            "offload": lambda: self._backup.offload_wanted.emit([e.path for e in self._readable()]),
            "burst": lambda: self.browser.select_groups("burst"),
            "object": lambda: self.browser.select_groups("object"),
            "all": lambda: self.model.select(self._cards),
            "undo": self._undo,
            "look": self.browser.swap_look,
        }
        self.commands: dict[str, QAction] = {}
        for name, (text, keys, hint) in COMMANDS.items():
            action = self.commands[name] = QAction(text, self, autoRepeat=False, toolTip=hint)
            action.setShortcuts([QKeySequence(key) for key in keys])
            action.setShortcutVisibleInContextMenu(True)
            action.triggered.connect(lambda _=False, name=name: slots[name]())
            if name == "view":  # Enter has its own meaning in the search field and on a button
                action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            (self.browser if name == "view" else self).addAction(action)
        self.commands["undo"].setIconText("Undo")  # its text will say what it takes back
        self.buttons: dict[str, QPushButton] = {}
        for name in BUTTONS:
            text, keys, hint = COMMANDS[name]
            text += f" ({keys[0].replace('Return', 'Enter')})" if keys else ""
            role = "primary" if name == "view" else ""
            self.buttons[name] = button(text, self.commands[name].trigger, hint, role)
        self.menu = QMenu(self)
        for names in MENU:
            self.menu.addSeparator()
            self.menu.addActions([self.commands[name] for name in names])

    def event(self, event: QEvent, /) -> bool:
        """Whoever comes back to the library sees what other programs have done meanwhile."""
        if event.type() in (QEvent.Type.Show, QEvent.Type.WindowActivate) and self.isVisible():
            self._session.rescan(quietly=True)
            if event.type() == QEvent.Type.Show:
                self.browser.take_focus()
                self._enable_commands()
        return super().event(event)

    def shown_paths(self) -> list[Path]:
        """The captures that can be viewed, as they are filtered and sorted now."""
        return [card.entry.path for card in self.model.cards if card.entry.summary]

    def set_can_resume(self, can_resume: bool) -> None:
        if can_resume != self._can_resume:
            self._can_resume = can_resume
            self._enable_commands()

    def close_workers(self) -> None:
        self.sheet.thumbnails.worker.close()
        for dialog in self.findChildren(ExportDialog):
            dialog.close_worker()

    @property
    def exporting(self) -> bool:
        return any(dialog.running for dialog in self.findChildren(ExportDialog))

    def export(self) -> None:
        if project := self._session.project:
            folder = project.folder.absolute()
            shown = [d for d in self.findChildren(ExportDialog) if d.project == folder]
            dialog = shown[0] if shown else ExportDialog(self, self._session, folder)
            dialog.show()
            dialog.activateWindow()

    def export_outside(self, source: Path, reading: ReadOptions) -> None:
        ExportDialog(self, self._session, source, reading).show()

    def _readable(self) -> list[Entry]:
        return [card.entry for card in self.model.selected if card.entry.summary]

    def _fill(self) -> None:
        session, plan = self._session, self._session.set_plan
        self._cards = cards_of(session.entries, plan, self._backup.mark, self._cards)
        counts = session.counts()
        counts["all"] = len(session.entries)
        for name, choice in self.filters.items():
            choice.setText(f"{name.capitalize()}  {counts[name]:,}")
        self.export_button.setEnabled(counts["all"] > 0)
        self.filters["damaged"].setVisible(counts["damaged"] > 0)
        text = plan.summary if session.entries else ""
        tip(self.count, text).setText(text)
        self.browser.show_cards(
            self._cards,
            "This project has no captures yet."
            if session.project
            else "No project is open. Connect an instrument, or open one from the File menu.",
        )

    def _enable_commands(self) -> None:
        selected, undo_text = self.model.selected, self._session.undo_text
        readable = [card for card in selected if card.entry.summary]
        statuses = {card.entry.status for card in readable}
        only = readable[0] if len(selected) == len(readable) == 1 else None
        unfinished = {
            "resume": only and only.entry.summary and only.entry.summary.ending != "completed",
            "add_rgb": only and only.lacks_rgb and only.entry.status != "rejected",
        }
        is_away = any(card.entry.summary and card.entry.summary.offloaded for card in readable)
        for name, enabled in {
            "view": readable,
            "keep": statuses - {"kept"},
            "reject": statuses - {"rejected"},
            "unreview": statuses & {"kept", "rejected"},
            "describe": readable,
            "offload": is_away or (readable and self._backup.status.folder),
            "burst": any(one.burst for one in readable),
            "object": any(group_key(one, "object") for one in readable),
            "undo": undo_text,
            **{name: is_due and self._can_resume for name, is_due in unfinished.items()},
        }.items():
            self.commands[name].setEnabled(bool(enabled))
            if name in self.buttons:
                self.buttons[name].setEnabled(bool(enabled))
        for name, is_due in unfinished.items():
            self.buttons[name].setVisible(bool(is_due))
        self.commands["undo"].setText(f"Undo {undo_text}".strip().replace("&", "&&"))
        tip(self.buttons["undo"], undo_text and f"Undo {undo_text}.")
        self.table_button.setEnabled(bool(self.model.rows))
        self._hint.setText(self._hint_for(len(selected), any(unfinished.values())))

    def _hint_for(self, selected: int, is_unfinished: bool) -> str:
        session, shown = self._session, counted(len(self.model.cards), "capture")
        if session.unsaved > 1:
            return f"Saving: {session.unsaved:,} captures to go…"
        if is_unfinished and not self._can_resume:
            return "To finish it, have the devices connected and idle on the Sweep page."
        if session.unread:
            unread = f"Captures still to be read: {session.unread:,}."
            return f"{unread} The counts and the search lack them."
        if selected:
            return f"{selected:,} of {shown} selected."
        advice = "Shift, Ctrl or a drag selects several; a right click offers more."
        return f"{shown}. {advice}" if self.model.rows else ""

    def _on_double_click(self) -> None:
        if len(self.model.selected) == 1:
            self.commands["view"].trigger()

    def _show_menu(self, place: QPoint) -> None:
        self.browser.select_under_heading(self.browser.view.indexAt(place))
        self.menu.popup(self.browser.view.viewport().mapToGlobal(place))

    def _review(self, entries: list[Entry], **changes: object) -> None:
        self._session.review(*entries, **changes)
        self._enable_commands()

    def _undo(self) -> None:
        undo_text = self._session.undo_text
        self._session.undo()
        self._enable_commands()
        self.told.emit(f"Undone: {undo_text}.")

    def _decide(self, decision: str) -> None:
        changing = [entry for entry in self._readable() if entry.status != decision]
        self._review(changing, decision=decision, reason="")

    def _reject(self) -> None:
        """Those that are rejected already keep their own reasons."""
        entries = [entry for entry in self._readable() if entry.status != "rejected"]
        ask_reason(
            self, lambda why: self._review(entries, decision="rejected", reason=why), len(entries)
        )

    def _describe(self) -> None:
        """The form shows what the captures have in common, and only what is edited changes."""
        entries = self._readable()
        first, *others = (entry.review.scene for entry in entries if entry.review)
        shown = SceneDescription.model_validate(
            {name: one for name, one in first if all(getattr(s, name) == one for s in others)}
        )

        def save(scene: SceneDescription) -> None:
            if changed := {name: value for name, value in scene if value != getattr(shown, name)}:
                self._review(entries, scene=changed)

        edit_scene(self, shown, save, len(entries))

    def _save_table(self) -> None:
        assert self._session.project
        folder, cards = self._session.project.folder, self.model.cards
        if path := dialogs.ask_where_to_save(self, folder.parent / f"{folder.name}-captures.csv"):
            self._session.disk.submit(
                lambda: write_file(path, table_csv(cards), overwrite=True),
                lambda _: self.told.emit(f"Saved {counted(len(cards), 'capture')} in {path}"),
            )
