"""The settings of the turntable and of a plug-in operator."""

from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from ...core.settings import Settings
from ...drivers.registry import OPERATORS, TURNTABLES
from .widgets.basic import choice_box, number_box, tip
from .widgets.device_choice import DriverChoice


class AccessoryForm:
    def __init__(self, settings: Settings) -> None:
        table = settings.turntable
        self.make = DriverChoice(TURNTABLES)
        self.make.show_driver(table.driver)
        self.port = tip(QLineEdit(table.port or ""), "Leave it empty if both stages share one bus.")
        self.port.setPlaceholderText("the mount's")
        addresses = {"none": None} | {digit: digit for digit in "0123456789ABCDEF"}
        hint = "With neither an address nor a port, there is no turntable."
        self.address = choice_box(addresses, hint, table.address and table.address.upper())
        hint = "Of 430° a second. A slow stage may stall; on a fast one the object may slide."
        self.speed = number_box(25, 100, 0, " %", hint, table.speed_percent)
        hint = "The wait after each turn, for an object that wobbles."
        self.settle = number_box(0, 60_000, 0, " ms", hint, table.settle_ms)
        self.operator = DriverChoice(OPERATORS)
        self.operator.insertItem(0, "none", "")
        self.operator.show_driver(settings.operator.driver)
        tip(self.operator, "A plug-in for a lamp or a polarizer changer. It opens on connecting.")

    def table_rows(self) -> dict[str, QWidget]:
        make: dict[str, QWidget] = {"Make": self.make} if self.make.count() > 1 else {}
        return make | {
            "Bus address": self.address,
            "Port": self.port,
            "Speed": self.speed,
            "Settling time": self.settle,
        }

    def values(self) -> dict[str, dict[str, Any]]:
        table = {
            "driver": self.make.currentData(),
            "port": self.port.text().strip() or None,
            "address": self.address.currentData(),
            "speed_percent": round(self.speed.value()),
            "settle_ms": self.settle.value(),
        }
        return {"turntable": table, "operator": {"driver": self.operator.currentData()}}
