"""The smooth estimate of disparity and polarization, made on views binned to the working size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.rig import MIDDLE, SIDES
from ...core.threads import map_on_threads
from .contrast import AlignedSide, contrast_of, level_of, trust_in, unseen_by
from .correction import CorrectedView
from .filters import blurred
from .geometry import RigGeometry
from .log_colour import denoised, log_colour
from .resampling import sample_finely
from .smoothing import smoothed, smoothing_guide
from .stereo.disparity_range import SURE_MARGIN, DisparityRange
from .stereo.matching import Matcher
from .stereo.surface import refine_subpixel, snapped_to_edges

WORKING_WIDTH_PX = 700
MAX_COSTS = 120e6
"""The largest cost volume (pixels × disparities). Beyond it the views are binned further."""


@dataclass(frozen=True)
class Estimate:
    """A shot at the working size: the middle view binned by `factor`. Pairs are left, right."""

    factor: int
    geometry: RigGeometry
    rays: np.ndarray
    middle: CorrectedView
    logs: np.ndarray
    """(H, W, 3): the middle view's denoised `log_colour`."""
    disparity: np.ndarray
    aligned: Sequence[AlignedSide]
    trusts: Sequence[np.ndarray]
    contrasts: Sequence[np.ndarray]
    """The sides' smoothed contrasts; `aligned` holds the measured ones."""
    confidence: np.ndarray
    learned: np.ndarray | None = None
    """(H, W, 3): what a network adds to each side's contrast, and its own confidence."""

    def with_learned(self) -> tuple[Sequence[np.ndarray], np.ndarray]:
        """The sides' contrasts and the confidence, as a network has corrected them if one ran."""
        if self.learned is None:
            return self.contrasts, self.confidence
        contrasts = [contrast.copy() for contrast in self.contrasts]
        for index, contrast in enumerate(contrasts):
            contrast[..., 0] += self.learned[..., index]
        return contrasts, self.learned[..., 2]


def working_factor(shape: tuple[int, int], extent: DisparityRange | None = None) -> int:
    height, width = shape
    costs = height * width * width * (extent.high - extent.low) if extent else 0
    times = max(shape) / WORKING_WIDTH_PX
    factor = max(round(times) if times > 1.6 else 1, np.ceil((costs / MAX_COSTS) ** (1 / 3)))
    return int(max(min(factor, min(shape) // 8), 1))


def estimate_scene(
    views: Sequence[CorrectedView],
    geometry: RigGeometry,
    white_dn: float,
    factor: int,
    depths: DisparityRange | np.ndarray,
) -> Estimate:
    """Match and smooth binned views. `depths` is a range to search, or the disparity itself."""
    log_views = map_on_threads(lambda view: denoised(log_colour(view.colour, white_dn)), views)
    if isinstance(depths, DisparityRange):
        width_px = geometry.shape[1]
        matcher = Matcher(geometry, depths.low * width_px, depths.high * width_px, depths.anchors)
        match, rays = matcher.match(log_views), matcher.rays
        snapped = snapped_to_edges(match, log_views[MIDDLE])
        disparity = refine_subpixel(snapped, log_views, geometry, rays)
        certainty = 0.7 + 0.3 * blurred((match.margin / SURE_MARGIN).clip(0, 1), 2)
    else:
        disparity, rays, certainty = depths, geometry.lenses[MIDDLE].rays(geometry.shape), 1
    middle, level = views[MIDDLE], level_of(views[MIDDLE].colour, white_dn)
    guide = smoothing_guide(log_views[MIDDLE], disparity)

    def measure(side: int) -> tuple[AlignedSide, np.ndarray, np.ndarray, np.ndarray]:
        coords = geometry.project_to(side, rays, disparity)
        contrast = contrast_of(sample_finely(views[side].colour, coords), middle.colour, level)
        unseen = unseen_by(side, views[side], middle.clipped, geometry, coords)
        seen = AlignedSide(contrast, coords, unseen)
        trust = trust_in(seen, log_views[side], log_views[MIDDLE])
        smooth = smoothed(guide, contrast.clip(-1.1, 1.1) * ~unseen[..., None], trust)
        return seen, trust, smooth, blurred((contrast[..., 0] - smooth[..., 0]).clip(-1, 1) ** 2, 2)

    aligned, trusts, contrasts, misfits2 = zip(*map_on_threads(measure, SIDES), strict=True)
    misfit2 = misfits2[0] + misfits2[1]
    seen_by_both = blurred((~(aligned[0].unseen | aligned[1].unseen)).astype(np.float32), 1.5)
    confidence = (certainty * seen_by_both**2 / (1 + misfit2 / 0.1**2)).clip(0, 1)
    scene = factor, geometry, rays, middle, log_views[MIDDLE], disparity
    return Estimate(*scene, aligned, trusts, contrasts, confidence)
