"""A shot's maps at full size: first the enlarged estimate, then its detail and its error bars."""

import itertools

import cv2
import numpy as np

from ....core.control import RunControl
from ....core.rig import MIDDLE, SIDES, Method
from ....core.threads import map_row_blocks
from ...display.colours import subsample
from ...polarization import dolp_and_aolp, sum_channels
from ...sweep.uncertainty import UNKNOWN_AOLP_ERROR_RAD, Z95, aolp_error_from_sine
from ..compiled import compiled
from ..contrast import Analyzers, contrast_of, in_colours, in_counts, level_of
from ..filters import first_plane
from ..resampling import sample_finely
from ..stereo.surface import MIN_DISPARITY_PX
from .bands import GRID_PX, BandFilter, Residuals, cut_tile
from .enlargement import Enlarger, FullSizePlanes, Strip, fill_scaled
from .noise import measure_noise
from .precision import to_eight_bits, to_steps

TILE_PX, HALO_PX = 448, 16
MAX_RESIDUAL = 2.0
CONFIDENCE_STEPS = 1024


class WarpedShot:
    """The estimate and the side views on the middle camera's full-size pixels.

    For `prior`, the Stokes values are the views' own; otherwise they are the enlarged estimate.
    """

    def __init__(
        self,
        enlarger: Enlarger,
        whole: FullSizePlanes,
        analyzers: Analyzers,
        method: Method,
        channels: int,
        control: RunControl,
        colours: np.ndarray | None = None,
    ) -> None:
        """`colours` is the (3, H, W, 3) memory of the middle view and the sides, if the Stokes
        values may overwrite the sides.
        """
        views, white_dn, shape = enlarger.views, enlarger.white_dn, enlarger.geometry.shape
        self._analyzers, self._factor = analyzers, enlarger.estimate.factor
        if colours is None or method == "prior" or channels == 1:
            colours = np.empty((3, *shape, channels), np.float32)
            colours[0] = views[MIDDLE].colour[..., :channels]
        self._stokes = colours
        self.level = whole.levels[MIDDLE]
        self._disparity, self._confidence = (np.empty(shape, np.float32) for _ in "12")
        self._estimate, self._residual = np.empty((2, 2, *shape), np.float32)
        self.unseen = np.empty((2, *shape), bool)
        contrasts, confidence = enlarger.estimate.with_learned()
        coarse = [confidence, *map(first_plane, contrasts)]
        if method != "prior":  # which alone needs the sides' colours; their sum is less to warp
            for share in analyzers.q_and_u(contrasts):
                coarse += cv2.split(in_colours(share))

        def fill(rows: slice, strip: Strip) -> None:
            control.check()
            polarized = self._stokes[1:, rows]
            if method == "prior":
                middle, aligned = views[MIDDLE].colour[rows], enlarger.aligned_colours(strip)
                own = analyzers.q_and_u([contrast_of(one, middle, strip.level) for one in aligned])
                for plane, share in zip(polarized, own, strict=True):
                    plane[:] = in_counts(share, strip.level)[..., :channels]
                levels = [level_of(colour, white_dn) for colour in aligned]
            else:
                fill_scaled(polarized[0], strip.planes[3:6], strip.level)
                fill_scaled(polarized[1], strip.planes[6:], strip.level)
                levels = map(sample_finely, (whole.levels[side] for side in SIDES), strip.coords)
            for index, level in enumerate(levels):
                self._estimate[index, rows] = estimate = strip.planes[1 + index]
                self.unseen[index, rows] = unseen = strip.unseen[index]
                residual = (level / strip.level - 1 - estimate).clip(-MAX_RESIDUAL, MAX_RESIDUAL)
                np.multiply(residual, ~unseen, self._residual[index, rows])
            strip.disparity.clip(MIN_DISPARITY_PX, np.inf, self._disparity[rows])
            self._confidence[rows] = to_steps(strip.planes[0], CONFIDENCE_STEPS)

        enlarger.for_each_strip(fill, whole, coarse)

    def residuals(self) -> Residuals:
        # A side that is crossed with the light has hardly any noise, and would hide the other's.
        side = int(np.argmin([np.abs(subsample(plane)).mean() for plane in self._estimate]))
        noise = measure_noise(self.level, self._residual[side], self.unseen[side])
        planes = self.level, self._estimate, self._residual, self.unseen
        return Residuals(*planes, noise, self._factor)

    def planes(self, band_filter: BandFilter | None, control: RunControl) -> dict[str, np.ndarray]:
        """The arrays of `Maps`, by name. A filter adds detail, in place, and gives error bars."""
        planes = {"stokes": self._stokes, "disparity": self._disparity}
        planes["confidence"] = self._confidence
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
            shares = np.stack(self._analyzers.q_and_u([side[core] for side in change]))
            summed = np.empty((3, *shares.shape[1:]), np.float32)
            _add_detail(self._stokes, area[0].start, area[1].start, shares, summed)
            dolp, aolp = dolp_and_aolp(summed)
            along, across = (cv2.resize(error, None, fx=2, fy=2)[core] for error in errors)
            planes["dolp"][area], planes["aolp"][area] = dolp, aolp
            planes["dolp_error"][area] = to_eight_bits(along.clip(0, 1))
            aolp_error = aolp_error_from_sine(Z95 * across / (dolp + 1e-9))
            unknown = aolp_error == UNKNOWN_AOLP_ERROR_RAD
            to_eight_bits(aolp_error)[unknown] = UNKNOWN_AOLP_ERROR_RAD
            planes["aolp_error"][area] = aolp_error

        map_row_blocks(finish, len(areas), 1)
        return planes


@compiled
def _add_detail(
    stokes: np.ndarray, top: int, left: int, shares: np.ndarray, summed: np.ndarray
) -> None:
    """Add (2, h, w) shares of S0 to S1 and S2 of a tile, and sum each over its channels."""
    for y in range(shares.shape[1]):
        s0, s1, s2 = stokes[0, top + y, left:], stokes[1, top + y, left:], stokes[2, top + y, left:]
        for x in range(shares.shape[2]):
            q, u = shares[0, y, x], shares[1, y, x]
            sum0 = sum1 = sum2 = np.float32(0)
            for channel in range(3):
                if channel < stokes.shape[3]:
                    light = s0[x, channel]
                    first, second = s1[x, channel] + q * light, s2[x, channel] + u * light
                    s1[x, channel], s2[x, channel] = first, second
                    sum0, sum1, sum2 = sum0 + light, sum1 + first, sum2 + second
            summed[0, y, x], summed[1, y, x], summed[2, y, x] = sum0, sum1, sum2


def _spans(size: int) -> list[slice]:
    """Split a side into as few tiles as possible, of nearly equal size."""
    step = -(-size // -(-size // TILE_PX))
    step += -step % GRID_PX
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
