"""The interface of whoever moves the polarizer and holds up the calibration targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .capture import SceneDescription
from .control import RunControl
from .rig import Role

PolarizerAction = Literal["fit", "remove", "refit"]


@dataclass(frozen=True)
class Target:
    """What a calibration step wants in front of the cameras."""

    kind: Literal["scene", "caps", "card", "chart", "board", "film"]
    """`scene` is whatever stood there before, `caps` are lens caps, `card` is an even grey card,
    `chart` the colour chart, `board` the ChArUco board, and `film` the polarizing film, which on
    the rig is taped to the board."""
    capped: tuple[Role, ...] = ()
    """For `caps` on the rig: the cameras to cover. The others are uncovered."""
    pose: int = 0
    """For `board` and `film` on the rig: counts from 0, and each number asks for another pose."""
    flipped: bool = False
    """For `film` on the rig: whether it is turned over."""
    tilt_deg: float = 0.0
    """For `film` on the sweep: its turn in degrees, counter-clockwise in the image."""
    size_m: tuple[float, float] = (0.0, 0.0)
    """The width and height of the chart or the board, in metres."""
    draw: Callable[[int], np.ndarray] | None = None
    """Draws the chart, as (H, W, 3) reflectances from 0 to 1, or the board, as (H, W) grey levels
    from 0 to 255 with the given number of pixels a square."""


class Operator:
    """A polarizer changer, a lamp or a target holder, as a plug-in or `Hooks(operator=...)`.

    Override what your device can do; the rest is left to the person behind `Hooks.ask`. Methods
    are called on the procedure's thread, and return when the move is over. They wait with
    `control.wait`, so that a stop acts at once, and raise `DeviceError` when the device fails.
    """

    moves_polarizer: bool = False
    """Set it to True if you override `move_polarizer`."""
    film_dolp: float = 0.99
    """The DoLP, from 0 to 1, behind the film that `show` holds up."""

    def move_polarizer(self, action: PolarizerAction, complaint: str, control: RunControl) -> bool:
        """Take the polarizer out for `remove`, else put it in; return False to skip the step.

        The procedure checks the result in the image. If that is wrong, it calls again, and
        `complaint` says what it saw. The polarizer may already be where it is wanted.
        """
        return False

    def show(self, target: Target, control: RunControl) -> None:
        """Put `target` in front of the cameras, in place of the last one."""

    def set_scene(self, scene: SceneDescription, control: RunControl) -> None:
        """Light the scene that is about to be captured, by its `lighting` and its `fields`.

        It is told again before a sweep is resumed, and before an RGB frame that is taken later.
        """

    def begin_sweep(self, frames_done: int, frames_planned: int) -> None:
        """Learn that a sweep's next frame will be recorded; `frames_done` is 0 unless resumed."""

    def close(self) -> None:
        """Release a plug-in's device, when its bench closes."""


class StandIn(Operator):
    """An operator who moves the polarizer only when no person is there to do it."""
