"""Keeping track of which connected instrument is due for a check."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial

from PySide6.QtCore import QObject, Signal

from ....acquisition.wizards.opening import open_wizard
from ....calibration.steps.due import DueCheck, working_day
from ..devices.controller import Controller, Instrument
from ..session import Session


class DueChecks(QObject):
    """It asks the files again whenever the devices, the calibration or the day have changed."""

    changed = Signal()

    def __init__(self, controllers: Mapping[Instrument, Controller], session: Session) -> None:
        super().__init__(session)
        self._controllers, self._session = controllers, session
        self._due: dict[Instrument, DueCheck | None] = dict.fromkeys(controllers)
        self._asked_for: dict[Instrument, object] = {}
        for name, devices in controllers.items():
            # Any sweep may lose the zero or find it, whereas a shot changes nothing.
            devices.state_changed.connect(partial(self.refresh, name, again=name == "sweep"))
            session.project_changed.connect(partial(self.refresh, name))  # every few seconds

    def of(self, instrument: Instrument) -> DueCheck | None:
        return self._due[instrument]

    def refresh(self, instrument: Instrument, again: bool = False) -> None:
        """With `again`, the files are read even if nothing seems to have changed."""
        devices, project = self._controllers[instrument], self._session.project
        in_force = getattr(self._session.settings, instrument).calibration
        if again:
            self._asked_for.pop(instrument, None)
        if not (project and in_force and (bench := devices.bench)):
            self._asked_for[instrument] = None
            self._adopt(instrument, None, None)
            return
        wanted = id(bench), project.folder, in_force, working_day(datetime.now())
        if devices.is_idle and wanted != self._asked_for.get(instrument):
            self._asked_for[instrument] = wanted
            adopt = partial(self._adopt, instrument, wanted)
            self._session.disk.submit(
                lambda: open_wizard(bench, project).due_check(),
                adopt,
                lambda _: adopt(None),  # the page that needs the file says what is wrong with it
                key=("due", instrument),
            )

    def _adopt(self, instrument: Instrument, asked_for: object, due: DueCheck | None) -> None:
        if asked_for == self._asked_for.get(instrument) and due != self._due[instrument]:
            self._due[instrument] = due
            self.changed.emit()
