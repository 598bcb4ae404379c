"""Registering two images of one scene, taken with and without the polarizer's glass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.placement import Placement
from .binning import binned

FINEST_SIDE_CELLS = 1400
COARSEST_SIDE_CELLS = 200
BLUR_CELLS = 1.2
MARGIN_CELLS = 3
EDGE_POINTS = 20_000
FLAT_POINTS = 3_000
LEAST_POINTS = 60
LEAST_LIKENESS = 0.5
MAX_STEPS = 10


@dataclass(frozen=True)
class CellImage:
    """An image averaged over square cells, counted from its top left corner."""

    level: np.ndarray
    """(h, w) float32: linear and above zero, in any unit."""
    unusable: np.ndarray
    """(h, w) float32: the share of each cell that is clipped or not measured."""


def warp(
    image: np.ndarray,
    matrix: np.ndarray,
    interpolation: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    """Read an (h, w[, c]) image where a `Placement.matrix` points, which moves it back."""
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, image.shape[1::-1], flags=flags, borderMode=border)


def register(
    reference: CellImage,
    moved: CellImage,
    shape: Sequence[int],
    cell_px: int,
    shading: Sequence[np.ndarray] = (),
) -> Placement | None:
    """Where `moved` shows what `reference` does; None if they have no detail in common.

    `shape` is that of the images in pixels. Their ratio may vary smoothly, and with each (h, w)
    image in `shading`. What the detail leaves open is taken to be as small as glass makes it.
    """
    planes = [_without_specks(reference.level), reference.unusable]
    planes += [_without_specks(moved.level), moved.unusable, *shading]
    levels = []
    while True:
        size = planes[0].shape
        if max(size) <= FINEST_SIDE_CELLS or min(size) < 48:
            levels.append(_Level(planes, shape, cell_px))
        if max(size) <= COARSEST_SIDE_CELLS or min(size) < 48:
            break
        planes, cell_px = [binned(plane, 2) for plane in planes], 2 * cell_px
    best = None
    for level in reversed(levels):
        starts = [best] if best else level.starts()
        fits = [fit for start in starts if (fit := level.refine(start))]
        if fits:
            best = max(fits, key=lambda fit: fit[0])[1]
    return best


def _without_specks(level: np.ndarray) -> np.ndarray:
    """Bad pixels lie in the same place in both images, and would say that nothing has moved."""
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
    return np.clip(level, cv2.erode(level, ring), cv2.dilate(level, ring))


def _smooth(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), BLUR_CELLS)


def _slopes(image: np.ndarray) -> list[np.ndarray]:
    return [cv2.Sobel(image, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)]


def _spread(values: np.ndarray) -> float:
    return 1.5 * float(np.median(np.abs(values))) if len(values) else 0.0


def _choose_points(
    level: np.ndarray, steepness: np.ndarray, usable: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Flat indices of cells on edges and of cells between them, and the stride among the first."""
    root = np.sqrt(level)  # in which shot noise is the same everywhere
    noise = _spread(cv2.Laplacian(root, -1)[::3, ::3].ravel()) / math.sqrt(20)
    strength = np.multiply(root, steepness / 2, out=root)
    # Fine texture passes for noise, so the steepest cells count as edges in any case.
    some = strength[usable][:: 1 + usable.size // 50_000]
    steepest = np.quantile(some, max(1 - max(0.01, 400 / np.count_nonzero(usable)), 0.3))
    is_edge = strength > min(4 * noise / (math.sqrt(8 * math.pi) * BLUR_CELLS**2), steepest)
    del root, strength, some  # the indices need the memory
    edges, flats = np.flatnonzero(usable & is_edge), np.flatnonzero(usable & ~is_edge)
    stride = 1 + len(edges) // EDGE_POINTS
    return edges[::stride].copy(), flats[:: 1 + len(flats) // FLAT_POINTS].copy(), stride


class _Level:
    """One resolution. The unknowns are right, down, scale and turn, all in pixels at a corner."""

    def __init__(self, planes: Sequence[np.ndarray], shape: Sequence[int], cell_px: int) -> None:
        self._planes, self._shape, self._cell_px = planes, shape, cell_px
        self._radius_px = math.hypot(*shape) / 2
        self._wanted, self._found = (np.log(_smooth(planes[index])) for index in (0, 2))
        shift_px, scale_px = max(0.5, 4e-4 * max(shape)), max(1.5, 4e-3 * self._radius_px)
        self._usual_px = np.array([shift_px, shift_px, scale_px, 0.01])

    def starts(self) -> list[Placement]:
        """No movement, and the shift that phase correlation finds if that is out of reach."""
        window = cv2.createHanningWindow(self._wanted.shape[::-1], cv2.CV_32F)
        pair = (image - cv2.GaussianBlur(image, (0, 0), 6) for image in (self._wanted, self._found))
        right, down = cv2.phaseCorrelate(next(pair), next(pair), window)[0]
        far = Placement(right * self._cell_px, down * self._cell_px)
        return [Placement(), far] if math.hypot(right, down) > 1.5 else [Placement()]

    def refine(self, placement: Placement) -> tuple[float, Placement] | None:
        """Gauss-Newton steps from a start. Returns how alike the edges then are, up to 1."""
        level, unusable, _, moved_unusable, *shading = self._planes
        usable = np.zeros(level.shape, bool)
        inner = np.s_[MARGIN_CELLS:-MARGIN_CELLS, MARGIN_CELLS:-MARGIN_CELLS]
        usable[inner] = _smooth(unusable)[inner] < 0.01
        if np.count_nonzero(usable) < LEAST_POINTS:
            return None
        slopes = _slopes(self._wanted)
        edges, flats, stride = _choose_points(level, cv2.magnitude(*slopes), usable)
        at = np.unravel_index(np.concatenate([edges, flats]), level.shape)
        on_edge = np.arange(len(at[0])) < len(edges)
        across, down = (slope[at] * on_edge / self._cell_px for slope in slopes)
        del slopes
        y, x = (
            ((index + 0.5) * self._cell_px - size / 2) / self._radius_px
            for index, size in zip(at, self._shape, strict=True)
        )
        darkness = np.exp(self._wanted[at].min() - self._wanted[at])
        rows = np.stack(
            [
                *(-across, -down, -across * x - down * y, down * x - across * y),
                *(np.ones_like(x), x, y, x * x + y * y, darkness),  # the last is glare, or black
                cv2.Laplacian(self._wanted, -1)[at],  # the glass also changes the focus
                *(_smooth(plane)[at] for plane in shading),
            ],
            -1,
        )
        found = _smooth(moved_unusable), *_slopes(self._found)
        last = np.subtract(level.shape[::-1], 1 + MARGIN_CELLS / 2)[:, None]
        likeness = 0.0
        for _ in range(MAX_STEPS):
            matrix = placement.matrix(self._shape, self._cell_px)
            places = matrix @ np.stack([at[1], at[0], np.ones_like(x)])
            seen = np.stack([_read_at(each, places, cv2.INTER_LINEAR) for each in found], -1)
            kept = (seen[:, 0] < 0.01) & ((places >= MARGIN_CELLS / 2) & (places <= last)).all(0)
            if np.count_nonzero(kept & on_edge) < LEAST_POINTS / 2:
                return None
            before_px = self._as_pixels(placement)
            # Linear interpolation blurs more between cells than at them, which passes for scale.
            gap = (_read_at(self._found, places, cv2.INTER_LANCZOS4) - self._wanted[at])[kept]
            after_px = self._solve(rows[kept], gap, darkness[kept], before_px, stride)
            right_px, down_px, scale_px, turn_px = after_px.tolist()
            turn_deg = math.degrees(turn_px / self._radius_px)
            placement = Placement(right_px, down_px, scale_px / self._radius_px, turn_deg)
            likeness = _likeness(-rows[kept & on_edge, :2], seen[kept & on_edge, 1:])
            if np.abs(after_px - before_px).max() < 0.005 * self._cell_px:
                break
        return (likeness, placement) if likeness >= LEAST_LIKENESS else None

    def _as_pixels(self, placement: Placement) -> np.ndarray:
        right_px, down_px, scale, turn_deg = placement
        turn_px = math.radians(turn_deg) * self._radius_px
        return np.array([right_px, down_px, scale * self._radius_px, turn_px])

    def _solve(
        self,
        rows: np.ndarray,
        gap: np.ndarray,
        darkness: np.ndarray,
        before_px: np.ndarray,
        stride: int,
    ) -> np.ndarray:
        """Least squares that resists outliers, and takes a large value only on good evidence."""
        steepness = np.hypot(rows[:, 0], rows[:, 1])
        on_edge = steepness > 0
        left, gap = gap - np.median(gap), gap + rows[:, :4] @ before_px
        values_px = np.abs(before_px) + self._cell_px
        sharing_noise = max(4 * math.pi * BLUR_CELLS**2 / stride, 1)
        for _ in range(4):
            # Shot noise, and an uncertainty of each edge's place, such as aliasing gives.
            variance = _spread((left / np.sqrt(darkness))[~on_edge]) ** 2 * darkness + 1e-6
            variance += (_spread(left[on_edge] / steepness[on_edge]) * steepness) ** 2
            weighted = rows.T / ((variance + left**2 / 6) * sharing_noise)
            prior = np.ones(rows.shape[1])
            prior[:4] = 1 / (self._usual_px**2 + values_px**2 / 3)
            prior[4] = 1e-6
            values = np.linalg.solve(weighted @ rows + np.diag(prior), weighted @ gap)
            left, values_px = gap - rows @ values, values[:4]
        return values_px


def _read_at(image: np.ndarray, places: np.ndarray, interpolation: int) -> np.ndarray:
    """(n[, c]) values at (2, n) places, x first."""
    x, y = places.astype(np.float32)[:, None]
    return cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)[0]


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The mean cosine between two sets of (n, 2) slopes, each point counting the same."""
    lengths = np.hypot(*first.T) * np.hypot(*second.T)
    return float(np.mean((first * second).sum(1) / np.maximum(lengths, 1e-12)))
