"""Labels, buttons and boxes. Text is always plain, since much of it is the user's own."""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QButtonGroup, QComboBox, QDoubleSpinBox, QLabel, QPushButton, QWidget

WidgetT = TypeVar("WidgetT", bound=QWidget)


def restyle(widget: WidgetT, **properties: object) -> WidgetT:
    """Set properties that the theme's style sheet selects on."""
    for name, value in properties.items():
        if widget.property(name) != value:
            widget.setProperty(name, value)
            widget.style().unpolish(widget)
            widget.style().polish(widget)
    return widget


def tip(widget: WidgetT, text: str) -> WidgetT:
    widget.setToolTip(plain_tip(text))
    return widget


def plain_tip(text: str) -> str:
    return f"<p>{html.escape(text)}</p>".replace("\n", "<br>") if text else ""


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


def show_text(line: QLabel, text: str) -> None:
    """Set a label that takes no room while it is empty."""
    line.setText(text)
    line.setVisible(bool(text))


class ElidedLabel(QLabel):
    """A label that shortens its text to fit, so that a long name never widens the window."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent, /) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def button(
    text: str, on_click: Callable[[], object] | None = None, hint: str = "", role: str = ""
) -> QPushButton:
    """A button that a click does not focus, so that the space bar keeps its own meaning."""
    made = tip(QPushButton(text), hint)
    made.setProperty("role", role)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def make_exclusive(parent: QWidget, buttons: Iterable[QPushButton]) -> None:
    """Make buttons checkable, one at a time."""
    group = QButtonGroup(parent)
    for one in buttons:
        one.setCheckable(True)
        group.addButton(one)


def choice_box(options: Mapping[str, object], hint: str = "", value: object = None) -> QComboBox:
    """A drop-down list of values by their text; `currentData` is the chosen value."""
    box = tip(QComboBox(), hint)
    for text, one in options.items():
        box.addItem(text, one)
        if one == value:
            box.setCurrentIndex(box.count() - 1)
    return box


def number_box(
    low: float, high: float, decimals: int, unit: str, hint: str, value: float = 0
) -> QDoubleSpinBox:
    box = QDoubleSpinBox(decimals=decimals, suffix=unit)
    box.setKeyboardTracking(False)
    box.setRange(low, high)
    box.setValue(value)
    box.setMinimumHeight(26)
    return tip(box, hint)


def show_value(box: QDoubleSpinBox, value: float) -> None:
    """Set a box without its taking that for an edit."""
    with QSignalBlocker(box):
        box.setValue(value)
