"""The Sweep page: one of four screens, above the step bar."""

from ....reconstruction.display.framing import FramePreview, PixelWindow
from ..devices.previewer import Previewer
from ..devices.stations import SweepStation
from ..widgets.step_bar import GO, HAND, LIST_COMMANDS, RECONNECT, Commands, StepPage
from .connect_screen import SweepConnectScreen
from .framing_screen import FramingScreen
from .result_screens import ReviewScreen, SweepingScreen

COMMANDS: Commands = {
    "meter": ("Meter across angles", ("M",), "Choose an exposure at which no angle clips."),
    "look": ("Quick look", ("D",), "See the DoLP from four angles, in seconds. Nothing is stored."),
    **LIST_COMMANDS,
    "add_rgb": ("Add its RGB frame", ("G",), "Take the last sweep's missing RGB frame."),
    "undo": ("Undo", ("Ctrl+Z",), "Take back the last decision."),
    "start": ("Start sweep", (*GO, "N"), "Capture this scene. While typing in a field, press F5."),
    "pause": ("Pause", ("P",), "Hold the sweep after this frame."),
    "continue": ("Continue", (*GO, "P"), "Go on with the sweep."),
    "stop": ("Stop", ("Esc",), "Stop now. The frames are kept, and the sweep can be resumed."),
    "skip": ("Skip", ("S",), "Go on without this step."),
    "hand": HAND,
    "done": ("Done", GO, "It is done: check it from the image."),
    "reject": ("Reject…", ("X",), "Mark the capture as rejected, with a reason."),
    "retake_rgb": ("Retake RGB", ("G",), "Take only the polarizer-off frame again."),
    "retake": ("Retake", ("R",), "Reject this capture, and sweep the same scene again."),
    "keep": ("Keep", (*GO, "K"), "Keep it, and frame the next scene."),
    "leave": ("Not now", ("Esc",), "Go on without this; a partial sweep stays in the library."),
    "reconnect": RECONNECT,
    "recover": ("Reconnect and resume", GO, "Open the devices again, and finish the sweep."),
    "resume": ("Resume", GO, "Check that the scene is unchanged, and finish the sweep."),
}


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
        self.bind(self.framing.camera.look_button, "look")
        self.previewer = previewer = Previewer(self.station, self.visible_pixels, self.framing.aids)
        self.framing.aids_changed.connect(previewer.repeat)
        previewer.previewed.connect(self.show_preview)
        for view in (self.framing.view, self.sweeping.camera.view):
            self.station.froze.connect(lambda _, view=view: view.mark_frozen())
        previewer.converged.connect(self.sweeping.show_fit)
        self.framing.clipping.toggled.connect(lambda on: setattr(previewer, "mark_clipping", on))

    def show_preview(self, preview: FramePreview) -> None:
        if self.station.bench:  # or it is a last frame from before a fault
            self.framing.view.mark_live()
            self.sweeping.camera.view.mark_live()
        if self.step.screen == "framing":
            self.framing.show_preview(preview)
        elif self.step.screen == "sweep":
            self.sweeping.camera.view.show_preview(preview)

    def visible_pixels(self) -> PixelWindow | None:
        view = self.framing.view if self.step.screen == "framing" else self.sweeping.camera.view
        return view.visible_pixels()
