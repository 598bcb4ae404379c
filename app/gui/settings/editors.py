"""The widget for each kind of setting, behind one way to read and to fill it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from ....drivers.registry import Registry
from ..widgets.basic import choice_box, number_box
from ..widgets.device_choice import DriverChoice
from .fields import NumberRange, SettingField


@dataclass(frozen=True)
class SettingEditor:
    widget: QWidget
    read: Callable[[], Any]
    show: Callable[[Any], object]
    edited: SignalInstance


def editor_for(field: SettingField) -> SettingEditor:
    takes = field.takes
    if isinstance(takes, NumberRange):
        return _number_editor(takes)
    if isinstance(takes, Registry):
        makes = DriverChoice(takes)
        return SettingEditor(makes, makes.currentData, makes.show_driver, makes.currentIndexChanged)
    if isinstance(takes, Mapping):
        box, values = choice_box(takes), [str(value).lower() for value in takes.values()]
        return SettingEditor(
            box,
            box.currentData,
            lambda value: box.setCurrentIndex(values.index(str(value).lower())),
            box.currentIndexChanged,
        )
    if takes is bool:
        tick = QCheckBox(field.label)
        return SettingEditor(tick, tick.isChecked, tick.setChecked, tick.toggled)
    line = QLineEdit()
    line.setMinimumHeight(26)
    return SettingEditor(
        line,
        lambda: line.text().strip(),
        lambda value: line.setText(_as_text(value)),
        line.textChanged,
    )


def _number_editor(limits: NumberRange) -> SettingEditor:
    box = number_box(limits.low, limits.high, limits.decimals, limits.unit, "")
    box.setSpecialValueText(limits.lowest_text)

    def read() -> float | None:
        box.interpretText()  # what is still being typed
        return None if limits.lowest_is_none and box.value() < 0 else box.value() / limits.scale

    def show(value: float | None) -> None:
        box.setValue(limits.low if value is None else value * limits.scale)

    return SettingEditor(box, read, show, box.valueChanged)


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(f"{number:.10g}" for number in value)
    return "" if value is None else str(value)
