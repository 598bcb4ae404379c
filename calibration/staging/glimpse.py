"""A step's staging, the live frames that it is judged on, and the outcome."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.checks import Check
from ...core.frames import RawFrame, SensorFormat
from ...core.operator import Target


@dataclass(frozen=True)
class Glimpse:
    """One live mosaic from each camera, exposed so that next to nothing clips."""

    frames: tuple[RawFrame, ...]
    sensor: SensorFormat
    turned: tuple[tuple[np.ndarray, float], ...] = ()
    """For a staging that `turns_polarizer`: mosaics of the same still scene, each with the mount's
    angle in degrees. Empty while the scene moves, or is being read."""


@dataclass(frozen=True)
class Readiness:
    """What a glimpse shows of a staging."""

    checks: tuple[Check, ...]
    marks: tuple[np.ndarray, ...] = ()
    """For each camera, (n, 2) pixel positions (x, y) of the corners or patches that were found."""
    outline: np.ndarray | None = None
    """(n, 2) pixel positions around the sweep's film, or where the fixed patch should be."""

    @property
    def is_ready(self) -> bool:
        return all(check.status == "ok" for check in self.checks)


@dataclass(frozen=True)
class Staging:
    """What must stand where, before a step or before one of its requests is confirmed."""

    drawing: str = ""
    """The name of its drawing, if there is one."""
    judge: Callable[[Glimpse], Readiness] | None = None
    """Tells from live frames whether it is so. It only advises: no step waits for it."""
    target: Target | None = None
    """What a simulated hand puts up for it."""
    turns_polarizer: bool = False
    """Whether the judge needs the sweep's polarizer at several angles."""
