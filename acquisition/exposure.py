"""The search for a good exposure, on which the sweep's and the rig's metering both rest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.frames import SensorFormat, clip_level_dn

PEAK_LEVEL = 0.88
"""The brightest pixels' share of the range: room is left for noise and a drifting lamp."""
HIGHEST_LEVEL = 0.92
"""What rounding the exposure to whole rows may raise that share to."""
USABLE_LEVEL = 0.2
"""A test frame whose peak reaches this share of the range is bright enough to scale from."""
MAX_TEST_FRAMES = 14
TOO_DARK = "The scene is too dark, even at the longest exposure."
MORE_LIGHT = "Remove the lens cap, open the aperture, or switch on the lamp."
LESS_LIGHT = "Close the aperture or dim the lamp."


@dataclass(frozen=True)
class UnclippedFrames:
    """One test frame for each camera, the time they took, and their peak's share of the range."""

    frames: Sequence[np.ndarray]
    time_us: float
    level: float


def take_unclipped(
    take: Callable[[], Sequence[np.ndarray]],
    expose_for: Callable[[float], float],
    time_us: float,
    sensor: SensorFormat,
    clipped_share: float,
    clipping_remedy: str = LESS_LIGHT,
) -> UnclippedFrames:
    """Retake test frames until they neither clip nor, as far as the camera can help it, are dim.

    `time_us` is the camera's present setting. `expose_for` asks for another, and returns the one
    that the camera took. The brightest `clipped_share` of the pixels may clip.
    """
    has_clipped = False
    for _ in range(MAX_TEST_FRAMES):
        frames = take()
        peak_dn = max(peak_of(frame, clipped_share) for frame in frames)
        taken = UnclippedFrames(frames, time_us, (peak_dn - sensor.black_dn) / sensor.range_dn)
        if peak_dn >= clip_level_dn(sensor.white_dn):
            has_clipped, time_us = True, expose_for(time_us / 3)
            if time_us > 0.99 * taken.time_us:
                break
        elif taken.level >= USABLE_LEVEL or has_clipped:
            return taken
        else:
            time_us = expose_for(time_us * 0.6 / max(taken.level, 0.03))
            if time_us < 1.01 * taken.time_us:
                return taken
    raise InputError("The scene clips even at the shortest exposure.", clipping_remedy)


def expose_without_clipping(level_at: Callable[[float], float], time_us: float) -> None:
    """Set an exposure, and shorten it for as long as the camera rounds it up too far.

    `level_at` asks for a time, and returns the peak's share of the range at the one that it got.
    """
    for _ in range(8):
        if level_at(time_us) <= HIGHEST_LEVEL:
            return
        time_us *= 0.85


def peak_of(values: np.ndarray, ignored_share: float) -> float:
    """The highest value, once the highest `ignored_share` of them is left out."""
    rank = values.size - 1 - int(ignored_share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def whole_mains_periods(exposure_us: float, mains_hz: int) -> float:
    """The longest exposure up to this one over which a flickering lamp averages out.

    Half a period still cancels most lamps, which flicker at twice the mains frequency.

    >>> [whole_mains_periods(us, 50) for us in (47_000, 13_000, 4_000)]
    [40000.0, 10000.0, 4000]
    """
    for period_us in (1e6 / mains_hz, 5e5 / mains_hz) if mains_hz else ():
        if exposure_us >= period_us * (1 - 1e-9):
            return period_us * math.floor(exposure_us / period_us + 1e-9)
    return exposure_us
