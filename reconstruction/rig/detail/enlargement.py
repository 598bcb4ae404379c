"""Enlarging the estimate to the camera's own pixels, a strip of rows at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ....core.rig import MIDDLE, SIDES
from ....core.threads import map_row_blocks
from ..compiled import compiled
from ..contrast import level_of, unseen_by
from ..correction import CorrectedView
from ..estimate import Estimate
from ..filters import first_plane, local_range
from ..geometry import Coordinates, RigGeometry, sample
from ..log_colour import log_colour
from ..resampling import sample_finely
from ..stereo.surface import normals_of, unit

_EDGE_RANGE = 0.15


@dataclass(frozen=True)
class Strip:
    """Some rows of the enlarged estimate. Pairs are left, right."""

    level: np.ndarray
    disparity: np.ndarray
    normals: np.ndarray
    confidence: np.ndarray
    contrasts: Sequence[np.ndarray]
    coords: Sequence[Coordinates]
    unseen: Sequence[np.ndarray]


@compiled
def _guided_coordinates(
    logs: np.ndarray, coarse: np.ndarray, near_edge: np.ndarray, factor: int, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel samples the coarse image: near edges, towards cells of similar colour."""
    height, width, _ = logs.shape
    last_row, last_column = coarse.shape[0] - 1, coarse.shape[1] - 1
    columns, rows = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    for y in range(height):
        row = (top + y + 0.5) / factor - 0.5
        for x in range(width):
            column = (x + 0.5) / factor - 0.5
            j, i = min(int(row + 0.5), last_row), min(int(column + 0.5), last_column)
            columns[y, x], rows[y, x] = column, row
            if not near_edge[j, i]:
                continue
            total = across = down = 0.0
            for b in range(max(j - 1, 0), min(j + 1, last_row) + 1):
                for a in range(max(i - 1, 0), min(i + 1, last_column) + 1):
                    unlike = 0.0
                    for channel in range(3):
                        unlike += ((logs[y, x, channel] - coarse[b, a, channel]) / _EDGE_RANGE) ** 2
                    distance2 = (a - column) ** 2 + (b - row) ** 2
                    weight = 1 / ((1 + unlike) * (1 + distance2 / 2)) ** 3
                    total, across, down = total + weight, across + weight * a, down + weight * b
            columns[y, x], rows[y, x] = across / total, down / total
    return columns, rows


class Enlarger:
    """Edge-aware upsampling of an estimate. A full-size `disparity` replaces the estimate's."""

    def __init__(
        self,
        estimate: Estimate,
        views: Sequence[CorrectedView],
        geometry: RigGeometry,
        white_dn: float,
        disparity: np.ndarray | None,
    ) -> None:
        self.estimate, self.views, self.geometry = estimate, views, geometry
        self.white_dn, self._disparity = white_dn, disparity
        self._rays = geometry.lenses[MIDDLE].rays(geometry.shape)
        self._normals = normals_of(estimate.disparity, estimate.rays)
        self._contrasts, self._confidence = estimate.contrasts, estimate.confidence
        if (learned := estimate.learned) is not None:
            self._contrasts = [contrast.copy() for contrast in estimate.contrasts]
            for index, contrast in enumerate(self._contrasts):
                contrast[..., 0] += learned[..., index]
            self._confidence = np.ascontiguousarray(learned[..., 2])
        left, right = (local_range(first_plane(contrast), 3) for contrast in estimate.contrasts)
        self._near_edge = local_range(estimate.disparity, 3) + 10 * (left + right) > 1

    def for_each_strip(self, use: Callable[[slice, Strip], None]) -> None:
        """Call `use(rows, strip)` for all rows of the image, on several threads."""
        height = self.geometry.shape[0]
        map_row_blocks(lambda top, end: use(slice(top, end), self._strip(top, end)), height, 24)

    def _strip(self, top: int, end: int) -> Strip:
        estimate, middle = self.estimate, self.views[MIDDLE]
        colour, factor = middle.colour[top:end], estimate.factor
        planes = estimate.disparity, self._normals, self._confidence, *self._contrasts
        if factor == 1:
            disparity, normals, confidence, *contrasts = (plane[top:end] for plane in planes)
        else:
            logs = log_colour(colour, self.white_dn)
            coarse = _guided_coordinates(logs, estimate.logs, self._near_edge, factor, top)
            disparity, normals, confidence, *contrasts = (sample(plane, coarse) for plane in planes)
            disparity, normals = disparity * np.float32(factor), unit(normals)
        if self._disparity is not None:
            disparity = self._disparity[top:end]
        rays, geometry = np.ascontiguousarray(self._rays[:, top:end]), self.geometry
        coords = [geometry.project_to(side, rays, disparity) for side in SIDES]
        unseen = [
            unseen_by(side, self.views[side], middle.clipped[top:end], geometry, at, factor / 2)
            for side, at in zip(SIDES, coords, strict=True)
        ]
        level = level_of(colour, self.white_dn)
        return Strip(level, disparity, normals, confidence, contrasts, coords, unseen)

    def aligned_colours(self, strip: Strip) -> list[np.ndarray]:
        """The left and right view, warped onto the strip's pixels."""
        return list(map(sample_finely, (self.views[side].colour for side in SIDES), strip.coords))


def enlarged_normals(
    normals: np.ndarray, estimate: Estimate, colour: np.ndarray, white_dn: float
) -> np.ndarray:
    """Normals of the working size on the pixels of the middle view's `colour`, as float16."""
    if estimate.factor == 1:
        return normals.astype(np.float16)
    enlarged = np.empty((*colour.shape[:2], 3), np.float16)
    near_edge = local_range(normals, 3).max(-1) > 0.3

    def fill(top: int, end: int) -> None:
        logs = log_colour(colour[top:end], white_dn)
        coarse = _guided_coordinates(logs, estimate.logs, near_edge, estimate.factor, top)
        enlarged[top:end] = unit(sample(normals, coarse))

    map_row_blocks(fill, len(enlarged), 24)
    return enlarged
