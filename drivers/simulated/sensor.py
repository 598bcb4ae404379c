"""The simulated sensor: the scene's light, through the polarizer, as noisy raw counts."""

import functools
from statistics import NormalDist

import numba
import numpy as np

from ...core.bayer import cell_channels
from ...core.frames import Exposure, Region, SensorFormat
from ...core.threads import map_row_blocks
from .scene import FOCAL_PER_SIDE, Scene
from .tracer import trace_rows

SENSOR_SIDE_PX = 4512
FORMAT = SensorFormat(bayer="RGGB", black_dn=64, white_dn=4095)
ELECTRONS_PER_DN = 2.4
READ_NOISE_ELECTRONS = 2.0
ELECTRONS_PER_US = 0.26
"""Collected from light of strength 1, in green."""
CHANNEL_RESPONSE = np.array([0.7, 1.0, 0.6], np.float32)
POLARIZER_TRANSMISSION = 0.85


@functools.cache
def _normal_quantiles() -> np.ndarray:
    normal = NormalDist()
    return np.array([normal.inv_cdf((k + 0.5) / 2**14) for k in range(2**14)], np.float32)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _read_out(
    light: np.ndarray,
    weights: np.ndarray,
    dn_per_electron: np.ndarray,
    levels_dn: tuple[float, float],
    quantiles: np.ndarray,
    key: np.uint64,
    pixels: np.ndarray,
    top: int,
    end: int,
) -> None:
    width = pixels.shape[1]
    for y in range(top, end):
        for x in range(width):
            electrons = 0.0
            for part in range(3):
                electrons += weights[part] * light[part, y, x]
            # Hashing the pixel's number makes the noise independent of how rows are shared out.
            bits = key + np.uint64(y * width + x) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            spread = np.sqrt(max(electrons, 0.0) + READ_NOISE_ELECTRONS**2)
            electrons += spread * quantiles[bits >> np.uint64(50)]
            counts = levels_dn[0] + electrons * dn_per_electron[y & 1, x & 1]
            pixels[y, x] = min(max(counts + 0.5, 0.0), levels_dn[1])


class SimulatedSensor:
    """Looks at a scene that spans `size_px` pixels in the middle of the sensor."""

    def __init__(self, scene: Scene, size_px: int, noise_seed: tuple[int, ...]) -> None:
        self.scene = scene
        self.size_px = size_px
        self._random = np.random.default_rng(noise_seed)
        self._rendered: tuple[Region, Scene, np.ndarray] | None = None

    def coherency(self, region: Region, top: int = 0, end: int | None = None) -> np.ndarray:
        """(3, rows, W, 3) Jxx, Jyy, Jxy of some of the region's rows, as each colour responds."""
        centre_px = (SENSOR_SIDE_PX - self.size_px) // 4 * 2 + (self.size_px - 1) / 2
        focal_px = FOCAL_PER_SIDE * self.size_px
        xs = (region.left_px + np.arange(region.width_px) - centre_px) / focal_px
        ys = (centre_px - region.top_px - np.arange(region.height_px)[top:end]) / focal_px
        return trace_rows(self.scene.spheres, self.scene.cards, xs, ys) * CHANNEL_RESPONSE

    def expose(
        self, region: Region, exposure: Exposure, polarizer_deg: float | None, lamp: float
    ) -> np.ndarray:
        """One raw frame; `polarizer_deg` is None when the polarizer is out of the path."""
        if polarizer_deg is None:
            weights = np.array([1.0, 1.0, 0.0])
        else:  # the field's projection on the polarizer's axis, squared
            x, y = np.cos(np.radians(polarizer_deg)), np.sin(np.radians(polarizer_deg))
            weights = POLARIZER_TRANSMISSION * np.array([x * x, y * y, 2 * x * y])
        gains = exposure.gain * np.array(exposure.white_balance)[cell_channels(FORMAT.bayer)]
        pixels = np.empty(region.shape, np.uint16)
        arguments = (
            self._mosaic_light(region),
            weights * lamp * ELECTRONS_PER_US * exposure.exposure_us,
            gains / ELECTRONS_PER_DN,
            (FORMAT.black_dn, FORMAT.white_dn),
            _normal_quantiles(),
            self._random.integers(2**64, dtype=np.uint64),
            pixels,
        )
        map_row_blocks(lambda top, end: _read_out(*arguments, top, end), len(pixels), 256)
        return pixels

    def _mosaic_light(self, region: Region) -> np.ndarray:
        if self._rendered and self._rendered[0] == region and self._rendered[1] is self.scene:
            return self._rendered[2]
        scene, light = self.scene, np.empty((3, *region.shape), np.float32)

        def fill(top: int, end: int) -> None:
            colour = self.coherency(region, top, end)
            for (y, x), channel in np.ndenumerate(cell_channels(FORMAT.bayer)):
                light[:, top + y : end : 2, x::2] = colour[:, y::2, x::2, channel]

        map_row_blocks(fill, region.height_px)
        self._rendered = region, scene, light
        return light
