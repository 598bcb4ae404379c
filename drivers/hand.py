"""A mount with a scale and no motor. Procedures ask a person to turn it."""

import math
from collections.abc import Mapping
from typing import Any

from ..core.control import NO_CONTROL, RunControl
from ..core.errors import InputError
from ..core.frames import DeviceInfo
from ..core.settings import MountSettings
from .driver import MountDriver
from .interfaces import Rotator

HAND = "hand"
"""Its name as `mount.driver`."""


class HandMount(Rotator):
    """A mount that a person turns. It knows only the angle that they were last asked for."""

    is_turned_by_hand = True

    def __init__(self) -> None:
        self.info = DeviceInfo(model="Hand-turned mount", serial="manual")
        self._angle_deg: float | None = None

    @property
    def angle_deg(self) -> float | None:
        return self._angle_deg

    def home(self, control: RunControl = NO_CONTROL) -> None:
        """Its scale needs no homing."""

    def move_to(self, angle_deg: float, control: RunControl = NO_CONTROL) -> float:
        if not math.isfinite(angle_deg):
            raise InputError(f"{angle_deg} is no angle.", "Give it in degrees.")
        self._angle_deg = float(angle_deg)
        return self._angle_deg

    def confirm_angle(self, control: RunControl = NO_CONTROL) -> None:
        """It has no encoder to ask."""

    def readback(self) -> dict[str, str]:
        return {"Angles": "set by hand, and not measured"}

    def close(self) -> None:
        pass


class HandDriver(MountDriver):
    title = "Turned by hand"

    def open(
        self, settings: MountSettings, options: Mapping[str, Any], control: RunControl
    ) -> HandMount:
        return HandMount()
