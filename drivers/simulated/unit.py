"""One healthy unit of the simulated bench: its imperfections, as drawn from a seed."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ...core.capture import Imperfections
from ...core.frames import Region

STUCK, HOT, DEAD = range(3)
HOT_ELECTRONS_PER_US = (0.005, 0.1)
"""The range of the hot pixels' dark currents: 40 to 800 counts in 20 ms."""
MIDDLE_PX = 24
"""One stuck pixel lies this near the sensor's middle, so that small regions have one too."""


@dataclass(frozen=True)
class MountErrors:
    """How a mount's true angle differs from its encoder's, and how far off it lands."""

    once_deg: float = 0.0
    twice_deg: float = 0.0
    phases_rad: tuple[float, float] = (0.0, 0.0)
    landing_deg: float = 0.0

    def at(self, angle_deg: float) -> float:
        """The true angle less the encoder's, in degrees, at this angle from home."""
        angle_rad, (first, second) = math.radians(angle_deg), self.phases_rad
        once_deg = self.once_deg * math.sin(angle_rad + first)
        return once_deg + self.twice_deg * math.sin(2 * angle_rad + second)


@dataclass(frozen=True)
class Glass:
    """The image with the polarizer's glass is larger by `scale`, and moved right and down."""

    scale: float = 0.0
    shift_px: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Defects:
    """A sensor's bad pixels, each with its place, its kind and its dark current if it is hot."""

    rows: np.ndarray
    columns: np.ndarray
    kinds: np.ndarray
    electrons_per_us: np.ndarray

    def within(self, region: Region) -> "Defects":
        """Those of the region, counted from its corner."""
        rows, columns = self.rows - region.top_px, self.columns - region.left_px
        kept = (rows >= 0) & (rows < region.height_px) & (columns >= 0)
        kept &= columns < region.width_px
        return Defects(rows[kept], columns[kept], self.kinds[kept], self.electrons_per_us[kept])


@functools.lru_cache(maxsize=8)
def _scatter_defects(shape: tuple[int, int], share: float, seed: tuple[int, ...]) -> Defects:
    random, count = np.random.default_rng(seed), round(share * shape[0] * shape[1])
    rows, columns = (random.integers(side, size=count) for side in shape)
    for places, side in zip((rows, columns), shape, strict=True):
        places[:1] = np.clip(side // 2 + random.integers(-MIDDLE_PX, MIDDLE_PX), 0, side - 1)
    least, most = np.log(HOT_ELECTRONS_PER_US)
    currents = np.exp(random.uniform(least, most, count))
    return Defects(rows, columns, np.arange(count) % 3, currents)


class Unit:
    """What `imperfections` leaves open is drawn, and no draw depends on what else is set."""

    def __init__(self, imperfections: Imperfections, size_px: int, build: int = 0) -> None:
        self._imperfections = asked = imperfections
        self._seed = asked.unit, build, 15
        random = np.random.default_rng(self._seed)

        def drawn(given: float | None, least: float, most: float) -> float:
            value = random.uniform(least, most)
            return value if given is None else given

        first_rad, second_rad, shift_rad = random.uniform(0, 2 * np.pi, 3).tolist()
        self.mount = MountErrors(
            once_deg=drawn(asked.mount_error_deg, 0.2, 0.4),
            twice_deg=drawn(asked.mount_ripple_deg, 0.02, 0.05),
            phases_rad=(first_rad, second_rad),
            landing_deg=drawn(asked.landing_deg, 0.06, 0.08),
        )
        shift_px = drawn(asked.glass_shift_px, 1e-4 * size_px, 4e-4 * size_px)
        self.glass = Glass(
            asked.glass_scale, (shift_px * math.cos(shift_rad), shift_px * math.sin(shift_rad))
        )
        self.black_drifts_dn = [
            drawn(asked.black_drift_dn, *sorted((sign, 2 * sign)))
            for sign in random.choice((-1, 1), 3).tolist()
        ]
        """For each camera: how far its black level has moved once it is warm."""

    def black_offset_dn(self, running_s: float, camera: int = 0) -> float:
        warmth = 1 - math.exp(-running_s / self._imperfections.warm_up_s)
        return self.black_drifts_dn[camera] * warmth

    def defects(self, shape: tuple[int, int], camera: int = 0) -> Defects:
        return _scatter_defects(shape, self._imperfections.bad_pixel_share, (*self._seed, camera))
