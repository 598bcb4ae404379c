"""The angles and efficiencies of the rig's analyzers, from polarizing film on the board."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares

from ...core.calibration import RigCalibration
from ...core.checks import Check
from ...core.errors import InputError
from ...core.measure import Measure
from ...core.model import Model
from ...core.rig import MIDDLE, NOMINAL_ANALYZERS_DEG, ROLES, SIDES, Views
from ...reconstruction.polarization import sum_channels
from ...reconstruction.rig.correction import correct_view
from ..geometry.board import Board
from ..geometry.pose import board_pose, project_points
from ..geometry.sighting import find_board

GRID_CELLS = 240
MARGIN = 0.35
"""How far beside the squares the film is looked for, as a share of the board's size."""
MIN_CONTRAST = 0.45
MAX_ERROR_DEG = 0.5
MAX_MOUNTING_DEG = 5.0
MAX_OFF_NOMINAL_DEG = 12.0
EFFICIENCIES = (0.8, 1.06)


class FilmSample(Model):
    """One view of the film. Pairs are left, right."""

    rows_deg: tuple[float, float]
    """The direction of the board's rows in each side's image."""
    contrasts: tuple[float, float]
    """Each side's level on the film over the middle camera's, less 1."""
    flipped: bool

    def axes_deg(self, mounting_deg: float) -> np.ndarray:
        """(2,): the direction of the film's axis in each side's image."""
        return np.add(self.rows_deg, -mounting_deg if self.flipped else mounting_deg)


class AnalyzerFit(Model):
    """The two analyzers. Pairs are left, right."""

    angles_deg: tuple[float, float]
    efficiencies: tuple[float, float]
    mounting_deg: float
    """How far the film's axis lay from the board's rows before it was flipped."""


def measure_film(
    views: Views, calibration: RigCalibration, board: Board, flipped: bool
) -> FilmSample:
    """Project the three views onto the board's plane, and read its polarized patch: the film."""
    corrected = [correct_view(views, index, calibration) for index in range(3)]
    if (sighting := find_board(corrected[MIDDLE].colour, board)) is None:
        raise InputError("The middle camera does not find the board.", "Hold all of it in view.")
    middle = calibration.cameras[MIDDLE]
    turn, place = board_pose(sighting, board, middle)
    to_rig = np.array(middle.rotation).T
    turn, place = to_rig @ turn, to_rig @ place + middle.position_m
    spans = [size_m * np.linspace(-MARGIN, 1 + MARGIN, GRID_CELLS) for size_m in board.size_m]
    points = np.dstack(np.meshgrid(*spans)) @ turn[:, :2].T + place
    levels, usable = [], np.ones(points.shape[:2], bool)
    for view, camera in zip(corrected, calibration.cameras, strict=True):
        seen = (points.reshape(-1, 3) - camera.position_m) @ np.array(camera.rotation).T
        pixels = project_points(camera, seen).reshape(*usable.shape, 2).astype(np.float32)
        cell_px = max(round(float(np.median(np.linalg.norm(np.diff(pixels, axis=1), axis=-1)))), 1)
        level = cv2.blur(sum_channels(view.colour), (cell_px | 1,) * 2)
        columns, rows = cv2.split(pixels)
        levels.append(cv2.blur(cv2.remap(level, columns, rows, cv2.INTER_LINEAR), (3, 3)))
        usable &= cv2.remap(1 - view.clipped, columns, rows, cv2.INTER_NEAREST) > 0
    assert views.info.white_dn
    usable &= levels[MIDDLE] > 0.03 * views.info.white_dn
    left, right = (levels[side] / np.maximum(levels[MIDDLE], 1) - 1 for side in SIDES)
    film = _film_mask(left, right, usable)
    centre, rows_deg = points[film].mean(0), []
    for side in SIDES:
        camera = calibration.cameras[side]
        rotation = np.array(camera.rotation)
        at, along = rotation @ (centre - camera.position_m), rotation @ turn[:, 0]
        x, down, _ = along - along[2] * at / at[2]
        rows_deg.append(float(np.degrees(np.arctan2(-down, x))))
    contrasts = [float(levels[side][film].sum() / levels[MIDDLE][film].sum() - 1) for side in SIDES]
    return FilmSample.model_validate(
        {"rows_deg": rows_deg, "contrasts": contrasts, "flipped": flipped}
    )


def _film_mask(left: np.ndarray, right: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The inside of the largest patch that is strongly and evenly polarized."""
    kernel = np.ones((3, 3), np.uint8)
    unevenness = sum(cv2.morphologyEx(side, cv2.MORPH_GRADIENT, kernel) for side in (left, right))
    strength = np.hypot(left, right)
    found = usable & (strength > MIN_CONTRAST) & (strength < 1.25) & (unevenness < 0.12)
    _, labels = cv2.connectedComponents(cv2.erode(found.view(np.uint8), kernel, iterations=2))
    sizes = np.bincount(labels[labels > 0], minlength=1)
    if sizes.max() < 30:
        raise InputError(
            "No polarizing film shows on the board.",
            "Fasten a piece of 4 cm or more flat on white paper, and keep glare off it. If it is "
            "there, an analyzer is missing or has turned far.",
        )
    return labels == sizes.argmax()


def _ideal_contrasts(
    samples: Sequence[FilmSample], angles_deg: np.ndarray, mounting_deg: float
) -> np.ndarray:
    """(samples, 2): each side's contrast for a perfect film and analyzer."""
    axes_deg = np.array([sample.axes_deg(mounting_deg) for sample in samples])
    return np.cos(2 * np.radians(axes_deg - angles_deg))


@dataclass(frozen=True)
class AnalyzerCurve:
    """One side's fitted contrast against the direction of the film's axis."""

    angle: Measure
    uncertainty: Measure
    efficiency: Measure
    film_dolp: float
    offset: float

    def at(self, axes_deg: np.ndarray) -> np.ndarray:
        ideal = np.cos(2 * np.radians(axes_deg - self.angle.value))
        return self.film_dolp * self.efficiency.value * ideal + self.offset


def fit_analyzers(
    samples: Sequence[FilmSample], film_dolp: float
) -> tuple[AnalyzerFit, list[Check]]:
    """The two analyzers, and the checks of them and of the film's mounting."""
    curves, mounting = fit_curves(samples, film_dolp)
    fit = {
        "angles_deg": [curve.angle.value for curve in curves],
        "efficiencies": [min(max(curve.efficiency.value, 0.01), 1.1) for curve in curves],
        "mounting_deg": mounting.value,
    }
    mounted = mounting.judged(
        f"Its axis lay {mounting.value:+.2f}° from the board's rows, which the flip cancelled.",
        "Lay the film's marked axis along the board's long side.",
    )
    return AnalyzerFit.model_validate(fit), [*map(_judge_curve, SIDES, curves), mounted]


def fit_curves(
    samples: Sequence[FilmSample], film_dolp: float
) -> tuple[list[AnalyzerCurve], Measure]:
    """Fit the analyzers and the film's mounting error, which is told apart by its sign flipping."""
    turns = np.exp(2j * np.radians([sample.rows_deg[0] for sample in samples]))
    if (
        len(samples) < 5
        or len({sample.flipped for sample in samples}) < 2
        or max(abs(turns.mean()), abs(np.mean(turns**2))) > 0.8
    ):
        raise InputError(
            f"{len(samples)} views of the film do not settle the analyzers.",
            "Show it at four turns about 45° apart, and at one or two more once it is flipped.",
        )
    measured = np.array([sample.contrasts for sample in samples])

    def misfit(values: np.ndarray) -> np.ndarray:
        expected = film_dolp * values[2:4] * _ideal_contrasts(samples, values[:2], values[4])
        return (expected + values[5:] - measured).ravel()  # the offsets absorb a level's error

    solution = least_squares(misfit, [0, 45, 1, 1, 0, 0, 0])
    values = solution.x
    values[:2] += 90 * (values[2:4] < 0)
    values[:2], values[2:4] = (values[:2] + 67.5) % 180 - 67.5, np.abs(values[2:4])
    variance = 2 * solution.cost / (measured.size - len(values))
    errors = np.sqrt(variance * np.diag(np.linalg.pinv(solution.jac.T @ solution.jac)))
    (low, high), curves = EFFICIENCIES, []
    for k, side in enumerate(SIDES):
        nominal_deg = NOMINAL_ANALYZERS_DEG[side] or 0
        angle = Measure.around("Angle", values[k], MAX_OFF_NOMINAL_DEG, "°", nominal_deg)
        uncertainty = Measure(name="Uncertainty", value=errors[k], high=MAX_ERROR_DEG, unit="°")
        efficiency = Measure(name="Efficiency", value=values[2 + k], low=low, high=high)
        curves.append(AnalyzerCurve(angle, uncertainty, efficiency, film_dolp, values[5 + k]))
    return curves, Measure.around("Film's mounting", values[4], MAX_MOUNTING_DEG, "°")


def _judge_curve(side: int, curve: AnalyzerCurve) -> Check:
    if not curve.uncertainty.holds:
        cause = "The views disagree: keep the film flat and free of glare, and flip it only once."
    elif not curve.angle.holds:
        cause = (
            f"It should be near {NOMINAL_ANALYZERS_DEG[side]:g}°. The polarizers are swapped or "
            "turned, or the film's axis does not lie along the board's long side."
        )
    elif not curve.efficiency.holds:
        cause = "The film's stated DoLP is wrong, it glares, or this polarizer is poor."
    else:
        cause = ""
    detail = (
        f"{curve.angle.value:.2f}° ± {curve.uncertainty.value:.2f}°, with an efficiency of "
        f"{curve.efficiency.value:.3f}."
    )
    return Check.judged(f"{ROLES[side].capitalize()} analyzer", not cause, detail, cause)


def film_error_deg(sample: FilmSample, fit: AnalyzerFit) -> float:
    """How far the AoLP that the rig reads lies from the film's own axis."""
    double = 2 * np.radians(np.array(fit.angles_deg) - sample.axes_deg(fit.mounting_deg))
    rows = np.array(fit.efficiencies)[:, None] * np.stack([np.cos(double), np.sin(double)], 1)
    q, u = np.linalg.solve(rows, sample.contrasts)
    return float(np.degrees(np.arctan2(u, q)) / 2)
