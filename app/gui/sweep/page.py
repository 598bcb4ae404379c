"""The Sweep page: one of four screens, above the step bar."""

from ....reconstruction.display.framing import FramePreview, PixelWindow
from ..devices.previewer import Previewer
from ..devices.stations import SweepStation
from ..widgets.step_bar import StepPage
from .connect_screen import SweepConnectScreen
from .framing_screen import FramingScreen
from .result_screens import ReviewScreen, SweepingScreen
from .steps import COMMANDS


class SweepPage(StepPage):
    def __init__(self) -> None:
        super().__init__(COMMANDS)
        self.connection = SweepConnectScreen()
        self.station = SweepStation(self)
        self.framing = FramingScreen()
        self.sweeping = SweepingScreen()
        self.review = ReviewScreen()
        self.set_screens(
            {
                "connect": self.connection,
                "framing": self.framing,
                "sweep": self.sweeping,
                "review": self.review,
            }
        )
        self.controls.append(self.framing.camera)
        self.previewer = previewer = Previewer(self.station)
        previewer.visible_pixels = self.visible_pixels
        previewer.previewed.connect(self.show_preview)
        previewer.converged.connect(self.sweeping.show_fit)
        self.framing.clipping.toggled.connect(lambda on: setattr(previewer, "mark_clipping", on))

    def show_preview(self, preview: FramePreview) -> None:
        if self.step.screen == "framing":
            self.framing.show_preview(preview)
        elif self.step.screen == "sweep":
            self.sweeping.camera.view.show_preview(preview)

    def visible_pixels(self) -> PixelWindow | None:
        view = self.framing.view if self.step.screen == "framing" else self.sweeping.camera.view
        return view.visible_pixels()
