"""The first network's inputs: candidate estimates of q and u, and cues to choose among them."""

from dataclasses import dataclass

import cv2
import numpy as np

from ....core.threads import map_row_blocks
from ..contrast import Analyzers
from ..estimate import Estimate
from ..filters import blurred, local_range, slope
from ..geometry import plucker_rays
from ..log_colour import denoised, log_colour, noise_level
from ..stereo.surface import normals_from_slopes, slope_within_surfaces
from .neighbourhoods import surface_means

FEATURES_VERSION = 1
"""The version of the inputs, which weights record. Raise it when a plane changes."""
STEPS_PX = (1, 3, 9, 24)
CANDIDATES = (
    *("measured", "glare0", "mean0", "glare1", "mean1", "glare2", "mean2", "mean3"),
    *("axis", "facet1", "facet2"),
)
"""The estimates of q and u, each given as its `compressed` difference from `refined`."""
# A name's suffix says how mirroring changes the plane: see training/network/patches.py.
POLARIZATION = (
    *(f"{name}_q" for name in (*CANDIDATES, "refined")),
    *(f"{name}_u" for name in (*CANDIDATES, "refined")),
    *("direction_q", "direction_u", "paint_q", "paint_u", "confidence", "noise"),
    *(f"{name}_{side}" for name in ("unseen", "trust", "support") for side in ("left", "right")),
)
TEXTURE = (
    *("level", "red", "blue", "greyness", "level_x", "level_y", "shading_x", "edge_q", "edge_u"),
    *("level0", "level1", "level2"),
)
GEOMETRY = (
    *(f"tilt{scale}{part}" for scale in range(3) for part in ("_q", "_u", "")),
    *("step_x", "step_y", "outline_q", "outline_u", "behind", "ahead", "texture"),
)
PLANES = (*POLARIZATION, *TEXTURE, *GEOMETRY)
RIG_CHANNELS = 22
COMPRESSION = 16.0
RAY_STEP_PX = 8
EstimateArrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class FeaturePlanes:
    planes: np.ndarray
    """(h, w, len(PLANES)) float32, or float16 where they were stored."""
    rig: np.ndarray
    """(h / 8, w / 8, 22) float16, rounded up: the Plücker rays and the analyzers' rows."""


def compressed(share: np.ndarray) -> np.ndarray:
    """A signed square root that keeps small values visible: inverts s (|s| + ½) / COMPRESSION."""
    return np.copysign(np.sqrt(COMPRESSION * np.minimum(np.abs(share), 2) + 0.0625) - 0.25, share)


def estimate_arrays(estimate: Estimate, analyzers: Analyzers, range_dn: float) -> EstimateArrays:
    """The estimate as the arrays that a training set stores. Pairs are left, right.

    - `network_colour` (h, w, 3): the middle view, with 1 for white;
    - `network_measured`, `network_refined` (h, w, 6): each side's contrast, raw and smoothed;
    - `network_trust` (h, w, 5): where each side is unseen, the trust in each, and the confidence;
    - `network_surface` (h, w, 3): the disparity, and x and y of each pixel's ray;
    - `network_rays` (h / 8, w / 8, 18): Plücker rays; `network_analyzers` (2, 2): their rows.
    """
    sides = estimate.aligned
    halves = {
        "colour": estimate.middle.colour / np.float32(range_dn),
        "measured": np.dstack([side.contrast for side in sides]).clip(-4, 4),
        "refined": np.dstack(estimate.contrasts).clip(-4, 4),
        "trust": np.dstack([*(s.unseen for s in sides), *estimate.trusts, estimate.confidence]),
    }
    arrays = {name: planes.clip(-1e4, 1e4).astype(np.float16) for name, planes in halves.items()}
    arrays["surface"] = np.dstack([estimate.disparity, *estimate.rays])
    arrays["rays"] = plucker_rays(estimate.geometry.binned(RAY_STEP_PX))
    arrays["analyzers"] = np.array(analyzers.rows, np.float32)
    return {f"network_{name}": array for name, array in arrays.items()}


def features_of(stored: EstimateArrays) -> FeaturePlanes:
    colour, measured, refined, trust, surface = (
        stored[f"network_{name}"].astype(np.float32)
        for name in ("colour", "measured", "refined", "trust", "surface")
    )
    rows = stored["network_analyzers"]
    inverse = np.linalg.inv(rows)
    logs = log_colour(colour, 1.0)
    made = {"noise": np.log(noise_level(logs) / 0.006) / 2, "confidence": 2 * trust[..., 4] - 1}

    def put(name: str, pair: np.ndarray) -> None:
        made[f"{name}_q"], made[f"{name}_u"] = pair

    def shares(contrasts: np.ndarray) -> np.ndarray:
        return np.tensordot(inverse, contrasts, 1)

    grey, red, blue = _planes(denoised(logs))
    disparity, *rays = _planes(surface)
    unseen, trusts = _planes(trust[..., :2]), _planes(trust[..., 2:4])
    smooth = _planes(refined[..., ::3])
    raw = np.where(unseen > 0, smooth, _planes(measured[..., ::3]).clip(-1.1, 1.1))
    own, level = shares(smooth), np.exp(logs[..., 0])
    put("refined", compressed(own))
    put("direction", own / np.sqrt(own[0] ** 2 + own[1] ** 2 + 0.02**2))
    put("measured", compressed(shares(raw - smooth)))
    put("paint", compressed(shares(_contrast_of_paint(colour, refined))))
    made |= _texture_cues(logs, grey, red, blue) | _outline_cues(disparity)

    slopes = np.stack([slope_within_surfaces(disparity, axis) for axis in (1, 0)])
    guide = np.stack([disparity, *slopes, grey / 0.9, red / 0.3, blue / 0.3])
    weights = trusts + np.float32(1e-4)
    textured = _texture_strength(grey, disparity) * trust[..., 4] + 1e-5
    parts = weights * level * raw, weights * level, weights, textured * slopes, [textured, grey]
    # Doubling the angle of q and u lets glare and paint, at right angles, vote for one axis.
    doubled = np.stack([own[0] ** 2 - own[1] ** 2, 2 * own[0] * own[1]]) * weights.prod(0)
    sums = np.concatenate([*parts, doubled / (own[0] ** 2 + own[1] ** 2 + 0.08**2)])
    for scale, step_px in enumerate(STEPS_PX):
        sums = surface_means(guide, sums, step_px)
        glare, light, support = sums[0:2], sums[2:4], sums[4:6]
        put(f"mean{scale}", compressed(shares(glare / light - smooth)))
        # Glare adds the same light to dark and bright paint, so it is averaged in counts.
        put(f"glare{scale}", compressed(shares((glare / support / level).clip(-1, 1) - smooth)))
        made[f"level{scale}"] = _soft(logs[..., 0] - sums[9], 0.1)
        guide[1:3] = sums[6:8] / sums[8]
        if scale == 1:
            made["support_left"], made["support_right"] = 2 * support - 1
            made["texture"] = np.log(sums[8] + 1e-3) / 2 + 1
        else:
            facet = max(scale - 1, 0)
            axis, cosine = _plane_of_incidence(guide[1:3], disparity, np.stack(rays))
            put(f"tilt{facet}", 2 * axis)
            put(f"facet{facet}", compressed(_fit_along_axis(axis, smooth, rows) - own))
            made[f"tilt{facet}"] = 3 * cosine - 2
    half = np.arctan2(sums[11], sums[10]) / 2
    voted = np.stack([np.cos(half), np.sin(half)])
    put("axis", compressed(_fit_along_axis(voted, smooth, rows) - own))
    for index, side in enumerate(("left", "right")):
        made[f"unseen_{side}"], made[f"trust_{side}"] = 2 * unseen[index], 2 * trusts[index] - 1
    planes = np.empty((*grey.shape, len(PLANES)), np.float32)
    ordered = [np.broadcast_to(made[name], grey.shape) for name in PLANES]

    def interleave(top: int, end: int) -> None:
        block = np.stack([plane[top:end] for plane in ordered], dtype=np.float32)
        cv2.transpose(block.reshape(len(PLANES), -1), planes[top:end].reshape(-1, len(PLANES)))

    map_row_blocks(interleave, len(planes), 16)
    return FeaturePlanes(planes, _rig_channels(stored["network_rays"], rows, grey.shape))


def _planes(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(image, -1, 0))


def _soft(values: np.ndarray, scale: float) -> np.ndarray:
    return values / np.sqrt(scale * (np.abs(values) + scale))


def _orientation(across: np.ndarray, down: np.ndarray, scale: float) -> list[np.ndarray]:
    """The orientation of edges with these slopes, as q and u of light polarized across them."""
    size = blurred(across * across + down * down, 1) + scale**2
    return [2 * blurred(part, 1) / size for part in (across**2 - down**2, -2 * across * down)]


def _texture_cues(
    logs: np.ndarray, grey: np.ndarray, red: np.ndarray, blue: np.ndarray
) -> dict[str, np.ndarray]:
    across, down = slope(grey), slope(grey, across=False)
    green = np.log(np.maximum(1 - np.exp(red) - np.exp(blue), 0.01))
    least = np.minimum(np.minimum(red, blue), green)
    cues = (
        logs[..., 0] + 0.7,
        2 * red + 2.2,
        2 * blue + 2.2,
        3 * least + 4.4,
        _soft(across, 0.05),
        _soft(down, 0.05),
        _soft(slope(blurred(grey, 3)), 0.02),
        *_orientation(across, down, 0.06),
    )
    return dict(zip(TEXTURE, cues, strict=False))


def _outline_cues(disparity: np.ndarray) -> dict[str, np.ndarray]:
    rounded, near = blurred(disparity, 1.5), np.ones((5, 5), np.uint8)
    across, down = slope(rounded), slope(rounded, across=False)
    outline_q, outline_u = _orientation(across, down, 0.3)
    return {
        "step_x": 2 * np.tanh(across),
        "step_y": 2 * np.tanh(down),
        "outline_q": outline_q,
        "outline_u": outline_u,
        "behind": np.log1p(cv2.dilate(disparity, near) - disparity),
        "ahead": np.log1p(disparity - cv2.erode(disparity, near)),
    }


def _texture_strength(grey: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    """How well the local texture determines the disparity, from 0 to 1."""
    energy = blurred(slope(grey - blurred(grey, 2)) ** 2, 2)
    return energy / (energy + 0.01**2) / (1 + (local_range(disparity, 5) / 1.5) ** 4)


def _contrast_of_paint(colour: np.ndarray, refined: np.ndarray) -> np.ndarray:
    """(2, h, w): the part of each contrast that has the paint's colour. Glare on it is white."""
    red, green, blue = _planes(np.maximum(colour, 0) + np.float32(1e-3))
    red, blue = (part / (red + green + blue) - 1 / 3 for part in (red, blue))
    along = red * _planes(refined[..., 1::3]) + blue * _planes(refined[..., 2::3])
    return along / (red * red + blue * blue + 0.04**2)


def _plane_of_incidence(
    slopes: np.ndarray, disparity: np.ndarray, rays: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The plane of incidence as a (q, u) direction times sin² of the tilt; and cos of the tilt."""
    nx, ny, nz = _planes(normals_from_slopes(slopes[0], slopes[1], disparity, rays))
    x, y = rays[0], -rays[1]
    flat2 = 1 + x * x
    length = np.sqrt(flat2 + y * y)
    right = (nx + x * nz) / np.sqrt(flat2)
    up = (ny * flat2 + y * (nz - x * nx)) / (np.sqrt(flat2) * length)
    return np.stack([right * right - up * up, 2 * right * up]), (nz - x * nx - y * ny) / length


def _fit_along_axis(axis: np.ndarray, contrasts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The q and u along `axis` that best give these contrasts.

    A highlight that moves adds to one side what it takes from the other, so their sum counts most.
    """
    left, right = np.tensordot(rows, axis, 1)
    both, apart = left + right, left - right
    fit = both * (contrasts[0] + contrasts[1]) + 0.12 * apart * (contrasts[0] - contrasts[1])
    return axis * (fit / (both * both + 0.12 * apart * apart + 1e-8))


def _rig_channels(rays: np.ndarray, rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The rays minus the optical axis, scaled to about 1, and then the analyzers' rows."""
    lacking = -(-np.array(shape) // RAY_STEP_PX) - rays.shape[:2]
    rays = np.pad(rays, [(0, lacking[0]), (0, lacking[1]), (0, 0)], "edge")
    rays = (rays + np.tile([0, 0, 1, 0, 0, 0], 3)) * np.tile([3, 3, 3, 20, 20, 20], 3)
    return np.dstack([rays, np.broadcast_to(rows.ravel(), (*rays.shape[:2], 4))]).astype(np.float16)
