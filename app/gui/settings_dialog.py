"""The project's settings that are not set while framing."""

from typing import Any

from PySide6.QtWidgets import QCheckBox, QLayout, QLineEdit, QWidget

from ...core.settings import MAX_BRACKET
from .rig.settings_form import RigSettingsForm
from .session import Session
from .widgets.basic import choice_box, label, number_box, tip
from .widgets.dialogs import FormDialog
from .widgets.layouts import STRETCH, LayoutItem, align_labels, column, form, row

MAINS_HZ = {"50 Hz": 50, "60 Hz": 60, "The lamp does not flicker": 0}
ADDRESSES = {digit: digit for digit in "0123456789ABCDEF"}
KEEP_CLEAN = {"With a shot list": "list", "Always": "always", "Never": "never"}
UNMEASURED = -1
_CALIBRATED = (
    "Sweeps take the dark level, the zero and the sense from the calibration in force.\n"
    "The zero and the sense above hold only without one."
)


def _side(sections: dict[str, dict[str, Any]], last: QWidget) -> QLayout:
    items: list[LayoutItem] = []
    for title, rows in sections.items():
        items += label(title, "heading"), form(rows)
    return column(*items, last, STRETCH)


class SettingsDialog(FormDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        assert session.project
        self._session = session
        record, settings = session.project.record, session.settings
        sweep, mount, camera = settings.sweep, settings.mount, settings.camera
        listed = sweep.angles if isinstance(sweep.angles, tuple) else (sweep.angles,)
        self.prefix = tip(QLineEdit(record.name_prefix), "Letters, digits, spaces and hyphens.")
        self.goal = number_box(1, 1e6, 0, " kept", "How many the project aims at.", record.goal)
        hint = "When a capture with no flaw is kept without your being asked."
        self.keep_clean = choice_box(KEEP_CLEAN, hint, record.keep_clean)
        self.angles = tip(
            QLineEdit(", ".join(f"{angle:.10g}" for angle in listed)),
            "A count, spread over 180°; a list in degrees, as 0, 45, 90; or START:STOP:STEP.",
        )
        self.order = choice_box(
            {"Sequential": "sequential", "Interleaved": "interleaved"},
            "Interleaved takes a little longer, but drift fakes no polarization, and a sweep "
            "stopped early covers the half turn.",
            sweep.order,
        )
        self.settle = number_box(0, 60_000, 0, " ms", "The wait after each move.", sweep.settle_ms)
        hint = "Metering prefers whole mains periods, to cancel flicker."
        self.mains = choice_box(MAINS_HZ, hint, sweep.mains_hz)
        hint = "The share of pixels that metering lets clip."
        self.clipped = number_box(0, 20, 3, " %", hint, 100 * sweep.clipped_share)
        hint = "A second frame of this many times the exposure at each angle, for dark surfaces."
        self.bracket = number_box(1, MAX_BRACKET, 1, " ×", hint, sweep.bracket)
        self.bracket.setSpecialValueText("off")
        self.rgb = QCheckBox("Take an RGB frame without the polarizer")
        self.rgb.setChecked(sweep.rgb)
        hint = "The mount's bus address; it leaves the factory as 0."
        self.address = choice_box(ADDRESSES, hint, mount.address.upper())
        hint = "The motor's share of the time. Its maker advises 40."
        self.duty = number_box(5, 60, 0, " %", hint, 100 * mount.duty_cycle)
        hint = "The mount's angle at which the polarizer now lies along the image's rows."
        self.zero = number_box(-360, 360, 2, "°", hint, mount.zero_deg)
        self.clockwise = QCheckBox("Rising angles turn clockwise in the image")
        self.clockwise.setChecked(mount.clockwise)
        hint = "Past this, metering raises the gain, unless a calibration holds it."
        self.longest = number_box(0.1, 60_000, 1, " ms", hint, camera.max_exposure_us / 1000)
        black_dn = UNMEASURED if camera.black_dn is None else camera.black_dn
        hint = "The mean of a capped frame."
        self.black = number_box(UNMEASURED, 65535, 1, " counts", hint, black_dn)
        self.black.setSpecialValueText("as the camera reports")
        self.rig = RigSettingsForm(settings.rig)
        project_rows = {
            "Names start with": self.prefix,
            "Goal": self.goal,
            "Keep clean captures": self.keep_clean,
        }
        sweep_rows = {
            "Angles": self.angles,
            "Order": self.order,
            "Bracket": self.bracket,
            "Settling time": self.settle,
            "Mains frequency": self.mains,
        }
        camera_rows = {
            "Longest exposure": self.longest,
            "Glints may clip": self.clipped,
            "Dark level": self.black,
        }
        mount_rows = {
            "Bus address": self.address,
            "Duty cycle": self.duty,
            "Polarizer's zero": self.zero,
        }
        left = _side({"Project": project_rows, "Sweep": sweep_rows}, self.rgb)
        right = _side({"Sweep's camera": camera_rows, "Mount": mount_rows}, self.clockwise)
        rig = self.rig.laid_out()
        for side in (left, right, rig):
            align_labels(side)
        body: list[LayoutItem] = [row(left, right, rig, spacing=28)]
        if sweep.calibration:
            self.black.setEnabled(False)
            body.append(label(_CALIBRATED, "muted"))
        super().__init__(parent, "Project settings", "Save", self._save, *body)

    def _save(self) -> None:
        black_dn = self.black.value()
        sections = {
            "sweep": {
                "angles": self.angles.text(),
                "order": self.order.currentData(),
                "settle_ms": self.settle.value(),
                "mains_hz": self.mains.currentData(),
                "clipped_share": self.clipped.value() / 100,
                "bracket": self.bracket.value(),
                "rgb": self.rgb.isChecked(),
            },
            "mount": {
                "address": self.address.currentText(),
                "duty_cycle": self.duty.value() / 100,
                "zero_deg": self.zero.value(),
                "clockwise": self.clockwise.isChecked(),
            },
            "camera": {
                "max_exposure_us": self.longest.value() * 1000,
                "black_dn": None if black_dn < 0 else black_dn,
            },
            "rig": self.rig.values(),
        }
        self._session.settings.changed(**sections)  # so that nothing is saved unless all is right
        self._session.change_record(
            name_prefix=self.prefix.text().strip(),
            goal=self.goal.value(),
            keep_clean=self.keep_clean.currentData(),
        )
        self._session.change_settings(**sections)
