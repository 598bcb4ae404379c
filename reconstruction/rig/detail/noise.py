"""The noise of a side's contrast, measured in the shot itself."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..filters import blurred

CELL_PX = 8
MAX_ROWS_OF_CELLS = 48
QUIET_QUANTILE = 0.25
"""Patterns and edges only add to a cell's variance, so the quieter cells give the noise."""
QUIET_SHARE = 0.6
"""The variance of a high-passed cell at that quantile, over that of its white noise."""
MIN_VARIANCE = 1e-7
"""The floor for noiseless views, which still have rounding errors."""


@dataclass(frozen=True)
class NoiseModel:
    """One pixel's contrast variance: `variance` × (level / `level_dn`) ^ −`power`."""

    variance: float
    level_dn: float
    power: float

    def at(self, level: np.ndarray) -> np.ndarray:
        return self.variance * (level / np.float32(self.level_dn)) ** np.float32(-self.power)


def measure_noise(level: np.ndarray, residual: np.ndarray, unseen: np.ndarray) -> NoiseModel:
    """Fit the noise against the level. `residual` is a contrast minus its smooth estimate."""
    height, width = level.shape
    count, size = min(height // CELL_PX, MAX_ROWS_OF_CELLS), (max(width // CELL_PX, 1), 1)
    levels, scatters = [], []
    for top in np.linspace(0, max(height - CELL_PX, 0), max(count, 1)).astype(int).tolist():
        rows = slice(top, top + CELL_PX)
        fine = residual[rows] - blurred(residual[rows], 1.2)
        planes = cv2.merge([level[rows], fine * fine, unseen[rows].astype(np.float32)])
        light, scatter, lacking = cv2.resize(planes, size, interpolation=cv2.INTER_AREA)[0].T
        levels.append(light[lacking == 0])
        scatters.append(scatter[lacking == 0])
    light, scatter = np.concatenate(levels), np.concatenate(scatters)
    if light.size < 16:
        return NoiseModel(0.03**2, float(level.mean()), 0)
    groups = np.array_split(np.argsort(light), 4)
    lights = np.log([np.median(light[group]) for group in groups])
    quiet = np.array([np.quantile(scatter[group], QUIET_QUANTILE) for group in groups])
    variances = np.log(quiet / QUIET_SHARE + MIN_VARIANCE)
    spread = lights - lights.mean()
    # Where the levels are too alike to tell, it is taken to be shot noise, with a power of 1.
    power = (0.1 - spread @ variances) / (0.1 + spread @ spread)
    variance, level_dn = math.exp(variances.mean()), math.exp(lights.mean())
    return NoiseModel(variance, level_dn, float(power.clip(0, 1.5)))
