"""Fusing stereo's normals with polarization, at the working size.

Tangent planes travel as (4, H, W): the vector of `plane_vectors`, then the variance of its parts.
Stereo is coarse, so they are pooled at half the working size. The constants were tuned on rendered
tabletops and reliefs; benchmarks/fused_normals.py scores others.
"""

import cv2
import numpy as np

from ....core.maps import Maps
from ....core.rig import MIDDLE
from ...binning import binned
from ...polarization import dolp_and_aolp, sum_channels
from ..estimate import Estimate
from ..filters import blurred, first_plane, slope
from ..stereo.surface import MIN_DISPARITY_PX, plane_vectors, unit
from .candidates import polarization_evidence, weigh_candidates
from .pooling import Pooling
from .relief import with_relief
from .scaling import halved, resized
from .sight import LinesOfSight

_POOL_STEREO = Pooling(passes=6, strictness=0.7, growth=0.84, independence=1.0)
_POOL_FUSED = Pooling(passes=4, strictness=0.25, growth=1.0, independence=0.35)
_BRIGHTNESS_RANGE, _COLOUR_RANGE, _DISPARITY_RANGE_PX = 0.66, 0.86, 20.0
_POLARIZATION_RANGE, _FAINT_DOLP = 0.3, 0.07
_STEEPEST_TILT, _LEAST_STEP_PX = 12.0, 0.06
"""A change of disparity from pixel to pixel that is beyond both is an edge, and no slope."""
_OVERCONFIDENCE = 2.0, 4.0
"""How far each pooling understates the variance, since neighbours' errors are alike."""
_SUPPLIED_AGREEMENT = 1000.0
"""A user's own disparity is trusted everywhere as ours is on a strong texture."""


def fuse_normals(estimate: Estimate, maps: Maps, is_matched: bool = True) -> np.ndarray:
    """(h, w, 3) unit normals, from an estimate's disparity and the polarization of its maps.

    `is_matched` is false for a user's own disparity, which blank surfaces need not have misled.
    """
    assert maps.dolp_error is not None and maps.aolp_error is not None
    stokes = np.stack([np.atleast_3d(binned(part, estimate.factor)) for part in maps.stokes])
    dolp, aolp = dolp_and_aolp(sum_channels(stokes))
    bars = (binned(plane, estimate.factor) for plane in (maps.dolp_error, maps.aolp_error))
    valid = binned(maps.valid * np.uint8(255), estimate.factor) / np.float32(255)
    light = np.stack([dolp * np.cos(2 * aolp), dolp * np.sin(2 * aolp), *bars, valid])
    surface = np.stack([*estimate.rays, np.maximum(estimate.disparity, MIN_DISPARITY_PX)])
    coarse_light, coarse_surface = halved(light), halved(surface)
    guide = _guide(halved(np.moveaxis(estimate.logs, -1, 0)), coarse_surface[2], coarse_light)

    sight, agreement = LinesOfSight(*coarse_surface), _texture_agreement(estimate)
    if not is_matched:
        agreement = np.maximum(agreement, _SUPPLIED_AGREEMENT)
    stereo = _stereo_planes(estimate, coarse_surface[2], agreement)
    planes = _POOL_STEREO(stereo, guide)
    planes[3] *= _OVERCONFIDENCE[0]
    tilts = sight.tilts(planes), sight.tilts(stereo)
    planes = sight.planes(with_relief(*tilts, agreement, _evidence(halved(coarse_light))))
    planes = _POOL_FUSED(_with_polarization(planes, sight, coarse_light), guide)
    planes[3] *= _OVERCONFIDENCE[1]
    planes = _with_polarization(resized(planes, dolp.shape), LinesOfSight(*surface), light)
    return unit(cv2.merge(list(planes[:3])))


def _guide(logs: np.ndarray, disparity: np.ndarray, light: np.ndarray) -> np.ndarray:
    """What tells two surfaces apart. Polarization also shows creases that nothing else does."""
    q, u, dolp_error = light[:3]
    span = _POLARIZATION_RANGE * (np.hypot(q, u) + _FAINT_DOLP + dolp_error)
    looks = logs[0] / _BRIGHTNESS_RANGE, *logs[1:] / _COLOUR_RANGE
    return np.stack([*looks, disparity / _DISPARITY_RANGE_PX, q / span, u / span])


def _stereo_planes(estimate: Estimate, disparity: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """Each coarse pixel's plane by stereo alone. Scatter and lack of texture give its variance."""
    focal_px = float(estimate.geometry.lenses[MIDDLE].focal_px[0])
    down, across = np.gradient(estimate.disparity)
    vectors = halved(np.stack(plane_vectors(across, down, estimate.disparity, estimate.rays)))
    edge2 = (_LEAST_STEP_PX * focal_px) ** 2 + (_STEEPEST_TILT * disparity) ** 2
    weight = 1 / (1 + ((vectors[0] ** 2 + vectors[1] ** 2) / edge2) ** 2) + 1e-9

    def mean(values: np.ndarray, sigma_px: float) -> np.ndarray:
        return blurred(weight * values, sigma_px) / blurred(weight, sigma_px)

    off_x, off_y = (part - mean(part, 2.5) for part in vectors[:2])
    scatter = mean(off_x**2 + off_y**2, 2.5)[None]
    # Matches on a blank surface form terraces, whose flats look sure: the surroundings count too.
    around = resized(blurred(halved(halved(scatter))[0], 13)[None], disparity.shape)
    # Where the views' texture agrees well, scatter is relief rather than error.
    variance = (1.1 * scatter + 4.4 * around)[0] / (1 + (blurred(agreement, 16) / 16) ** 1.5)
    variance += focal_px**2 * (1e-7 + 0.017 / (agreement + 0.14) ** 1.6)
    variance /= blurred(weight, 1) + 0.01
    return np.stack([*(mean(part, 1) for part in vectors), variance], dtype=np.float32)


def _texture_agreement(estimate: Estimate) -> np.ndarray:
    """The power of the texture that the aligned sides share with the middle, over their misfit's.

    Only changes along the rows count, since only they fix a disparity.
    """

    def texture(logs: np.ndarray) -> np.ndarray:
        return slope(blurred(logs - blurred(logs, 1.4), 0.8))

    own, ratios = texture(first_plane(estimate.logs)), []
    for side in estimate.aligned:
        misfit = texture(np.log(1.05 + first_plane(side.contrast).clip(-1, 1.5)))
        powers = halved(np.stack([own * (own + misfit), misfit * misfit]) * ~side.unseen)
        shared, unshared = (blurred(power, 1.2) for power in powers)
        ratios.append(np.maximum(shared, 0) / (unshared + 1e-8))
    return ratios[0] + ratios[1]


def _evidence(light: np.ndarray) -> np.ndarray:
    q, u, *bars = light
    return polarization_evidence(np.sqrt(q * q + u * u), np.arctan2(u, q) / 2, *bars)


def _with_polarization(planes: np.ndarray, sight: LinesOfSight, light: np.ndarray) -> np.ndarray:
    """The planes, corrected by each pixel's own polarization."""
    return sight.planes(weigh_candidates(sight.expected_tilts(planes), _evidence(light)))
