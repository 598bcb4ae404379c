"""Rows, columns, forms and cards."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from .basic import label

BoxT = TypeVar("BoxT", bound=QBoxLayout)
STRETCH = None
LayoutItem = QWidget | QLayout | None
Growth = Mapping[int, int] | None
"""The shares of a layout's spare room, by the index of the item."""


def _filled(
    box: BoxT, items: Iterable[LayoutItem], margin: int, spacing: int, grow: Growth
) -> BoxT:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    for index, share in (grow or {}).items():
        box.setStretch(index, share)
    return box


def row(*items: LayoutItem, margin: int = 0, spacing: int = 8, grow: Growth = None) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing, grow)


def column(
    *items: LayoutItem, margin: int = 0, spacing: int = 8, grow: Growth = None
) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing, grow)


def form(rows: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(6)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in rows.items():
        layout.addRow(label(name, "muted"), field)
    return layout


def align_labels(layout: QLayout | QWidget) -> None:
    """Give the forms in a layout or a widget one label width, so that their fields line up."""
    labels = [
        name
        for each in layout.findChildren(QFormLayout)
        for index in range(each.rowCount())
        if (item := each.itemAt(index, QFormLayout.ItemRole.LabelRole)) and (name := item.widget())
    ]
    for name in labels:
        name.setMinimumWidth(max(other.sizeHint().width() for other in labels))


class Card(QFrame):
    def __init__(self, role: str = "card") -> None:
        super().__init__()
        self.setProperty("role", role)


def card(layout: QLayout, role: str = "card") -> QFrame:
    frame = Card(role)
    frame.setLayout(layout)
    return frame


def placeholder_card(*lines: QLabel) -> QFrame:
    """A few centred lines, for a page that has nothing to show yet."""
    for line in lines:
        line.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return card(column(STRETCH, *lines, STRETCH))


def side_panel(width: int, *cards: LayoutItem) -> QScrollArea:
    """A column of cards, which scrolls on a screen too short for it."""
    content = QWidget()
    content.setLayout(column(*cards))
    area = QScrollArea(widgetResizable=True)
    area.setWidget(content)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setMinimumWidth(width)
    area.resize(width, 100)
    return area
