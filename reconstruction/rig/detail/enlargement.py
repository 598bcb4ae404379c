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
from ..geometry import Coordinates, RigGeometry
from ..log_colour import log_colour
from ..resampling import sample_finely
from ..stereo.surface import normals_of
from .precision import to_steps

STRIP_ROWS = 24
NORMAL_STEPS = 1024
"""The fused normals' parts are whole multiples of 1 over this, which is 0.06°."""
_EDGE_RANGE = 0.15
_F = np.float32


@dataclass(frozen=True)
class Strip:
    """Some rows of the enlarged estimate. Pairs are left, right."""

    level: np.ndarray
    disparity: np.ndarray
    planes: np.ndarray
    """(n, rows, W): those that were given to `for_each_strip`."""
    coords: Sequence[Coordinates]
    unseen: Sequence[np.ndarray]


@dataclass(frozen=True)
class FullSizePlanes:
    """What warping needs of the views alone, and so can be made while the estimate still is."""

    rays: np.ndarray
    levels: Sequence[np.ndarray]
    """Each view's `level_of`."""

    @classmethod
    def of(
        cls, views: Sequence[CorrectedView], geometry: RigGeometry, white_dn: float
    ) -> "FullSizePlanes":
        rays = geometry.lenses[MIDDLE].rays(geometry.shape)
        return cls(rays, [level_of(view.colour, white_dn) for view in views])


@compiled
def _interpolate(
    coarse: np.ndarray, factor: int, top: int, widened: np.ndarray, fine: np.ndarray
) -> None:
    """Enlarge (n, h, w) planes bilinearly. `widened` keeps the two coarse rows in use."""
    count, height, width = coarse.shape
    for plane in range(count):
        ready = -1
        for y in range(fine.shape[1]):
            row = min(max((top + y + 0.5) / factor - 0.5, 0.0), height - 1.0)
            for j in range(max(ready + 1, int(row)), int(row) + 2):
                source, line, ready = coarse[plane, min(j, height - 1)], widened[j & 1], j
                for x in range(len(line)):
                    at = min(max((_F(x) + _F(0.5)) / _F(factor) - _F(0.5), _F(0)), _F(width - 1))
                    left = np.int32(at)
                    first, second = source[left], source[min(left + 1, width - 1)]
                    line[x] = first + (at - _F(left)) * (second - first)
            above, below, share = widened[int(row) & 1], widened[1 - (int(row) & 1)], _F(row % 1)
            line = fine[plane, y]
            for x in range(len(line)):
                line[x] = above[x] + share * (below[x] - above[x])


@compiled
def _follow_edges(
    coarse: np.ndarray,
    coarse_logs: np.ndarray,
    near_edge: np.ndarray,
    factor: int,
    top: int,
    logs: np.ndarray,
    fine: np.ndarray,
) -> None:
    """Near edges, sample the coarse planes again, nearer to the cells of similar colour."""
    last_row, last_column = near_edge.shape[0] - 1, near_edge.shape[1] - 1
    height, width, _ = logs.shape
    for y in range(height):
        row, j = _F((top + y + 0.5) / factor - 0.5), min((top + y) // factor, last_row)
        for i in range(last_column + 1):
            if not near_edge[j, i]:
                continue
            for x in range(i * factor, (i + 1) * factor if i < last_column else width):
                column, total, across, down = _F((x + 0.5) / factor - 0.5), _F(0), _F(0), _F(0)
                for b in range(max(j - 1, 0), min(j + 1, last_row) + 1):
                    for a in range(max(i - 1, 0), min(i + 1, last_column) + 1):
                        unlike = _F(0)
                        for channel in range(3):
                            unlike += (logs[y, x, channel] - coarse_logs[b, a, channel]) ** 2
                        distance2 = (_F(a) - column) ** 2 + (_F(b) - row) ** 2
                        apart = (_F(1) + unlike / _F(_EDGE_RANGE**2)) * (_F(2) + distance2)
                        weight = _F(1) / (apart * apart * apart)
                        total += weight
                        across, down = across + weight * _F(a - i), down + weight * _F(b - j)
                at_x, at_y = _F(i) + across / total, _F(j) + down / total
                a, b = min(int(at_x), last_column - 1), min(int(at_y), last_row - 1)
                right, low = at_x - _F(a), at_y - _F(b)
                for plane in range(len(coarse)):
                    above, below = coarse[plane, b, a], coarse[plane, b + 1, a]
                    above += right * (coarse[plane, b, a + 1] - above)
                    below += right * (coarse[plane, b + 1, a + 1] - below)
                    fine[plane, y, x] = above + low * (below - above)


@compiled
def _interleave(planes: np.ndarray, scale: np.ndarray, image: np.ndarray) -> None:
    for y in range(len(image)):
        a, b, c, factor, line = planes[0, y], planes[1, y], planes[2, y], scale[y], image[y]
        for x in range(len(a)):
            line[3 * x], line[3 * x + 1] = a[x] * factor[x], b[x] * factor[x]
            line[3 * x + 2] = c[x] * factor[x]


def fill_scaled(image: np.ndarray, planes: np.ndarray, scale: np.ndarray) -> None:
    """Fill an (h, W, C) float32 image with the first C of three planes, times an (h, W) scale."""
    if image.shape[2] == 1:
        np.multiply(planes[0], scale, image[..., 0])
    else:
        _interleave(planes, scale, image.reshape(len(image), -1))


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
        left, right = (local_range(first_plane(contrast), 3) for contrast in estimate.contrasts)
        self._near_edge = local_range(estimate.disparity, 3) + 10 * (left + right) > 1

    def for_each_strip(
        self,
        use: Callable[[slice, Strip], None],
        whole: FullSizePlanes,
        planes: Sequence[np.ndarray] = (),
    ) -> None:
        """Call `use(rows, strip)` for all rows, on threads. `planes` are of the working size."""
        estimate, geometry, middle = self.estimate, self.geometry, self.views[MIDDLE]
        coarse = np.stack([estimate.disparity * estimate.factor, *planes], dtype=np.float32)

        def make(top: int, end: int) -> None:
            rows = slice(top, end)
            fine = self._enlarged(coarse, self._near_edge, rows)
            disparity = fine[0] if self._disparity is None else self._disparity[rows]
            coords = [geometry.project_to(side, whole.rays[:, rows], disparity) for side in SIDES]
            clipped, slack_px = middle.clipped[rows], estimate.factor / 2
            unseen = [
                unseen_by(side, self.views[side], clipped, geometry, at, slack_px)
                for side, at in zip(SIDES, coords, strict=True)
            ]
            use(rows, Strip(whole.levels[MIDDLE][rows], disparity, fine[1:], coords, unseen))

        map_row_blocks(make, geometry.shape[0], STRIP_ROWS)

    def aligned_colours(self, strip: Strip) -> list[np.ndarray]:
        """The left and right view, warped onto the strip's pixels."""
        return list(map(sample_finely, (self.views[side].colour for side in SIDES), strip.coords))

    def stereo_normals(self) -> np.ndarray:
        """The (H, W, 3) float32 normals of the estimate's disparity."""
        normals = np.empty((*self.geometry.shape, 3), np.float32)
        coarse = np.moveaxis(normals_of(self.estimate.disparity, self.estimate.rays), -1, 0).copy()

        def fill(top: int, end: int) -> None:
            self._fill_normals(normals[top:end], coarse, self._near_edge, slice(top, end))

        map_row_blocks(fill, len(normals), STRIP_ROWS)
        return normals

    def fused_normals(self, small: np.ndarray) -> np.ndarray:
        """(H, W, 3) float16, from the fused normals of the working size."""
        normals = np.empty((*self.geometry.shape, 3), np.float16)
        coarse = np.moveaxis(small, -1, 0).astype(np.float32, order="C")
        near_edge = np.any([local_range(plane, 3) > 0.3 for plane in coarse], 0)

        def fill(top: int, end: int) -> None:
            part = np.empty(normals[top:end].shape, np.float32)
            self._fill_normals(part, coarse, near_edge, slice(top, end))
            normals[top:end] = to_steps(part, NORMAL_STEPS)

        map_row_blocks(fill, len(normals), STRIP_ROWS)
        return normals

    def _fill_normals(
        self, normals: np.ndarray, coarse: np.ndarray, near_edge: np.ndarray, rows: slice
    ) -> None:
        x, y, z = fine = self._enlarged(coarse, near_edge, rows)
        fill_scaled(normals, fine, 1 / np.sqrt(x * x + y * y + z * z + 1e-20))

    def _enlarged(self, coarse: np.ndarray, near_edge: np.ndarray, rows: slice) -> np.ndarray:
        """Some rows of (n, h, w) planes at full size."""
        factor, colour = self.estimate.factor, self.views[MIDDLE].colour[rows]
        if factor == 1:
            return coarse[:, rows].copy()
        fine = np.empty((len(coarse), *colour.shape[:2]), np.float32)
        _interpolate(coarse, factor, rows.start, np.empty((2, colour.shape[1]), np.float32), fine)
        logs = log_colour(colour, self.white_dn)
        _follow_edges(coarse, self.estimate.logs, near_edge, factor, rows.start, logs, fine)
        return fine
