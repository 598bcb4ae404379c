"""Finding what does not belong in a bundle: false corners, spoilt views and a bumped camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .board import Board
from .bundle import CAMERA, LENS, Bundle, Observation, inverse
from .sighting import fixes_pose

OUTLIER_MEDIANS = 4.5
OUTLIER_FLOOR_PX = 0.15
SPOILT_NOISES, SPOILT_FLOOR_PX = 3.0, 0.2
BUMP_NOISES, BUMP_FLOOR_PX = 1.5, 0.1
SURE_BUMP_NOISES, BUMP_SHARE = 4.0, 0.7


def without_outliers(
    bundle: Bundle, observations: Sequence[Observation], board: Board
) -> list[Observation]:
    """Of one camera. A sighting that loses half of its corners is dropped whole."""
    misses = [bundle.misses_px(seen) for seen in observations]
    limit_px = max(OUTLIER_MEDIANS * float(np.median(np.concatenate(misses))), OUTLIER_FLOOR_PX)
    return [
        seen.only(good)
        for seen, miss in zip(observations, misses, strict=True)
        if (good := miss < limit_px).mean() > 0.5 and fixes_pose(board, seen.ids[good])
    ]


@dataclass(frozen=True)
class Slip:
    """Sightings by one camera that fit far better if it stood elsewhere for them."""

    observations: list[Observation]
    gain: float
    """By how much the sum of squared misses would fall."""
    lasting: bool
    """A bump, rather than one spoilt view."""


def worst_slip(bundle: Bundle, observations: Sequence[Observation], noise_px: float) -> Slip | None:
    """Tries each sighting, and each camera from each view on, with a pose of its own."""
    covariance = bundle.covariance(observations)
    cost, _, gradient = bundle.equations(observations)
    step = covariance @ gradient
    excess = cost - gradient @ step - noise_px**2 * sum(len(seen.ids) for seen in observations)
    slips = []
    for camera in range(len(bundle.cameras)):
        own = [seen for seen in observations if seen.camera == camera]
        pose = slice(camera * CAMERA + LENS, (camera + 1) * CAMERA)
        couplings, pulls = np.zeros((len(own), len(step), 6)), np.zeros((len(own), 6))
        for index, seen in enumerate(own):
            misses, jacobian = bundle.linearize(seen)
            slopes = jacobian[:, LENS:CAMERA]
            couplings[index, seen.columns] = jacobian.T @ slopes
            pulls[index] = slopes.T @ (misses.ravel() - jacobian @ step[seen.columns])
        total = sum(len(seen.ids) for seen in own)
        singles = [slice(index, index + 1) for index in range(len(own))]
        for part in singles + [slice(index, None) for index in range(2, len(own) - 1)]:
            coupling, pull = couplings[part].sum(0), pulls[part].sum(0)
            stiffness = coupling[pose] * (1 + 1e-8 * np.eye(6)) - coupling.T @ covariance @ coupling
            if np.diag(stiffness).min() <= 0:
                continue
            gain, lasting = float(pull @ inverse(stiffness) @ pull), part.stop is None
            count = sum(len(seen.ids) for seen in own[part])
            limit_px = max(SPOILT_NOISES * noise_px, SPOILT_FLOOR_PX)
            if lasting:
                count = min(count, total - count)
                # A bent board also sets the cameras at odds, but no one move explains most of it.
                noises = BUMP_NOISES if gain > BUMP_SHARE * excess else SURE_BUMP_NOISES
                limit_px = max(noises * noise_px, BUMP_FLOOR_PX)
            if gain > count * limit_px**2:
                slips.append(Slip(own[part], gain, lasting))
    return max(slips, key=lambda slip: slip.gain, default=None)
