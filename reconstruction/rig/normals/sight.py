"""Changing between a tangent plane's vector and its tilt along the pixel's own line of sight."""

import numpy as np

_LEAST_VARIANCE_RAD2, _WIDEST_TILT_VARIANCE = 5e-5, 35.0


class LinesOfSight:
    """Each pixel's axes. AoLP is measured from `right`, which is at right angles to image up."""

    def __init__(self, x: np.ndarray, y: np.ndarray, disparity: np.ndarray) -> None:
        """`x` and `y` are the pixels' rays, with y down."""
        length, level = np.sqrt(1 + x * x + y * y), np.sqrt(1 + x * x)
        self._back = np.stack([-x, y, np.ones_like(x)]) / length
        self._right = np.stack([np.ones_like(x), np.zeros_like(x), x]) / level
        self._up = np.stack([x * y, 1 + x * x, -y]) / (length * level)
        # Every plane vector through the pixel's point has this much of `back`.
        self._facing = disparity / length

    def tilts(self, planes: np.ndarray) -> np.ndarray:
        """(3, H, W) tilts and their variance, from (4, H, W) plane vectors and theirs."""
        parts = (np.einsum("kij,kij->ij", planes[:3], axis) for axis in (self._right, self._up))
        return np.stack([*parts, planes[3] / self._facing]) / self._facing

    def expected_tilts(self, planes: np.ndarray) -> np.ndarray:
        """The same, but facing the camera where stereo knows nothing, as at infinity."""
        tilts = self.tilts(planes)
        tilts /= 1 + tilts[2] / _WIDEST_TILT_VARIANCE
        tilts[2] += _LEAST_VARIANCE_RAD2 * (1 + (tilts[0] ** 2 + tilts[1] ** 2).clip(0, 100)) ** 2
        return tilts

    def planes(self, tilts: np.ndarray) -> np.ndarray:
        vectors = tilts[0] * self._right + tilts[1] * self._up + self._back
        return np.stack([*vectors, tilts[2] * self._facing]) * self._facing
