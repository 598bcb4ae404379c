"""The Rig page: choosing the cameras, or the live views, above the step bar."""

from ..stations import RigStation
from ..widgets.step_bar import Step, StepPage
from . import steps
from .connect_stage import RigConnectStage
from .live_stage import LiveStage


class RigPage(StepPage):
    def __init__(self) -> None:
        super().__init__(steps.COMMANDS)
        self.station = RigStation(self)
        self.connection = RigConnectStage()
        self.live = LiveStage(self.station)
        self.set_stages({"connect": self.connection, "framing": self.live})

    def show_step(self, step: Step) -> None:
        self.live.controls.setEnabled("shoot" in step.commands)
        super().show_step(step)
