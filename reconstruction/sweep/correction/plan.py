"""What a corrected fit does to each frame, and the record of it."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ....core.frames import clip_level_dn
from ....core.maps import Maps
from ...bad_pixels import BadPixels
from ..quality.alignment import common_area
from ..quality.correction_note import with_corrections
from ..quality.verdict import Examination
from .clipped import MIN_SAMPLES, ClippedFit
from .steadying import placed_back, steadied

LEAST_CLIPPED_SHARE = 0.002
"""Metering lets this many glints clip, so they alone are not worth a second pass."""


def _may_clip(plain: Maps, stride: int = 1) -> np.ndarray:
    """Invalid pixels that are not dark."""
    bright_dn = (plain.info.white_dn or 0) - plain.info.black_dn
    s0 = plain.stokes[0, ::stride, ::stride]
    brightest = np.maximum.reduce([s0[..., channel] for channel in range(s0.shape[2])])
    return ~plain.valid[::stride, ::stride] & (brightest > 0.2 * bright_dn)


def needs_refit(plain: Maps, found: Examination) -> bool:
    """Whether the frames confirm any correction. If not, the plain fit stands."""
    if found.corrections.codes or found.has_root_cause:
        return not found.has_root_cause
    clipped_share = _may_clip(plain, 1 + min(plain.valid.shape) // 600).mean()
    return len(plain.info.angles_deg) > MIN_SAMPLES and bool(clipped_share > LEAST_CLIPPED_SHARE)


class Correction:
    """Corrects frames for the second pass. It does not keep the plain maps, which are large."""

    def __init__(
        self,
        plain: Maps,
        found: Examination,
        frame_shape: tuple[int, ...],
        bad_pixels: BadPixels,
        is_mosaic: bool,
    ) -> None:
        self._bad_pixels, self._is_mosaic = bad_pixels, is_mosaic
        self.plain_info, self.found = plain.info, found
        self._chosen, self.left_out = found.corrections, found.corrections.left_out
        shifts_px = self._chosen.shifts_px.values()
        self._reach_px = max((math.hypot(*shift) for shift in shifts_px), default=0.0)
        placements = self._chosen.placements
        self._turn_deg = max((abs(each.turn_deg) for each in placements.values()), default=0.0)
        self.common_area = common_area(placements, frame_shape) if placements else None
        """(H, W) bool: what all frames saw, if they were moved by hand."""
        if placements:
            self._reach_px = max(each.reach_px(frame_shape[:2]) for each in placements.values())
        side = 2 * math.ceil(self._reach_px) + 1  # moving the frames spreads what clips
        suspect = cv2.dilate(_may_clip(plain).view(np.uint8), np.ones((side, side), np.uint8)) > 0
        if len(frame_shape) == 3:
            suspect = np.broadcast_to(suspect[..., None], frame_shape)
        self.clipped = ClippedFit(suspect, clip_level_dn(plain.info.white_dn or 0))

    def apply(self, frame: np.ndarray, index: int) -> np.ndarray:
        shift_px = self._chosen.shifts_px.get(index, (0.0, 0.0))
        frame = self._bad_pixels.filled(frame)  # or moving the frame would smear them
        if placement := self._chosen.placements.get(index):
            return placed_back(frame, placement, self.plain_info.white_dn or 0, self._is_mosaic)
        return steadied(frame, shift_px, self._chosen.gains.get(index, 1.0), self.plain_info)

    def recorded(self, maps: Maps, refitted: int) -> Maps:
        """The maps, with a record of the corrections, and invalid where frames were moved in."""
        maps.valid[self._bad_pixels.rows, self._bad_pixels.columns] = False
        margin = math.ceil(self._reach_px - 0.1) if self._chosen.shifts_px else 0
        if margin:  # no frame saw beyond its border
            valid = np.zeros_like(maps.valid)
            inner = np.s_[margin:-margin, margin:-margin]
            valid[inner] = maps.valid[inner]
            maps = replace(maps, valid=valid)
        gains = list(self._chosen.gains.values()) or [1.0]
        amounts = {
            "movement_px": self._reach_px,
            "turn_deg": self._turn_deg,
            "lamp_range": max(gains) - min(gains),
            "frames_left_out": len(self.left_out),
            "clipped_values_refitted": refitted,
        }
        applied = {name: amount for name, amount in amounts.items() if amount}
        applied |= maps.info.corrections or {}
        return with_corrections(maps.with_info(frames_left_out=tuple(self.left_out)), applied)
