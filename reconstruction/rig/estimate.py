"""Disparity and polarization at the working size, where every pixel can consult many others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.rig import MIDDLE, SIDES
from .contrast import AlignedSide, align, level_of, trust_in
from .correction import CorrectedView
from .filters import blurred
from .geometry import RigGeometry
from .log_colour import denoised, log_colour
from .smoothing import smoothed, smoothing_guide
from .stereo.disparity_range import SURE_MARGIN, DisparityRange
from .stereo.matching import Matcher
from .stereo.surface import normals_of, refine_subpixel, snapped_to_edges

WORKING_WIDTH_PX = 700
MAX_COSTS = 120e6


@dataclass(frozen=True)
class Estimate:
    """Pairs are left, right. All is on the middle view's pixels, binned by `factor`."""

    factor: int
    geometry: RigGeometry
    rays: np.ndarray
    middle: CorrectedView
    logs: np.ndarray
    disparity: np.ndarray
    normals: np.ndarray
    aligned: Sequence[AlignedSide]
    trusts: Sequence[np.ndarray]
    contrasts: Sequence[np.ndarray]
    confidence: np.ndarray
    learned: np.ndarray | None = None
    """(H, W, 3): what a network adds to each side's contrast, and its own confidence."""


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
    """The arguments are binned already. `depths` is a range to search, or the disparity itself."""
    log_views = [denoised(log_colour(view.colour, white_dn)) for view in views]
    if isinstance(depths, DisparityRange):
        width_px = geometry.shape[1]
        matcher = Matcher(geometry, depths.low * width_px, depths.high * width_px, depths.anchors)
        match, rays = matcher.match(log_views), matcher.rays
        disparity = refine_subpixel(
            snapped_to_edges(match, log_views[MIDDLE]), log_views, geometry, rays
        )
        certainty = 0.7 + 0.3 * blurred((match.margin / SURE_MARGIN).clip(0, 1), 2)
    else:
        disparity, rays, certainty = depths, geometry.lenses[MIDDLE].rays(geometry.shape), 1
    middle, level = views[MIDDLE], level_of(views[MIDDLE].colour, white_dn)
    guide = smoothing_guide(log_views[MIDDLE], disparity)
    aligned, trusts, contrasts, misfit2 = [], [], [], np.zeros_like(level)
    for side in SIDES:
        coords = geometry.project_to(side, rays, disparity)
        seen = align(side, views[side], middle, level, geometry, coords)
        aligned.append(seen)
        trusts.append(trust_in(seen, log_views[side], log_views[MIDDLE]))
        measured = seen.contrast.clip(-1.1, 1.1) * ~seen.unseen[..., None]
        contrasts.append(smoothed(guide, measured, trusts[-1]))
        misfit2 += blurred((seen.contrast[..., 0] - contrasts[-1][..., 0]).clip(-1, 1) ** 2, 2)
    seen_by_both = blurred((~(aligned[0].unseen | aligned[1].unseen)).astype(np.float32), 1.5)
    confidence = (certainty * seen_by_both**2 / (1 + misfit2 / 0.1**2)).clip(0, 1)
    normals = normals_of(disparity, rays)
    return Estimate(
        factor,
        geometry,
        rays,
        middle,
        log_views[MIDDLE],
        disparity,
        normals,
        aligned,
        trusts,
        contrasts,
        confidence,
    )
