"""Has a wizard's live frames judged against its staging, for as long as somebody looks."""

import time

from PySide6.QtCore import QObject, QTimer, Signal

from ....acquisition.wizards.rig import RigWizard
from ....acquisition.wizards.sweep import SweepWizard
from ....calibration.staging.glimpse import Readiness
from ....core.checks import Check
from ....core.control import NO_CONTROL, RunControl
from ....core.errors import StokeslabError
from ....core.operator import Target
from ..devices.controller import Controller
from ..devices.stations import RigStation, SweepStation
from ..workers import Worker

POLL_MS = 100
LEAST_REST_S = 0.3
"""The judge rests this long after each glimpse, or as long as that one took."""
EitherWizard = RigWizard | SweepWizard


class LiveJudge(QObject):
    judged = Signal(object)
    """The `Readiness` of the wizard's present staging."""

    def __init__(self, station: RigStation) -> None:
        super().__init__(station)
        self._worker = Worker("judge", self)  # it ends with the station
        self._followed: tuple[Controller, EitherWizard] | None = None
        self._next_s = 0.0
        self._has_placed = False
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._pull)

    def follow(self, devices: Controller, wizard: EitherWizard) -> None:
        if self._followed == (devices, wizard):
            return
        self.leave()
        self._followed, station = (devices, wizard), devices.station

        def look(control: RunControl) -> None:
            if station.bench is not wizard.bench:
                return
            if isinstance(station, RigStation):
                if taken := station.newest_set:
                    wizard.glimpses.look(taken.frames, taken.sensor, control)
            elif isinstance(station, SweepStation) and station.newest_frame and station.sensor:
                wizard.glimpses.look([station.newest_frame], station.sensor, control)

        station.after_grab = look
        self._timer.start()

    def leave(self) -> None:
        """Stop judging, and put the exposure, the mount and the simulated scene back."""
        if self._followed:
            devices, wizard = self._followed
            devices.station.after_grab = None
            self.take_away()
            if devices.bench is wizard.bench:  # it may be another by the time that this runs
                devices.station.run(
                    lambda bench: bench is wizard.bench and wizard.glimpses.rest(),
                    lambda _: devices.follow_settings(must_reopen=False),  # reads them back
                    devices.station.lost.emit,
                )
            self._followed = None
            self._timer.stop()

    def place(self, target: Target) -> None:
        """Have the simulated hand put a target up, until `take_away` or `leave`."""
        if self._followed and self._followed[0].simulator:
            hand, self._has_placed = self._followed[1].bench.operator, target.kind != "scene"
            self._followed[0].station.submit(lambda: hand.show(target, NO_CONTROL))

    def take_away(self) -> None:
        if self._has_placed:
            self.place(Target("scene"))

    def forget_placed(self) -> None:
        self._has_placed = False

    def _pull(self) -> None:
        if not self._followed or time.monotonic() < self._next_s:
            return
        glimpses = self._followed[1].glimpses
        if not (newest := glimpses.take_newest()) or not (judge := newest[0].judge):
            return
        start_s, self._next_s = time.monotonic(), float("inf")

        def deliver(readiness: Readiness) -> None:
            now_s = time.monotonic()
            self._next_s = now_s + max(LEAST_REST_S, now_s - start_s)
            if self._followed and self._followed[1].glimpses.staging is newest[0]:
                self.judged.emit(readiness)

        def give_up(error: StokeslabError) -> None:
            deliver(Readiness((Check(name="Not judged", status="absent", detail=error.cause),)))

        self._worker.submit(lambda: judge(newest[1]), deliver, give_up)
