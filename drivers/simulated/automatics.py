"""A camera's automatic exposure and white balance, as an IDS uEye+ does them."""

import numpy as np

from ...core.frames import Exposure
from .sensor import FORMAT

TARGET_DN = 2400
SHARE_ABOVE_TARGET = 0.13
"""Whatever covers less of the image than this may clip without limit."""
LONGEST_US = 500_000
TOLERANCE = 0.03


def adapted(pixels: np.ndarray, exposure: Exposure) -> Exposure | None:
    """The exposure to try after this frame; None if the frame is on target and grey on average."""
    level_dn = float(np.quantile(pixels, 1 - SHARE_ABOVE_TARGET))
    wanted = (TARGET_DN - FORMAT.black_dn) / max(level_dn - FORMAT.black_dn, 1)
    factor = 0.25 if level_dn >= FORMAT.white_dn else min(wanted, 16)
    means_dn = np.array([pixels[y::2, x::2].mean() for y, x in ((0, 0), (0, 1), (1, 1))])
    unbalanced = np.maximum(means_dn - FORMAT.black_dn, 1) / exposure.white_balance
    balance = np.minimum(unbalanced.max() / unbalanced, 8)
    if np.allclose([factor, *balance], [1, *exposure.white_balance], rtol=TOLERANCE):
        return None
    time_us = exposure.exposure_us * exposure.gain * factor
    return Exposure(
        exposure_us=min(time_us, LONGEST_US),
        gain=max(time_us / LONGEST_US, 1),
        white_balance=tuple(balance.tolist()),
    )
