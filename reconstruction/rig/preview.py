"""Small maps from a stream of frame sets, fast enough for a live view."""

import threading
from collections.abc import Callable

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...core.findings import Finding
from ...core.frames import dark_level_dn
from ...core.maps import Maps
from ...core.rig import MIDDLE, SIDES, FrameSet, Views
from ...core.stack import StackInfo
from ..binning import Binned, bin_cells, binned
from ..display.colours import subsample
from ..polarization import dolp_and_aolp
from .contrast import Analyzers, level_of, unseen_by
from .correction import CorrectedView, correct_view
from .filters import blurred
from .geometry import RigGeometry, sample
from .log_colour import log_colour
from .quality.optics import UNCALIBRATED_BARE_RATIO, assess_optics
from .stereo.disparity_range import SURE_MARGIN, find_disparity_range
from .stereo.matching import Matcher
from .stereo.surface import MIN_DISPARITY_PX, refine_subpixel

MAPS_WIDTH_PX = 512
MATCH_WIDTH_PX = 256
RANGE_EVERY_S = 5.0
RANGE_SOONEST_S = 1.0
LOST_SHARE = 0.85
"""The scene has changed when its clearly matched area falls to this fraction of its peak."""
_FILL_SIDE_PX = 15


def _cells_per_pixel(width_px: int) -> int:
    return max(width_px // (2 * MAPS_WIDTH_PX), 1)


class SetBinner:
    """Bins each frame set to the maps' size once, however many threads ask for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: tuple[FrameSet, list[Binned]] | None = None

    def binned(self, taken: FrameSet) -> list[Binned]:
        with self._lock:
            if self._latest is None or self._latest[0] is not taken:
                cells = _cells_per_pixel(taken.frames[MIDDLE].pixels.shape[1])
                made = [bin_cells(frame.pixels, taken.sensor, cells) for frame in taken.frames]
                self._latest = taken, made
            return self._latest[1]


def assess_uncalibrated(taken: FrameSet, cells: list[Binned]) -> list[Finding]:
    """Find lens caps and misplaced polarizers, as far as uncalibrated cameras show them."""
    doses = Views.of(taken).doses
    colours = [
        (subsample(colour, 64) - taken.sensor.black_dn) * passed * doses[MIDDLE] / dose
        for (colour, *_), passed, dose in zip(cells, (2, 1, 2), doses, strict=True)
    ]
    return assess_optics(colours, taken.sensor.range_dn, UNCALIBRATED_BARE_RATIO)


class QuickReconstruction:
    """Live reconstruction, which keeps the geometry and the disparity range between frame sets.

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
        self._cells = _cells_per_pixel(calibration.width_px)
        whole = RigGeometry.of(calibration)
        self._analyzers = Analyzers(calibration, whole)
        self._geometry = whole.binned(2 * self._cells)
        self._rays = self._geometry.lenses[MIDDLE].rays(self._geometry.shape)
        self._factor = max(round(self._geometry.shape[1] / MATCH_WIDTH_PX), 1)
        self._matcher: Matcher | None = None
        self._range_found_s = 0.0
        self._best_clear_share = 0.0
        self._is_lost = False

    def maps(self, taken: FrameSet) -> Maps:
        return self.matched(taken)()

    def matched(self, taken: FrameSet) -> Callable[[], Maps]:
        """Match the views, and return a function that finishes the maps on any thread."""
        views = Views.of(taken, method="preview")
        self.calibration.require_fits(views.images[MIDDLE].shape)
        corrected = [
            correct_view(views, index, self.calibration, cells)
            for index, cells in enumerate(self._binner.binned(taken))
        ]
        match = self._match([view.colour for view in corrected], taken)
        return lambda: self._polarization_maps(views.info, corrected, match)

    def _polarization_maps(
        self, info: StackInfo, corrected: list[CorrectedView], match: tuple[np.ndarray, np.ndarray]
    ) -> Maps:
        disparity, certainty = map(self._enlarged, match)
        white_dn = info.white_dn
        assert white_dn
        middle, geometry = corrected[MIDDLE], self._geometry
        level = level_of(middle.colour, white_dn)
        valid = level >= 3 * dark_level_dn(info.black_dn, white_dn)
        contrasts, misfit2 = [], np.zeros_like(level)
        for side in SIDES:
            coords = geometry.project_to(side, self._rays, disparity)
            seen = sample(level_of(corrected[side].colour, white_dn), coords)
            unseen = unseen_by(side, corrected[side], middle.clipped, geometry, coords, slack_px=1)
            measured = (seen / level - 1).clip(-1.1, 1.1)
            contrasts.append(_filled(measured, level, unseen))
            misfit2 += (measured - contrasts[-1]) ** 2
            valid &= ~unseen
        findings = assess_optics([view.colour for view in corrected], white_dn - info.black_dn)
        valid &= not findings
        shares = self._analyzers.q_and_u(contrasts)
        stokes = np.stack([level, *(share * level for share in shares)])
        dolp, aolp = dolp_and_aolp(stokes)
        stokes /= 3
        disparity = np.maximum(disparity, MIN_DISPARITY_PX)
        about = {"calibration": self.calibration.calibration_id, "findings": tuple(findings)}
        return Maps(
            stokes[..., None],
            dolp,
            aolp,
            valid,
            None,
            info.model_copy(update=about),
            disparity * np.float32(2 * self._cells),
            np.float32(geometry.disparity_px_m) / disparity,
            certainty * valid / (1 + blurred(misfit2, 1) / 0.1**2),
        )

    def _match(self, colours: list[np.ndarray], taken: FrameSet) -> tuple[np.ndarray, np.ndarray]:
        """The disparity in the maps' pixels and its certainty in [0, 1], at the matching size."""
        factor, white_dn = self._factor, taken.sensor.white_dn
        small = [binned(colour, factor) for colour in colours]
        age_s = abs(taken.time_s - self._range_found_s)
        if self._matcher is None:
            self._find_range(small, white_dn)
            self._range_found_s = taken.time_s
        elif age_s > (RANGE_SOONEST_S if self._is_lost else RANGE_EVERY_S):
            self._range_found_s = taken.time_s
            self._defer(lambda: self._find_range(small, white_dn))
        matcher, log_views = self._matcher, [log_colour(colour, white_dn) for colour in small]
        assert matcher
        match = matcher.match(log_views)
        self._best_clear_share = max(self._best_clear_share, match.clear_share)
        self._is_lost = match.clear_share < LOST_SHARE * self._best_clear_share
        coarse = cv2.medianBlur(match.disparity, 3)
        disparity = refine_subpixel(coarse, log_views, matcher.geometry, matcher.rays, steps=1)
        certainty = blurred((match.margin / SURE_MARGIN).clip(0, 1), 1)
        return disparity * factor, certainty

    def _find_range(self, small: list[np.ndarray], white_dn: float) -> None:
        geometry = self._geometry.binned(self._factor)
        extent, width_px = find_disparity_range(small, geometry, white_dn), geometry.shape[1]
        self._matcher = Matcher(geometry, extent.low * width_px, extent.high * width_px)
        self._best_clear_share = 0.0

    def _enlarged(self, plane: np.ndarray) -> np.ndarray:
        """Enlarge a plane to the maps' size, repeating the border that binning dropped."""
        large = cv2.resize(plane, None, fx=self._factor, fy=self._factor)
        rows, columns = np.subtract(self._geometry.shape, large.shape).tolist()
        return cv2.copyMakeBorder(large, 0, rows, 0, columns, cv2.BORDER_REPLICATE)


def _filled(contrast: np.ndarray, level: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Fill unseen pixels from around them; a median then removes the coarse match's fringes."""
    weight, shape = level * ~unseen, level.shape
    weighted, weight = (
        cv2.blur(binned(plane, 2), (_FILL_SIDE_PX // 2,) * 2)
        for plane in (contrast * weight, weight)
    )
    around = cv2.resize(weighted / np.maximum(weight, 1e-3), shape[::-1])
    return cv2.medianBlur(cv2.copyTo(around, unseen.view(np.uint8), contrast.copy()), 5)
