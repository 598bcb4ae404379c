"""When a fault is reported, and how severely: its false DoLP against the stack's own noise."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ....core.findings import Box, Finding
from ....core.maps import Maps
from ...polarization import sum_channels

CHECK_SHARE_OF_NOISE = 0.6
LEAST_FALSE_DOLP = 3e-4
MIN_FRAMES = 8
GROSS_FALSE_DOLP = 0.01
"""The reporting limit below `MIN_FRAMES`, where the noise is too poorly known for a finer one."""
RETAKE_FALSE_DOLP = 0.015
RETAKE_TIMES_NOISE = 5
EDGE_SHARE = 0.05
"""Movement is judged on this share of the pixels, the sharpest; a wrong angle likewise."""
SAMPLE_ROWS = 200


def rms_of_largest(values: np.ndarray) -> float:
    count = max(round(EDGE_SHARE * values.size), 1)
    return float(np.sqrt(np.mean(np.square(np.partition(values.ravel(), -count)[-count:]))))


@dataclass(frozen=True)
class FaultLimits:
    levels_dn: tuple[float, float]
    """Black and white."""
    noise_dolp: float
    """The median standard error of DoLP."""
    limit_dolp: float
    """The false DoLP from which a fault is reported."""
    edge_per_px: float
    """How much of their level the sharpest pixels change by for a pixel of movement."""

    @classmethod
    def of(cls, maps: Maps, whole_numbers: bool) -> "FaultLimits":
        assert maps.info.white_dn is not None
        height, width = maps.valid.shape
        rows = np.arange(height)[:: max(height // SAMPLE_ROWS, 1)]
        above, level, below = (
            sum_channels(maps.stokes[0, np.clip(rows + step, 0, height - 1)]) for step in (-1, 0, 1)
        )
        valid, noise, rounding, edge = maps.valid[rows], 0.0, 0.0, 0.0
        if valid.any() and maps.dolp_error is not None and maps.residual is not None:
            across = cv2.filter2D(level, -1, np.array([[-1, 0, 1]], np.float32))
            edge = rms_of_largest(np.hypot(across, below - above)[valid] / (2 * level[valid]))
            noise = float(np.median(maps.dolp_error[rows][valid]))
            mean_dn = level[valid] / (2 * maps.stokes.shape[3])
            is_rounded = whole_numbers or maps.info.srgb_undone
            # Without noise to dither it, rounding follows the curve as a fault would.
            if is_rounded and np.median(maps.residual[rows][valid] * mean_dn) < 0.6:
                rounding = 0.6 / float(np.median(mean_dn))
        least = LEAST_FALSE_DOLP if len(maps.info.angles_deg) >= MIN_FRAMES else GROSS_FALSE_DOLP
        limit = max(CHECK_SHARE_OF_NOISE * noise, least, rounding)
        return cls((maps.info.black_dn, maps.info.white_dn), noise, limit, edge * (width > 2))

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
    ) -> Finding | None:
        """`what` happened, and how far it puts DoLP off `where`; None if that does not matter."""
        if not self.matters(false_dolp):
            return None
        size = f"{min(false_dolp, 1):.{max(2, 1 - int(np.floor(np.log10(false_dolp))))}f}"
        message = f"{what}. That puts DoLP off by about {size} {where}".strip()
        if (times := false_dolp / max(self.noise_dolp, 1e-9)) < 1000:
            message += f", {times:.{int(times < 3)}f} times the noise"
        is_grave = false_dolp > max(RETAKE_FALSE_DOLP, RETAKE_TIMES_NOISE * self.noise_dolp)
        severity = "retake" if is_grave and may_retake else "check"
        message += "."
        return Finding(code=code, severity=severity, message=message, remedy=remedy, region=box)
