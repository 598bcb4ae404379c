"""Comparing frames of one scene at one exposure, to notice a moved polarizer or scene."""

import cv2
import numpy as np

from ...core.frames import SensorFormat, clip_level_dn, dark_level_dn

BRIGHTNESS_TOLERANCE = 0.02
CHANGED_SHARE = 0.001
CELL_PX = 4
# At the sweep's darkest angle a polarizer passes at most half the light, whatever the scene.
REMOVED_RATIO = 1.45


def brightness_ratio(pixels: np.ndarray, reference: np.ndarray, sensor: SensorFormat) -> float:
    """The median ratio of the pixels to the reference's. A clipped one counts as at least 2."""
    stride = max(len(pixels) // 300, 1) | 1  # an odd step meets every colour
    now, before = (frame[::stride, ::stride].astype(np.float32) for frame in (pixels, reference))
    clip_dn, black_dn = clip_level_dn(sensor.white_dn), sensor.black_dn
    usable = (before < 0.95 * clip_dn) & (before > black_dn + dark_level_dn(black_dn, clip_dn))
    if usable.mean() < 0.002:  # nearly black at this angle, or nearly all clipped
        return max(float(now.mean()) - black_dn, 1.0) / max(float(before.mean()) - black_dn, 1.0)
    ratios = (now[usable] - black_dn) / (before[usable] - black_dn)
    return float(np.median(np.where(now[usable] >= clip_dn, np.maximum(ratios, 2), ratios)))


def describe_change(
    stored: np.ndarray,
    fresh: np.ndarray,
    fresh_again: np.ndarray,
    sensor: SensorFormat,
    slack_deg: float = 0.0,
) -> str:
    """How the scene differs from the stored frame, or '' if it does not.

    The two fresh frames show how much of a difference is only noise and flicker. The polarizer
    may stand `slack_deg` from where it stood.
    """
    size = (max(stored.shape[1] // CELL_PX, 1), max(stored.shape[0] // CELL_PX, 1))
    old, new, again = (
        cv2.resize(frame.astype(np.float32), size, interpolation=cv2.INTER_AREA) - sensor.black_dn
        for frame in (stored, fresh, fresh_again)
    )
    floor_dn = 0.01 * sensor.range_dn
    old_dn, new_dn, again_dn = (float(cells.mean()) + floor_dn for cells in (old, new, again))
    slack_rad = np.radians(slack_deg)
    if abs(new_dn / old_dn - 1) > BRIGHTNESS_TOLERANCE + slack_rad + 3 * abs(again_dn / new_dn - 1):
        return f"it is {new_dn / old_dn - 1:+.0%} in brightness"
    level = np.maximum(new, 0) + floor_dn
    shot_noise = np.sqrt(level)
    noise = shot_noise * np.std((again * (new_dn / again_dn) - new) / shot_noise)
    # Homing moves the polarizer by 0.1°, which the two terms after the noise allow for.
    allowed = 6 * noise + 0.02 * level + 0.3 * floor_dn
    allowed += 2 * slack_rad * np.sqrt(sensor.range_dn * level)  # the steepest of Malus's curves
    changed = np.abs(old * (new_dn / old_dn) - new) > allowed
    if np.count_nonzero(changed) > max(CHANGED_SHARE * changed.size, 1):
        return f"{changed.mean():.1%} of the image has changed"
    return ""
