"""Whether an RGB frame shows the pose of its sweep, after a turntable has left it and come back."""

from dataclasses import dataclass

import cv2
import numpy as np

from ....core.findings import Finding
from ....core.maps import Maps
from ...binning import binned
from .rgb import RgbComparison, repaired_rgb

POSE_MOVED = "pose-moved"
CHECK_PX = 1.5
RETAKE_PX = 3.0
FAR_SHARE = 0.002
"""The share of the image that must differ by a fifth before the pose counts as another one."""
MOST_ROLL_DEG = 0.1
"""A nudge rolls a camera by less. A larger turn of the image is the table's, and is left in."""
SIDE_CELLS = 640
TILE_CELLS = 12
BLUR_CELLS = 1.5
_SHARING_NOISE = 4 * np.pi * BLUR_CELLS**2
"""After the blur, so many cells make one independent sample."""


@dataclass(frozen=True)
class PoseMismatch:
    """What is left between an RGB frame and the maps, once the whole frame is aligned."""

    shifts_px: np.ndarray
    """(tiles, 2): how far each tile lies to the right and down; 0 where it shows no shift."""
    changed_share: float
    """The share of the image that is much brighter or darker."""

    @property
    def shift_px(self) -> float:
        """The second largest shift, since one tile alone may be a glint."""
        return float(np.sort(np.hypot(*self.shifts_px.T))[-2:][0])

    @property
    def findings(self) -> tuple[Finding, ...]:
        remedy = "Fix the object to the turntable, or lower its speed, and take this pose again."
        if self.changed_share > FAR_SHARE:
            seen = f"{self.changed_share:.1%} of its RGB frame shows something else"
        elif self.shift_px > CHECK_PX:
            seen = f"parts of its RGB frame lie {self.shift_px:.1f} px off"
        else:
            return ()
        is_far = self.changed_share > FAR_SHARE or self.shift_px > RETAKE_PX
        message = f"The pose did not come back as it was swept, or the object slid: {seen}."
        severity = "retake" if is_far else "check"
        return (Finding(code=POSE_MOVED, severity=severity, message=message, remedy=remedy),)


def pose_mismatch(maps: Maps, mosaic: np.ndarray) -> PoseMismatch:
    """Compare an (H, W) raw RGB frame with the maps, tile by tile."""
    factor = -(-max(mosaic.shape) // (2 * SIDE_CELLS))
    comparison = RgbComparison(repaired_rgb(mosaic, maps.info), maps)
    if abs((placement := comparison.placement()).turn_deg) > MOST_ROLL_DEG:
        placement = placement._replace(turn_deg=0.0)
    planes = comparison.aligned(placement, factor)
    swept, found, unusable = (cv2.GaussianBlur(one, (0, 0), BLUR_CELLS) for one in planes)
    usable = unusable < 0.01
    usable[:2] = usable[-2:] = usable[:, :2] = usable[:, -2:] = False
    if not usable.any():
        return PoseMismatch(np.zeros((1, 2)), 0.0)
    ratio = np.log(found / swept)
    ratio -= np.median(ratio[usable])
    limit = np.clip(9 * np.median(np.abs(ratio[usable])), 0.2, 0.3)  # higher in a noisy image
    far = usable & (np.abs(ratio) > limit)
    changed_share = float(far.mean()) if np.count_nonzero(far) > 4 else 0.0
    shifts = _tile_shifts(np.sqrt(swept), np.sqrt(found), usable)  # shot noise is even in the root
    return PoseMismatch(2 * factor * shifts, changed_share)


def _tile_shifts(swept: np.ndarray, found: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """One Lucas-Kanade step in each tile, with a gain of its own: (tiles, 2), in cells."""
    side, mean = min(TILE_CELLS, max(min(swept.shape) // 8, 4)), (swept + found) / 2
    slopes = (cv2.Sobel(mean, -1, x, 1 - x, ksize=1, scale=-0.5) for x in (1, 0))
    terms = [usable * plane for plane in (*slopes, mean, found - swept)]
    sums = [[binned(one * other, side).ravel() * side**2 for one in terms] for other in terms]
    gram = np.moveaxis(np.array(sums, float), -1, 0)
    by_gain = gram[:, :, 2:3] * gram[:, 2:3] / (gram[:, 2:3, 2:3] + 1e-9)
    gram = gram - by_gain
    normal, wanted, misfit = gram[:, :2, :2], gram[:, :2, 3:], gram[:, 3, 3]
    in_use = binned(usable.astype(np.float32), side).ravel() > 0.25
    typical = np.quantile(misfit[in_use], 0.3) if in_use.any() else np.inf
    noise = min(typical, 1e9) / side**2 * _SHARING_NOISE + 1e-9
    # A straight edge says nothing about a shift along itself.
    damping = noise + 0.05 * np.trace(normal, axis1=1, axis2=2)
    shifts = np.linalg.solve(normal + damping[:, None, None] * np.eye(2), wanted)
    explained = (shifts * wanted).sum((1, 2))
    is_shift = in_use & (explained > 25 * noise) & (explained > 0.4 * misfit)
    return np.where(is_shift[:, None], shifts[..., 0], 0.0)
