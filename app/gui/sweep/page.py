"""The Sweep page: one of four stages, above the step bar."""

from ....reconstruction.display.framing import FramePreview, Window
from ..widgets.step_bar import COMMANDS, Step, StepPage
from .connect_stage import ConnectStage
from .framing_stage import FramingStage, show_frame
from .result_stages import ReviewStage, SweepStage


class CapturePage(StepPage):
    def __init__(self) -> None:
        super().__init__(COMMANDS)
        self.connection = ConnectStage()
        self.framing = FramingStage()
        self.sweep = SweepStage()
        self.review = ReviewStage()
        self.set_stages(
            {
                "connect": self.connection,
                "framing": self.framing,
                "sweep": self.sweep,
                "review": self.review,
            }
        )

    def show_step(self, step: Step) -> None:
        self.framing.camera.setEnabled("start" in step.commands)
        self.offer.setEnabled("start" in step.commands)
        super().show_step(step)

    def show_preview(self, preview: FramePreview) -> None:
        if self.step.stage == "framing":
            self.framing.show_preview(preview)
        elif self.step.stage == "sweep":
            show_frame(self.sweep.camera.view, preview)

    def visible_window(self) -> Window | None:
        view = self.framing.view if self.step.stage == "framing" else self.sweep.camera.view
        return view.visible_window()
