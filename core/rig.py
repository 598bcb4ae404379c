"""The rig's three cameras, and what one trigger gives."""

from dataclasses import dataclass
from typing import Literal

from .frames import RawFrame, SensorFormat

Role = Literal["left", "middle", "right"]
ROLES: tuple[Role, Role, Role] = ("left", "middle", "right")
"""As seen from behind the cameras. Whatever comes in threes comes in this order."""
LEFT, MIDDLE, RIGHT = range(3)
SIDES = (LEFT, RIGHT)
NOMINAL_ANALYZERS_DEG = (0.0, None, 45.0)


@dataclass(frozen=True)
class FrameSet:
    """The three frames of one trigger: uint16 for a shot, uint8 for the preview."""

    frames: tuple[RawFrame, ...]
    sensor: SensorFormat
    start_offsets_us: tuple[float, ...]
    """When each exposure began, after the primary camera's."""
    time_s: float
    """Unix time of the trigger."""

    @property
    def spread_us(self) -> float:
        return max(self.start_offsets_us) - min(self.start_offsets_us)
