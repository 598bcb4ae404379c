"""Labels, buttons and layouts. Text is always plain, since much of it is the user's own."""

import html
from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

WidgetT = TypeVar("WidgetT", bound=QWidget)
BoxT = TypeVar("BoxT", bound=QBoxLayout)
STRETCH = None
Item = QWidget | QLayout | None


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
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    return made


class ElidedLabel(QLabel):
    """Gives way when room is short, so that a long name never widens the window."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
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
    text: str, on_click: Callable[[], object], hint: str = "", role: str = ""
) -> QPushButton:
    """A click leaves the focus alone, so that the space bar keeps its own meaning."""
    made = tip(QPushButton(text), hint)
    made.setProperty("role", role)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: on_click())
    return made


def number_box(low: float, high: float, decimals: int, unit: str, hint: str) -> QDoubleSpinBox:
    box = tip(QDoubleSpinBox(), hint)
    box.setDecimals(decimals)
    box.setRange(low, high)
    box.setSuffix(unit)
    box.setKeyboardTracking(False)
    box.setMinimumHeight(26)
    return box


def _filled(box: BoxT, items: tuple[Item, ...], margin: int, spacing: int) -> BoxT:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box


def row(*items: Item, margin: int = 0, spacing: int = 8) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: Item, margin: int = 0, spacing: int = 8) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def form(rows: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(6)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in rows.items():
        layout.addRow(label(name, "muted"), field)
    return layout


def align_labels(layout: QLayout) -> None:
    """Give the forms in a layout one label width, so that their fields line up."""
    labels = [
        name
        for each in layout.findChildren(QFormLayout)
        for index in range(each.rowCount())
        if (item := each.itemAt(index, QFormLayout.ItemRole.LabelRole)) and (name := item.widget())
    ]
    for name in labels:
        name.setMinimumWidth(max(other.sizeHint().width() for other in labels))


def card(layout: QLayout, role: str = "card") -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def side_panel(width: int, *cards: Item) -> QScrollArea:
    """A column of cards, which scrolls on a screen too short for it."""
    content = QWidget()
    content.setLayout(column(*cards))
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setMinimumWidth(width)
    area.resize(width, 100)
    return area
