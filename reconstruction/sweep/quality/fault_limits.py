"""When a fault is reported, and how severely: its false DoLP against the sensor's noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ....core.findings import Box, Finding
from ....core.maps import Maps
from ...polarization import sum_channels
from .binned_stack import MIN_FRAMES, BinnedStack
from .sensor_noise import measure_sensor_noise

CHECK_SHARE_OF_NOISE = 0.6
LEAST_FALSE_DOLP = 3e-4
GROSS_FALSE_DOLP = 0.01
"""The reporting limit below `MIN_FRAMES`, where the noise is too poorly known for a finer one."""
RETAKE_FALSE_DOLP = 0.015
RETAKE_TIMES_NOISE = 5
MEANINGLESS_DOLP = 0.3
"""A larger false DoLP is beyond the linear models that estimate it."""
EDGE_SHARE = 0.05
"""Movement is judged on this share of the pixels, the sharpest."""
SAMPLE_ROWS = 200


def rms_of_largest(values: np.ndarray, share: float = EDGE_SHARE) -> float:
    count = max(round(share * values.size), 1)
    return float(np.sqrt(np.mean(np.square(np.partition(values.ravel(), -count)[-count:]))))


def two_digits(value: float) -> str:
    """
    >>> two_digits(0.00316), two_digits(3.16), two_digits(316)
    ('0.0032', '3.2', '320')
    """
    return np.format_float_positional(value, 2, unique=False, fractional=False, trim="-")


def place_text(box: Box | None) -> str:
    """
    >>> place_text((0.0, 0.1, 0.2, 0.3)), place_text(None)
    ('at the top left', 'across the image')
    """
    if box is None:
        return "across the image"
    across = ("left", "", "right")[min(int(1.5 * (box[0] + box[2])), 2)]
    upright = ("top", "", "bottom")[min(int(1.5 * (box[1] + box[3])), 2)]
    side = f"{upright} {across}".strip()
    return f"at the {side}" if side else "in the middle"


@dataclass(frozen=True)
class FaultLimits:
    levels_dn: tuple[float, float]
    """Black and white."""
    noise_dolp: float
    """The median standard error that the sensor's noise alone gives DoLP."""
    sensor_variance_per_dn: float
    limit_dolp: float
    """The false DoLP from which a fault is reported."""
    edge_per_px: float
    """How much of their level the sharpest pixels change by for a pixel of movement."""
    most_dolp: float
    """The most false DoLP that the pixels' own misfit bears out."""

    @classmethod
    def of(cls, maps: Maps, binned: BinnedStack) -> "FaultLimits":
        assert maps.info.white_dn is not None
        height, width = maps.valid.shape
        rows = np.arange(height)[:: max(height // SAMPLE_ROWS, 1)]
        above, level, below = (
            sum_channels(maps.stokes[0, np.clip(rows + step, 0, height - 1)]) for step in (-1, 0, 1)
        )
        valid, noise, rounding, edge, most = maps.valid[rows], 0.0, 0.0, 0.0, 1.0
        if valid.any():
            across = cv2.filter2D(level, -1, np.array([[-1, 0, 1]], np.float32))
            edge = rms_of_largest(np.hypot(across, below - above)[valid] / (2 * level[valid]))
        if valid.any() and maps.dolp_error is not None and maps.residual is not None:
            noise = float(np.median(maps.dolp_error[rows][valid]))
            most = 2 * float(np.quantile(maps.residual[rows][valid], 0.999))
            mean_dn = level[valid] / (2 * maps.stokes.shape[3])
            is_rounded = binned.whole_numbers or maps.info.srgb_undone
            # Without noise to dither it, rounding follows the curve as a fault would.
            if is_rounded and np.median(maps.residual[rows][valid] * mean_dn) < 0.6:
                rounding = 0.6 / float(np.median(mean_dn))
        least = LEAST_FALSE_DOLP if len(maps.info.angles_deg) >= MIN_FRAMES else GROSS_FALSE_DOLP
        levels_dn = maps.info.black_dn, maps.info.white_dn
        per_dn, share = measure_sensor_noise(binned, *levels_dn)
        # The error bars grow with a fault's misfit. Compression and demosaicing smooth the noise,
        # so that its share seems smaller, and the limit for reporting allows for that.
        limit = max(CHECK_SHARE_OF_NOISE * noise * min(2.5 * share, 1), least, rounding)
        return cls(levels_dn, noise * min(1.1 * share, 1), per_dn, limit, edge * (width > 2), most)

    def matters(self, false_dolp: Any) -> Any:
        return false_dolp > self.limit_dolp

    def finding(
        self,
        code: str,
        what: str,
        false_dolp: float,
        remedy: str,
        where: str = "",
        box: Box | None = None,
        may_retake: bool = True,
        frames: Sequence[int] = (),
    ) -> Finding | None:
        """`what` happened, and how far it puts DoLP off `where`; None if that does not matter."""
        if not self.matters(false_dolp):
            return None
        message = f"{what}. That puts DoLP off by about {two_digits(false_dolp)} {where}".strip()
        if false_dolp > MEANINGLESS_DOLP:
            message = f"{what}. That leaves DoLP meaningless {where}".strip()
        elif (times := false_dolp / max(self.noise_dolp, 1e-9)) < 1000:
            message += f", {times:.{int(times < 3)}f} times the noise"
        grave_dolp = max(RETAKE_FALSE_DOLP, RETAKE_TIMES_NOISE * self.noise_dolp)
        is_grave = false_dolp > min(grave_dolp, MEANINGLESS_DOLP)
        severity = "retake" if is_grave and may_retake else "check"
        message += "."
        return Finding(
            code=code,
            severity=severity,
            message=message,
            remedy=remedy,
            region=box,
            frames=tuple(frames),
        )
