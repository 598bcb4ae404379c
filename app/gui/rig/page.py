"""The Rig page: choosing the cameras, or the live views, above the step bar."""

from ..devices.flow import InstrumentPage
from ..devices.stations import RigStation
from . import steps
from .connect_screen import RigConnectScreen
from .live_screen import LiveScreen


class RigPage(InstrumentPage):
    def __init__(self) -> None:
        connection = RigConnectScreen()
        super().__init__(steps.COMMANDS, connection)
        self.station = RigStation(self)
        self.connection = connection
        self.live = LiveScreen(self.station)
        self.set_screens({"connect": self.connection, "framing": self.live})

    def enable_controls(self, enabled: bool) -> None:
        self.live.controls.setEnabled(enabled)
