"""How a procedure talks to whoever runs it: a window, a terminal or a script."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.control import RunControl
from ..core.frames import RawFrame
from ..core.operator import Operator
from ..core.rig import FrameSet

Phase = Literal[
    "homing",
    "metering",
    "checking",
    "sweeping",
    "repeating",
    "rgb",
    "saving",
    "exposing",
    "shooting",
    "calibrating",
]

PHASE_TEXT: dict[Phase, str] = {
    "homing": "Homing the mount",
    "metering": "Metering across angles",
    "checking": "Checking that the scene is unchanged",
    "sweeping": "Sweeping",
    "repeating": "Repeating the first angle",
    "rgb": "Taking the RGB frame",
    "saving": "Saving the maps",
    "exposing": "Metering",
    "shooting": "Shooting",
    "calibrating": "Calibrating",
}


@dataclass(frozen=True)
class Progress:
    phase: Phase
    frames_done: int = 0
    frames_planned: int = 0
    angle_deg: float | None = None
    left_s: float | None = None
    note: str = ""
    """What a wizard is doing, or wants done."""
    marks: tuple[np.ndarray, ...] = ()
    """For each camera, (n, 2) pixels at which something was found."""
    coverage: np.ndarray | None = None
    """The cells of the middle image that the board has visited."""


@dataclass(frozen=True)
class Prompt:
    """`complaint` says what the image showed after the last answer, if that was not it."""

    action: Literal["fit", "remove", "refit", "do"]
    complaint: str = ""
    instruction: str = ""
    """What to `do`."""
    handles: tuple[np.ndarray, ...] = ()
    """For each camera, (n, 2) pixels that the operator may move, in place, before answering."""

    @property
    def text(self) -> str:
        if self.action == "do":
            return f"{self.instruction}."
        if self.action == "fit":
            return "Fit the mount's polarizer before the middle camera."
        return f"{self.action.capitalize()} the polarizer without moving the camera or the scene."


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """They should return quickly. `on_fitted` and `on_stored` are called on other threads."""

    ask: Callable[[Prompt], bool] | None = None
    """Return True once the operator has done it, or False to skip the step. Without it, a
    simulated bench moves its own polarizer."""
    operator: Operator | None = None
    """A lab's own polarizer changer, lamp or target holder. What it does is not put to `ask`."""
    on_progress: Callable[[Progress], None] = _ignore
    on_frame: Callable[[RawFrame], None] = _ignore
    """Every frame taken, kept or not, for display."""
    on_set: Callable[[FrameSet], None] = _ignore
    """Sets of the rig's frames, for display."""
    on_fitted: Callable[[np.ndarray, float], None] = _ignore
    """Each mosaic that enters the fit, with its analyzer angle in degrees; on resuming, the
    stored ones too."""
    on_stored: Callable[[Path], None] = _ignore
    """Each shot, once its file is on the disk."""
    control: RunControl = field(default_factory=RunControl)
