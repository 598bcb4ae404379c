"""How a procedure talks to whoever runs it: a window, a terminal or a script."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.control import RunControl
from ..core.frames import RawFrame
from ..core.maps import Maps
from ..core.operator import Operator, PolarizerAction
from ..core.rig import FrameSet

Phase = Literal[
    "homing", "metering", "checking", "sweeping", "repeating", "rgb", "saving",
    "exposing", "shooting", "calibrating", "zeroing", "turning", "retaking", "looking",
]  # fmt: skip

PHASE_TEXT: dict[Phase, str] = {
    "homing": "Homing the mount",
    "metering": "Metering across angles",
    "looking": "Taking a quick look",
    "checking": "Checking that the scene is unchanged",
    "sweeping": "Sweeping",
    "repeating": "Repeating the first angle",
    "retaking": "Retaking a spoiled angle",
    "rgb": "Taking the RGB frame",
    "saving": "Saving the maps",
    "exposing": "Metering",
    "shooting": "Shooting",
    "calibrating": "Calibrating",
    "turning": "Turning the table",
    "zeroing": "Measuring the polarizer's zero",
}


@dataclass(frozen=True)
class Progress:
    """Where a procedure stands, as `Hooks.on_progress` is told."""

    phase: Phase
    """What is being done, such as `metering`, `sweeping`, `rgb` or `shooting`."""
    frames_done: int = 0
    """The frames, shots or calibration views taken so far."""
    frames_planned: int = 0
    """Their number in all; 0 in a phase that counts nothing."""
    angle_deg: float | None = None
    """The mount's angle in degrees, in the phases that turn it."""
    left_s: float | None = None
    """The estimated seconds until the end, once they are known."""
    note: str = ""
    """What a wizard is doing, or wants done."""
    marks: tuple[np.ndarray, ...] = ()
    """For each camera, (n, 2) pixel positions (x, y) at which a wizard found something."""
    coverage: np.ndarray | None = None
    """For a (rows, columns) grid over the middle image, the cells that the board has visited."""


@dataclass(frozen=True)
class Prompt:
    """A request to the person at the bench, as `Hooks.ask` receives it."""

    action: PolarizerAction | Literal["do", "turn"]
    """`fit`, `remove`, `refit` or `turn` for the polarizer, or `do` for an `instruction`."""
    complaint: str = ""
    """What is wrong in the image, if that is why the person is asked, or asked again."""
    instruction: str = ""
    """What to `do`."""
    handles: tuple[np.ndarray, ...] = ()
    """For each camera, (n, 2) pixel positions (x, y) that the person may correct, in place."""
    look: Callable[[], bool] | None = field(default=None, compare=False, repr=False)
    """Where the image can show the step: takes one frame, and returns True once the step has shown
    steadily. `ask` may call it again and again, on its own thread, instead of waiting for a key."""
    angle_deg: float = 0.0
    """Where to `turn` a mount that has no motor, by its own scale. A refusal stops the work."""

    @property
    def text(self) -> str:
        """The request as a sentence, without the complaint."""
        if self.action == "do":
            return f"{self.instruction}."
        if self.action == "turn":
            return f"Turn the polarizer to {round(self.angle_deg % 360, 1):g}°."
        if self.action == "fit":
            return "Fit the mount's polarizer before the middle camera."
        return f"{self.action.capitalize()} the polarizer without moving the camera or the scene."


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """The callbacks, operator and control of a procedure.

    Callbacks should return quickly. `on_fitted` and `on_stored` are called on other threads.
    """

    ask: Callable[[Prompt], bool] | None = None
    """Return True once the operator has done it, or False to skip the step. Without it or an
    `operator`, a simulated bench moves its own polarizer."""
    operator: Operator | None = None
    """A lab's own polarizer changer, lamp or target holder. What it does is not put to `ask`."""
    on_verdict: Callable[[Maps], bool] | None = None
    """A sweep's maps, before the polarizer is asked for. Return False to leave it in place, and
    complete the capture without its RGB frame. It may wait for a decision."""
    on_progress: Callable[[Progress], None] = _ignore
    """Each new phase, and each frame or shot."""
    on_frame: Callable[[RawFrame], None] = _ignore
    """Every frame taken, kept or not, for display; but not a bracket's long ones."""
    on_set: Callable[[FrameSet], None] = _ignore
    """Sets of the rig's frames, for display."""
    on_fitted: Callable[[np.ndarray, float], None] = _ignore
    """Each (H, W) mosaic that enters the fit, with its analyzer angle in degrees; on resuming,
    the stored ones too. A bracketed sweep gives its merged frames, as float32."""
    on_stored: Callable[[Path], None] = _ignore
    """Each shot, once its file is on the disk."""
    control: RunControl = field(default_factory=RunControl)
    """Stops or pauses the procedure, from any thread."""
