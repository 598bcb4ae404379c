"""Checks of a solved geometry: held-out errors, uncertainties and the order of the cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.checks import Check
from ...core.measure import Measure
from ...reconstruction.rig.geometry import undistorted
from .bundle import CAMERA, LENS, Bundle, Observation, pose_matrix

FOLDS = 5
FOCAL_LIMITS = (0.005, 0.05)
BASELINE_LIMITS = (0.005, 0.05)
"""Relative uncertainties at which a check warns, and fails."""


def error_limit_px(shape: Sequence[int]) -> float:
    """The reprojection error allowed. It grows for sensors that outresolve lens and print."""
    return max(1.0, max(shape[:2]) / 2500)


@dataclass(frozen=True)
class Accuracy:
    """What the checks of a solution's accuracy measured. Each view was held out of the fit."""

    misses_px: list[tuple[Observation, np.ndarray]]
    """Each observation, with its corners' (n, 2) reprojection errors."""
    rows_px: dict[int, dict[int, float]]
    """The RMS difference of row from the reference camera, by camera and then by view."""
    error: Measure
    alignment: Measure | None
    uncertainties: list[Measure]
    checks: list[Check]


def _graded(name: str, value: float, limits: Sequence[float], unit: str) -> Measure:
    return Measure(name=name, value=value, high=limits[0], warns_within=(0, limits[1]), unit=unit)


def _row_errors_px(
    bundle: Bundle, observations: Sequence[Observation], side: int
) -> dict[int, float]:
    """For each view, the RMS difference of row once a side and the reference are rectified."""
    pair = bundle.reference, side
    rotations = [pose_matrix(bundle.cameras[index, LENS:])[:3, :3] for index in pair]
    along = bundle.positions_m[side] - bundle.positions_m[bundle.reference]
    down = np.cross(rotations[0][2] + rotations[1][2], along)
    frame = np.array([down, np.cross(along, down)])
    frame /= np.maximum(np.linalg.norm(frame, axis=1, keepdims=True), 1e-30)
    lenses, found = [bundle.camera(index) for index in pair], {}
    by_key = {(seen.view, seen.camera): seen for seen in observations}
    for view in sorted({seen.view for seen in observations}):
        both = [by_key[view, index] for index in pair if (view, index) in by_key]
        if len(both) < 2:
            continue
        shared, *picks = np.intersect1d(both[0].ids, both[1].ids, return_indices=True)
        if not len(shared):
            continue
        angles = []
        for seen, pick, lens, rotation in zip(both, picks, lenses, rotations, strict=True):
            slopes = (seen.corners_px[pick] - (lens.cx, lens.cy)) / (lens.fx, lens.fy)
            rays = undistorted(slopes, np.array(lens.distortion))
            angles.append(np.arctan2(*frame @ rotation.T @ np.c_[rays, np.ones(len(pick))].T))
        found[view] = lenses[0].fy * float(np.sqrt(np.mean((angles[0] - angles[1]) ** 2)))
    return found


def _mean_text(errors_px: Sequence[float]) -> str:
    error_px = max(np.std(errors_px) / np.sqrt(len(errors_px)), 0.001)  # never shown as none
    return f"{np.mean(errors_px):.3f} ± {error_px:.3f} px"


def measure_accuracy(
    bundle: Bundle, observations: Sequence[Observation], shape: Sequence[int], names: Sequence[str]
) -> Accuracy:
    """Cross-validated errors, and the uncertainties of the baselines and focal lengths."""
    views = sorted({seen.view for seen in observations})
    folds, errors_px, misses_px = [], [], []
    rows_px = {side: {} for side in range(len(names)) if side != bundle.reference}
    for fold in range(min(FOLDS, len(views))):
        held = views[fold::FOLDS]
        tested = [seen for seen in observations if seen.view in held]
        folds.append(bundle.adjusted([seen for seen in observations if seen.view not in held]))
        posed = folds[-1].adjusted(tested, boards_only=True)
        errors_px += [posed.rms_px([s for s in tested if s.view == view]) for view in held]
        misses_px += [(seen, posed.linearize(seen)[0]) for seen in tested]
        for side, found in rows_px.items():
            found |= _row_errors_px(posed, tested, side)
    limit_px, checks = error_limit_px(shape), []

    def judge_mean(name: str, subject: str, values: list[float]) -> Measure:
        mean = _graded(name, float(np.mean(values)), (limit_px, 2.5 * limit_px), "px")
        remedy = "Look for a bent board, blur, a board that moved, or a loose lens; then repeat."
        detail = f"{subject} by {_mean_text(values)} (limit {limit_px:.1f})."
        checks.append(mean.judged(detail, remedy))
        return mean

    missed = "Corners of views left out of the fit are missed"
    error, alignment = judge_mean("Held-out error", missed, errors_px), None
    if differences_px := [one for found in rows_px.values() for one in found.values()]:
        differ = "After rectification the rows differ"
        alignment = judge_mean("Row alignment", differ, differences_px)
    uncertainties, their_checks = _uncertainties(bundle, observations, folds, names)
    return Accuracy(misses_px, rows_px, error, alignment, uncertainties, checks + their_checks)


def _uncertainties(
    bundle: Bundle, observations: Sequence[Observation], folds: list[Bundle], names: Sequence[str]
) -> tuple[list[Measure], list[Check]]:
    count, reference = len(names), bundle.reference

    def lengths(solution: Bundle) -> np.ndarray:
        return np.r_[solution.cameras[:, 0], 1000 * np.linalg.norm(solution.positions_m, axis=1)]

    values, covariance = lengths(bundle), bundle.covariance(observations)
    steps = 1e-7 * np.eye(len(covariance))[: count * CAMERA]
    slopes = np.array([lengths(bundle.moved(step)) - values for step in steps]) / 1e-7
    variances = np.diag(slopes.T @ covariance[: len(slopes), : len(slopes)] @ slopes)
    from_noise = bundle.rms_px(observations) * np.sqrt(np.abs(variances) / 2)
    # The covariance misses errors common to a whole view; a jackknife over the folds shows them.
    from_folds = np.std([lengths(fold) for fold in folds], axis=0) * np.sqrt(len(folds) - 1)
    errors = np.maximum(from_noise, from_folds)
    measures, checks = [], []
    for side in (index for index in range(count) if index != reference):
        length_mm, error_mm = values[count + side], errors[count + side]
        share = error_mm / max(length_mm, 1e-9)
        measures.append(_graded(f"Baseline, {names[side]}", share, BASELINE_LIMITS, "%"))
        detail = (
            f"From {names[reference]} to {names[side]} is {length_mm:.3f} ± {error_mm:.3f} mm, "
            "if the board is true to scale."
        )
        remedy = "Add views that all cameras see, nearer and more tilted."
        checks.append(measures[-1].judged(detail, remedy))
    listed = ", ".join(f"{names[i]} {values[i]:.2f} ± {errors[i]:.2f} px" for i in range(count))
    focal = _graded("Focal lengths", (errors[:count] / values[:count]).max(), FOCAL_LIMITS, "%")
    remedy = (
        "They are uncertain: add views tilted by about 30°, with the board filling the picture."
    )
    return [*measures, focal], [*checks, focal.judged(f"{listed[0].upper()}{listed[1:]}.", remedy)]


def order_checks(bundle: Bundle, names: Sequence[str], in_a_row: bool) -> list[Check]:
    """The left-to-right check. Without `in_a_row`, only a misordered row of three warns."""
    positions = bundle.positions_m
    spans = np.ptp(positions, axis=0)
    turned_deg = np.degrees(np.linalg.norm(bundle.cameras[:, LENS : LENS + 3], axis=1)).max()
    is_row = turned_deg < 30 and spans[0] > 2 * spans[1:].max()
    order = sorted(range(len(names)), key=lambda index: positions[index, 0])
    if not in_a_row and not (is_row and len(names) == 3 and order != [0, 1, 2]):
        return []
    if not is_row:
        detail = "The cameras do not stand upright in a level row."
        remedy = "Mount them side by side, all the same way up, and calibrate again."
    elif order != sorted(order):
        listed = ", ".join(names[index] for index in order)
        detail = f"Cameras are swapped: seen from behind, from left to right they are {listed}."
        remedy = "Correct their roles, or give them in that order."
    else:
        return [Check(name="Order", status="ok", detail="The cameras stand from left to right.")]
    return [Check.judged("Order", False, detail, remedy, only_warns=not in_a_row)]
