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
from .board import Board
from .film import AnalyzerFit, film_error_deg, measure_film
from .geometry import check_view
from .sighting import even_out_mosaic, find_board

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


def judge_board(
    views: Views, calibration: RigCalibration, board: Board, mounting_deg: float | None
) -> list[Check]:
    """The geometry on one view of the board and, given how it is mounted, the film's AoLP."""
    images = map(even_out_mosaic, views.images) if views.info.bayer else views.images
    sightings = [find_board(image, board) for image in images]
    checks = [check_view(sightings, board, calibration.cameras)]
    if mounting_deg is None:
        return checks
    left, right = (calibration.cameras[side] for side in SIDES)
    if left.analyzer_deg is None or right.analyzer_deg is None:
        raise InputError("The calibration has no analyzer angles.", "Calibrate them first.")
    fit = AnalyzerFit(
        angles_deg=(left.analyzer_deg, right.analyzer_deg),
        efficiencies=(left.efficiency, right.efficiency),
        mounting_deg=mounting_deg,
    )
    sample = measure_film(views, calibration, board, flipped=False)
    return [*checks, judge_film(film_error_deg(sample, fit))]
