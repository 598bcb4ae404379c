"""The Rig page: choosing the cameras, or the live views, above the step bar."""

from ..devices.stations import RigStation
from ..widgets.step_bar import GO, HAND, LIST_COMMANDS, RECONNECT, Commands, StepPage
from .connect_screen import RigConnectScreen
from .live_screen import LiveScreen

COMMANDS: Commands = {
    "meter": ("Meter", ("M",), "Choose an exposure at which no view clips."),
    **LIST_COMMANDS,
    "truth": ("Ground truth…", ("G",), "A sweep of the middle camera with the mount, then a shot."),
    "series": ("Burst or series…", ("B",), "Several shots, at once or at an interval."),
    "shoot": ("Take a shot", GO, "A full-size shot. While typing in a field, press F5."),
    "resume": ("Go on", GO, "Decide on the shot that this row already has."),
    "reject": ("Reject…", ("X",), "Reject the last shot, or its whole burst, with a reason."),
    "retake": ("Retake", ("R",), "Reject this shot, and take the same scene again."),
    "keep": ("Keep", ("K",), "Keep the last shot, or its whole burst."),
    "stop": ("Stop", ("Esc",), "Stop now. The shots that were taken are kept."),
    "hand": HAND,
    "done": ("Done", GO, "It is done: go on."),
    "leave": ("Not now", ("Esc",), "Go on without this."),
    "reconnect": RECONNECT,
}


class RigPage(StepPage):
    def __init__(self) -> None:
        super().__init__(COMMANDS)
        self.station = RigStation(self)
        self.connection = RigConnectScreen()
        self.live = LiveScreen(self.station)
        self.set_screens({"connect": self.connection, "framing": self.live})
        self.controls.append(self.live.controls)
        self.bind(self.live.keep_button, "keep")
        self.bind(self.live.reject_button, "reject")
