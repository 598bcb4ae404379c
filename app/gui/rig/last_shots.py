"""Keeping or rejecting the Rig page's last shot, or all those of its last burst."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....storage.entry import Entry
from ..devices.pose_counter import pose_counter
from ..session import Session
from ..widgets.basic import restyle, show_text
from ..widgets.scene_form import ask_reason
from .live_screen import LiveScreen


class LastShots(QObject):
    changed = Signal()

    def __init__(self, screen: LiveScreen, session: Session) -> None:
        super().__init__(screen)
        self._screen, self._session = screen, session
        self._paths: list[Path] = []
        self._may_keep_themselves: set[Path] = set()
        self._is_free = False
        session.opened.connect(self._forget)
        session.entries_changed.connect(self._keep_clean_ones)
        session.entries_changed.connect(self._show)
        self._show()

    @property
    def commands(self) -> tuple[str, ...]:
        """Those that would change something."""
        statuses = {entry.status for entry in self._entries}
        offered = {"keep": statuses - {"kept"}, "reject": statuses - {"rejected"}}
        return tuple(name for name, others in offered.items() if others)

    def set_shots(
        self, paths: Sequence[Path], is_listed: bool = False, by_campaign: bool = False
    ) -> None:
        """Shots for a row of the list leave the pose alone. A campaign decides on its own."""
        self._paths, self._is_free = list(paths), not is_listed
        keeps = ("always", "list") if is_listed else ("always",)
        project = self._session.project
        if project and project.record.keep_clean in keeps and not by_campaign:
            self._may_keep_themselves.update(paths)
            self._keep_clean_ones()
        self._show()

    def keep(self) -> None:
        entries = self._entries
        self._decide(entries, "kept", "")
        if self._is_free and entries and (review := entries[-1].review):
            pose_counter(self._session).advance(review.scene)

    def reject(self) -> None:
        entries = self._entries

        def reject(reason: str) -> None:
            self._decide(entries, "rejected", reason)
            if self._is_free and entries and (review := entries[-1].review):
                pose_counter(self._session).take_back(review.scene)

        ask_reason(self._screen, reject)

    @property
    def _entries(self) -> list[Entry]:
        """None of a burst until all are listed, so that no decision misses one."""
        found = [self._session.entries.get(path) for path in self._paths]
        return [entry for entry in found if entry and entry.review] if all(found) else []

    def _decide(self, entries: Sequence[Entry], decision: str, reason: str) -> None:
        self._may_keep_themselves -= {entry.path for entry in entries}
        self._session.review(*entries, decision=decision, reason=reason)

    def _keep_clean_ones(self) -> None:
        for path in list(self._may_keep_themselves):
            if (entry := self._session.entries.get(path)) and entry.verdict:
                self._may_keep_themselves.discard(path)
                if (entry.verdict, entry.status) == ("keep", "unreviewed"):
                    self._decide([entry], "kept", "")

    def _forget(self) -> None:
        self._may_keep_themselves.clear()
        self.set_shots([])

    def _show(self) -> None:
        entries, screen = self._entries, self._screen
        statuses = [entry.status for entry in entries]
        facts = [f"A burst of {len(entries)}"] if len(entries) > 1 else []
        for status in ("kept", "rejected"):
            if count := statuses.count(status):
                facts.append(status if count == len(entries) else f"{count} {status}")
        flawed = sum(entry.verdict in ("check", "retake") for entry in entries)
        if flawed and len(entries) > 1:
            facts.append(f"{flawed} flawed")
        show_text(screen.decision, ", ".join(facts).capitalize())
        restyle(screen.decision, tone="warn" if flawed and len(entries) > 1 else "")
        self.changed.emit()
