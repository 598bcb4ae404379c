"""A shot's maps at full size: first the enlarged estimate, then its detail and its error bars."""

import itertools

import cv2
import numpy as np

from ....core.control import RunControl
from ....core.rig import MIDDLE, SIDES, Method
from ....core.threads import map_row_blocks
from ...display.colours import subsample
from ...polarization import dolp_and_aolp, sum_channels
from ...sweep.uncertainty import Z95, aolp_error_from_sine
from ..contrast import Analyzers, contrast_of, in_counts, level_of
from ..filters import first_plane
from ..resampling import sample_finely
from ..stereo.surface import MIN_DISPARITY_PX
from .bands import GRID_PX, BandFilter, Residuals, cut_tile
from .enlargement import Enlarger, Strip
from .noise import measure_noise

TILE_PX, HALO_PX = 448, 16
MAX_RESIDUAL = 2.0


class WarpedShot:
    """The estimate and the side views on the middle camera's full-size pixels.

    For `prior`, the Stokes values are the views' own; otherwise they are the enlarged estimate.
    """

    def __init__(
        self,
        enlarger: Enlarger,
        analyzers: Analyzers,
        method: Method,
        channels: int,
        control: RunControl,
    ) -> None:
        views, white_dn, shape = enlarger.views, enlarger.white_dn, enlarger.geometry.shape
        self._analyzers, self._factor = analyzers, enlarger.estimate.factor
        self._stokes = np.empty((3, *shape, channels), np.float32)
        self.level, self._disparity, self._confidence = (np.empty(shape, np.float32) for _ in "123")
        self._normals = np.empty((*shape, 3), np.float32)
        self._estimate, self._residual = np.empty((2, 2, *shape), np.float32)
        self.unseen = np.empty((2, *shape), bool)
        # Only `prior` needs the sides' colours. The others warp their sum, a third of the work.
        sums = [level_of(views[side].colour, white_dn) for side in SIDES if method != "prior"]

        def fill(rows: slice, strip: Strip) -> None:
            control.check()
            middle, contrasts = views[MIDDLE].colour[rows], strip.contrasts
            if method == "prior":
                colours = enlarger.aligned_colours(strip)
                contrasts = [contrast_of(colour, middle, strip.level) for colour in colours]
                levels = [level_of(colour, white_dn) for colour in colours]
            else:
                levels = map(sample_finely, sums, strip.coords)
            for index, level in enumerate(levels):
                self._estimate[index, rows] = estimate = first_plane(strip.contrasts[index])
                residual = level / strip.level - 1 - estimate
                residual[strip.unseen[index]] = 0
                np.clip(residual, -MAX_RESIDUAL, MAX_RESIDUAL, self._residual[index, rows])
                self.unseen[index, rows] = strip.unseen[index]
            counts = (in_counts(share, strip.level) for share in analyzers.q_and_u(contrasts))
            for plane, colour in zip(self._stokes, (middle, *counts), strict=True):
                plane[rows] = colour[..., :channels]
            self.level[rows], self._normals[rows] = strip.level, strip.normals
            self._disparity[rows] = np.maximum(strip.disparity, MIN_DISPARITY_PX)
            self._confidence[rows] = strip.confidence

        enlarger.for_each_strip(fill)

    def residuals(self) -> Residuals:
        # A side that is crossed with the light has hardly any noise, and would hide the other's.
        side = int(np.argmin([np.abs(subsample(plane)).mean() for plane in self._estimate]))
        noise = measure_noise(self.level, self._residual[side], self.unseen[side])
        planes = self.level, self._estimate, self._residual, self.unseen
        return Residuals(*planes, noise, self._factor)

    def planes(self, band_filter: BandFilter | None, control: RunControl) -> dict[str, np.ndarray]:
        """The arrays of `Maps`, by name. A filter adds detail, in place, and gives error bars."""
        planes = {"disparity": self._disparity, "normals": self._normals}
        planes |= {"stokes": self._stokes, "confidence": self._confidence}
        if band_filter is None:
            planes["dolp"], planes["aolp"] = dolp_and_aolp(sum_channels(self._stokes))
            return planes
        whole, names = self.residuals(), ("dolp", "aolp", "dolp_error", "aolp_error")
        planes |= {name: np.empty_like(self.level) for name in names}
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
            planes["dolp"][area], planes["aolp"][area] = dolp, aolp
            planes["dolp_error"][area] = np.minimum(along, 1)
            planes["aolp_error"][area] = aolp_error_from_sine(Z95 * across / (dolp + 1e-9))

        map_row_blocks(finish, len(areas), 1)
        return planes


def _spans(size: int) -> list[slice]:
    """Split a side into as few tiles as possible, of nearly equal size."""
    step = -(-size // -(-size // TILE_PX))
    step += -step % GRID_PX
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
