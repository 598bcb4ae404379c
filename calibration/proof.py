"""Whether a finished calibration of the rig holds on fresh shots."""

import cv2
import numpy as np

from ..core.calibration import RigCalibration
from ..core.checks import Check
from ..core.errors import InputError
from ..core.frames import dark_level_dn
from ..core.rig import MIDDLE, SIDES, Views
from ..reconstruction.polarization import sum_channels
from ..reconstruction.rig.contrast import Analyzers
from ..reconstruction.rig.correction import correct_view
from ..reconstruction.rig.geometry import RigGeometry

GREY_DOLP_LIMIT = 0.02
FILM_LIMIT_DEG = 1.0
CELLS = (8, 6)


def measure_grey(views: Views, calibration: RigCalibration) -> list[list[float]]:
    """The DoLP in each of a few cells. An even card needs no matching, and would allow none."""
    corrected = [correct_view(views, index, calibration) for index in range(3)]
    levels = [
        cv2.resize(sum_channels(v.colour), CELLS, interpolation=cv2.INTER_AREA) for v in corrected
    ]
    too_dark = levels[MIDDLE].min() < 6 * dark_level_dn(
        views.info.black_dn, views.info.white_dn or 0
    )
    if too_dark or max(view.clipped.mean() for view in corrected) > 0.01:
        raise InputError(
            "The grey card is too dark, or clips.", "Let it fill all three views, evenly lit."
        )
    contrasts = [levels[side] / levels[MIDDLE] - 1 for side in SIDES]
    q, u = Analyzers(calibration, RigGeometry.of(calibration)).stokes_shares(contrasts)
    return np.hypot(q, u).astype(float).round(5).tolist()


def judge_grey(dolp: list[list[float]]) -> Check:
    return Check.judged(
        "Grey card",
        np.max(dolp) <= GREY_DOLP_LIMIT,
        f"It reads DoLP {np.median(dolp):.4f}, and at worst {np.max(dolp):.4f} across the field "
        f"(limit {GREY_DOLP_LIMIT}).",
        "Look for glare or uneven light on the card, or a moved aperture ring; then repeat the "
        "flat field and the colour step.",
    )


def judge_film(error_deg: float) -> Check:
    return Check.judged(
        "Film",
        abs(error_deg) <= FILM_LIMIT_DEG,
        f"Its AoLP is off by {error_deg:+.2f}° (limit {FILM_LIMIT_DEG:g}°).",
        "A polarizer has turned, or the film has slipped since its flip; repeat the analyzers.",
    )
