"""The lenses and poses of two or three cameras, from their sightings of a board."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.calibration import CameraCalibration
from ...core.checks import Check
from ...core.errors import InputError
from ...core.measure import Measure
from ...core.rig import ROLES
from .board import Board
from .bundle import LENS, POSE, Bundle, Observation, lens_vector, pose_matrix, pose_vector
from .checks import Accuracy, error_limit_px, measure_accuracy, order_checks
from .pose import board_normals, board_pose, is_usable, rough_camera
from .screening import without_outliers
from .sighting import Sighting, SightingsByView
from .steadiness import MIN_SHARED_VIEWS, fewest_views, settle

MIN_VIEWS, ADVISED_VIEWS = 5, 8
MIN_TILT_SPREAD_DEG = 10
MIN_BASELINE_M = 1e-4


@dataclass(frozen=True)
class GeometryResult:
    """The cameras that `solve_geometry` found, and its checks of them."""

    cameras: tuple[CameraCalibration, ...]
    """Lenses and poses, in the frame of the middle camera of three or the first of two."""
    checks: tuple[Check, ...]
    """The verdicts on the views, held-out errors, baselines and focal lengths."""
    used: tuple[int, ...] = ()
    """The indices of the views that the solution rests on."""
    boards: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)
    """For each used view, the (4, 4) pose that takes the board's frame to the rig's, in metres."""
    accuracy: Accuracy | None = field(default=None, repr=False, compare=False)
    """The held-out errors and the uncertainties behind the checks."""


def solve_geometry(
    views: Sequence[Sequence[Sighting | None]],
    board: Board,
    shape: Sequence[int],
    *,
    names: Sequence[str] | None = None,
    in_a_row: bool = False,
    labels: Sequence[str] | None = None,
) -> GeometryResult:
    """Calibrate two or three cameras from `views[pose][camera]`, as `find_board` gives them.

    The views are in the order taken, and `shape` is the images' (H, W) in pixels. `in_a_row`
    requires the cameras to stand from left to right.
    Views that allow no solution raise `InputError`; a bad solution has failed checks. Messages
    call the cameras by their `names` and the views by their `labels`, or count them from 1.
    """
    counts = {len(view) for view in views}
    if not views:
        raise InputError("There are too few views: none.", "Take 12 or more of the board.")
    if counts not in ({2}, {3}) or (names and {len(names)} != counts):
        raise InputError("Each view needs the same two or three cameras.", "Give one entry each.")
    count = len(views[0])
    names = names or (ROLES if count == 3 else ("first", "second"))
    labels = labels or [str(index + 1) for index in range(len(views))]
    alone = [_solve_lens(views, camera, board, shape, names[camera]) for camera in range(count)]
    noise_px = float(np.sqrt(np.mean([bundle.rms_px(own) ** 2 for bundle, own in alone])))
    bundle, kept = _initial_rig(alone, board, names)
    bundle, kept, movement = settle(replace(bundle, noise_px=noise_px), kept)
    bundle = bundle.adjusted(kept)
    positions = bundle.positions_m
    if min(np.linalg.norm(positions - np.roll(positions, 1, 0), axis=1)) < MIN_BASELINE_M:
        raise InputError("Two cameras show the same pictures.", "Give each camera's own, once.")
    cameras = []
    for index, position in enumerate(positions):
        rms_px = bundle.rms_px([seen for seen in kept if seen.camera == index])
        distance_mm = 1000 * float(np.linalg.norm(position - positions[0]))
        measures = {"rms_px": rms_px, "distance_mm": distance_mm}
        cameras.append(bundle.camera(index).model_copy(update=measures))
    checks = [movement.check(names, labels)] if movement else []
    checks += order_checks(bundle, names, in_a_row)
    if not (movement and movement.is_bump):
        checks.append(_views_check(views, kept, board, labels))
    accuracy = measure_accuracy(bundle, kept, shape, names)
    used = tuple(sorted({seen.view for seen in kept}))
    boards = tuple(pose_matrix(bundle.boards[view]) for view in used)
    return GeometryResult(tuple(cameras), (*checks, *accuracy.checks), used, boards, accuracy)


def measure_view_count(count: int) -> Measure:
    """How many views of the board one camera has."""
    advised = MIN_VIEWS, ADVISED_VIEWS
    return Measure(name="Views", value=count, low=ADVISED_VIEWS, warns_within=advised)


def _observation(sighting: Sighting, board: Board, view: int, camera: int) -> Observation:
    ids = np.array(sighting.ids)
    return Observation(view, camera, ids, board.points_m[ids], np.array(sighting.corners_px))


def _pose_of(sighting: Sighting, board: Board, camera: CameraCalibration) -> np.ndarray:
    return np.vstack([np.column_stack(board_pose(sighting, board, camera)), (0, 0, 0, 1)])


def _renumbered(seen: Observation, ids: np.ndarray, board: Board) -> Observation:
    return replace(seen, ids=ids[seen.ids], points_m=board.points_m[ids[seen.ids]])


def _solve_lens(
    views: SightingsByView, camera: int, board: Board, shape: Sequence[int], name: str
) -> tuple[Bundle, list[Observation]]:
    sightings = [view[camera] for view in views]
    found = {index: one for index, one in enumerate(sightings) if one and is_usable(one, board)}
    if measure_view_count(len(found)).status == "fail":
        raise InputError(
            f"There are too few views: camera '{name}' shows the board in {len(found)} of "
            f"{len(views)}, and {MIN_VIEWS} are needed.",
            "Take 12 or more, sharp and well lit."
            if found
            else f"Check that the lens is uncovered and that the board is {board.text}. "
            "A chessboard counts its inner corners, a ChArUco board its squares.",
        )
    rough = rough_camera(list(found.values()), board, shape)
    _require_tilts(board_normals(list(found.values()), board, rough))
    boards = np.zeros((len(views), POSE))
    for index, one in found.items():
        boards[index] = pose_vector(_pose_of(one, board, rough))
    own = [_observation(one, board, index, 0) for index, one in found.items()]
    bundle = Bundle(np.r_[lens_vector(rough), np.zeros(POSE)][None], boards)
    bundle = bundle.adjusted(own, soft_px=error_limit_px(shape) / 2)
    own = without_outliers(bundle, own, board)
    if len(own) < MIN_SHARED_VIEWS:
        raise InputError(f"No lens explains the views of '{name}'.", "Use a flat, rigid board.")
    bundle = replace(bundle, noise_px=bundle.rms_px(own)).adjusted(own)
    _require_tilts(np.array([pose_matrix(bundle.boards[seen.view])[:3, 2] for seen in own]))
    return bundle, own


def _require_tilts(normals: np.ndarray) -> None:
    spread_deg = np.degrees(np.arccos(np.clip(normals @ normals.T, -1, 1).min()))
    if spread_deg < MIN_TILT_SPREAD_DEG:
        kind = "frontal" if np.median(normals[:, 2]) > 0.97 else "parallel"
        raise InputError(
            f"The views are all {kind}: the board's tilt changes by only {spread_deg:.0f}°, so "
            "focal length cannot be told from distance.",
            "Add views with the board tilted by about 30° to the left, right, top and bottom.",
        )


def _initial_rig(
    alone: Sequence[tuple[Bundle, list[Observation]]], board: Board, names: Sequence[str]
) -> tuple[Bundle, list[Observation]]:
    """A first guess of the rig, with a chessboard's corners numbered alike in all cameras."""
    reference, orders, points = len(alone) // 3, board.renumberings(), board.points_m
    # Each takes the renumbered board's frame to that of the board as it was numbered.
    flips = [np.eye(4) for _ in orders]
    for flip, ids in zip(flips, orders, strict=True):
        fit = np.linalg.lstsq(np.c_[points[ids, :2], np.ones(len(ids))], points[:, :2], rcond=None)
        flip[:2, [0, 1, 3]] = fit[0].T
    outline = np.c_[points, np.ones(len(points))][[0, board.columns - 2, -1]].T
    cameras = np.array([bundle.cameras[0] for bundle, _ in alone])
    first, own = alone[reference]
    boards = {seen.view: pose_matrix(first.boards[seen.view]) for seen in own}
    kept = [replace(seen, camera=reference) for seen in own]
    others = [index for index in range(len(alone)) if index != reference]
    for index in sorted(others, key=lambda i: -sum(seen.view in boards for seen in alone[i][1])):
        bundle, own = alone[index]
        shared = [seen.view for seen in own if seen.view in boards]
        if len(shared) < MIN_SHARED_VIEWS:
            raise InputError(
                f"There are too few views that '{names[index]}' shares with the others: "
                f"{len(shared)}, and {MIN_SHARED_VIEWS} are needed.",
                "Hold the board where all cameras see it, and number its views alike.",
            )
        seen_at = np.array([pose_matrix(bundle.boards[view]) @ flips for view in shared])
        known = np.array([boards[view] for view in shared])[:, None]
        guesses = (seen_at @ np.linalg.inv(known)).reshape(-1, 4, 4)
        # (guess, view, flip); the guess that most views agree with wins.
        gaps = np.abs((guesses[:, None, None] @ known - seen_at) @ outline).sum((-1, -2))
        best = np.median(gaps.min(2), axis=1).argmin()
        cameras[index, LENS:] = pose_vector(guesses[best])
        chosen = dict(zip(shared, gaps[best].argmin(1), strict=True))
        for seen in own:
            ids = orders[chosen.get(seen.view, 0)]
            kept.append(replace(_renumbered(seen, ids, board), camera=index))
            pose = np.linalg.inv(guesses[best]) @ pose_matrix(bundle.boards[seen.view])
            boards.setdefault(seen.view, pose)
    poses = [pose_vector(boards.get(view, np.eye(4))) for view in range(len(first.boards))]
    return Bundle(cameras, np.array(poses), reference), kept


def _views_check(
    views: SightingsByView, kept: Sequence[Observation], board: Board, labels: Sequence[str]
) -> Check:
    used = {seen.view for seen in kept}
    usable = [[one for one in view if one and is_usable(one, board)] for view in views]
    found = [index for index, view in enumerate(usable) if view]
    spoilt = [index for index in found if index not in used]
    corners = sum(len(one.ids) for index in used for one in usable[index])
    detail = f"{len(used)} of {len(views)} views are used, with "
    detail += f"{sum(len(seen.ids) for seen in kept)} of their {corners} corners."
    if spoilt:
        detail += f" Dropped as outliers: {', '.join(labels[index] for index in spoilt)}."
    fewest = fewest_views(kept, len(views[0]))
    if len(spoilt) > 0.4 * len(found):
        status, remedy = "fail", "Look for a loose camera, or views that were not taken together."
    elif found[-1] in spoilt:
        status, remedy = "warn", "A camera may have been bumped before the last view: add two more."
    elif not measure_view_count(fewest).holds:
        status, remedy = "warn", f"One camera has only {fewest} views: take 12 or more."
    else:
        status, remedy = "ok", ""
    return Check(name="Views", status=status, detail=detail, remedy=remedy)


def check_view(
    sightings: Sequence[Sighting | None], board: Board, cameras: Sequence[CameraCalibration]
) -> Check:
    """Whether one pose of the board still explains what all the cameras see."""
    return measure_view(sightings, board, cameras)[1]


def measure_view(
    sightings: Sequence[Sighting | None], board: Board, cameras: Sequence[CameraCalibration]
) -> tuple[Measure | None, Check]:
    """How far the cameras disagree on the board, if all see it, and the check of that."""
    names = ROLES if len(cameras) == 3 else ("first", "second")
    found = [one for one in sightings if one and is_usable(one, board)]
    if len(found) < len(cameras):
        unseen = [n for n, one in zip(names, sightings, strict=True) if not is_usable(one, board)]
        detail = f"The board is not seen by: {', '.join(unseen)}."
        remedy = "Uncover each lens, and show it to all."
        return None, Check.judged("Geometry", False, detail, remedy)
    rows, reference = [], len(cameras) // 3
    for camera in cameras:
        rotation = np.array(camera.rotation, float)
        pose = pose_vector(np.c_[rotation, -rotation @ camera.position_m])
        rows.append(np.r_[lens_vector(camera), pose])
    to_rig = np.linalg.inv(pose_matrix(rows[reference][LENS:]))
    pose = pose_vector(to_rig @ _pose_of(found[reference], board, cameras[reference]))
    bundle = Bundle(np.array(rows), pose[None], reference)
    seen = []
    for index, one in enumerate(found):
        as_found = _observation(one, board, 0, index)
        options = (_renumbered(as_found, ids, board) for ids in board.renumberings())
        seen.append(min(options, key=lambda option: bundle.rms_px([option])))

    def error_px(some: Sequence[Observation]) -> float:
        posed = bundle.adjusted(some, boards_only=True)
        return max(float(np.median(posed.errors_px(one))) for one in some)

    worst_px = error_px(seen)
    limit_px = max(0.25, cameras[reference].cx / 4000, *(2.5 * (c.rms_px or 0) for c in cameras))
    detail = f"The cameras agree on the board to {worst_px:.2f} px (limit {limit_px:.2f})."
    measure = Measure(name="Geometry", value=worst_px, high=limit_px, unit="px")
    if not measure.holds:
        detail = detail.replace("agree on the board to", "disagree on the board by")
        without = [error_px([one for one in seen if one is not left]) for left in seen]
        best, second = np.argsort(without)[:2]
        if len(cameras) == 3 and without[best] < min(limit_px, without[second] / 2):
            detail += f" The {names[best]} camera seems to have moved."
    remedy = "A camera was bumped, swapped or refocused, or the board is bent: calibrate again."
    return measure, measure.judged(detail, remedy)
