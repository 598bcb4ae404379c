"""What a corrected fit does to each frame, and the record of it."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ...core.findings import Finding
from ...core.frames import clip_level_dn
from ...core.maps import Maps
from ...core.wording import counted
from ..examination.rgb import compare_rgb
from ..examination.verdict import Examination
from .clipped import MIN_SAMPLES, ClippedFit
from .steadying import steadied

LEAST_RGB_SHIFT_PX = 0.1


class Correction:
    """Made from the plain fit, which need not be kept."""

    def __init__(self, plain: Maps, found: Examination, frame_shape: tuple[int, ...]) -> None:
        self._info, self.found = plain.info, found
        self.left_out = found.spoiled
        shifts_px = found.shifts_px.values()
        self._reach_px = max((math.hypot(*shift) for shift in shifts_px), default=0.0)
        suspect = self._may_clip(plain)
        self._has_clipped = suspect.any() and len(plain.info.angles_deg) > MIN_SAMPLES
        suspect = np.broadcast_to(
            suspect.reshape(*suspect.shape, *[1] * len(frame_shape[2:])), frame_shape
        )
        self.clipped = ClippedFit(suspect, clip_level_dn(plain.info.white_dn or 0))

    @property
    def needs_refit(self) -> bool:
        found = self.found
        return bool(found.spoiled or found.gains or found.shifts_px or self._has_clipped)

    def _may_clip(self, plain: Maps) -> np.ndarray:
        """Invalid pixels that are not dark, and those that moving the frames mixes them into."""
        bright_dn = (plain.info.white_dn or 0) - plain.info.black_dn
        brightest = np.maximum.reduce(
            [plain.stokes[0, ..., c] for c in range(plain.stokes.shape[3])]
        )
        suspect = ~plain.valid & (brightest > 0.2 * bright_dn)
        side = 2 * math.ceil(self._reach_px) + 1
        return cv2.dilate(suspect.view(np.uint8), np.ones((side, side), np.uint8)) > 0

    def apply(self, frame: np.ndarray, place: int) -> np.ndarray:
        shift_px = self.found.shifts_px.get(place, (0.0, 0.0))
        return steadied(frame, shift_px, self.found.gains.get(place, 1.0), self._info)

    def recorded(self, maps: Maps, refitted: int, rgb: np.ndarray | None) -> Maps:
        """The maps, saying what was applied."""
        applied: dict[str, float] = {}
        done = []
        if margin := math.ceil(self._reach_px - 0.1):  # no frame saw beyond its border
            valid = np.zeros_like(maps.valid)
            inner = np.s_[margin:-margin, margin:-margin]
            valid[inner] = maps.valid[inner]
            maps = replace(maps, valid=valid)
        if self._reach_px:
            applied["movement_px"] = self._reach_px
            done.append(f"frames moved back by up to {self._reach_px:.2g} px")
        if gains := list(self.found.gains.values()):
            applied["lamp_range"] = max(gains) - min(gains)
            done.append(f"{applied['lamp_range']:.1%} of change in the light removed")
        if count := len(self.left_out):
            applied["frames_left_out"] = count
            done.append(f"{counted(count, 'frame')} left out")
        if refitted:
            applied["clipped_values_refitted"] = refitted
            done.append(f"{refitted:,} partly clipped raw values fitted from their good samples")
        fit = None if rgb is None else compare_rgb(rgb, maps)
        if fit and (shift_px := math.hypot(*fit.shift_px)) > LEAST_RGB_SHIFT_PX:
            applied["rgb_right_px"], applied["rgb_down_px"] = fit.shift_px
            done.append(f"the RGB frame moved back by {shift_px:.2g} px")
        message = (
            f"Corrected: {'; '.join(done)}."
            if done
            else "Nothing could be corrected, or needed to."
        )
        note = Finding(code="corrected", severity="note", message=message)
        return maps.with_info(
            corrections={name: round(amount, 5) for name, amount in applied.items()},
            frames_left_out=tuple(self.left_out),
            findings=(*maps.info.findings, note),
        )
