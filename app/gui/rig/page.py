"""The Rig page: choosing the cameras, or the live views, above the step bar."""

from ..capture.step_bar import StepPage
from ..stations import RigStation
from . import steps
from .connect_stage import RigConnectStage
from .views import ThreeViews


class RigPage(StepPage):
    def __init__(self) -> None:
        super().__init__(steps.COMMANDS)
        self.station = RigStation(self)
        self.connection = RigConnectStage()
        self.live = ThreeViews(self.station)
        self.set_stages({"connect": self.connection, "framing": self.live})
