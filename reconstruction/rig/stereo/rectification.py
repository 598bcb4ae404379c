"""Resampling the views so that a change of depth only shifts the side ones."""

import cv2
import numpy as np

from ....core.rig import MIDDLE
from ..geometry import Coordinates, RigGeometry, project, sample


class Rectifier:
    """Rectifies along the line of the cameras, so that the views coincide at `reference_px`.

    Making them coincide in mid-scene absorbs a camera that stands ahead of the others.
    """

    def __init__(self, geometry: RigGeometry, reference_px: float, rays: np.ndarray) -> None:
        self._geometry = geometry
        self._reference_px = reference_px
        self._turn = turn = geometry.rectifying_rotation
        middle = geometry.lenses[MIDDLE]
        self._focal_px = float(middle.focal_px[0])
        self._centre_px = middle.centre_px - self._focal_px * turn[:2, 2] / turn[2, 2]
        self._places: dict[tuple[int, int, int], tuple[Coordinates, np.ndarray]] = {}
        x, y, self._z = _turned(turn, rays[0], rays[1])
        scale, (left_px, top_px) = np.float32(self._focal_px) / self._z, self._centre_px.tolist()
        self._way_back = x * scale + left_px, y * scale + top_px

    def shifts_px(self, side: int, disparities_px: np.ndarray) -> np.ndarray:
        """(n, 2): how far right and down of its middle pixel a point lies in a rectified side."""
        offset_m = (self._turn @ self._geometry.lenses[side].position_m)[:2]
        rate = offset_m * self._focal_px / self._geometry.disparity_px_m
        return (self._reference_px - disparities_px)[:, None] * rate

    def rectified(
        self, index: int, image: np.ndarray, pad_x: int = 0, pad_y: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rectified image with margins, and the mask of what lies outside the camera's view."""
        if (key := (index, pad_x, pad_y)) not in self._places:
            height, width = self._geometry.shape
            columns, rows = np.arange(-pad_x, width + pad_x), np.arange(-pad_y, height + pad_y)
            xs, ys = np.meshgrid(
                ((columns - self._centre_px[0]) / self._focal_px).astype(np.float32),
                ((rows - self._centre_px[1]) / self._focal_px).astype(np.float32),
            )
            x, y, z = _turned(self._turn.T, xs, ys)
            inverse_depth = np.float32(self._reference_px / self._geometry.disparity_px_m) / z
            lens = self._geometry.lenses[index].packed
            coords = project(lens, x / z, y / z, inverse_depth)
            self._places[key] = coords, self._geometry.outside(coords)
        coords, outside = self._places[key]
        return sample(image, coords), outside

    def restored(self, planes: np.ndarray) -> list[np.ndarray]:
        """Warp rectified planes back to the middle camera's pixels. The first is a disparity."""
        disparity, *others = (sample(plane, self._way_back, cv2.INTER_NEAREST) for plane in planes)
        return [disparity * self._z, *others]


def _turned(rotation: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> list[np.ndarray]:
    return [a * xs + b * ys + c for a, b, c in rotation.tolist()]
