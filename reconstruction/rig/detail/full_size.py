"""A shot's maps at full size: first the enlarged estimate, then its detail and its error bars."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from ....core.control import RunControl
from ....core.rig import MIDDLE, SIDES
from ....core.threads import map_row_blocks
from ...display.colours import thin
from ...polarization import dolp_and_aolp, sum_channels
from ...sweep.uncertainty import Z95, aolp_error_from_sine
from ..contrast import Analyzers, contrast_of, in_counts, level_of
from ..correction import CorrectedView
from ..filters import first_plane
from ..resampling import sample_finely
from ..stereo.surface import MIN_DISPARITY_PX
from .bands import GRID_PX, BandFilter, Residuals, cut_tile
from .enlargement import Strip, aligned_colours
from .noise import measure_noise

TILE_PX, HALO_PX = 448, 16
MAX_RESIDUAL = 2.0


class FullSizeShot:
    """Strips are added on any thread. With `as_measured`, they hold the views' own contrasts."""

    def __init__(
        self,
        views: Sequence[CorrectedView],
        analyzers: Analyzers,
        channels: int,
        white_dn: float,
        as_measured: bool,
    ) -> None:
        self._views, self._analyzers, self._as_measured = views, analyzers, as_measured
        shape = views[MIDDLE].clipped.shape
        self._side_levels = [level_of(views[side].colour, white_dn) for side in SIDES]
        self._stokes = np.empty((3, *shape, channels), np.float32)
        self.level, self._disparity, self._confidence = (np.empty(shape, np.float32) for _ in "123")
        self._normals = np.empty((*shape, 3), np.float32)
        self._estimate, self._residual = np.empty((2, 2, *shape), np.float32)
        self.unseen = np.empty((2, *shape), bool)

    def add(self, rows: slice, strip: Strip) -> None:
        middle, contrasts = self._views[MIDDLE].colour[rows], strip.contrasts
        for index, coords in enumerate(strip.coords):
            self._estimate[index, rows] = estimate = first_plane(contrasts[index])
            beyond = sample_finely(self._side_levels[index], coords) / strip.level - 1 - estimate
            beyond[strip.unseen[index]] = 0
            np.clip(beyond, -MAX_RESIDUAL, MAX_RESIDUAL, self._residual[index, rows])
            self.unseen[index, rows] = strip.unseen[index]
        if self._as_measured:
            colours = aligned_colours(strip, self._views)
            contrasts = [contrast_of(colour, middle, strip.level) for colour in colours]
        shares = self._analyzers.q_and_u(contrasts)
        counts = middle, *(in_counts(share, strip.level) for share in shares)
        for plane, colour in zip(self._stokes, counts, strict=True):
            plane[rows] = colour[..., : plane.shape[-1]]
        self.level[rows], self._normals[rows] = strip.level, strip.normals
        self._disparity[rows] = np.maximum(strip.disparity, MIN_DISPARITY_PX)
        self._confidence[rows] = strip.confidence

    def residuals(self, factor: int) -> Residuals:
        """Once every strip has been added."""
        self._side_levels.clear()
        # A side that is crossed with the light has hardly any noise, and would hide the other's.
        side = int(np.argmin([np.abs(thin(plane)).mean() for plane in self._estimate]))
        noise = measure_noise(self.level, self._residual[side], self.unseen[side])
        return Residuals(self.level, self._estimate, self._residual, self.unseen, noise, factor)

    def finished(
        self, factor: int, band_filter: BandFilter, control: RunControl
    ) -> dict[str, np.ndarray]:
        """By the names of `Maps`."""
        whole, names = self.residuals(factor), ("dolp", "aolp", "dolp_error", "aolp_error")
        planes = {name: np.empty_like(self.level) for name in names}
        areas = list(itertools.product(*map(_spans, self.level.shape)))

        def finish(index: int, _: int) -> None:
            control.check()
            area = areas[index]
            around = [slice(max(span.start - HALO_PX, 0), span.stop + HALO_PX) for span in area]
            change, errors = band_filter(cut_tile(whole, *around))
            core = tuple(
                slice(own.start - wide.start, own.stop - wide.start)
                for own, wide in zip(area, around, strict=True)
            )
            stokes = self._stokes[:, area[0], area[1]]
            shares = self._analyzers.q_and_u([side[core] for side in change])
            for plane, share in zip(stokes[1:], shares, strict=True):
                plane += stokes[0] * cv2.merge([share] * plane.shape[-1]).reshape(plane.shape)
            dolp, aolp = dolp_and_aolp(sum_channels(stokes))
            along, across = (cv2.resize(error, None, fx=2, fy=2)[core] for error in errors)
            made = (
                dolp,
                aolp,
                np.minimum(along, 1),
                aolp_error_from_sine(Z95 * across / (dolp + 1e-9)),
            )
            for name, values in zip(names, made, strict=True):
                planes[name][area] = values

        map_row_blocks(finish, len(areas), 1)
        surface = {"disparity": self._disparity, "normals": self._normals}
        return planes | surface | {"stokes": self._stokes, "confidence": self._confidence}


def _spans(size: int) -> list[slice]:
    """As few and as even as may be."""
    step = -(-size // -(-size // TILE_PX))
    step += -step % GRID_PX
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
