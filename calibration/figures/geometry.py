"""Figures of the rig's roles and geometry."""

from collections.abc import Sequence

import numpy as np

from ...core.calibration import CameraCalibration
from ...core.errors import InputError
from ...core.rig import ROLES
from ..geometry.board import Board
from ..geometry.checks import Accuracy
from ..geometry.coverage import GRID, seen_cells
from ..geometry.pose import is_usable
from ..geometry.roles import measure_covering, measure_levels
from ..geometry.sighting import SightingsByView
from ..geometry.solve import GeometryResult, measure_view_count, solve_geometry
from .parts import CellMap, Gauges, Graph, ImageShape, StepFigure, Trace, heading


def roles_figure(
    uncovered: Sequence[float], covered: Sequence[Sequence[float]], levels: Sequence[float]
) -> StepFigure:
    graphs = []
    for role, while_covered in zip(ROLES, covered, strict=False):
        kept = measure_covering(uncovered, while_covered)
        bars = [Trace("bars", [index], [one.value], index) for index, one in enumerate(kept)]
        title = f"With the {role} lens covered"
        graphs.append(
            Graph(title, bars, "Camera", "Light that remains", y_limits=kept[0], x_names=ROLES)
        )
    gauges = [Gauges(measure_levels(levels), "Level against the middle camera")] if levels else []
    caption = "The camera that is named, and no other, should fall below the limit."
    return StepFigure("Roles and levels", caption, [graphs, gauges])


def geometry_figures(
    views: SightingsByView,
    board: Board,
    shape: ImageShape,
    names: Sequence[str],
    labels: Sequence[str],
) -> list[StepFigure]:
    """The views are solved again for their errors. If they cannot be, their coverage remains."""
    try:
        solved = solve_geometry(views, board, shape, names=names)
    except InputError:
        return [_coverage(views, board, shape, names, None)]
    assert solved.accuracy
    labels = labels or [str(index + 1) for index in range(len(views))]
    return [
        _errors_by_view(solved.accuracy, names, labels),
        _errors_across(solved.accuracy, shape, names),
        _coverage(views, board, shape, names, solved.accuracy),
        _layout(solved, solved.accuracy, board, shape, names),
    ]


def _rms(misses_px: np.ndarray) -> float:
    return float(np.sqrt(np.square(misses_px).sum(1).mean()))


def _errors_by_view(accuracy: Accuracy, names: Sequence[str], labels: Sequence[str]) -> StepFigure:
    errors_px: dict[int, dict[int, float]] = {camera: {} for camera in range(len(names))}
    for seen, misses_px in accuracy.misses_px:
        errors_px[seen.camera][seen.view] = _rms(misses_px)
    unused = sorted(set(range(len(labels))).difference(*errors_px.values()))
    rows = []
    for title, mean, by_camera in (
        ("Reprojection error", accuracy.error, errors_px),
        ("Row alignment after rectification", accuracy.alignment, accuracy.rows_px),
    ):
        if mean is None:
            continue
        traces = [
            Trace("bars", list(found), list(found.values()), camera, heading(names[camera]))
            for camera, found in by_camera.items()
        ]
        ends, level = (-0.5, len(labels) - 0.5), [mean.value] * 2
        traces.append(Trace("line", ends, level, "text", f"mean {mean.text(mean.value)}"))
        traces.append(Trace("events", unused, (), "fail", "not used"))
        axes = "View", "RMS, px"
        rows.append([Graph(title, traces, *axes, y_limits=mean, x_names=labels, scale="log")])
    caption = "Each view is judged by a fit that left it out. The limits are for the mean."
    means = [mean for mean in (accuracy.error, accuracy.alignment) if mean]
    return StepFigure("Error by view", caption, rows, means)


def _errors_across(accuracy: Accuracy, shape: ImageShape, names: Sequence[str]) -> StepFigure:
    maps, scatters, limit = [], [], accuracy.error
    radius_px, turn = limit.limits[0], np.linspace(0, 2 * np.pi, 90)
    ring_px = radius_px * np.cos(turn), radius_px * np.sin(turn)
    for camera, name in enumerate(names):
        own = [(s.corners_px, misses) for s, misses in accuracy.misses_px if s.camera == camera]
        corners_px, misses_px = (np.concatenate(part) for part in zip(*own, strict=True))
        (x, y), ranges = corners_px.T, [(0, side_px) for side_px in shape]
        counts = np.histogram2d(y, x, GRID, ranges)[0]
        squares = np.histogram2d(y, x, GRID, ranges, weights=np.square(misses_px).sum(1))[0]
        cells = np.sqrt(squares / np.where(counts, counts, np.nan))
        title = f"{heading(name)}: {limit.text(_rms(misses_px))}"
        maps.append(CellMap(title, shape, cells, "RMS, px", limit))
        specks = Trace("specks", misses_px[:, 0], -misses_px[:, 1], camera)
        circle = Trace("dashes", *ring_px, "warn", f"limit {limit.text(radius_px)}")
        scatters.append(Graph("", [specks, circle], "Right, px", "Up, px", scale="equal"))
    caption = (
        "Errors of held-out corners, by their place and by their direction. Blank cells hold no "
        "corner. Errors that rise to the edges, or a cloud that is not round, mean a bent board "
        "or a lens that the model does not fit. The limit is for the mean."
    )
    return StepFigure("Across the image", caption, [maps, scatters])


def _coverage(
    views: SightingsByView,
    board: Board,
    shape: ImageShape,
    names: Sequence[str],
    accuracy: Accuracy | None,
) -> StepFigure:
    maps, gauges = [], []
    for camera, name in enumerate(names):
        found = [one for view in views if (one := view[camera]) and is_usable(one, board)]
        corners = kept = {corner for one in found for corner in one.corners_px}
        count = len(found)
        if accuracy:
            own = [seen for seen, _ in accuracy.misses_px if seen.camera == camera]
            kept, count = {(x, y) for seen in own for x, y in seen.corners_px.tolist()}, len(own)
        used, dropped = (np.reshape(sorted(some), (-1, 2)) for some in (kept, corners - kept))
        traces = [
            Trace("specks", used[:, 0], used[:, 1], camera, f"{len(used)} corners"),
            Trace("crosses", dropped[:, 0], dropped[:, 1], "fail", f"{len(dropped)} dropped"),
        ]
        seen = seen_cells(found, shape)
        title = f"{heading(name)}: {100 * seen.mean():.0f} % covered"
        maps.append(CellMap(title, shape, ~seen, traces=traces))
        gauges.append(Gauges([measure_view_count(count)]))
    caption = (
        "Every corner that each camera detected. The board never reached the tinted cells, so "
        "the lens is only extrapolated there."
    )
    return StepFigure("Coverage", caption, [maps, gauges])


def _layout(
    solved: GeometryResult,
    accuracy: Accuracy,
    board: Board,
    shape: ImageShape,
    names: Sequence[str],
) -> StepFigure:
    places_mm = 1000 * np.array([camera.position_m for camera in solved.cameras])
    gaps_mm = np.linalg.norm(np.diff(places_mm, axis=0), axis=1)
    (x0, y0, _), (x1, y1, _) = board.points_m.min(0), board.points_m.max(0)
    outline = np.array(
        [(x, y, 0, 1) for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0))]
    )
    boards_mm = [np.vstack([1000 * outline @ pose[:3].T, [np.nan] * 3]) for pose in solved.boards]
    x, _, z = np.vstack(boards_mm).T
    above, behind = [Trace("line", x, z, "muted", "board")], []
    for index, camera in enumerate(solved.cameras):
        x, _, z = _frustum_mm(camera, shape, gaps_mm.min()).T
        above.append(Trace("line", x, z, index, heading(names[index])))
        x, y, _ = _frustum_mm(camera, shape, 0.6 * gaps_mm.min() * camera.fx / shape[1]).T
        behind.append(Trace("line", x, -y, index))
    middles_mm = (places_mm[1:] + places_mm[:-1]) / 2
    notes = [
        (x, 0.35 * gaps_mm.min() - y, f"{gap_mm:.2f} mm")
        for (x, y, _), gap_mm in zip(middles_mm, gaps_mm, strict=True)
    ]
    graphs = [
        Graph("From above", above, "Right, mm", "Ahead, mm", scale="equal"),
        Graph("From behind", behind, "Right, mm", "Up, mm", notes=notes, scale="equal"),
    ]
    gauges = [Gauges([measure], "Uncertainty") for measure in accuracy.uncertainties]
    caption = (
        "The cameras with their fields of view, and every pose of the board. Compare the "
        "distances with a ruler: they are only as true as the print's scale."
    )
    return StepFigure("Layout", caption, [graphs, gauges])


def _frustum_mm(camera: CameraCalibration, shape: ImageShape, depth_mm: float) -> np.ndarray:
    """(n, 3) points in the rig's frame: one line along every edge of the field of view."""
    pixels = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * shape[::-1]
    corners = np.c_[(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(4)]
    own_mm = depth_mm * np.vstack([corners, np.zeros(3)])[[4, 0, 1, 4, 2, 3, 4, 0, 3, 2, 1]]
    return own_mm @ np.array(camera.rotation) + 1000 * np.array(camera.position_m)
