"""The second, longer exposure that a bracketed sweep takes at each angle."""

import math

import numpy as np

from ...core.errors import TransientDeviceError
from ...core.frames import Exposure, SensorFormat
from ...core.settings import SweepSettings
from ...drivers.interfaces import Camera
from ..exposure import whole_mains_periods

LEAST_RATIO = 1.4
LEAST_SHARE_OF_RATIO = 0.75


def long_time_us(wanted_us: float, mains_hz: int, longest_us: float) -> float:
    """The nearest whole mains periods, or half of one, that are not much shorter than wanted.

    >>> [long_time_us(us, 50, 2e6) for us in (320_400, 32_000, 11_000, 4_000, 4e6)]
    [320000.0, 40000.0, 10000.0, 4000, 2000000.0]
    """
    for period_us in (1e6 / mains_hz, 5e5 / mains_hz) if mains_hz else ():
        if (periods := wanted_us / period_us) >= LEAST_SHARE_OF_RATIO:
            wanted_us = period_us * max(round(periods), math.ceil(LEAST_SHARE_OF_RATIO * periods))
            break
    return wanted_us if wanted_us <= longest_us else whole_mains_periods(longest_us, mains_hz)


def choose_long_exposure(camera: Camera, settings: SweepSettings) -> Exposure | None:
    """The long exposure as the camera reads it back; None if none is wanted, or none possible."""
    if settings.bracket <= 1:
        return None
    metered, longest_us = camera.exposure, camera.limits.exposure_us[1]
    time_us = long_time_us(settings.bracket * metered.exposure_us, settings.mains_hz, longest_us)
    long = camera.set_exposure(metered.model_copy(update={"exposure_us": time_us}))
    camera.set_exposure(metered)
    return long if long.exposure_us >= LEAST_RATIO * metered.exposure_us else None


def require_brighter(
    metered: np.ndarray, long: np.ndarray, ratio: float, sensor: SensorFormat
) -> None:
    """Refuse a pair whose pixels show that the camera has not changed its exposure."""
    stride = max(len(metered) // 100, 1) | 1
    short, other = (
        (frame[::stride, ::stride] - np.float32(sensor.black_dn)) / sensor.range_dn
        for frame in (metered, long)
    )
    # Clear of a wrong black level, and with room to grow by the least ratio before clipping.
    telling = (short > 0.05) & (short < 0.6)
    if np.count_nonzero(telling) >= 50:
        seen = float(np.median(other[telling] / short[telling]))
        if seen < min(math.sqrt(ratio), 1.4):
            raise TransientDeviceError(
                f"The long frame is {seen:.2f} times as bright as the other, not {ratio:.3g}.",
                "Keep the light steady, and close other camera programs.",
            )
