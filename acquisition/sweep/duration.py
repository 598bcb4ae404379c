"""How long a sweep will take, before it starts."""

import numpy as np

from ...core.settings import Settings
from .bracketing import long_time_us
from .polarizer import FOUR_ANGLES_DEG
from .readings import WAY_BACK_DEG

# The ELL14's times, as its maker and its users state them.
HOMING_S = 0.8
LEAST_MOVE_S = 0.2
SPEED_DEG_PER_S = 430
SERIAL_S = 0.09
"""A move's request and reply, and the checks of the position around it, at 9600 baud."""
READOUT_PX_PER_S = 180e6
"""Two bytes a pixel, over USB 3."""


def knows_mount(settings: Settings) -> bool:
    """Whether `sweep_duration_s` counts the mount's moves. A plug-in's speed is not known."""
    return settings.mount.driver == "ell14"


def sweep_duration_s(settings: Settings, metered_us: float) -> float:
    """The expected seconds from a sweep's start until its RGB frame is asked for.

    `metered_us` stands for the exposure if the settings leave that to the metering.
    """
    camera, sweep = settings.camera, settings.sweep
    exposure_us = camera.exposure_us or metered_us
    readout_s = camera.width_px * camera.height_px / READOUT_PX_PER_S
    frames_s = frame_s = exposure_us / 1e6 + readout_s
    if sweep.bracket > 1:
        long_s = long_time_us(sweep.bracket * exposure_us, sweep.mains_hz, np.inf) / 1e6
        frames_s += long_s + readout_s
    looks_first = camera.exposure_us is None or sweep.check_polarizer
    before_deg = (*(FOUR_ANGLES_DEG if looks_first else ()), *WAY_BACK_DEG)
    swept_deg = (*sweep.angles_deg, sweep.angles_deg[0])
    standing_s = np.repeat((frame_s, frames_s), (len(before_deg), len(swept_deg)))
    standing_s += sweep.settle_ms / 1000
    if not knows_mount(settings):
        return float(standing_s.sum())
    travel_deg = np.abs(np.diff(np.mod((0, *before_deg, *swept_deg), 360)))
    driven_s = np.where(travel_deg > 0, LEAST_MOVE_S + travel_deg / SPEED_DEG_PER_S, 0)
    duty_cycle = settings.mount.duty_cycle
    # The frames are taken while the motor rests, so the longer of the two counts.
    steps_s = np.maximum(driven_s / duty_cycle, driven_s + SERIAL_S + standing_s)
    return HOMING_S / duty_cycle + float(steps_s.sum())
