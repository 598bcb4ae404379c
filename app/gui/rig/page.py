"""The Rig page: choosing the cameras, or the live views, above the step bar."""

from ..devices.stations import RigStation
from ..widgets.step_bar import StepPage
from . import steps
from .connect_screen import RigConnectScreen
from .live_screen import LiveScreen


class RigPage(StepPage):
    def __init__(self) -> None:
        super().__init__(steps.COMMANDS)
        self.station = RigStation(self)
        self.connection = RigConnectScreen()
        self.live = LiveScreen(self.station)
        self.set_screens({"connect": self.connection, "framing": self.live})
        self.controls.append(self.live.controls)
