"""Small maps from a stream of frame sets, fast enough for a live view."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...core.findings import Finding
from ...core.frames import dark_level_dn
from ...core.maps import Maps
from ...core.rig import MIDDLE, SIDES, FrameSet, Views
from ...core.stack import StackInfo
from ...core.threads import map_on_threads
from ..binning import Binned, bin_cells, binned
from ..display.colours import subsample
from ..polarization import dolp_and_aolp
from .contrast import Analyzers, level_of
from .correction import CorrectedView, correct_view
from .filters import binned_colour, blurred
from .geometry import Coordinates, RigGeometry, sample
from .log_colour import log_colour
from .preview_size import USUAL_WIDTH_PX
from .quality.optics import UNCALIBRATED_BARE_RATIO, assess_optics
from .stereo.disparity_range import SURE_MARGIN, DisparityRange, find_disparity_range
from .stereo.matching import Matcher
from .stereo.surface import MIN_DISPARITY_PX, refine_subpixel

RANGE_EVERY_S = 5.0
RANGE_SOONEST_S = 1.0
LOST_SHARE = 0.85
"""The scene has changed when its clearly matched area falls to this fraction of its peak."""
STILL_SHARE, STILL_NOISE = 0.03, 0.2
"""A scene is still while no level changes by this share of itself, plus what noise may add: this
share of white in a raw pixel, and less in the mean of many."""
_FILL_SIDE_PX = 15
T = TypeVar("T")


def _for_each(work: Callable[[int], T], indices: Sequence[int], width_px: int) -> list[T]:
    """Work on each view. Only maps that are wider than usual are worth threads."""
    is_wide = width_px > 1.1 * USUAL_WIDTH_PX
    return map_on_threads(work, indices) if is_wide else list(map(work, indices))


class SetBinner:
    """Bins each frame set once, for both its maps and its views."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: deque[tuple[FrameSet, int, list[Binned]]] = deque(maxlen=2)

    def binned(self, taken: FrameSet, width_px: int | None = None) -> list[Binned]:
        """The views at about this width; by default as the maps have them, or at the usual one."""
        with self._lock:
            for known, known_px, cells in self._recent:
                if known is taken and width_px in (None, known_px):
                    return cells
            width_px = width_px or USUAL_WIDTH_PX
            mosaics = [frame.pixels for frame in taken.frames]
            side = _cells_per_pixel(mosaics[MIDDLE].shape[1], width_px)
            made = _for_each(
                lambda at: bin_cells(mosaics[at], taken.sensor, side), (0, 1, 2), width_px
            )
            self._recent.append((taken, width_px, made))
            return made


def _cells_per_pixel(frame_width_px: int, width_px: int) -> int:
    return max(frame_width_px // (2 * width_px), 1)


def assess_uncalibrated(taken: FrameSet, cells: list[Binned]) -> list[Finding]:
    """Find lens caps and misplaced polarizers, as far as uncalibrated cameras show them."""
    doses = Views.of(taken).doses
    colours = [
        (subsample(colour, 64) - taken.sensor.black_dn) * passed * doses[MIDDLE] / dose
        for (colour, *_), passed, dose in zip(cells, (2, 1, 2), doses, strict=True)
    ]
    return assess_optics(colours, taken.sensor.range_dn, UNCALIBRATED_BARE_RATIO)


class _Layout:
    """The geometry of maps that are about `width_px` wide, which are matched at half of that."""

    def __init__(self, whole: RigGeometry, width_px: int) -> None:
        self.width_px, self.binning = width_px, 2 * _cells_per_pixel(whole.shape[1], width_px)
        self.geometry = whole.binned(self.binning)
        self.rays = self.geometry.lenses[MIDDLE].rays(self.geometry.shape)
        self.factor = max(round(2 * self.geometry.shape[1] / width_px), 1)
        self.matched = self.geometry.binned(self.factor)

    def reduced(self, view: CorrectedView) -> np.ndarray:
        """A view's colour at the size at which it is matched."""
        return binned_colour(view.colour, self.factor)

    def enlarged(self, plane: np.ndarray) -> np.ndarray:
        """Enlarge a matched plane to the maps' size, repeating the border that binning dropped."""
        large = cv2.resize(plane, None, fx=self.factor, fy=self.factor)
        rows, columns = np.subtract(self.geometry.shape, large.shape).tolist()
        return cv2.copyMakeBorder(large, 0, rows, 0, columns, cv2.BORDER_REPLICATE)


@dataclass(frozen=True)
class _Surface:
    """A match on the maps' pixels, and the levels of the small views that it was made from."""

    disparity: np.ndarray
    """In the full frame's pixels."""
    depth: np.ndarray
    certainty: np.ndarray
    coords: dict[int, Coordinates]
    hidden: dict[int, np.ndarray]
    levels: list[np.ndarray]

    def holds_for(self, levels: list[np.ndarray], noise_dn: float) -> bool:
        """Whether no pixel of the small views has changed since, by more than noise might."""
        return not any(
            (cv2.absdiff(now, then) > STILL_SHARE * then + noise_dn).any()
            for now, then in zip(levels, self.levels, strict=True)
        )


class QuickReconstruction:
    """Live reconstruction, which keeps the disparity range between sets, and a still scene's match.

    Its maps have one channel and no normals, and their disparity is in the full frame's pixels.
    Each search for the range after the first goes to `defer`, which may run it on another thread.
    """

    def __init__(
        self,
        calibration: RigCalibration,
        binner: SetBinner | None = None,
        defer: Callable[[Callable[[], None]], object] = lambda search: search(),
    ) -> None:
        self._binner, self._defer = binner or SetBinner(), defer
        self.calibration = calibration
        self._whole = RigGeometry.of(calibration)
        self._analyzers = Analyzers(calibration, self._whole)
        self._layout: _Layout | None = None
        self._extent: DisparityRange | None = None
        self._matcher: tuple[DisparityRange, Matcher] | None = None
        self._surface: _Surface | None = None
        self._range_found_s = 0.0
        self._best_clear_share = 0.0
        self._is_lost = False
        self._has_moved = False

    def maps(self, taken: FrameSet, width_px: int = USUAL_WIDTH_PX) -> Maps:
        """A set's maps, as near to this width as binning whole Bayer cells allows."""
        views, white_dn = Views.of(taken, method="preview"), taken.sensor.white_dn
        self.calibration.require_fits(views.images[MIDDLE].shape)
        if (layout := self._layout) is None or layout.width_px != width_px:
            layout = self._layout = _Layout(self._whole, width_px)
            self._matcher, self._surface, self._has_moved = None, None, True
        cells = self._binner.binned(taken, width_px)

        def correct(index: int) -> tuple[CorrectedView, np.ndarray]:
            view = correct_view(views, index, self.calibration, cells[index])
            return view, level_of(view.colour, white_dn)

        corrected, levels = zip(*_for_each(correct, (0, 1, 2), width_px), strict=True)
        small = [binned(level, layout.factor) for level in levels]
        noise_dn = STILL_NOISE * white_dn / (layout.binning * layout.factor)
        if self._surface and not self._surface.holds_for(small, noise_dn):
            self._surface, self._has_moved = None, True
        matcher = self._matcher_for(corrected, taken, layout)
        surface = self._surface or self._match(matcher, corrected, small, white_dn, layout)
        self._surface = surface
        return self._polarization_maps(views.info, corrected, levels, surface, layout)

    def _polarization_maps(
        self,
        info: StackInfo,
        corrected: Sequence[CorrectedView],
        levels: Sequence[np.ndarray],
        surface: _Surface,
        layout: _Layout,
    ) -> Maps:
        assert info.white_dn
        level, clipped = levels[MIDDLE], corrected[MIDDLE].clipped

        def measure(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            coords, unseen = surface.coords[side], surface.hidden[side] | clipped.view(bool)
            if (own := corrected[side].clipped).any():
                unseen |= sample(own, coords, cv2.INTER_NEAREST).view(bool)
            measured = sample(levels[side], coords)
            measured /= level
            measured -= 1
            contrast = _filled(measured.clip(-1.1, 1.1, out=measured), level, unseen)
            measured -= contrast
            return contrast, np.square(measured, out=measured), unseen

        contrasts, misfits2, unseen = zip(*_for_each(measure, SIDES, layout.width_px), strict=True)
        findings = assess_optics([view.colour for view in corrected], info.white_dn - info.black_dn)
        is_lit = level >= 3 * dark_level_dn(info.black_dn, info.white_dn)
        valid = is_lit & ~(unseen[0] | unseen[1]) & (not findings)
        stokes = np.empty((3, *level.shape), np.float32)
        np.multiply(level, 1 / 3, out=stokes[0])
        for plane, share in zip(stokes[1:], self._analyzers.q_and_u(contrasts), strict=True):
            np.multiply(share, stokes[0], out=plane)
        doubt = blurred(cv2.addWeighted(misfits2[0], 1 / 0.1**2, misfits2[1], 1 / 0.1**2, 1), 1)
        confidence = cv2.copyTo(
            np.divide(surface.certainty, doubt, out=doubt), valid.view(np.uint8)
        )
        about = {"calibration": self.calibration.calibration_id, "findings": tuple(findings)}
        return Maps(
            stokes[..., None],
            *dolp_and_aolp(stokes),
            valid,
            None,
            info.model_copy(update=about),
            surface.disparity,
            surface.depth,
            confidence,
        )

    def _match(
        self,
        matcher: Matcher,
        corrected: Sequence[CorrectedView],
        small_levels: list[np.ndarray],
        white_dn: float,
        layout: _Layout,
    ) -> _Surface:
        log_views = [log_colour(layout.reduced(view), white_dn) for view in corrected]
        match = matcher.match(log_views)
        self._best_clear_share = max(self._best_clear_share, match.clear_share)
        self._is_lost = match.clear_share < LOST_SHARE * self._best_clear_share
        coarse = cv2.medianBlur(match.disparity, 3)
        refined = refine_subpixel(coarse, log_views, matcher.geometry, matcher.rays, steps=1)
        disparity, geometry = layout.enlarged(refined * layout.factor), layout.geometry
        coords = {side: geometry.project_to(side, layout.rays, disparity) for side in SIDES}
        disparity.clip(MIN_DISPARITY_PX, np.inf, out=disparity)
        return _Surface(
            disparity * np.float32(layout.binning),
            np.float32(geometry.disparity_px_m) / disparity,
            layout.enlarged(blurred((match.margin / SURE_MARGIN).clip(0, 1), 1)),
            coords,
            {side: geometry.hidden_from(side, coords[side], slack_px=1) for side in SIDES},
            small_levels,
        )

    def _matcher_for(
        self, corrected: Sequence[CorrectedView], taken: FrameSet, layout: _Layout
    ) -> Matcher:
        """The matcher of the latest range. A new one outdates the match that was kept."""

        def search() -> None:
            small = list(map(layout.reduced, corrected))
            self._extent = find_disparity_range(small, layout.matched, taken.sensor.white_dn)

        age_s = abs(taken.time_s - self._range_found_s)
        is_due = age_s > (RANGE_SOONEST_S if self._is_lost else RANGE_EVERY_S)
        if self._extent is None or (is_due and self._has_moved):
            self._range_found_s, self._has_moved = taken.time_s, False
            if self._extent is None:
                search()
            else:
                self._defer(search)
        extent, width_px = self._extent, layout.matched.shape[1]
        assert extent
        if self._matcher is None or self._matcher[0] is not extent:
            matcher = Matcher(layout.matched, extent.low * width_px, extent.high * width_px)
            self._matcher, self._surface, self._best_clear_share = (extent, matcher), None, 0.0
        return self._matcher[1]


def _filled(contrast: np.ndarray, level: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Fill unseen pixels from around them; a median then removes the coarse match's fringes."""
    weight, shape = level * ~unseen, level.shape
    weighted, weight = (
        cv2.blur(binned(plane, 2), (_FILL_SIDE_PX // 2,) * 2)
        for plane in (contrast * weight, weight)
    )
    around = cv2.resize(weighted / weight.clip(1e-3, np.inf), shape[::-1])
    return cv2.medianBlur(cv2.copyTo(around, unseen.view(np.uint8), contrast.copy()), 5)
