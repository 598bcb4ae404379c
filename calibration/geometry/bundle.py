"""Bundle adjustment: lenses, cameras and board poses fitted to all corners at once.

Each observation depends on 21 unknowns, so the normal equations are summed from small blocks.
They also give the uncertainties, and a cheap test of whether a camera has moved.

`scipy.optimize.least_squares` reaches the same solution in several times as long, and assembling
its Jacobian takes more code than the loop in `Bundle.adjusted` (benchmarks/versus_least_squares).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.calibration import CameraCalibration

LENS, POSE = 9, 6
"""Parameter counts: fx, fy, cx, cy, k1, k2, p1, p2, k3; rotation vector and translation (m)."""
CAMERA = LENS + POSE
DISTORTION_PRIOR = np.array([2.0, 2.0, 0.002, 0.002, 1.0])
"""Prior standard deviations of k1 to k3. They matter only where the corners constrain little."""


@dataclass(frozen=True)
class Observation:
    """One camera's corners in one view."""

    view: int
    camera: int
    ids: np.ndarray
    points_m: np.ndarray
    corners_px: np.ndarray

    def only(self, kept: np.ndarray) -> "Observation":
        ids, points_m, corners_px = self.ids[kept], self.points_m[kept], self.corners_px[kept]
        return Observation(self.view, self.camera, ids, points_m, corners_px)

    @property
    def columns(self) -> np.ndarray:
        """Indices into `Bundle.values` of this camera and this view; views count from the end."""
        camera, view = self.camera * CAMERA, -(self.view + 1) * POSE
        return np.r_[camera : camera + CAMERA, view : view + POSE]


def pose_vector(matrix: np.ndarray) -> np.ndarray:
    return np.r_[cv2.Rodrigues(matrix[:3, :3].copy())[0].ravel(), matrix[:3, 3]]


def pose_matrix(vector: np.ndarray) -> np.ndarray:
    return np.vstack([np.c_[cv2.Rodrigues(vector[:3])[0], vector[3:]], (0, 0, 0, 1)])


def lens_vector(camera: CameraCalibration) -> np.ndarray:
    return np.array([camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion])


@dataclass(frozen=True)
class Bundle:
    """All the unknowns of the adjustment. The rig's frame is that of camera `reference`."""

    cameras: np.ndarray
    """(cameras, 15): the lens, and the pose that takes the rig's frame to the camera's."""
    boards: np.ndarray
    """(views, 6): the poses that take the board's frame to the rig's."""
    reference: int = 0
    noise_px: float = 0.1

    @property
    def values(self) -> np.ndarray:
        return np.concatenate([self.cameras, self.boards[::-1]], axis=None)

    def moved(self, step: np.ndarray) -> "Bundle":
        cameras, boards = np.split(self.values + step, [self.cameras.size])
        boards = boards.reshape(-1, POSE)[::-1]
        return replace(self, cameras=cameras.reshape(-1, CAMERA), boards=boards)

    @property
    def positions_m(self) -> np.ndarray:
        return np.array([np.linalg.inv(pose_matrix(row[LENS:]))[:3, 3] for row in self.cameras])

    def camera(self, index: int) -> CameraCalibration:
        fx, fy, cx, cy, *distortion = self.cameras[index, :LENS].tolist()
        values = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": distortion}
        values["rotation"] = pose_matrix(self.cameras[index, LENS:])[:3, :3].tolist()
        values["position_m"] = (self.positions_m[index] + 0.0).tolist()
        return CameraCalibration.checked(values, "The solution for these views")

    def linearize(self, seen: Observation) -> tuple[np.ndarray, np.ndarray]:
        """The (n, 2) reprojection errors in pixels, and their (2 n, 21) Jacobian."""
        camera, board = self.cameras[seen.camera], self.boards[seen.view]
        (fx, fy, cx, cy), pose = camera[:4], camera[LENS:]
        rvec, tvec, *parts = cv2.composeRT(board[:3], board[3:], pose[:3], pose[3:])
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        pixels, partials = cv2.projectPoints(seen.points_m, rvec, tvec, matrix, camera[4:LENS])
        chain = partials[:, :POSE] @ np.vstack([np.hstack(parts[:4]), np.hstack(parts[4:])])
        jacobian = np.hstack([partials[:, POSE:], chain[:, POSE:], chain[:, :POSE]])
        return pixels.reshape(-1, 2) - seen.corners_px, jacobian

    def errors_px(self, seen: Observation) -> np.ndarray:
        return np.linalg.norm(self.linearize(seen)[0], axis=1)

    def rms_px(self, observations: Sequence[Observation]) -> float:
        return float(np.sqrt(np.mean(np.concatenate(list(map(self.errors_px, observations))) ** 2)))

    def free_indices(
        self, observations: Sequence[Observation], boards_only: bool = False
    ) -> np.ndarray:
        """The indices of the values that these observations constrain."""
        is_free = np.zeros(len(self.values), bool)
        for seen in observations:
            is_free[seen.columns] = True
        is_free[self.reference * CAMERA + LENS : (self.reference + 1) * CAMERA] = False
        if boards_only:
            is_free[: self.cameras.size] = False
        return np.flatnonzero(is_free)

    def normal_equations(
        self, observations: Sequence[Observation], soft_px: float | None = None
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The cost, normal matrix and gradient. Errors over `soft_px` get a soft L1 loss."""
        weights = np.zeros(len(self.values))
        lenses = weights[: self.cameras.size].reshape(-1, CAMERA)
        lenses[:, 4:LENS] = (self.noise_px / DISTORTION_PRIOR) ** 2
        normal, gradient = np.diag(weights), weights * self.values
        cost = float(gradient @ self.values)
        for seen in observations:
            errors, jacobian = self.linearize(seen)
            squares, columns = (errors**2).sum(1), seen.columns
            excess = np.sqrt(1 + squares / (soft_px or np.inf) ** 2)
            cost += float((2 * squares / (1 + excess)).sum())
            weighted = jacobian.T / np.repeat(excess, 2)
            normal[np.ix_(columns, columns)] += weighted @ jacobian
            gradient[columns] += weighted @ errors.ravel()
        return cost, normal, gradient

    def adjusted(
        self,
        observations: Sequence[Observation],
        soft_px: float | None = None,
        boards_only: bool = False,
    ) -> "Bundle":
        """The bundle that fits the observations best, by Levenberg-Marquardt steps."""
        best, damping, free = self, 1e-7, self.free_indices(observations, boards_only)
        cost, normal, gradient = self.normal_equations(observations, soft_px)
        for _ in range(60):
            step = np.zeros(len(gradient))
            step[free] = -invert_normal(normal[np.ix_(free, free)], damping) @ gradient[free]
            if damping < 1e-5 and -step @ gradient < (1e-4 if soft_px else 1e-6) * cost:
                break
            trial = best.moved(step)
            at_trial = trial.normal_equations(observations, soft_px)
            if at_trial[0] < cost:
                best, (cost, normal, gradient), damping = trial, at_trial, damping / 10
            elif (damping := max(damping * 20, 1e-6)) > 1e3:
                break
        return best

    def covariance(self, observations: Sequence[Observation]) -> np.ndarray:
        """The covariance of `values`, for corner coordinates with a noise of one pixel."""
        normal, free = self.normal_equations(observations)[1], self.free_indices(observations)
        covariance = np.zeros_like(normal)
        covariance[np.ix_(free, free)] = invert_normal(normal[np.ix_(free, free)])
        return covariance


def invert_normal(normal: np.ndarray, damping: float = 0.0) -> np.ndarray:
    """The inverse of a normal matrix, which is scaled first since its unknowns differ in unit."""
    scale = 1 / np.sqrt(np.maximum(np.diag(normal), 1e-30))
    scales = np.outer(scale, scale)
    return np.linalg.inv(normal * scales + (damping + 1e-12) * np.eye(len(scale))) * scales
