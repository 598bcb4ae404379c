"""Where a point of the middle view appears in the side views.

A point is a middle pixel's ray (x, y, 1) and an inverse depth, in the middle camera's frame.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...core.rig import LEFT, MIDDLE, RIGHT
from .compiled import compiled

RAY_GRID_PX = 16
_NO_MASK = np.zeros((0, 0), np.uint8)
_TO_SHOWN_FRAME = np.array([1, -1, -1])
Coordinates = tuple[np.ndarray, np.ndarray]
"""Pixel coordinates x and y, each as a float32 image, as `cv2.remap` takes them."""


def undistorted(seen: np.ndarray, distortion: np.ndarray) -> np.ndarray:
    """The (n, 2) slopes of the rays that a lens bends to these slopes.

    >>> undistorted(np.array([[0.8 * (1 - 0.27 * 0.64), 0]]), np.array([-0.27, 0, 0, 0])).round(5)
    array([[0.8, 0. ]])
    """
    # OpenCV stops after five steps, which leaves a pixel or more in a wide lens's corners.
    aim, rays, still = seen.astype(float), seen, np.zeros(3)
    for _ in range(4):
        rays = cv2.undistortPoints(aim[:, None], np.eye(3), distortion).reshape(-1, 2)
        points = np.c_[rays, np.ones(len(rays))]
        miss = seen - cv2.projectPoints(points, still, still, np.eye(3), distortion)[0][:, 0]
        if np.abs(miss).max() < 1e-6:
            break
        aim += miss.clip(-0.01, 0.01)  # a lens model may fold over beyond the image
    return rays


@dataclass(frozen=True)
class Lens:
    """`rotation @ (X - position_m)` takes a point of the middle camera's frame to this one's."""

    focal_px: np.ndarray
    centre_px: np.ndarray
    distortion: np.ndarray
    rotation: np.ndarray
    position_m: np.ndarray

    @property
    def packed(self) -> tuple[np.float32, ...]:
        """The lens as the flat tuple that the compiled `project` takes."""
        parts = (self.rotation, self.rotation @ self.position_m, self.distortion)
        values = np.concatenate([*parts, self.focal_px, self.centre_px], axis=None)
        return tuple(values.astype(np.float32))

    def rays(self, shape: tuple[int, ...]) -> np.ndarray:
        """(2, H, W) float32: x and y of each pixel's ray, in this camera's own frame."""
        # Undoing distortion is slow and smooth, so it is done on a grid and interpolated.
        step = RAY_GRID_PX if min(shape[:2]) > 512 else 4
        rows, columns = ((np.arange(-1, size // step + 2) + 0.5) * step - 0.5 for size in shape[:2])
        seen = (np.dstack(np.meshgrid(columns, rows)) - self.centre_px) / self.focal_px
        grid = undistorted(seen.reshape(-1, 2), self.distortion)
        rays = np.empty((2, *shape[:2]), np.float32)
        for ray, coarse in zip(rays, grid.astype(np.float32).reshape(-1, 2).T, strict=True):
            fine = cv2.resize(coarse.reshape(seen.shape[:2]), None, fx=step, fy=step)
            ray[:] = fine[step : step + shape[0], step : step + shape[1]]
        return rays


@dataclass(frozen=True)
class RigGeometry:
    shape: tuple[int, int]
    lenses: tuple[Lens, ...]

    @classmethod
    def of(cls, calibration: RigCalibration) -> "RigGeometry":
        middle = calibration.cameras[MIDDLE]
        turn = np.array(middle.rotation)
        lenses = tuple(
            Lens(
                np.array([camera.fx, camera.fy]),
                np.array([camera.cx, camera.cy]),
                np.array(camera.distortion, float),
                np.array(camera.rotation) @ turn.T,
                turn @ np.subtract(camera.position_m, middle.position_m),
            )
            for camera in calibration.cameras
        )
        return cls((calibration.height_px, calibration.width_px), lenses)

    def binned(self, factor: int) -> "RigGeometry":
        """The geometry of the images after `factor` × `factor` binning."""
        lenses = tuple(
            replace(
                lens,
                focal_px=lens.focal_px / factor,
                centre_px=(lens.centre_px + 0.5) / factor - 0.5,
            )
            for lens in self.lenses
        )
        return RigGeometry((self.shape[0] // factor, self.shape[1] // factor), lenses)

    @property
    def disparity_px_m(self) -> float:
        """Disparity to the right camera, times depth."""
        baseline_m = np.linalg.norm(self.lenses[RIGHT].position_m)
        return float(self.lenses[MIDDLE].focal_px[0] * baseline_m)

    @property
    def converging_px(self) -> float:
        """The disparity at which the views overlap most: 0, unless the cameras are toed in."""
        centre = (np.array(self.shape[::-1]) - 1) / 2
        aims = []
        for lens in (self.lenses[LEFT], self.lenses[RIGHT]):
            x, _, z = lens.rotation.T @ [*(centre - lens.centre_px) / lens.focal_px, 1]
            aims.append(x / z)
        apart_m = self.lenses[RIGHT].position_m[0] - self.lenses[LEFT].position_m[0]
        return max(float((aims[0] - aims[1]) / apart_m * self.disparity_px_m), 0.0)

    @property
    def rectifying_rotation(self) -> np.ndarray:
        """From the middle camera's frame to one whose rows run along the line of the cameras."""
        along = self.lenses[RIGHT].position_m - self.lenses[LEFT].position_m
        along /= np.linalg.norm(along)
        down = np.cross([0, 0, 1], along)
        down /= np.linalg.norm(down)
        return np.stack([along, down, np.cross(along, down)])

    def project_to(self, side: int, rays: np.ndarray, disparity: np.ndarray) -> Coordinates:
        """Project the points on these rays of the middle camera into a side camera's image."""
        inverse_depth = disparity * np.float32(1 / self.disparity_px_m)
        return project(self.lenses[side].packed, rays[0], rays[1], inverse_depth)

    def outside(self, coords: Coordinates) -> np.ndarray:
        columns, rows = coords
        height, width = self.shape
        return (columns < -0.5) | (columns > width - 0.5) | (rows < -0.5) | (rows > height - 0.5)

    def hidden_from(
        self,
        side: int,
        coords: Coordinates,
        slack_px: float = 0.5,
        masked: np.ndarray = _NO_MASK,
    ) -> np.ndarray:
        """The mask of points that leave the side view or are occluded in it. Give whole rows.

        Points that fall on a set pixel of the side's (H, W) uint8 `masked` count too.
        """
        hidden = np.empty(coords[0].shape, np.uint8)
        _find_hidden(*coords, self.shape, side == LEFT, np.float32(slack_px), masked, hidden)
        return hidden.view(bool)

    def axis_in_middle_deg(self, side: int, angle_deg: float) -> float:
        """An analyzer's angle in the middle image, from that in its own camera's."""
        angle = np.radians(angle_deg)
        x, down, _ = self.lenses[side].rotation.T @ [np.cos(angle), -np.sin(angle), 0]
        return float(np.degrees(np.arctan2(-down, x)))


@compiled
def project(
    lens: tuple[np.float32, ...], xs: np.ndarray, ys: np.ndarray, inverse_depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (h, w) columns and rows at which a packed lens sees these points."""
    r0, r1, r2, r3, r4, r5, r6, r7, r8, tx, ty, tz, k1, k2, p1, p2, k3, fx, fy, cx, cy = lens
    columns, rows = np.empty(xs.shape, np.float32), np.empty(xs.shape, np.float32)
    one, two = np.float32(1), np.float32(2)
    for j in range(xs.shape[0]):
        for i in range(xs.shape[1]):
            x, y, near = xs[j, i], ys[j, i], inverse_depth[j, i]
            scale = one / (r6 * x + r7 * y + r8 - near * tz)
            u = (r0 * x + r1 * y + r2 - near * tx) * scale
            v = (r3 * x + r4 * y + r5 - near * ty) * scale
            rr = u * u + v * v
            radial = one + rr * (k1 + rr * (k2 + rr * k3))
            columns[j, i] = cx + fx * (u * radial + two * p1 * u * v + p2 * (rr + two * u * u))
            rows[j, i] = cy + fy * (v * radial + two * p2 * u * v + p1 * (rr + two * v * v))
    return columns, rows


@compiled
def _find_hidden(
    columns: np.ndarray,
    rows: np.ndarray,
    shape: tuple[int, int],
    from_left: bool,
    slack_px: np.float32,
    masked: np.ndarray,
    hidden: np.ndarray,
) -> None:
    """A point is occluded when an earlier one of its row projects beyond it."""
    half, sign, count = np.float32(0.5), np.float32(1 if from_left else -1), columns.shape[1]
    bottom, right = np.float32(shape[0]) - half, np.float32(shape[1]) - half
    for j in range(len(hidden)):
        xs, ys, line, farthest = columns[j], rows[j], hidden[j], np.float32(-1e9)
        for i in range(count):
            line[i] = (xs[i] < -half) | (xs[i] > right) | (ys[i] < -half) | (ys[i] > bottom)
        for index in range(count):
            i = np.uint64(index if from_left else count - 1 - index)
            farthest = max(farthest, sign * xs[i])
            if farthest > sign * xs[i] + slack_px:
                line[i] = 1
            elif len(masked) and not line[i]:
                y, x = np.uint32(np.int32(ys[i] + half)), np.uint32(np.int32(xs[i] + half))
                line[i] = masked[min(y, shape[0] - 1), min(x, shape[1] - 1)] != 0


def sample(image: np.ndarray, coords: Coordinates, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(image, coords[0], coords[1], method, borderMode=cv2.BORDER_REPLICATE)


def plucker_rays(geometry: RigGeometry) -> np.ndarray:
    """(H, W, 18): for each camera in turn, its own pixel's unit direction d and moment o × d.

    Lengths are metres from the middle camera, in the frame of the normals.
    """
    rays = np.empty((*geometry.shape, 3, 2, 3), np.float32)
    for index, lens in enumerate(geometry.lenses):
        xs, ys = lens.rays(geometry.shape)
        turn = (lens.rotation * _TO_SHOWN_FRAME).astype(np.float32)
        direction = np.dstack([xs, ys, np.ones_like(xs)]) @ turn
        direction /= np.sqrt(xs * xs + ys * ys + 1)[..., None]
        crossing = np.cross(lens.position_m * _TO_SHOWN_FRAME, np.eye(3)).astype(np.float32)
        rays[:, :, index, 0], rays[:, :, index, 1] = direction, direction @ crossing
    return rays.reshape(*geometry.shape, 18)
