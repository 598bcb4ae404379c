"""Checks of a solved geometry: held-out errors, uncertainties and the order of the cameras."""

from collections.abc import Sequence

import numpy as np

from ...core.checks import Check
from ...reconstruction.rig.geometry import undistorted
from .bundle import CAMERA, LENS, Bundle, Observation, pose_matrix

FOLDS = 5
FOCAL_LIMITS = (0.005, 0.05)
BASELINE_LIMITS = (0.005, 0.05)
"""Relative uncertainties at which a check warns, and fails."""


def error_limit_px(shape: Sequence[int]) -> float:
    """The reprojection error allowed. It grows for sensors that outresolve lens and print."""
    return max(1.0, max(shape[:2]) / 2500)


def _graded_check(
    name: str, value: float, limits: Sequence[float], detail: str, remedy: str
) -> Check:
    return Check.judged(name, value <= limits[0], detail, remedy, only_warns=value <= limits[1])


def _row_errors_px(bundle: Bundle, observations: Sequence[Observation], side: int) -> list[float]:
    """For each view, the RMS difference of row once a side and the reference are rectified."""
    pair = bundle.reference, side
    rotations = [pose_matrix(bundle.cameras[index, LENS:])[:3, :3] for index in pair]
    along = bundle.positions_m[side] - bundle.positions_m[bundle.reference]
    down = np.cross(rotations[0][2] + rotations[1][2], along)
    frame = np.array([down, np.cross(along, down)])
    frame /= np.maximum(np.linalg.norm(frame, axis=1, keepdims=True), 1e-30)
    lenses, found = [bundle.camera(index) for index in pair], []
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
        found.append(lenses[0].fy * float(np.sqrt(np.mean((angles[0] - angles[1]) ** 2))))
    return found


def _mean_text(errors_px: Sequence[float]) -> str:
    error_px = max(np.std(errors_px) / np.sqrt(len(errors_px)), 0.001)  # never shown as none
    return f"{np.mean(errors_px):.3f} ± {error_px:.3f} px"


def accuracy_checks(
    bundle: Bundle, observations: Sequence[Observation], shape: Sequence[int], names: Sequence[str]
) -> list[Check]:
    """Cross-validated errors, and the uncertainties of the baselines and focal lengths."""
    views = sorted({seen.view for seen in observations})
    sides = [index for index in range(len(names)) if index != bundle.reference]
    folds, errors_px, rows_px = [], [], []
    for fold in range(min(FOLDS, len(views))):
        held = views[fold::FOLDS]
        tested = [seen for seen in observations if seen.view in held]
        folds.append(bundle.adjusted([seen for seen in observations if seen.view not in held]))
        posed = folds[-1].adjusted(tested, boards_only=True)
        errors_px += [posed.rms_px([s for s in tested if s.view == view]) for view in held]
        rows_px += [error for side in sides for error in _row_errors_px(posed, tested, side)]
    limit_px = error_limit_px(shape)
    checks = [
        _graded_check(
            name,
            float(np.mean(values)),
            (limit_px, 2.5 * limit_px),
            f"{subject} by {_mean_text(values)} (limit {limit_px:.1f}).",
            "Look for a bent board, blur, a board that moved, or a loose lens; then repeat.",
        )
        for name, subject, values in (
            ("Held-out error", "Corners of views left out of the fit are missed", errors_px),
            ("Row alignment", "After rectification the rows differ", rows_px),
        )
        if values
    ]
    return checks + _uncertainty_checks(bundle, observations, folds, names)


def _uncertainty_checks(
    bundle: Bundle, observations: Sequence[Observation], folds: list[Bundle], names: Sequence[str]
) -> list[Check]:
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
    checks = [
        _graded_check(
            f"Baseline, {names[side]}",
            errors[count + side] / max(values[count + side], 1e-9),
            BASELINE_LIMITS,
            f"From {names[reference]} to {names[side]} is {values[count + side]:.3f} ± "
            f"{errors[count + side]:.3f} mm, if the board is true to scale.",
            "Add views that all cameras see, nearer and more tilted.",
        )
        for side in range(count)
        if side != reference
    ]
    listed = ", ".join(f"{names[i]} {values[i]:.2f} ± {errors[i]:.2f} px" for i in range(count))
    focal = _graded_check(
        "Focal lengths",
        float((errors[:count] / values[:count]).max()),
        FOCAL_LIMITS,
        f"{listed[0].upper()}{listed[1:]}.",
        "They are uncertain: add views tilted by about 30°, with the board filling the picture.",
    )
    return [*checks, focal]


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
