"""Bundle adjustment: lenses, cameras and board poses fitted to all corners at once.

Each sighting touches 21 unknowns, so the normal equations are summed from small blocks. They
also give the uncertainties, and say at little cost whether a camera has moved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.calibration import CameraCalibration

LENS, POSE = 9, 6
"""fx, fy, cx, cy, k1, k2, p1, p2, k3; and a rotation vector with a translation in metres."""
CAMERA = LENS + POSE
DISTORTION_SPREAD = np.array([2.0, 2.0, 0.002, 0.002, 1.0])
"""What is likely of a lens. It only matters where the corners leave a term undecided."""


@dataclass(frozen=True)
class Observation:
    """One camera's corners in one view."""

    view: int
    camera: int
    ids: np.ndarray
    points_m: np.ndarray
    corners_px: np.ndarray

    def only(self, kept: np.ndarray) -> "Observation":
        parts = self.ids[kept], self.points_m[kept], self.corners_px[kept]
        return Observation(self.view, self.camera, *parts)

    @property
    def columns(self) -> np.ndarray:
        """Its camera's and its view's places in `Bundle.values`, the latter from the end."""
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
        shaped = {"cameras": cameras.reshape(-1, CAMERA), "boards": boards.reshape(-1, POSE)[::-1]}
        return replace(self, **shaped)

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
        """The (n, 2) misses in pixels, and their (2 n, 21) slopes along `seen.columns`."""
        camera, board = self.cameras[seen.camera], self.boards[seen.view]
        (fx, fy, cx, cy), pose = camera[:4], camera[LENS:]
        turn, shift, *parts = cv2.composeRT(board[:3], board[3:], pose[:3], pose[3:])
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        places, slopes = cv2.projectPoints(seen.points_m, turn, shift, matrix, camera[4:LENS])
        chain = slopes[:, :POSE] @ np.vstack([np.hstack(parts[:4]), np.hstack(parts[4:])])
        jacobian = np.hstack([slopes[:, POSE:], chain[:, POSE:], chain[:, :POSE]])
        return places.reshape(-1, 2) - seen.corners_px, jacobian

    def misses_px(self, seen: Observation) -> np.ndarray:
        return np.linalg.norm(self.linearize(seen)[0], axis=1)

    def rms_px(self, observations: Sequence[Observation]) -> float:
        return float(np.sqrt(np.mean(np.concatenate(list(map(self.misses_px, observations))) ** 2)))

    def free(self, observations: Sequence[Observation], boards_only: bool = False) -> np.ndarray:
        """The indices of the values that these observations decide."""
        is_free = np.zeros(len(self.values), bool)
        for seen in observations:
            is_free[seen.columns] = True
        is_free[self.reference * CAMERA + LENS : (self.reference + 1) * CAMERA] = False
        is_free[: self.cameras.size * boards_only] = False
        return np.flatnonzero(is_free)

    def equations(
        self, observations: Sequence[Observation], soft_px: float | None = None
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The cost, normal matrix and gradient. Misses past `soft_px` count only linearly."""
        weights = np.zeros(len(self.values))
        lenses = weights[: self.cameras.size].reshape(-1, CAMERA)
        lenses[:, 4:LENS] = (self.noise_px / DISTORTION_SPREAD) ** 2
        normal, gradient = np.diag(weights), weights * self.values
        cost = float(gradient @ self.values)
        for seen in observations:
            misses, jacobian = self.linearize(seen)
            squares, columns = (misses**2).sum(1), seen.columns
            excess = np.sqrt(1 + squares / (soft_px or np.inf) ** 2)
            cost += float((2 * squares / (1 + excess)).sum())
            weighted = jacobian.T / np.repeat(excess, 2)
            normal[np.ix_(columns, columns)] += weighted @ jacobian
            gradient[columns] += weighted @ misses.ravel()
        return cost, normal, gradient

    def adjusted(
        self,
        observations: Sequence[Observation],
        soft_px: float | None = None,
        boards_only: bool = False,
    ) -> "Bundle":
        """By damped Gauss-Newton steps."""
        best, damping, free = self, 1e-7, self.free(observations, boards_only)
        cost, normal, gradient = self.equations(observations, soft_px)
        for _ in range(60):
            step = np.zeros(len(gradient))
            step[free] = -inverse(normal[np.ix_(free, free)], damping) @ gradient[free]
            if damping < 1e-5 and -step @ gradient < (1e-4 if soft_px else 1e-6) * cost:
                break
            trial = best.moved(step)
            outcome = trial.equations(observations, soft_px)
            if outcome[0] < cost:
                best, (cost, normal, gradient), damping = trial, outcome, damping / 10
            elif (damping := max(damping * 20, 1e-6)) > 1e3:
                break
        return best

    def covariance(self, observations: Sequence[Observation]) -> np.ndarray:
        """Of `values`, for corners whose coordinates each err by one pixel."""
        normal, free = self.equations(observations)[1], self.free(observations)
        covariance = np.zeros_like(normal)
        covariance[np.ix_(free, free)] = inverse(normal[np.ix_(free, free)])
        return covariance


def inverse(normal: np.ndarray, damping: float = 0.0) -> np.ndarray:
    """Of a normal matrix, scaled first since its unknowns differ in unit."""
    scale = 1 / np.sqrt(np.maximum(np.diag(normal), 1e-30))
    scales = np.outer(scale, scale)
    return np.linalg.inv(normal * scales + (damping + 1e-12) * np.eye(len(scale))) * scales
