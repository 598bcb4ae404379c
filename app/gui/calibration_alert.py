"""Saying that a connected instrument is not calibrated, or due for a check.

It gets a band on its own page, and a badge on all.
"""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QPushButton

from .calibrate.due import DueChecks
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


@dataclass(frozen=True)
class CalibrationCall:
    """What the band and the badge say."""

    title: str
    detail: str
    action: str
    tone: str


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

    def show_call(self, call: CalibrationCall) -> None:
        restyle(self.title, tone=call.tone).setText(call.title)
        tip(self.detail, call.detail).setText(call.detail)
        self.action_button.setText(call.action)
        restyle(self, tone=call.tone).show()


class CalibrationAlert(QObject):
    changed = Signal()
    wizard_wanted = Signal(str)

    def __init__(self, sweep: SweepFlow, rig: RigFlow, session: Session, due: DueChecks) -> None:
        super().__init__(session)
        self._flows: dict[Instrument, SweepFlow | RigFlow] = {"sweep": sweep, "rig": rig}
        self._rig, self._session, self._due = rig, session, due
        self._lacking: set[Instrument] = set()
        self._put_off: dict[Instrument, CalibrationCall | None] = {}
        self.bands = {name: CalibrationBand() for name in self._flows}
        self.badges: dict[Instrument, QPushButton] = {}
        for name, flow in self._flows.items():
            ask = partial(self.wizard_wanted.emit, name)
            later = partial(self._postpone, name)
            self.badges[name] = button("", ask, role="badge")
            self.badges[name].hide()
            flow.page.add_header(band := self.bands[name])
            band.action_button.clicked.connect(lambda _=False, ask=ask: ask())
            band.later_button.clicked.connect(lambda _=False, later=later: later())
            flow.page.step_changed.connect(self._refresh)
            flow.devices.state_changed.connect(self._refresh)
        due.changed.connect(self._refresh)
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
        """Only this call is put off: another day's, or a failed check's, shows again."""
        self._put_off[instrument] = self._call_for(instrument)
        self._refresh()

    def _call_for(self, name: Instrument) -> CalibrationCall | None:
        if name in self._lacking:
            return CalibrationCall(
                "Not calibrated", CONSEQUENCES[name], f"Calibrate the {name}", "bad"
            )
        if due := self._due.of(name):
            tone = "bad" if due.failed else "warn"
            return CalibrationCall("Check due", due.text, f"Check the {name}", tone)
        return None

    def _refresh(self) -> None:
        known = {"sweep": self._flows["sweep"].devices.in_use, "rig": self._rig.is_read_back}
        lacking: set[Instrument] = {
            name for name in self._flows if known[name] and not self.is_calibrated(name)
        }
        is_new, self._lacking = lacking != self._lacking, lacking
        calls: dict[Instrument, CalibrationCall] = {
            name: call for name in self._flows if (call := self._call_for(name))
        }
        # The top bar has room for one badge: the graver one.
        gravest = min(calls, key=lambda name: calls[name].tone != "bad", default=None)
        for name, flow in self._flows.items():
            call, badge = calls.get(name), self.badges[name]
            badge.setVisible(name == gravest)
            if call:
                tip(restyle(badge, tone=call.tone), f"{call.detail} Click to put that right.")
                who = "Both" if len(lacking) > 1 else name.capitalize()
                badge.setText(f"{who} {call.title.lower()}")
            if call and call != self._put_off.get(name) and flow.page.step.screen == "framing":
                self.bands[name].show_call(call)
            else:
                self.bands[name].hide()
        if is_new:
            self.changed.emit()
