"""The Rig page's first screen: which cameras stand left, in the middle and right."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox

from ....core.frames import DeviceInfo
from ....core.rig import ROLES
from ....core.settings import Settings
from ..widgets.basic import button, label, row, tip
from ..widgets.device_choice import DeviceChoice

_SIMULATED = (
    "A rendered tabletop before three simulated cameras. Try everything without hardware, in the "
    "practice project. Its shots are marked as simulated."
)


class RigConnectScreen(DeviceChoice):
    cameras_wanted = Signal()
    arrived = Signal()
    """Someone has come to this screen."""

    def __init__(self) -> None:
        super().__init__()
        self.serials = {
            role: tip(QComboBox(editable=True), f"The {role} camera, as seen from behind the rig.")
            for role in ROLES
        }
        for box in self.serials.values():
            if editor := box.lineEdit():
                editor.setPlaceholderText("serial number")
        self.found = label(wrap=True)
        self.refresh_button = button("Refresh", self.cameras_wanted.emit, "Look for cameras again.")
        found_row = row(self.found, self.refresh_button)
        found_row.setStretch(0, 1)
        self.lay_out(
            "Which rig shall stokeslab use?",
            "Three synchronized FLIR cameras, named as seen from behind them.",
            {"Found": found_row, **{role.capitalize(): box for role, box in self.serials.items()}},
            _SIMULATED,
            "Use the simulated rig",
        )

    def showEvent(self, event: QShowEvent, /) -> None:
        """Cameras are looked for only once someone comes to this screen."""
        if not self.problems:  # which a new search would clear
            self.arrived.emit()

    def chosen(self) -> dict[str, str | None]:
        """As keys of the rig's settings."""
        return {
            f"{role}_serial": box.currentText().strip() or None
            for role, box in self.serials.items()
        }

    def show_settings(self, settings: Settings) -> None:
        for box, serial in zip(self.serials.values(), settings.rig.serials, strict=True):
            if serial:
                box.setCurrentText(serial)

    def show_cameras(self, cameras: Sequence[DeviceInfo]) -> None:
        """Roles without a serial are given the spare ones, which is only a guess."""
        found = sorted(camera.serial for camera in cameras)
        typed = [box.currentText().strip() for box in self.serials.values()]
        spare = [serial for serial in found if serial not in typed]
        lines = [f"{camera.model}, serial {camera.serial}" for camera in cameras]
        if spare and not all(typed):
            lines.append("The order below is a guess: cover a lens to check it.")
        self.found.setText("\n".join(lines) or "No FLIR camera")
        for box, serial in zip(self.serials.values(), typed, strict=True):
            box.clear()
            box.addItems(found)
            box.setCurrentText(serial or (spare.pop(0) if spare else ""))
