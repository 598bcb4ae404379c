"""The switch that lays the previous pose over the live view."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox

from ....acquisition.sweep.previous_pose import previous_pose, read_ghost
from ....core.frames import Region
from ....reconstruction.display.ghost import Ghost
from ....storage.entry import Entry
from ..session import Session
from ..widgets.basic import label, show_text, tip
from ..widgets.image_view import ImageView


class GhostSwitch(QCheckBox):
    """While it is on, it follows the project's sweeps, and names its ghost on the view."""

    changed = Signal()

    def __init__(self, view: ImageView) -> None:
        super().__init__("Ghost")
        tip(self, "Let this object's last sweep, or else the project's, show through the view.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.live_region: Region | None = None
        self._entry: Entry | None = None
        self._ghost: Ghost | None = None
        self.caption = label()
        self.caption.setParent(view)
        self.caption.setStyleSheet("background: rgba(0, 0, 0, 170); color: white; padding: 3px;")
        self.caption.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.caption.hide()

    @property
    def ghost(self) -> Ghost | None:
        return self._ghost and self.live_region and replace(self._ghost, live=self.live_region)

    def follow(self, session: Session) -> None:
        for signal in (self.toggled, session.entries_changed, session.project_changed):
            signal.connect(lambda *_: self._look_up(session))

    def _look_up(self, session: Session) -> None:
        entry, project = None, session.project
        if project and self.isChecked():
            entry = previous_pose(session.entries.values(), project.record.scene.object)
        if entry is None:
            self._entry = None
            self._adopt(None, None, "No earlier sweep to show" if self.isChecked() else "")
        elif not self._entry or (entry.path, entry.review) != (
            self._entry.path,
            self._entry.review,
        ):
            assert entry.review
            self._entry, scene = entry, entry.review.scene
            name = "  ·  ".join(filter(None, (entry.path.stem, scene.object, scene.pose)))
            session.disk.submit(
                lambda: read_ghost(entry),
                lambda ghost: self._adopt(entry, ghost, f"Ghost of {name}"),
                lambda _: self._adopt(entry, None, f"{entry.path.stem} cannot be read"),
                key="ghost",
            )

    def _adopt(self, entry: Entry | None, ghost: Ghost | None, caption: str) -> None:
        if entry is self._entry and (ghost is not self._ghost or caption != self.caption.text()):
            self._ghost = ghost
            show_text(self.caption, caption)
            self.caption.adjustSize()
            self.changed.emit()
