"""The Sweep page: one of four screens, above the step bar."""

from ....reconstruction.display.framing import FramePreview, Window
from ..widgets.step_bar import COMMANDS, Step, StepPage
from .connect_screen import SweepConnectScreen
from .framing_screen import FramingScreen, show_frame
from .result_screens import ReviewScreen, SweepingScreen


class SweepPage(StepPage):
    def __init__(self) -> None:
        super().__init__(COMMANDS)
        self.connection = SweepConnectScreen()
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

    def show_step(self, step: Step) -> None:
        self.framing.camera.setEnabled("start" in step.commands)
        self.offer.setEnabled("start" in step.commands)
        super().show_step(step)

    def show_preview(self, preview: FramePreview) -> None:
        if self.step.screen == "framing":
            self.framing.show_preview(preview)
        elif self.step.screen == "sweep":
            show_frame(self.sweeping.camera.view, preview)

    def visible_window(self) -> Window | None:
        view = self.framing.view if self.step.screen == "framing" else self.sweeping.camera.view
        return view.visible_window()
