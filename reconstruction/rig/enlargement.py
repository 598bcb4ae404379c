"""From the working size back to the camera's own pixels, a strip of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.rig import MIDDLE, SIDES
from .compiled import compiled
from .contrast import Aligned, align, level_of
from .correction import Corrected
from .estimate import Estimate
from .geometry import RigGeometry, sample
from .surface import unit
from .tones import blurred, brightness, slope, tones

HALO_PX = 4
DETAIL_SIGMA_PX = 1.3
MISALIGNMENT_PX = 0.35
SIGNIFICANT = 9.0
"""Detail is half kept where its square is this many times its variance."""
_EDGE_RANGE = 0.15


@dataclass(frozen=True)
class Strip:
    """Pairs are left, right."""

    level: np.ndarray
    disparity: np.ndarray
    normals: np.ndarray
    confidence: np.ndarray
    aligned: Sequence[Aligned]
    contrasts: Sequence[np.ndarray]


def whole_strip(estimate: Estimate, white_dn: float) -> Strip:
    """For a shot that is no larger than the working size."""
    contrasts, confidence = estimate.contrasts, estimate.confidence
    if (learned := estimate.learned) is not None:
        contrasts, confidence = [contrast.copy() for contrast in contrasts], learned[..., 2]
        for index, contrast in enumerate(contrasts):
            contrast[..., 0] += learned[..., index]
    level = level_of(estimate.middle.colour, white_dn)
    return Strip(
        level, estimate.disparity, estimate.normals, confidence, estimate.aligned, contrasts
    )


@compiled
def _places_among_likes(
    tone: np.ndarray, coarse: np.ndarray, near_edge: np.ndarray, factor: int, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where in the coarse image each pixel should read: drawn to the neighbours that it is like."""
    height, width, _ = tone.shape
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
                        unlike += ((tone[y, x, channel] - coarse[b, a, channel]) / _EDGE_RANGE) ** 2
                    weight = (
                        1 / ((1 + unlike) * (1 + ((a - column) ** 2 + (b - row) ** 2) / 2)) ** 3
                    )
                    total, across, down = total + weight, across + weight * a, down + weight * b
            columns[y, x], rows[y, x] = across / total, down / total
    return columns, rows


class Enlarger:
    """A `disparity` at full size is used as it is."""

    def __init__(
        self,
        estimate: Estimate,
        views: Sequence[Corrected],
        geometry: RigGeometry,
        white_dn: float,
        disparity: np.ndarray | None,
    ) -> None:
        self._estimate, self._views, self._geometry = estimate, views, geometry
        self._white_dn, self._disparity = white_dn, disparity
        self._rays = geometry.lenses[MIDDLE].rays(geometry.shape)
        left, right = map(brightness, estimate.contrasts)
        changes = cv2.morphologyEx(
            cv2.merge([estimate.disparity, 10 * left, 10 * right]),
            cv2.MORPH_GRADIENT,
            np.ones((3, 3)),
        )
        self._near_edge = cv2.transform(changes, np.ones((1, 3))) > 1
        self._noise = self._measure_noise()

    def strip(self, top: int, end: int) -> Strip:
        """Its contrasts are the estimate's, with whatever finer detail stands above the noise."""
        first, last = max(top - HALO_PX, 0), min(end + HALO_PX, self._geometry.shape[0])
        wide, edge2, learned = self._coarse_strip(first, last)
        variance = self._noise / wide.level + MISALIGNMENT_PX**2 * blurred(edge2, DETAIL_SIGMA_PX)
        variance *= SIGNIFICANT / np.maximum(wide.confidence, 1e-3)
        for index, (seen, contrast) in enumerate(zip(wide.aligned, wide.contrasts, strict=True)):
            detail = _detail(seen, contrast)
            detail *= detail * detail / (detail * detail + variance)
            if learned:  # what both would add is added once
                detail = np.maximum(np.maximum(detail, learned[index]), 0) + np.minimum(
                    np.minimum(detail, learned[index]), 0
                )
            contrast[..., 0] += detail
        rows = slice(top - first, end - first)
        return Strip(
            wide.level[rows],
            wide.disparity[rows],
            wide.normals[rows],
            (learned[2] if learned else wide.confidence)[rows],
            [
                Aligned(s.colour[rows], s.contrast[rows], s.places, s.unseen[rows])
                for s in wide.aligned
            ],
            [contrast[rows] for contrast in wide.contrasts],
        )

    def _coarse_strip(self, top: int, end: int) -> tuple[Strip, np.ndarray, Sequence[np.ndarray]]:
        """With the squared slope of its brightness, and the planes of `Estimate.learned`."""
        estimate, whole = self._estimate, self._views[MIDDLE]
        middle = Corrected(whole.colour[top:end], whole.clipped[top:end])
        tone, level = tones(middle.colour, self._white_dn), level_of(middle.colour, self._white_dn)
        places = _places_among_likes(tone, estimate.tone, self._near_edge, estimate.factor, top)
        if self._disparity is None:
            disparity = sample(estimate.disparity, places) * np.float32(estimate.factor)
        else:
            disparity = self._disparity[top:end]
        rays, aligned = np.ascontiguousarray(self._rays[:, top:end]), []
        for side in SIDES:
            seen_at = self._geometry.places_in(side, rays, disparity)
            slack_px = estimate.factor / 2
            aligned.append(
                align(side, self._views[side], middle, level, self._geometry, seen_at, slack_px)
            )
        grey = brightness(tone)
        strip = Strip(
            level,
            disparity,
            unit(sample(estimate.normals, places)),
            sample(estimate.confidence, places),
            aligned,
            [sample(contrast, places) for contrast in estimate.contrasts],
        )
        learned = () if estimate.learned is None else cv2.split(sample(estimate.learned, places))
        return strip, slope(grey) ** 2 + slope(grey, across=False) ** 2, learned

    def _measure_noise(self) -> float:
        """The variance of detail times the level, which is constant where shot noise rules."""
        height, samples = self._geometry.shape[0], []
        for top in np.linspace(0, max(height - 12, 0), 8).astype(int).tolist():
            strip, _, _ = self._coarse_strip(top, min(top + 12, height))
            for seen, contrast in zip(strip.aligned, strip.contrasts, strict=True):
                samples.append((_detail(seen, contrast) ** 2 * strip.level)[~seen.unseen][::7])
        return 2.2 * float(np.median(np.concatenate([*samples, [0]]))) + 1e-9 * self._white_dn


def _detail(seen: Aligned, coarse: np.ndarray) -> np.ndarray:
    miss = (brightness(seen.contrast) - brightness(coarse)).clip(-2, 2)
    return blurred(miss * ~seen.unseen, DETAIL_SIGMA_PX)
