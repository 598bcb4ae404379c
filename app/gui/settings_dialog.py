"""The project's settings that are not set while framing."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from .rig.settings_form import RigSettingsForm
from .session import Session
from .widgets.basic import STRETCH, Item, align_labels, column, form, label, number_box, row, tip
from .widgets.dialogs import FormDialog

MAINS_HZ = {"50 Hz": 50, "60 Hz": 60, "The lamp does not flicker": 0}
ORDERS = ("sequential", "interleaved")
UNMEASURED = -1
_CALIBRATED = (
    "Sweeps take the dark level, the zero and the sense from the calibration in force.\n"
    "The zero and the sense above hold for the rig's ground truth."
)


class SettingsDialog(FormDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        assert session.project
        self._session = session
        record, settings = session.project.record, session.settings
        sweep, mount, camera = settings.sweep, settings.mount, settings.camera
        listed = sweep.angles if isinstance(sweep.angles, tuple) else (sweep.angles,)
        self.prefix = tip(QLineEdit(record.name_prefix), "Letters, digits, spaces and hyphens.")
        self.goal = number_box(1, 1e6, 0, " kept", "How many kept captures the project aims at.")
        self.angles = tip(
            QLineEdit(", ".join(f"{angle:.10g}" for angle in listed)),
            "A count, spread over 180°; a list in degrees, as 0, 45, 90; or START:STOP:STEP.",
        )
        self.order = tip(
            QComboBox(),
            "Interleaved takes a little longer, but drift fakes no polarization, and a sweep "
            "stopped early covers the half turn.",
        )
        self.order.addItems([order.capitalize() for order in ORDERS])
        self.order.setCurrentIndex(ORDERS.index(sweep.order))
        self.settle = number_box(0, 60_000, 0, " ms", "The wait after each move, in milliseconds.")
        self.mains = tip(QComboBox(), "Metering prefers whole mains periods, to cancel flicker.")
        self.mains.addItems(list(MAINS_HZ))
        self.mains.setCurrentIndex(list(MAINS_HZ.values()).index(sweep.mains_hz))
        self.clipped = number_box(0, 20, 3, " %", "The share of pixels that metering lets clip.")
        self.rgb = QCheckBox("Take an RGB frame without the polarizer")
        self.rgb.setChecked(sweep.rgb)
        self.address = tip(QComboBox(), "The mount's bus address; it leaves the factory as 0.")
        self.address.addItems(list("0123456789ABCDEF"))
        self.address.setCurrentText(mount.address.upper())
        self.duty = number_box(
            5, 60, 0, " %", "The motor's share of the time. Its maker advises 40."
        )
        self.zero = number_box(
            -360,
            360,
            2,
            "°",
            "The mount's angle at which the polarizer lies along the image's rows.",
        )
        self.clockwise = QCheckBox("Rising angles turn clockwise in the image")
        self.clockwise.setChecked(mount.clockwise)
        self.longest = number_box(
            0.1,
            60_000,
            1,
            " ms",
            "Past this, metering raises the gain, unless a calibration holds it.",
        )
        self.black = number_box(UNMEASURED, 65535, 1, " counts", "The mean of a capped frame.")
        self.black.setSpecialValueText("as the camera reports")
        self.rig = RigSettingsForm(settings.rig)
        for box, value in {
            self.goal: record.goal,
            self.settle: sweep.settle_ms,
            self.clipped: 100 * sweep.clipped_share,
            self.duty: 100 * mount.duty_cycle,
            self.zero: mount.zero_deg,
            self.longest: camera.max_exposure_us / 1000,
            self.black: UNMEASURED if camera.black_dn is None else camera.black_dn,
        }.items():
            box.setValue(value)
        left = column(
            label("Project", "heading"),
            form({"Names start with": self.prefix, "Goal": self.goal}),
            label("Sweep", "heading"),
            form(
                {
                    "Angles": self.angles,
                    "Order": self.order,
                    "Settling time": self.settle,
                    "Mains frequency": self.mains,
                }
            ),
            self.rgb,
            STRETCH,
        )
        exposure = {"Longest exposure": self.longest, "Glints may clip": self.clipped}
        right = column(
            label("Sweep's camera", "heading"),
            form(exposure | {"Dark level": self.black}),
            label("Mount", "heading"),
            form(
                {
                    "Bus address": self.address,
                    "Duty cycle": self.duty,
                    "Polarizer's zero": self.zero,
                }
            ),
            self.clockwise,
            STRETCH,
        )
        rig = self.rig.laid_out()
        for side in (left, right, rig):
            align_labels(side)
        body: list[Item] = [row(left, right, rig, spacing=28)]
        if sweep.calibration:
            self.black.setEnabled(False)
            body.append(label(_CALIBRATED, "muted"))
        super().__init__(parent, "Project settings", "Save", self._save, *body)

    def _save(self) -> None:
        black_dn = self.black.value()
        sections = {
            "sweep": {
                "angles": self.angles.text(),
                "order": ORDERS[self.order.currentIndex()],
                "settle_ms": self.settle.value(),
                "mains_hz": MAINS_HZ[self.mains.currentText()],
                "clipped_share": self.clipped.value() / 100,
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
        self._session.change_record(name_prefix=self.prefix.text().strip(), goal=self.goal.value())
        self._session.change_settings(**sections)
