"""The rig's part of the project's settings."""

from typing import Any

from PySide6.QtWidgets import QCheckBox, QVBoxLayout

from ....core.rig import ROLES
from ....core.settings import MAX_GAIN, RigSettings
from ..widgets.basic import choice_box, label, number_box
from ..widgets.layouts import STRETCH, column, form, row

_CHOICES = {
    "primary": (ROLES, "The camera whose strobe triggers the other two."),
    "strobe_line": (("Line1", "Line2"), "The primary's output."),
    "trigger_line": (("Line0", "Line2", "Line3"), "The others' input. Line3 takes at most 3.6 V."),
    "edge": (("rising", "falling"), "The edge on which the others fire."),
}
SET_ON_CONNECTING = {*_CHOICES, "bandwidth_mb_per_s", "invert_strobe", "supply_3v3"}


def needs_reconnecting(before: RigSettings, after: RigSettings) -> bool:
    return any(getattr(before, name) != getattr(after, name) for name in SET_ON_CONNECTING)


class RigSettingsForm:
    def __init__(self, rig: RigSettings) -> None:
        hint = "Of all three. Calibrate again after."
        self.gain = number_box(1, MAX_GAIN, 2, " ×", hint, rig.gain)
        hint = "The longest that metering chooses."
        self.longest = number_box(0.1, 30_000, 1, " ms", hint, rig.max_exposure_us / 1000)
        hint = "For each camera. Lower it if sets are dropped."
        self.bandwidth = number_box(10, 500, 0, " MB/s", hint, rig.bandwidth_mb_per_s)
        hint = "The {} camera's exposure, over the middle one's.".format
        self.left_ratio = number_box(0.1, 10, 3, " ×", hint("left"), rig.left_exposure_ratio)
        self.right_ratio = number_box(0.1, 10, 3, " ×", hint("right"), rig.right_exposure_ratio)
        self.choices = {
            name: choice_box({one.capitalize(): one for one in values}, hint, getattr(rig, name))
            for name, (values, hint) in _CHOICES.items()
        }
        self.invert = QCheckBox("Invert the strobe")
        self.invert.setChecked(rig.invert_strobe)
        self.supply = QCheckBox("Line2 supplies 3.3 V to the pull-up")
        self.supply.setChecked(rig.supply_3v3)

    def laid_out(self) -> QVBoxLayout:
        cameras = {
            "Gain": self.gain,
            "Longest exposure": self.longest,
            "Left, right exposure": row(self.left_ratio, self.right_ratio),
            "Bandwidth": self.bandwidth,
        }
        wiring = {name.replace("_", " ").capitalize(): box for name, box in self.choices.items()}
        return column(
            label("Rig", "heading"),
            form(cameras),
            label("Rig's wiring", "heading"),
            form(wiring),
            self.invert,
            self.supply,
            STRETCH,
        )

    def values(self) -> dict[str, Any]:
        return {name: box.currentData() for name, box in self.choices.items()} | {
            "gain": self.gain.value(),
            "max_exposure_us": self.longest.value() * 1000,
            "bandwidth_mb_per_s": self.bandwidth.value(),
            "left_exposure_ratio": self.left_ratio.value(),
            "right_exposure_ratio": self.right_ratio.value(),
            "invert_strobe": self.invert.isChecked(),
            "supply_3v3": self.supply.isChecked(),
        }
