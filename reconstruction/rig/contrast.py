"""A side view's contrast, 2 I / S0 − 1: how its light I departs from half the middle view's.

Behind an ideal analyzer at 0° that is q = S1 / S0, and at 45° it is u = S2 / S0. It is kept as
three planes: the contrast of the colours' sum, and how far red and blue depart from a third of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...core.errors import InputError
from ...core.rig import NOMINAL_ANALYZERS_DEG, SIDES
from .correction import CorrectedView
from .filters import blurred, first_plane, slope
from .geometry import Coordinates, RigGeometry, sample

_TO_PLANES = np.array([[1, 1, 1], [2 / 3, -1 / 3, -1 / 3], [-1 / 3, -1 / 3, 2 / 3]])
_TO_COLOURS = np.linalg.inv(_TO_PLANES)
_SUM = np.ones((1, 3))


def level_of(colour: np.ndarray, white_dn: float) -> np.ndarray:
    """The (H, W) level: R + G + B in counts, with a small floor so that one may divide by it."""
    level = cv2.transform(colour, _SUM)
    return level.clip(np.float32(1e-3 * white_dn), np.inf, out=level)  # quicker than np.maximum


@dataclass(frozen=True)
class AlignedSide:
    """A side view's contrast on the middle view's pixels, and where it was sampled."""

    contrast: np.ndarray
    coords: Coordinates
    unseen: np.ndarray


def contrast_of(side: np.ndarray, middle: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The (H, W, 3) contrast from two aligned colour images, and the middle one's level."""
    return cv2.transform(side - middle, _TO_PLANES) / cv2.merge([level] * 3)


def unseen_by(
    side: int,
    view: CorrectedView,
    middle_clipped: np.ndarray,
    geometry: RigGeometry,
    coords: Coordinates,
    slack_px: float = 0.5,
) -> np.ndarray:
    """The mask of points hidden from a side or clipped in either view. `coords` are whole rows."""
    return geometry.hidden_from(side, coords, slack_px, view.clipped) | middle_clipped.view(bool)


def trust_in(aligned: AlignedSide, side_logs: np.ndarray, middle_logs: np.ndarray) -> np.ndarray:
    """Weights in [0, 1], low at edges and colour mismatches, where misalignment mimics DoLP."""
    grey, red, blue = cv2.split(sample(side_logs, aligned.coords) - middle_logs)
    own = first_plane(middle_logs)
    edge2 = slope(own) ** 2 + (slope(own, across=False) / 2) ** 2
    variance = 1 + edge2 / 0.12**2 + (blurred(np.abs(slope(grey)), 1) / 0.1) ** 2
    variance *= (1 + (red * red + blue * blue) / 0.3**2) ** 2
    variance *= 1 + (np.minimum(np.abs(first_plane(aligned.contrast)), 10) / 0.6) ** 4
    variance *= 1 + 9 * cv2.dilate(aligned.unseen.view(np.uint8), np.ones((3, 5), np.uint8))
    return ~aligned.unseen / variance


class Analyzers:
    """The side cameras' polarizers, with their angles counted in the middle image."""

    def __init__(self, calibration: RigCalibration, geometry: RigGeometry) -> None:
        angles_deg, rows = [], []
        for side in SIDES:
            camera = calibration.cameras[side]
            measured_deg = camera.analyzer_deg
            own_deg = NOMINAL_ANALYZERS_DEG[side] if measured_deg is None else measured_deg
            angles_deg.append(geometry.axis_in_middle_deg(side, own_deg or 0.0))
            double = 2 * np.radians(angles_deg[-1])
            rows.append([camera.efficiency * np.cos(double), camera.efficiency * np.sin(double)])
        if abs(np.linalg.det(rows)) < 0.1:
            left, right = angles_deg
            raise InputError(
                f"The analyzers, at {left:.0f}° and {right:.0f}°, measure the same thing.",
                "Turn them about 45° apart, and calibrate again.",
            )
        self.angles_deg = tuple(angles_deg)
        self.rows: list[list[float]] = np.array(rows).tolist()
        """The 2 × 2 matrix that takes (q, u) to the left and right contrast."""
        self._inverse: list[list[float]] = np.linalg.inv(rows).tolist()

    def q_and_u(self, contrasts: Sequence[np.ndarray]) -> list[np.ndarray]:
        """q = S1 / S0 and u = S2 / S0, from the left and right contrast, and shaped like them."""
        return [cv2.addWeighted(contrasts[0], a, contrasts[1], b, 0) for a, b in self._inverse]


def in_colours(contrast: np.ndarray) -> np.ndarray:
    """A contrast as (H, W, 3) shares of the level in R, G and B."""
    return cv2.transform(contrast, _TO_COLOURS)


def in_counts(contrast: np.ndarray, level: np.ndarray) -> np.ndarray:
    """A contrast as (H, W, 3) R, G, B counts; for q or u, that is S1 or S2."""
    return in_colours(contrast) * cv2.merge([level] * 3)
