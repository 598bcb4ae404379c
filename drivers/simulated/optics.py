"""A simulated camera's place and lens: which light falls on which pixel."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ...core.frames import Region
from .scene import FOCAL_PER_SIDE, Scene
from .tracer import trace_rays


def _look_up(light: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """An image's light along the rays (x, y, 1). It spans the scene's side, and is mirrored on."""
    height, width = light.shape[1:3]
    focal_px = FOCAL_PER_SIDE * min(height, width)
    at = np.dstack([(width - 1) / 2 + focal_px * xs, (height - 1) / 2 - focal_px * ys])
    columns, rows = cv2.split(at.astype(np.float32))
    edges = cv2.BORDER_REFLECT
    return np.stack([cv2.remap(j, columns, rows, cv2.INTER_LINEAR, None, edges) for j in light])


@dataclass(frozen=True, eq=False)
class Optics:
    """Lengths and directions are in the scene's frame: x right, y up, z ahead."""

    focal_px: float
    centre_px: tuple[float, float]
    response: np.ndarray
    """(3, 3): what each colour of pixel collects of red, green and blue light."""
    position_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))
    """The rows are the camera's right, up and ahead."""
    barrel: tuple[float, float] = (0.0, 0.0)
    """A ray at slope r lands at r (1 + k1 r² + k2 r⁴)."""
    vignetting: float = 0.0
    samples: int = 1
    """Rays along each side of a pixel."""

    def slopes(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rays (x, y, 1) of every row and column, each as (rows, columns)."""
        xs = (columns[None] - self.centre_px[0]) / self.focal_px
        ys = (self.centre_px[1] - rows[:, None]) / self.focal_px
        landed2 = xs * xs + ys * ys
        slope2 = np.linspace(0, 2 * landed2.max() + 1e-9, 1024)
        stretch = 1 + self.barrel[0] * slope2 + self.barrel[1] * slope2**2
        scale = np.interp(landed2, slope2 * stretch**2, 1 / stretch)
        return xs * scale, ys * scale

    def falloff(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        return 1 / (1 + self.vignetting * (xs * xs + ys * ys)) ** 2

    def trace(
        self, scene: Scene, region: Region, top: int = 0, end: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Trace rows `top` to `end`: Jxx, Jyy, Jxy as (3, rows, W, 3), and the depth in metres."""
        within = (np.arange(self.samples) + 0.5) / self.samples - 0.5
        columns = region.left_px + np.arange(region.width_px)
        rows = region.top_px + np.arange(region.height_px)[top:end]
        xs, ys = self.slopes(*((at[:, None] + within).ravel() for at in (columns, rows)))
        if scene.light is None:
            things = scene.spheres, scene.cards, scene.picture
            light, depth_m = trace_rays(*things, self.position_m, self.axes, xs, ys)
        else:
            light, depth_m = _look_up(scene.light, xs, ys), np.ones(xs.shape, np.float32)
        if self.vignetting:
            light *= self.falloff(xs, ys).astype(np.float32)[..., None]

        def binned(plane: np.ndarray) -> np.ndarray:
            return cv2.resize(plane, (len(columns), len(rows)), interpolation=cv2.INTER_AREA)

        seen = np.stack([cv2.transform(binned(plane), self.response) for plane in light])
        return seen, binned(depth_m)
