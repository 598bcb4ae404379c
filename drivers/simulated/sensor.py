"""The simulated sensor: the scene's light, through the polarizer, as noisy raw counts."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import cv2
import numpy as np

from ...core.bayer import BayerPattern, cell_channels
from ...core.compiling import kernel
from ...core.frames import Exposure, Region, SensorFormat
from ...core.threads import map_row_blocks
from .optics import Optics
from .scene import Scene, turned_scene
from .unit import DEAD, HOT, STUCK, Defects, Glass

PATTERN: BayerPattern = "RGGB"
FORMAT = SensorFormat(bayer=PATTERN, black_dn=64, white_dn=4095)
ELECTRONS_PER_DN = 2.4
READ_NOISE_ELECTRONS = 2.0
ELECTRONS_PER_US = 0.26
"""What a green pixel collects from light of strength 1."""
CHANNEL_RESPONSE = np.diag([0.7, 1.0, 0.6])
POLARIZER_TRANSMISSION = 0.85
KNEE_SHARE = 0.6
"""The share of the range from which a soft knee bends the response."""


@dataclass(frozen=True)
class TrueMaps:
    """What a perfect instrument would give: S0 as (H, W, 3), the rest (H, W); AoLP in radians."""

    s0_dn: np.ndarray
    dolp: np.ndarray
    aolp: np.ndarray
    depth_m: np.ndarray


@dataclass(frozen=True)
class Disturbance:
    """What happens to one frame's light on its way to the pixels."""

    blur_px: float
    shift_px: np.ndarray
    """How far the image moves, to the right and down."""
    shade: float
    shade_at: np.ndarray
    """The centre of a soft shadow, as shares of the width and the height."""
    roll_px: float
    """How far the image's corners move as it turns about its centre."""
    compression: float
    knee: float
    bare_share: float
    """The share of the lens that the polarizer does not cover."""

    def applied_to(self, colours: np.ndarray) -> np.ndarray:
        """The mosaic of (3, H, W) light. An off-centre blur is the shift, with no interpolation."""
        if self.roll_px:
            height, width = colours.shape[1:]
            roll_deg = float(np.degrees(2 * self.roll_px / np.hypot(height, width)))
            turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), roll_deg, 1)
            how = cv2.INTER_CUBIC, cv2.BORDER_REFLECT
            colours = np.stack(
                [cv2.warpAffine(c, turn, (width, height), None, *how) for c in colours]
            )
        reach = int(np.abs(self.shift_px).max() + 4 * self.blur_px) + 1
        gaussians = np.exp(
            -0.5 * ((np.arange(-reach, reach + 1) + self.shift_px[:, None]) / self.blur_px) ** 2
        )
        across, down = (one / one.sum() for one in gaussians)
        blurred = [cv2.sepFilter2D(colour, -1, across, down) for colour in colours]
        mosaic = np.empty_like(blurred[0])
        for (y, x), channel in np.ndenumerate(cell_channels(PATTERN)):
            mosaic[y::2, x::2] = blurred[channel][y::2, x::2]
        if self.shade:
            columns, rows = (
                np.exp(-(((np.arange(side) / side - at) / 0.15) ** 4))
                for side, at in zip(mosaic.shape[::-1], self.shade_at, strict=True)
            )
            mosaic *= 1 - self.shade * np.outer(rows, columns).astype(np.float32)
        return mosaic


@functools.cache
def _normal_quantiles() -> np.ndarray:
    normal = NormalDist()
    return np.array([normal.inv_cdf((k + 0.5) / 2**14) for k in range(2**14)], np.float32)


@kernel(fastmath=True)
def _read_out(
    light: np.ndarray,
    weights: np.ndarray,
    dn_per_electron: np.ndarray,
    levels_dn: tuple[float, float],
    compression: float,
    knee: float,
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
            for part in range(len(weights)):
                electrons += weights[part] * light[part, y, x]
            # Hashing the pixel's number makes the noise independent of how rows are shared out.
            bits = key + np.uint64(y * width + x) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            spread = np.sqrt(max(electrons, 0.0) + READ_NOISE_ELECTRONS**2)
            electrons += spread * quantiles[bits >> np.uint64(50)]
            counts = electrons * dn_per_electron[y & 1, x & 1]
            share = min(counts / (levels_dn[1] - levels_dn[0]), 1.0)
            bend = max(share - KNEE_SHARE, 0.0) / (1 - KNEE_SHARE)
            counts = levels_dn[0] + counts * (1 - compression * share)
            counts -= knee * bend * bend * (levels_dn[1] - levels_dn[0])
            pixels[y, x] = min(max(counts + 0.5, 0.0), levels_dn[1])


class SimulatedSensor:
    """A 12-bit sensor behind `optics`. Either they or the scene may be replaced."""

    def __init__(self, scene: Scene, optics: Optics, noise_seed: tuple[int, ...]) -> None:
        self.scene = scene
        self.optics = optics
        self.monochrome = False
        """Whether every pixel sees the mean of the three colours. Set it before the first frame."""
        self.black_dn = FORMAT.black_dn
        self.black_offset_dn = 0.0
        """How far the black level has drifted from `black_dn`."""
        self.defects: Defects | None = None
        self.glass = Glass()
        """`optics` include the polarizer's glass. Without it, the image is changed back by this."""
        self.leak = 0.0
        """The share of light across its axis that the polarizer passes."""
        self.table: Callable[[], tuple[float, float]] = lambda: (0.0, 0.0)
        """Gives the turntable's angle in degrees, and how far its load has slid in metres."""
        self._random = np.random.default_rng(noise_seed)
        self._hot_random = np.random.default_rng((*noise_seed, 7))
        self._view: tuple[Region, Scene, Optics, bool, tuple[float, float]] | None = None
        self._rendered: dict[Glass, np.ndarray] = {}

    def truth(self, region: Region, exposure: Exposure, lamp: float) -> TrueMaps:
        """The true maps, from the eigenvectors of the traced light: no formula of the fit's."""
        light, depth_m = self.optics.trace(turned_scene(self.scene, *self.table()), region)
        xx, yy, xy = light.astype(float)
        matrix = np.stack([xx, xy, xy, yy], -1).sum(2).reshape(*region.shape, 2, 2)
        strengths, axes = np.linalg.eigh(matrix)
        weak, strong = strengths[..., 0], strengths[..., 1]
        dn_per_light = ELECTRONS_PER_US * exposure.exposure_us * exposure.gain / ELECTRONS_PER_DN
        return TrueMaps(
            s0_dn=self._filtered(xx + yy) * lamp * dn_per_light,
            dolp=(strong - weak) / np.maximum(strong + weak, 1e-12),
            aolp=np.arctan2(axes[..., 1, 1], axes[..., 0, 1]) % np.pi,
            depth_m=depth_m,
        )

    def expose(
        self,
        region: Region,
        exposure: Exposure,
        polarizer_deg: float | None,
        lamp: float,
        disturbance: Disturbance | None = None,
    ) -> np.ndarray:
        """One raw frame; `polarizer_deg` is None when the polarizer is out of the path."""
        weights = bare = np.array([1.0, 1.0, 0.0])
        if polarizer_deg is not None:
            # The field's projections on the polarizer's axis and across it, squared.
            x, y = np.cos(np.radians(polarizer_deg)), np.sin(np.radians(polarizer_deg))
            along, across = np.array([[x * x, y * y, 2 * x * y], [y * y, x * x, -2 * x * y]])
            weights = POLARIZER_TRANSMISSION * (along + self.leak * across)
        is_bare = disturbance.bare_share > 0.5 if disturbance else polarizer_deg is None
        light = self._light(region, not disturbance, self.glass if is_bare else Glass())
        if disturbance:
            weights = weights + disturbance.bare_share * (bare - weights)
            colours = np.tensordot(weights.astype(np.float32), light, 1)
            light, weights = disturbance.applied_to(colours)[None], np.ones(1)
        gains = exposure.gain * np.array(exposure.white_balance)[cell_channels(PATTERN)]
        pixels = np.empty(region.shape, np.uint16)
        arguments = (
            light,
            weights * lamp * ELECTRONS_PER_US * exposure.exposure_us,
            gains / ELECTRONS_PER_DN,
            (float(self.black_dn + self.black_offset_dn), FORMAT.white_dn),
            float(disturbance.compression) if disturbance else 0.0,
            float(disturbance.knee) if disturbance else 0.0,
            _normal_quantiles(),
            self._random.integers(2**64, dtype=np.uint64),
            pixels,
        )
        map_row_blocks(lambda top, end: _read_out(*arguments, top, end), len(pixels), 256)
        if self.defects and len((defects := self.defects.within(region)).kinds):
            self._spoil(pixels, defects, gains / ELECTRONS_PER_DN, exposure.exposure_us)
        return pixels

    def bad_pixels(self, region: Region) -> np.ndarray:
        """(H, W) bool: the region's stuck, hot and dead pixels."""
        mask = np.zeros(region.shape, bool)
        if self.defects:
            defects = self.defects.within(region)
            mask[defects.rows, defects.columns] = True
        return mask

    def _spoil(
        self, pixels: np.ndarray, defects: Defects, dn_per_electron: np.ndarray, exposure_us: float
    ) -> None:
        at, kinds = (defects.rows, defects.columns), defects.kinds
        electrons = self._hot_random.poisson(
            defects.electrons_per_us * exposure_us * (kinds == HOT)
        )
        counts = pixels[at] + electrons * dn_per_electron[at[0] % 2, at[1] % 2]
        counts[kinds == STUCK] = FORMAT.white_dn
        counts[kinds == DEAD] = self.black_dn
        pixels[at] = np.minimum(counts + 0.5, FORMAT.white_dn)

    def _filtered(self, colour: np.ndarray) -> np.ndarray:
        return np.repeat(colour.mean(-1, keepdims=True), 3, -1) if self.monochrome else colour

    def _light(self, region: Region, as_mosaic: bool, removed: Glass) -> np.ndarray:
        """Jxx, Jyy and Jxy as a (3, H, W) mosaic, or as (3, colours, H, W) for blurring."""
        scene, optics, table = self.scene, self.optics, self.table()
        if self._view != (view := (region, scene, optics, as_mosaic, table)):
            self._view, self._rendered = view, {}
        if removed in self._rendered:
            return self._rendered[removed]
        scene = turned_scene(scene, *table)
        cx, cy = np.subtract(optics.centre_px, removed.shift_px)
        optics = replace(optics, focal_px=optics.focal_px / (1 + removed.scale), centre_px=(cx, cy))
        light = np.empty((3, *([] if as_mosaic else [3]), *region.shape), np.float32)

        def fill(top: int, end: int) -> None:
            colour = self._filtered(optics.trace(scene, region, top, end)[0])
            if not as_mosaic:
                light[:, :, top:end] = np.moveaxis(colour, -1, 1)
                return
            for (y, x), channel in np.ndenumerate(cell_channels(PATTERN)):
                light[:, top + y : end : 2, x::2] = colour[:, y::2, x::2, channel]

        map_row_blocks(fill, region.height_px, 32)
        self._rendered[removed] = light
        return light
