"""The rig's three cameras, and what one trigger gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .frames import RawFrame, Region, SensorFormat
from .stack import StackInfo

Role = Literal["left", "middle", "right"]
ROLES: tuple[Role, Role, Role] = ("left", "middle", "right")
"""As seen from behind the cameras. Whatever comes in threes comes in this order."""
LEFT, MIDDLE, RIGHT = range(3)
SIDES = (LEFT, RIGHT)
NOMINAL_ANALYZERS_DEG = (0.0, None, 45.0)
Method = Literal["prior", "refined", "network"]


def by_role(values: Sequence[object]) -> str:
    """Word one value for each camera.

    >>> by_role([1, 2, 3])
    'Left 1, middle 2, right 3'
    """
    return "Left {}, middle {}, right {}".format(*values)


@dataclass(frozen=True)
class FrameSet:
    """The three frames of one trigger: uint16 for a shot, uint8 for the preview."""

    frames: tuple[RawFrame, ...]
    """The left, middle and right frames, each an (H, W) mosaic."""
    sensor: SensorFormat
    """Their Bayer pattern and levels."""
    start_offsets_us: tuple[float, ...]
    """When each exposure began, in microseconds after the primary camera's."""
    time_s: float
    """Unix time of the trigger."""

    @property
    def spread_us(self) -> float:
        """Microseconds from the first exposure's start to the last one's."""
        return max(self.start_offsets_us) - min(self.start_offsets_us)


@dataclass(frozen=True)
class Views:
    """The three images of one shot, which are the input of a reconstruction."""

    images: tuple[np.ndarray, ...]
    """Left, middle, right: linear (H, W) mosaics or (H, W, 3) RGB, with black not subtracted."""
    info: StackInfo
    """Their Bayer pattern, levels and source."""
    doses: tuple[float, ...] = (1.0, 1.0, 1.0)
    """Each camera's exposure in microseconds times its gain."""
    serials: tuple[str, ...] | None = None
    """The cameras' serial numbers. This and the next two, if known, must fit the calibration."""
    region: Region | None = None
    """The part of the sensors that the images show."""
    gain: float | None = None
    """The cameras' gain, as a factor."""

    @classmethod
    def of(
        cls,
        frame_set: FrameSet,
        serials: tuple[str, ...] | None = None,
        region: Region | None = None,
        **about: Any,
    ) -> "Views":
        """The views of one trigger's frames. `about` holds further fields of `info`."""
        exposures = [frame.exposure for frame in frame_set.frames]
        return cls(
            tuple(frame.pixels for frame in frame_set.frames),
            StackInfo(**dict(frame_set.sensor), **about),
            tuple(exposure.exposure_us * exposure.gain for exposure in exposures),
            serials,
            region,
            exposures[MIDDLE].gain,
        )
