"""The bar that always says what is happening, and offers only what can be done next."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QHideEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QProgressBar, QPushButton, QStackedWidget, QWidget

from .basic import ElidedLabel, button, label, restyle, show_text, tip
from .layouts import Card, column, row
from .notice import Notice

Screen = Literal["connect", "framing", "sweep", "review", "run"]
GO = ("Space", "F5")
"""The keys of whichever command moves the work on. F5 works while a text field has the focus."""

Commands = dict[str, tuple[str, tuple[str, ...], str]]
"""A page's commands by name, each with its text, its keys and its tooltip."""
HAND = "Do it for me", ("H",), "A simulated hand moves the polarizer, and confirms."
RECONNECT = "Reconnect", GO, "Open the devices again."
LIST_COMMANDS: Commands = {
    "shot_list": ("Shot list…", ("L",), "Import or make a list, and take each scene for one key."),
    "retake_row": (
        "Retake the last row",
        ("R",),
        "Reject its capture, and open the row again.",
    ),
    "skip_row": ("Skip this scene", ("S",), "Leave it out. The shot list can bring it back."),
    "anew": ("Start it anew", ("N",), "Reject what was begun of this scene."),
}


@dataclass(frozen=True)
class Step:
    """What a page shows now. `running` is set while the devices are busy; `share` is 0 to 1."""

    screen: Screen
    title: str
    detail: str = ""
    commands: tuple[str, ...] = ()
    tone: str = ""
    running: bool = False
    share: float | None = None
    advised: str = ""
    """A command that takes the space bar from the one that usually has it."""
    aside: tuple[str, ...] = ()
    """Commands whose keys work, but whose buttons stand elsewhere on the page."""


class StepBar(Card):
    commanded = Signal(str)

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.setMinimumHeight(76)
        self.title = ElidedLabel("title")
        self.detail = label(wrap=True)
        self.progress = QProgressBar(textVisible=False, maximum=1000)
        layout = row(column(self.title, self.detail, self.progress, spacing=3), grow={0: 1})
        layout.setContentsMargins(14, 8, 14, 8)
        layout.addSpacing(12)
        self.commands: dict[str, QAction] = {}
        self.buttons: dict[str, QPushButton] = {}
        self._described, self._advised = dict(commands), ""
        for name, (text, _, hint) in commands.items():
            action = self.commands[name] = QAction(text, self, autoRepeat=False, visible=False)
            action.setIconText(text)  # its name in the list of keys, however it is reworded
            action.setToolTip(hint)
            action.triggered.connect(lambda _=False, name=name: self.commanded.emit(name))
            if name != "meter":  # its button stands among the camera's controls
                self.buttons[name] = button(text, partial(self.click, action), hint)
                layout.addWidget(restyle(self.buttons[name], large=True))
        self.setLayout(layout)
        self._assign_keys()

    def hint(self, name: str) -> str:
        return self._described[name][2]

    def reword(self, name: str, text: str) -> None:
        """Give a command another text, on its button and in its menu."""
        if text != self._described[name][0]:
            self._described[name] = text, *self._described[name][1:]
            self.commands[name].setText(text)
            self._assign_keys()

    def click(self, action: QAction) -> None:
        if focused := self.window().focusWidget():
            focused.clearFocus()  # commits what is being typed, and gives the space bar back
        action.trigger()

    def _assign_keys(self) -> None:
        for name, (text, keys, _) in self._described.items():
            if name == self._advised:
                keys = (*GO, *(key for key in keys if key not in GO))
            elif self._advised:
                keys = tuple(key for key in keys if key not in GO) or keys
            self.commands[name].setShortcuts([QKeySequence(key) for key in keys])
            if made := self.buttons.get(name):
                role = "primary" if keys[0] == GO[0] else ""
                restyle(made, role=role).setText(f"{text} ({keys[0]})")

    def show_step(self, step: Step, keys_active: bool) -> None:
        if step.advised != self._advised:
            self._advised = step.advised
            self._assign_keys()
        self.title.setText(step.title)
        show_text(self.detail, step.detail)
        self.progress.setVisible(step.share is not None)
        self.progress.setValue(round(1000 * (step.share or 0)))
        restyle(self, tone=step.tone)
        for name, action in self.commands.items():
            # A hidden action is disabled too, and its menu leaves it out.
            action.setVisible(keys_active and name in (*step.commands, *step.aside))
        for name, made in self.buttons.items():
            made.setVisible(name in step.commands)


class StepPage(QWidget):
    """A page that shows one of its screens above the step bar, starting with `connect`."""

    step_changed = Signal()

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.bar = StepBar(commands)
        self.addActions(list(self.bar.commands.values()))
        self.offer = Notice()
        self.step = Step("connect", "")
        self.controls: list[QWidget] = [self.offer]
        """The widgets that work only while the devices are ready."""
        self._screens: dict[Screen, QWidget] = {}
        self._stack = QStackedWidget()
        self._column = column(self.offer, self._stack, self.bar, grow={1: 1})
        self.setLayout(self._column)

    def add_header(self, widget: QWidget) -> None:
        self._column.insertWidget(0, widget)

    def bind(self, made: QPushButton, name: str) -> QPushButton:
        """Make a button outside the bar stand for one of its commands."""
        action = self.bar.commands[name]
        made.clicked.connect(lambda: self.bar.click(action))
        action.enabledChanged.connect(made.setEnabled)
        made.setEnabled(action.isEnabled())
        return tip(made, self.bar.hint(name))

    def set_screens(self, screens: dict[Screen, QWidget]) -> None:
        self._screens = screens
        for screen in screens.values():
            self._stack.addWidget(screen)
        self.show_step(self.step)

    def show_step(self, step: Step) -> None:
        arrived, self.step = step.screen != self.step.screen, step
        self._stack.setCurrentWidget(self._screens[step.screen])
        self._screens["connect"].setEnabled(not step.running)
        self.bar.setVisible(bool(step.title))
        self.bar.show_step(step, self.isVisible())
        if arrived and self.isVisible():
            self.setFocus()  # not a text field, which would swallow the space bar
        self.step_changed.emit()

    def showEvent(self, event: QShowEvent, /) -> None:
        self.bar.show_step(self.step, True)
        self.setFocus()

    def hideEvent(self, event: QHideEvent, /) -> None:
        """On another page, the space bar must not start a sweep, nor Esc stop one."""
        self.bar.show_step(self.step, False)
