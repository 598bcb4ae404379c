"""Checks of a finished rig calibration against fresh shots."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...core.checks import Check
from ...core.errors import InputError
from ...core.frames import dark_level_dn
from ...core.measure import Measure
from ...core.rig import MIDDLE, ROLES, SIDES, Views
from ...reconstruction.polarization import sum_channels
from ...reconstruction.rig.contrast import Analyzers
from ...reconstruction.rig.correction import correct_view
from ...reconstruction.rig.geometry import RigGeometry
from ..geometry.board import Board
from ..geometry.sighting import Sighting, even_out_mosaic, find_board
from ..geometry.solve import check_view
from .film import MAX_MOUNTING_DEG, AnalyzerFit, FilmSample, film_error_deg, measure_film

GREY_DOLP_LIMIT = 0.02
FILM_LIMIT_DEG = 1.0
CELLS = (8, 6)
FILM_TURN_DEG = (25, 65)
"""How far apart two views of the film must lie. An analyzer's reading hardly changes with its own
angle while it is along or across the film, so no one view shows both, nor do two at 90°."""
WEAK_SHARE = 0.85
"""An analyzer fails under this share of the other one's contrast on the same film."""
BARE_CONTRAST, CAPPED_CONTRAST = 0.6, -0.8
"""On grey, a side reads a contrast of 1 without its analyzer, and of -1 when capped."""


def measure_grey(views: Views, calibration: RigCalibration) -> list[list[float]]:
    """The card's DoLP in (6, 8) cells. The views are not matched: an even card has no texture."""
    corrected = [correct_view(views, index, calibration) for index in range(3)]
    levels = [
        cv2.resize(sum_channels(v.colour), CELLS, interpolation=cv2.INTER_AREA) for v in corrected
    ]
    least_dn = 6 * dark_level_dn(views.info.black_dn, views.info.white_dn or 0)
    if levels[MIDDLE].min() < least_dn or max(view.clipped.mean() for view in corrected) > 0.01:
        raise InputError(
            "The grey card is too dark, or clips.", "Let it fill all three views, evenly lit."
        )
    contrasts = [levels[side] / levels[MIDDLE] - 1 for side in SIDES]
    for side, contrast in zip(SIDES, contrasts, strict=True):
        _require_analyzer(ROLES[side], float(np.median(contrast)))
    q, u = Analyzers(calibration, RigGeometry.of(calibration)).q_and_u(contrasts)
    return np.hypot(q, u).astype(float).round(5).tolist()


def _require_analyzer(role: str, grey_contrast: float) -> None:
    reads = f"The {role} camera reads {1 + grey_contrast:.2f} times what it should on grey"
    if grey_contrast > BARE_CONTRAST:
        raise InputError(
            f"{reads}: its analyzer seems to be missing.", "Refit it, and repeat the analyzers."
        )
    if grey_contrast < CAPPED_CONTRAST:
        raise InputError(f"{reads}: its lens seems to be capped.", "Uncap it.")


def measure_worst_grey(dolp: list[list[float]]) -> Measure:
    return Measure(name="Grey card", value=np.max(dolp), high=GREY_DOLP_LIMIT, unit="DoLP")


def judge_grey(dolp: list[list[float]]) -> Check:
    return measure_worst_grey(dolp).judged(
        f"It reads DoLP {np.median(dolp):.4f}, and at worst {np.max(dolp):.4f} across the field "
        f"(limit {GREY_DOLP_LIMIT}).",
        "Look for glare or uneven light on the card, or a moved aperture ring; then repeat the "
        "flat field and the colour step.",
    )


def measure_film_error(error_deg: float) -> Measure:
    return Measure.around("Film", error_deg, FILM_LIMIT_DEG, "°")


def judge_film(error_deg: float) -> Check:
    return measure_film_error(error_deg).judged(
        f"Its AoLP is off by {error_deg:+.2f}° (limit {FILM_LIMIT_DEG:g}°).",
        "A polarizer has turned, or the film has slipped since its flip; repeat the analyzers.",
    )


def find_board_in_each(views: Views, board: Board) -> tuple[Sighting | None, ...]:
    images = map(even_out_mosaic, views.images) if views.info.bayer else views.images
    return tuple(find_board(image, board) for image in images)


def judge_geometry(views: Views, calibration: RigCalibration, board: Board) -> Check:
    return check_view(find_board_in_each(views, board), board, calibration.cameras)


def judge_board(
    inputs: Sequence[Views], calibration: RigCalibration, board: Board, mounting_deg: float | None
) -> list[Check]:
    """Check the geometry on each view of the board, and the analyzers on its film in all views."""
    checks = [judge_geometry(views, calibration, board) for views in inputs]
    fit, samples = _analyzers_of(calibration, mounting_deg or 0), []
    for views in inputs:
        try:
            samples.append(measure_film(views, calibration, board, flipped=False))
        except InputError as error:
            detail = f"{views.info.source}: {error.cause}"
            return [*checks, Check.judged("Film", False, detail, error.remedy)]
    if mounting_deg is not None:
        checks += [judge_film(film_error_deg(sample, fit)) for sample in samples]
    return checks + judge_analyzers(samples, calibration, mounting_deg)


def _analyzers_of(calibration: RigCalibration, mounting_deg: float) -> AnalyzerFit:
    left, right = (calibration.cameras[side] for side in SIDES)
    if left.analyzer_deg is None or right.analyzer_deg is None:
        raise InputError("The calibration has no analyzer angles.", "Calibrate them first.")
    return AnalyzerFit(
        angles_deg=(left.analyzer_deg, right.analyzer_deg),
        efficiencies=(left.efficiency, right.efficiency),
        mounting_deg=mounting_deg,
    )


def shows_both_analyzers(first_deg: float, second_deg: float, slack_deg: float = 0) -> bool:
    """Whether two views, with the board's rows in these directions, lie far enough apart."""
    low_deg, high_deg = FILM_TURN_DEG
    return low_deg - slack_deg <= (first_deg - second_deg) % 90 <= high_deg + slack_deg


@dataclass(frozen=True)
class AnalyzerReading:
    """The analyzers as fresh views of the film show them. Pairs are left, right."""

    turns: list[Measure]
    """From their calibrated angles."""
    dolps: np.ndarray
    """The film's, as each reads it."""
    weaker: Measure
    """The smaller of `dolps`, as a share of the larger."""


def read_analyzers(
    samples: Sequence[FilmSample], calibration: RigCalibration, mounting_deg: float | None
) -> AnalyzerReading | None:
    """None unless two of the views lie far enough apart."""
    rows_deg = [sample.rows_deg[0] for sample in samples]
    if not any(shows_both_analyzers(a, b, slack_deg=5) for a in rows_deg for b in rows_deg):
        return None
    fit = _analyzers_of(calibration, mounting_deg or 0)
    axes_deg = np.array([sample.axes_deg(fit.mounting_deg) for sample in samples])
    contrasts = np.array([sample.contrasts for sample in samples]) / fit.efficiencies
    doubles, readings = 2 * np.radians(axes_deg - fit.angles_deg), []
    for double, contrast in zip(doubles.T, contrasts.T, strict=True):
        curve = np.c_[np.cos(double), np.sin(double)]
        readings.append(complex(*np.linalg.lstsq(curve, contrast, rcond=None)[0]))
    turns_deg, dolps = np.angle(readings, deg=True) / 2, np.abs(readings)
    turns = [
        Measure.around(f"{ROLES[side].capitalize()} analyzer", turn_deg, FILM_LIMIT_DEG, "°")
        for side, turn_deg in zip(SIDES, turns_deg, strict=True)
    ]
    share = dolps.min() / max(dolps.max(), 1e-9)
    weaker = Measure(name="Weaker analyzer", value=share, low=WEAK_SHARE, unit="%")
    return AnalyzerReading(turns, dolps, weaker)


def judge_analyzers(
    samples: Sequence[FilmSample], calibration: RigCalibration, mounting_deg: float | None
) -> list[Check]:
    """How far each analyzer has turned, from views of the film that is on the board.

    Without the film's mounting, only the angle between the analyzers can be judged.
    """
    if (reading := read_analyzers(samples, calibration, mounting_deg)) is None:
        detail = "They are not checked: the film at one angle can hide a turn of either."
        remedy = "Add a view with the board turned like a wheel, by 45°."
        return [Check.judged("Analyzers", False, detail, remedy)]
    turns_deg, dolps = [turn.value for turn in reading.turns], reading.dolps
    if not reading.weaker.holds:
        detail = (
            f"The left camera reads the film's DoLP as {dolps[0]:.2f}, the right as {dolps[1]:.2f}."
        )
        remedy = (
            f"The {ROLES[SIDES[dolps.argmin()]]} analyzer is missing, loose or damaged, or the "
            "film glares. Put that right, and repeat the analyzers."
        )
        return [Check.judged("Analyzers", False, detail, remedy)]
    if mounting_deg is None:
        return _judge_relative_turn(*turns_deg)
    remedy = "Tighten its ring, and repeat the analyzers."
    if np.abs(turns_deg).min() > FILM_LIMIT_DEG > np.ptp(turns_deg):
        remedy = "Both agree, so the film may have been moved or flipped. Repeat the analyzers."
    detail = "It lies {:+.2f}° from its calibrated angle (limit {:g}°)."
    return [turn.judged(detail.format(turn.value, turn.high), remedy) for turn in reading.turns]


def _judge_relative_turn(left_deg: float, right_deg: float) -> list[Check]:
    between_deg, shared_deg = right_deg - left_deg, (left_deg + right_deg) / 2
    between = Check.judged(
        "Analyzers",
        abs(between_deg) <= FILM_LIMIT_DEG,
        f"The angle between them is off by {between_deg:+.2f}° (limit {FILM_LIMIT_DEG:g}°).",
        "One of them has turned. Tighten their rings, and repeat the analyzers.",
    )
    if between.status == "fail":
        return [between]
    detail = f"The film seems to lie {-shared_deg:+.2f}° from the board's rows."
    remedy = "If it was not mounted so, both analyzers have turned alike: repeat them."
    is_likely = abs(shared_deg) < MAX_MOUNTING_DEG
    return [between, Check.judged("Film's mounting", False, detail, remedy, only_warns=is_likely)]
