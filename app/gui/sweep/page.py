"""The Sweep page: one of four screens, above the step bar."""

from ....reconstruction.display.framing import FramePreview, PixelWindow
from ..devices.flow import InstrumentPage
from ..devices.previewer import Previewer
from ..devices.stations import SweepStation
from .connect_screen import SweepConnectScreen
from .framing_screen import FramingScreen
from .result_screens import ReviewScreen, SweepingScreen
from .steps import COMMANDS


class SweepPage(InstrumentPage):
    def __init__(self) -> None:
        connection = SweepConnectScreen()
        super().__init__(COMMANDS, connection)
        self.connection = connection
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
        self.enable_controls(False)
        self.previewer = previewer = Previewer(self.station)
        previewer.visible_window = self.visible_window
        previewer.previewed.connect(self.show_preview)
        previewer.converged.connect(self.sweeping.show_fit)
        self.framing.clipping.toggled.connect(lambda on: setattr(previewer, "mark_clipping", on))

    def enable_controls(self, enabled: bool) -> None:
        self.framing.camera.setEnabled(enabled)
        self.offer.setEnabled(enabled)

    def show_preview(self, preview: FramePreview) -> None:
        if self.step.screen == "framing":
            self.framing.show_preview(preview)
        elif self.step.screen == "sweep":
            self.sweeping.camera.view.show_preview(preview)

    def visible_window(self) -> PixelWindow | None:
        view = self.framing.view if self.step.screen == "framing" else self.sweeping.camera.view
        return view.visible_window()
