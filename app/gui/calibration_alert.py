"""Saying that a connected instrument is not calibrated: a band on its page, a badge on all."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QPushButton

from .devices.controller import Instrument
from .rig.flow import RigFlow
from .session import Session
from .sweep.flow import SweepFlow
from .widgets.basic import ElidedLabel, button, label, restyle, tip
from .widgets.layouts import Card, row

CONSEQUENCES = {
    "sweep": "Angles of polarization count from the mount's home, not from the image's rows.",
    "rig": "Shots are kept raw, with no polarization or depth until they are reprocessed.",
}


class CalibrationBand(Card):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.detail = label(role="heading"), ElidedLabel()
        self.action_button = button("")
        self.later_button = button("Later", hint="Hide this band until a project is opened again.")
        items = self.title, self.detail, self.action_button, self.later_button
        layout = row(*items, spacing=10, grow={1: 1})
        layout.setContentsMargins(12, 4, 8, 4)
        self.setLayout(layout)
        self.hide()

    def show_call(self, title: str, detail: str, action: str, tone: str) -> None:
        restyle(self.title, tone=tone).setText(title)
        tip(self.detail, detail).setText(detail)
        self.action_button.setText(action)
        restyle(self, tone=tone).show()


class CalibrationAlert(QObject):
    changed = Signal()
    wizard_wanted = Signal(str)

    def __init__(self, sweep: SweepFlow, rig: RigFlow, session: Session) -> None:
        super().__init__(session)
        self._flows: dict[Instrument, SweepFlow | RigFlow] = {"sweep": sweep, "rig": rig}
        self._rig, self._session = rig, session
        self._lacking: set[Instrument] = set()
        self._put_off: set[Instrument] = set()
        self.bands = {name: CalibrationBand() for name in self._flows}
        self.badges: dict[Instrument, QPushButton] = {}
        for name, flow in self._flows.items():
            ask = partial(self.wizard_wanted.emit, name)
            text, hint = (
                f"{name.capitalize()} not calibrated",
                f"{CONSEQUENCES[name]} Click to calibrate.",
            )
            self.badges[name] = button(text, ask, hint, role="badge")
            self.badges[name].hide()
            flow.page.add_header(band := self.bands[name])
            band.action_button.clicked.connect(lambda _=False, ask=ask: ask())
            band.later_button.clicked.connect(lambda _=False, name=name: self._postpone(name))
            flow.page.step_changed.connect(self._refresh)
            flow.devices.state_changed.connect(self._refresh)
        session.opened.connect(self._put_off.clear)
        session.project_changed.connect(self._refresh)

    def is_calibrated(self, instrument: Instrument) -> bool:
        """A sweep's typed zero counts. A connected rig's calibration counts only if it fits."""
        settings = self._session.settings
        if instrument == "sweep":
            mount = settings.mount
            return bool(settings.sweep.calibration or mount.zero_deg or mount.clockwise)
        return bool(self._rig.calibration if self._rig.is_read_back else settings.rig.calibration)

    def _postpone(self, instrument: Instrument) -> None:
        self._put_off.add(instrument)
        self._refresh()

    def _refresh(self) -> None:
        known = {"sweep": self._flows["sweep"].devices.in_use, "rig": self._rig.is_read_back}
        lacking: set[Instrument] = {
            name for name in self._flows if known[name] and not self.is_calibrated(name)
        }
        for name, flow in self._flows.items():
            self.badges[name].setVisible(name in lacking)
            if name in lacking - self._put_off and flow.page.step.screen == "framing":
                action = f"Calibrate the {name}"
                self.bands[name].show_call("Not calibrated", CONSEQUENCES[name], action, "bad")
            else:
                self.bands[name].hide()
        if lacking != self._lacking:
            self._lacking = lacking
            self.changed.emit()
