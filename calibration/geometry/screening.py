"""Outliers of a bundle adjustment: false corners, spoilt views and a bumped camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .board import Board
from .bundle import CAMERA, LENS, Bundle, Observation, invert_normal
from .sighting import fixes_pose

OUTLIER_MEDIANS = 4.5
OUTLIER_FLOOR_PX = 0.15
SPOILT_SIGMAS, SPOILT_FLOOR_PX = 3.0, 0.2
BUMP_SIGMAS, BUMP_FLOOR_PX = 1.5, 0.1
SURE_BUMP_SIGMAS, BUMP_SHARE = 4.0, 0.7


def without_outliers(
    bundle: Bundle, observations: Sequence[Observation], board: Board
) -> list[Observation]:
    """One camera's observations less false corners. One that loses half is dropped whole."""
    errors = [bundle.errors_px(seen) for seen in observations]
    limit_px = max(OUTLIER_MEDIANS * float(np.median(np.concatenate(errors))), OUTLIER_FLOOR_PX)
    return [
        seen.only(good)
        for seen, error in zip(observations, errors, strict=True)
        if (good := error < limit_px).mean() > 0.5 and fixes_pose(board, seen.ids[good])
    ]


@dataclass(frozen=True)
class CameraShift:
    """Observations by one camera that fit far better with another pose of that camera."""

    observations: list[Observation]
    cost_drop: float
    """By how much the sum of squared errors would fall, in px²."""
    is_bump: bool
    """Whether the camera stayed in that pose. If not, a single view is spoilt."""


def worst_shift(
    bundle: Bundle, observations: Sequence[Observation], noise_px: float
) -> CameraShift | None:
    """The shift that explains most error, or None if none stands out from the noise.

    A score test: each observation, and each run of them to the last, gets its own camera pose.
    """
    covariance = bundle.covariance(observations)
    cost, _, gradient = bundle.normal_equations(observations)
    step = covariance @ gradient
    excess = cost - gradient @ step - noise_px**2 * sum(len(seen.ids) for seen in observations)
    shifts = []
    for camera in range(len(bundle.cameras)):
        own = [seen for seen in observations if seen.camera == camera]
        pose = slice(camera * CAMERA + LENS, (camera + 1) * CAMERA)
        couplings, scores = np.zeros((len(own), len(step), 6)), np.zeros((len(own), 6))
        for index, seen in enumerate(own):
            errors, jacobian = bundle.linearize(seen)
            by_pose = jacobian[:, LENS:CAMERA]
            couplings[index, seen.columns] = jacobian.T @ by_pose
            scores[index] = by_pose.T @ (errors.ravel() - jacobian @ step[seen.columns])
        total = sum(len(seen.ids) for seen in own)
        singles = [slice(index, index + 1) for index in range(len(own))]
        for part in singles + [slice(index, None) for index in range(2, len(own) - 1)]:
            coupling, score = couplings[part].sum(0), scores[part].sum(0)
            explained = coupling.T @ covariance @ coupling
            information = coupling[pose] * (1 + 1e-8 * np.eye(6)) - explained
            if np.diag(information).min() <= 0:
                continue
            cost_drop = float(score @ invert_normal(information) @ score)
            count = sum(len(seen.ids) for seen in own[part])
            limit_px = max(SPOILT_SIGMAS * noise_px, SPOILT_FLOOR_PX)
            if is_bump := part.stop is None:
                count = min(count, total - count)
                # A bent board also makes the cameras disagree, but no one shift explains that.
                sigmas = BUMP_SIGMAS if cost_drop > BUMP_SHARE * excess else SURE_BUMP_SIGMAS
                limit_px = max(sigmas * noise_px, BUMP_FLOOR_PX)
            if cost_drop > count * limit_px**2:
                shifts.append(CameraShift(own[part], cost_drop, is_bump))
    return max(shifts, key=lambda shift: shift.cost_drop, default=None)
