"""The Welcome page: the ways to begin and the recent projects, beside the checklist."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from ...wording import local_time
from ..devices.controller import Instrument
from ..preferences import RecentProject
from ..widgets.basic import ElidedLabel, button, label, make_exclusive, restyle, tip
from ..widgets.layouts import STRETCH, Card, card, column, row, side_panel
from ..widgets.step_bar import GO, Commands, Step, StepPage
from .checklist import ChecklistItem

COMMANDS: Commands = {"go": ("Go on", GO, "Go to the checklist's next step.")}
WAYS = {
    "simulate": ("Try the simulated bench", "Everything works, with no hardware."),
    "new_project": ("New project…", "For your own captures."),
    "project": ("Open a project…", "A folder of captures."),
    "open": ("View a file…", "A capture, maps, or another lab's images."),
    "manual": ("Read the manual (F1)", "On any screen, F1 opens its page."),
}
"""The buttons that begin something, by the name of their command in the menus."""
INSTRUMENTS = {
    "sweep": "The sweep is one camera behind a polarizer that turns. It needs a still scene.",
    "rig": "The rig is three cameras that fire at once. It also gives depth.",
}
WIDEST_PX = 1240


class ChecklistRow(Card):
    def __init__(self, number: int) -> None:
        super().__init__("row")
        self._number = number
        self.mark = label(role="mark")
        self.mark.setFixedSize(28, 28)
        self.mark.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.title, self.detail = label(role="heading"), ElidedLabel("muted")
        self.button = button("")
        self.button.setFixedWidth(120)
        texts = column(STRETCH, self.title, self.detail, STRETCH, spacing=3)
        self.setLayout(row(self.mark, texts, self.button, margin=7, spacing=12, grow={1: 1}))

    def show_item(self, item: ChecklistItem, is_next: bool) -> None:
        tone = "good" if item.is_done else "next" if is_next else ""
        restyle(self.mark, tone=tone).setText("✓" if item.is_done else str(self._number))
        restyle(self, tone="next" if is_next else "")
        self.title.setText(item.title)
        tip(self.detail, item.detail).setText(item.detail)
        self.button.setText("Show" if item.is_done and item.name != "project" else item.action)


class RecentRow(Card):
    def __init__(self, recent: RecentProject, is_open: bool) -> None:
        super().__init__("row")
        self.recent = recent
        name, place = ElidedLabel("heading"), ElidedLabel("muted")
        name.setText(recent.folder.name)
        place.setText(str(recent.folder.parent))
        when = "open now" if is_open else local_time(recent.opened_utc).split()[0]
        note = label(f"practice · {when}" if recent.devices == "simulated" else when, "muted")
        self.open_button = button("Open")
        self.open_button.setEnabled(not is_open)
        texts = column(row(name, note, grow={0: 1}), place, spacing=1)
        self.setLayout(row(texts, self.open_button, margin=5, spacing=12, grow={0: 1}))
        tip(self, str(recent.folder))

    def mouseDoubleClickEvent(self, event: QMouseEvent, /) -> None:
        self.open_button.click()


class WelcomePage(StepPage):
    way_chosen = Signal(str)
    item_chosen = Signal(str)
    recent_chosen = Signal(object)
    wants_refresh = Signal()

    def __init__(self) -> None:
        super().__init__(COMMANDS)
        self.items: list[ChecklistItem] = []
        self.rows: dict[str, ChecklistRow] = {}
        self.recent_rows: list[RecentRow] = []
        self._checklist, self._recent = column(spacing=2), column(spacing=0)
        self._no_recent = label("The projects that you open will be listed here.", "muted")
        self.ways = {
            name: button(text, partial(self.way_chosen.emit, name))
            for name, (text, _) in WAYS.items()
        }
        self.choices = {
            name: button(f"The {name}", self.wants_refresh.emit, hint)
            for name, hint in INSTRUMENTS.items()
        }
        self._about = label(role="muted")
        make_exclusive(self, self.choices.values())
        self.choices["sweep"].setChecked(True)
        self.bar.commanded.connect(lambda: self.item_chosen.emit(self._next_name()))
        self.set_screens({"connect": self._laid_out()})

    @property
    def instrument(self) -> Instrument:
        return "rig" if self.choices["rig"].isChecked() else "sweep"

    def showEvent(self, event: QShowEvent, /) -> None:
        self.wants_refresh.emit()
        super().showEvent(event)

    def show_checklist(self, items: list[ChecklistItem]) -> None:
        self.items = items
        self._about.setText(INSTRUMENTS[self.instrument])
        self.ways["simulate"].setText(
            f"Try the simulated {'rig' if self.instrument == 'rig' else 'bench'}"
        )
        for number, item in enumerate(items, 1):
            if item.name not in self.rows:
                made = self.rows[item.name] = ChecklistRow(number)
                made.button.clicked.connect(partial(self._choose_item, item.name))
                self._checklist.addWidget(made)
        following = next((item for item in items if not item.is_done), None)
        for item in items:
            self.rows[item.name].show_item(item, item is following)
        title, detail, action = "Ready for the next scene", "Every step is done.", "Capture"
        if following:
            title, detail, action = following.title, following.detail, following.action
        self.bar.reword("go", action)
        self.show_step(Step("connect", title, detail, ("go",)))

    def show_recent(self, projects: Sequence[RecentProject], open_folder: object) -> None:
        for old in self.recent_rows:
            old.hide()
            old.deleteLater()
        self.recent_rows = [RecentRow(one, one.folder == open_folder) for one in projects]
        for made in self.recent_rows:
            made.open_button.clicked.connect(partial(self._choose_recent, made.recent))
            self._recent.addWidget(made)
            made.show()  # at once, as the old rows went
        self._no_recent.setVisible(not projects)

    def _choose_item(self, name: str, _: bool = False) -> None:
        self.item_chosen.emit(name)

    def _choose_recent(self, recent: RecentProject, _: bool = False) -> None:
        self.recent_chosen.emit(recent)

    def _next_name(self) -> str:
        return next((item.name for item in self.items if not item.is_done), "capture")

    def _laid_out(self) -> QWidget:
        emblem = QLabel()
        emblem.setPixmap(QApplication.windowIcon().pixmap(56))
        about = "Polarization imaging for the lab: capture, calibrate, review and export."
        titles = column(label("Welcome to stokeslab", "display"), label(about, "muted"), spacing=0)
        ways = column(label("Begin", "title"), margin=14, spacing=6)
        for name, made in self.ways.items():
            made.setFixedWidth(190)
            ways.addLayout(row(made, label(WAYS[name][1], "muted"), spacing=12, grow={1: 1}))
        listed = side_panel(200, self._no_recent, self._recent, STRETCH)
        listed.setProperty("role", "clear")
        listed.setMinimumHeight(60)
        recent = column(label("Recent projects", "title"), listed, margin=14, grow={1: 1})
        left = column(card(ways), card(recent), spacing=12, grow={1: 1})
        heading = row(label("Your first scene, with", "title"), *self.choices.values(), STRETCH)
        steps = card(column(heading, self._about, self._checklist, margin=14, grow={2: 1}))
        body = QWidget()
        cards = row(left, steps, spacing=12, grow={0: 5, 1: 7})
        body.setLayout(column(row(emblem, titles, STRETCH, spacing=14), cards, grow={1: 1}))
        body.setMaximumSize(WIDEST_PX, 640)
        return side_panel(900, row(body))
