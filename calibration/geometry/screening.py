"""Outliers of a bundle adjustment: false corners, spoilt views and a camera that moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .board import Board
from .bundle import CAMERA, LENS, Bundle, Observation, invert_normal
from .sighting import fixes_pose

OUTLIER_MEDIANS = 4.5
OUTLIER_FLOOR_PX = 0.15
SPOILT_SIGMAS, SPOILT_FLOOR_PX = 3.0, 0.2
BUMP_SIGMAS, BUMP_FLOOR_PX = 1.5, 0.1
SURE_BUMP_SIGMAS, BUMP_SHARE = 4.0, 0.7
ShiftKind = Literal["spoilt view", "step", "drift"]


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
    """A change of one camera's pose with which its observations fit far better."""

    camera: int
    kind: ShiftKind
    shares: dict[int, float]
    """By view, how much of the change had taken place."""
    change: np.ndarray
    """(6,): what it adds to the camera's rotation vector and translation."""
    cost_drop: float
    """By how much the sum of squared errors would fall, in px²."""

    @property
    def first_view(self) -> int:
        return min(view for view, share in self.shares.items() if share)

    def undone(self, bundle: Bundle, observations: Sequence[Observation]) -> list[Observation]:
        """The observations, as if the camera had been in its last pose from the start."""

        def moved(seen: Observation) -> Observation:
            by_pose = bundle.linearize(seen)[1][:, LENS:CAMERA]
            to_go_px = (1 - self.shares[seen.view]) * (by_pose @ self.change).reshape(-1, 2)
            return replace(seen, corners_px=seen.corners_px + to_go_px)

        return [moved(seen) if seen.camera == self.camera else seen for seen in observations]


def _courses(count: int) -> Iterator[tuple[ShiftKind, np.ndarray]]:
    """Each way in which a pose may change over so many views, as (count,) shares of the change."""
    for shares in np.eye(count):
        yield "spoilt view", shares
    for first in range(2, count - 1):
        yield "step", 1.0 * (np.arange(count) >= first)
    yield "drift", np.linspace(0, 1, count)


def worst_shift(
    bundle: Bundle, observations: Sequence[Observation], noise_px: float
) -> CameraShift | None:
    """The shift that explains most error, or None if none stands out from the noise.

    A score test: each camera gets a second pose for one view, from one view on, or by degrees.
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
        corners = np.array([len(seen.ids) for seen in own])
        for kind, shares in _courses(len(own)):
            coupling, score = np.tensordot(shares, couplings, 1), shares @ scores
            explained = coupling.T @ covariance @ coupling
            alone = np.tensordot(shares**2, couplings[:, pose], 1)
            information = alone * (1 + 1e-8 * np.eye(6)) - explained
            if np.diag(information).min() <= 0:
                continue
            change = -invert_normal(information) @ score
            cost_drop, count = float(-score @ change), corners @ shares
            limit_px = max(SPOILT_SIGMAS * noise_px, SPOILT_FLOOR_PX)
            if kind != "spoilt view":
                # A drift strays from its mean with a third of the variance of a step halfway.
                count = min(count, corners.sum() - count) / (3 if kind == "drift" else 1)
                # A bent board also makes the cameras disagree, but no one shift explains that.
                sigmas = BUMP_SIGMAS if cost_drop > BUMP_SHARE * excess else SURE_BUMP_SIGMAS
                limit_px = max(sigmas * noise_px, BUMP_FLOOR_PX)
            if cost_drop > count * limit_px**2:
                by_view = {seen.view: float(share) for seen, share in zip(own, shares, strict=True)}
                shifts.append(CameraShift(camera, kind, by_view, change, cost_drop))
    return max(shifts, key=lambda shift: shift.cost_drop, default=None)
