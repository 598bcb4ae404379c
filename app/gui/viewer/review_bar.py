"""The viewer's bar for a capture of the open project: keep, reject, and step to its neighbours."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QPushButton

from ....storage.entry import Entry
from ..library.sheet import STATUS_TONES
from ..session import Session
from ..widgets.basic import ElidedLabel, button, label, restyle, tip
from ..widgets.layouts import Card, row
from ..widgets.scene_form import ask_reason
from ..widgets.step_bar import Commands

COMMANDS: Commands = {
    "previous": ("Previous (←)", ("Left", "PgUp"), "The capture before it in the library."),
    "next": ("Next (→)", ("Right", "PgDown"), "The capture after it in the library."),
    "undo": ("Undo (Ctrl+Z)", ("Ctrl+Z",), "Take back the last decision, and show its capture."),
    "reject": ("Reject… (X)", ("X", "Del"), "Reject it with a reason, and show the next."),
    "keep": ("Keep (K)", ("K",), "Keep it, and show the next."),
}
_ARROWS = Qt.Key.Key_Left, Qt.Key.Key_Right


class ReviewBar(Card):
    stepped = Signal(object)
    """The path of the capture to show."""

    def __init__(self, session: Session, library_order: Callable[[], list[Path]]) -> None:
        super().__init__()
        self._session, self._library_order = session, library_order
        self._order: list[Path] = []
        self._wanted: Path | None = None
        self._shown: Path | None = None
        self._is_stepping = False
        slots: dict[str, Callable[[], object]] = {
            "previous": lambda: self._step(-1),
            "next": lambda: self._step(1),
            "undo": self._undo,
            "reject": self._reject,
            "keep": self._keep,
        }
        self.commands: dict[str, QAction] = {}
        self.buttons: dict[str, QPushButton] = {}
        for name, (text, keys, hint) in COMMANDS.items():
            action = self.commands[name] = QAction(text, self, autoRepeat=False, toolTip=hint)
            action.setShortcuts([QKeySequence(key) for key in keys])
            action.triggered.connect(lambda _=False, name=name: slots[name]())
            action.setIconText(text.partition(" (")[0])  # for the list of keys
            self.addAction(action)
            self.buttons[name] = button(text, action.trigger, hint)
        self.place, self.status, self.about = label(role="muted"), label(), ElidedLabel()
        restyle(self.status, role="heading")
        previous, following, *deciding = self.buttons.values()
        texts = self.place, self.status, self.about
        self.setLayout(row(previous, following, *texts, *deciding, margin=6, grow={4: 1}))
        session.entries_changed.connect(self._refresh)
        self._refresh()

    def expect(self, path: Path) -> None:
        """A file is being opened. Nothing can be decided until it is on the screen."""
        self._wanted = path.absolute()
        if not self._is_stepping:
            # Fixed now, so that a capture keeps its place when a decision filters it out.
            self._order = self._library_order()
        self._refresh()

    def follow(self, path: Path) -> None:
        """This capture, or the maps of it, are now on the screen."""
        self._wanted = self._shown = path.absolute()
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent, /) -> bool:
        """Installed on a control that needs the arrow keys while it has the focus."""
        is_asked = event.type() == QEvent.Type.ShortcutOverride
        if is_asked and isinstance(event, QKeyEvent) and event.key() in _ARROWS:
            event.accept()
        return False

    def _entry(self) -> Entry | None:
        is_on_screen = self._shown is not None and self._shown == self._wanted
        entry = self._session.entries.get(self._shown) if self._shown and is_on_screen else None
        return entry if entry and entry.summary else None

    def _step(self, by: int) -> None:
        assert self._wanted
        if 0 <= (place := self._order.index(self._wanted) + by) < len(self._order):
            self._go_to(self._order[place])

    def _go_to(self, path: Path) -> None:
        self._is_stepping = True
        self.stepped.emit(path)
        self._is_stepping = False

    def _decide(self, entry: Entry, decision: str, reason: str = "") -> None:
        self._session.review(entry, decision=decision, reason=reason)
        if entry.path == self._wanted:
            self._step(1)

    def _keep(self) -> None:
        if entry := self._entry():
            self._decide(entry, "kept")

    def _reject(self) -> None:
        if entry := self._entry():
            ask_reason(self, lambda reason: self._decide(entry, "rejected", reason))

    def _undo(self) -> None:
        """The capture comes back on the screen, so that nothing is undone unseen."""
        if (undone := self._session.undo()) and undone.path != self._wanted:
            self._go_to(undone.path)

    def _refresh(self) -> None:
        entries, wanted = self._session.entries, self._wanted
        self.setVisible(wanted in entries)
        if wanted is None or wanted not in entries:
            return
        if wanted not in self._order:
            self._order = self._library_order()
        order = self._order if wanted in self._order else list(reversed(entries))
        self._order = order = [path for path in order if path in entries]
        place, entry = order.index(wanted), self._entry()
        for name, enabled in {
            "previous": place > 0,
            "next": place + 1 < len(order),
            "undo": self._session.undoable,
            "reject": entry,
            "keep": entry,
        }.items():
            self.commands[name].setEnabled(bool(enabled))
            self.buttons[name].setEnabled(bool(enabled))
        undo_text = self._session.undo_text
        tip(self.buttons["undo"], undo_text and f"Undo {undo_text}.")
        self.place.setText(f"{place + 1:,} of {len(order):,}")
        status, about = entries[wanted].status, [wanted.stem]
        restyle(self.status, tone=STATUS_TONES.get(status, "")).setText(status.capitalize())
        if review := entries[wanted].review:
            about += review.scene.object, review.scene.pose, review.scene.lighting, review.reason
        if status in ("kept", "unreviewed") and (why := self._session.set_plan.reasons.get(wanted)):
            about.append(f"not exported: {why}")
        self.about.setText(" ".join(" · ".join(filter(None, about)).split()))
