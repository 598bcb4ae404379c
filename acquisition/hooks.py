"""How a procedure talks to whoever runs it: a window, a terminal or a script."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..core.control import RunControl
from ..core.frames import RawFrame

Phase = Literal["homing", "metering", "checking", "sweeping", "repeating", "rgb", "saving"]

PHASE_TEXT: dict[Phase, str] = {
    "homing": "Homing the mount",
    "metering": "Metering across angles",
    "checking": "Checking that the scene is unchanged",
    "sweeping": "Sweeping",
    "repeating": "Repeating the first angle",
    "rgb": "Taking the RGB frame",
    "saving": "Saving the maps",
}


@dataclass(frozen=True)
class Progress:
    phase: Phase
    frames_done: int = 0
    frames_planned: int = 0
    angle_deg: float | None = None
    left_s: float | None = None


@dataclass(frozen=True)
class Prompt:
    """`complaint` says what the image showed after the last answer, if that was not it."""

    action: Literal["remove", "refit"]
    complaint: str = ""

    @property
    def text(self) -> str:
        verb = "Remove" if self.action == "remove" else "Refit"
        return f"{verb} the polarizer without moving the camera or the scene."


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """All but `on_fitted` are called on the procedure's own thread, and should return quickly."""

    ask: Callable[[Prompt], bool] | None = None
    """Return True once the operator has done it, or False to skip the step. Without it, a
    simulated bench moves its own polarizer."""
    on_progress: Callable[[Progress], None] = _ignore
    on_frame: Callable[[RawFrame], None] = _ignore
    """Every frame taken, kept or not, for display."""
    on_fitted: Callable[[np.ndarray, float], None] = _ignore
    """Each mosaic that enters the fit, with its analyzer angle in degrees; on resuming, the
    stored ones too."""
    control: RunControl = field(default_factory=RunControl)
