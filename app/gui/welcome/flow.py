"""Keeps the Welcome page true to the project and the devices, and leads on from its checklist."""

from collections.abc import Mapping

from PySide6.QtCore import QObject, Signal

from ..calibration_alert import CalibrationAlert
from ..devices.controller import Controller, Instrument
from ..launcher import Launcher
from ..preferences import Preferences
from ..session import Session
from ..shot_list.keeper import list_keeper
from .checklist import BenchFacts, checklist
from .page import WelcomePage


class WelcomeFlow(QObject):
    command_wanted = Signal(str)
    """The name of a command in the menus."""
    object_wanted = Signal(str)
    """The operator wants to name the object, on this instrument's page."""

    def __init__(
        self,
        page: WelcomePage,
        controllers: Mapping[Instrument, Controller],
        session: Session,
        launcher: Launcher,
        alert: CalibrationAlert,
        preferences: Preferences,
    ) -> None:
        super().__init__(page)
        self._page, self._controllers, self._session = page, controllers, session
        self._launcher, self._alert, self._preferences = launcher, alert, preferences
        self._listed: object = None
        page.choices[launcher.last_instruments[0]].setChecked(True)
        page.way_chosen.connect(self._begin)
        page.item_chosen.connect(self._lead_to)
        for name, devices in controllers.items():
            devices.connected.connect(lambda name=name: page.choices[name].setChecked(True))
            devices.state_changed.connect(self.refresh)
        for signal in (
            page.wants_refresh,
            session.project_changed,
            session.entries_changed,
            launcher.project_opened,
            alert.changed,
        ):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        page, session, instrument = self._page, self._session, self._page.instrument
        if not page.isVisible():
            return
        facts = BenchFacts(
            is_practice=self._launcher.is_practice,
            is_connected=self._controllers[instrument].bench is not None,
            is_calibrated=self._alert.is_calibrated(instrument),
            has_shot_list=bool(list_keeper(session).shots.rows),
        )
        for name in ("simulate", "new_project", "project"):
            page.ways[name].setEnabled(not self._launcher.busy)
        page.show_checklist(checklist(instrument, session.project, session.entries.values(), facts))
        listed = self._preferences.recent_projects(), session.project and session.project.folder
        if listed != self._listed:
            self._listed = listed
            page.show_recent(*listed)

    def _begin(self, way: str) -> None:
        if way == "simulate":
            name = self._page.instrument
            way = name if self._controllers[name].simulator else f"simulate_{name}"
        self.command_wanted.emit(way)

    def _lead_to(self, item: str) -> None:
        instrument = self._page.instrument
        devices, counts = self._controllers[instrument], self._session.counts()
        commands = {"project": "new_project", "calibrate": f"calibrate_{instrument}"}
        if self._launcher.is_practice and not devices.simulator:
            commands["connect"] = f"simulate_{instrument}"
        if counts["unreviewed"] and not (devices.under_review or devices.is_busy):
            commands["keep"] = "library"
        self.command_wanted.emit(commands.get(item, instrument))
        if item == "describe" and devices.is_ready:
            self.object_wanted.emit(instrument)
