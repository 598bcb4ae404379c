"""How far a polarizer has turned in its mount, from coarse readings of a scene before and after."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.frames import SensorFormat
from ...core.zero import MountError
from ...reconstruction.binning import bin_cells
from ...reconstruction.polarization import design_matrix
from ...reconstruction.turn_fit import Turn, fit_turn

CELLS_ALONG = 96
LEAST_LEVEL = 0.004
"""As a share of the range. Cells average so many pixels that dark ones serve too."""
LEAST_CELLS = 16
CELL_ERROR = 0.002
"""What a cell's (q, u) may be off by, however little noise it has."""
STEADY_LAMP = 0.001
"""The false DoLP that even a good lamp may give the whole image."""
SAME_LEVEL = 0.06
LEAST_STANDING = 0.7
MAX_ERROR_DEG = 0.25


def cell_side_px(shape: Sequence[int]) -> int:
    return 2 * min(max(round(max(shape) / CELLS_ALONG / 2), 1), min(shape) // 2)


def frame_cells(mosaic: np.ndarray, sensor: SensorFormat) -> np.ndarray:
    """(h, w) means above black, as shares of the range; NaN where more than stray pixels clip."""
    side_px = cell_side_px(mosaic.shape)
    colour, clipped = bin_cells(mosaic, sensor, side_px // 2)
    level = (colour @ np.array([0.25, 0.5, 0.25]) - sensor.black_dn) / sensor.range_dn
    return np.where(clipped > 0.01 * side_px**2, np.nan, level)


@dataclass(frozen=True)
class CellReading:
    """A scene's polarization in (h, w) cells."""

    level: np.ndarray
    polarization: np.ndarray
    """q + iu; 0 where a cell is not usable."""
    variance: np.ndarray
    """Of q and of u; infinite where a cell is not usable."""
    lamp_error: float = STEADY_LAMP
    """The false DoLP that the lamp may have added to all cells."""

    @property
    def polarized(self) -> np.ndarray:
        """The cells whose polarization is neither noise nor the lamp's."""
        return np.abs(self.polarization) > 5 * np.sqrt(self.variance + self.lamp_error**2) + 0.02


def read_cells(cells: np.ndarray, angles_deg: Sequence[float] | np.ndarray) -> CellReading:
    """Fit (T, h, w) `frame_cells` of three or more orientations."""
    design = design_matrix(np.asarray(angles_deg, float))
    inverse, spare = np.linalg.pinv(design), len(design) - 3
    usable = cells.mean(0) > LEAST_LEVEL
    level, polarization = np.zeros(usable.shape), np.zeros(usable.shape, complex)
    variance = np.full(usable.shape, np.inf)
    if np.count_nonzero(usable) < LEAST_CELLS:
        return CellReading(level, polarization, variance)
    values = cells[:, usable]
    # The part of the lamp's flicker that no polarizer's curve explains shows how large the rest is.
    flicker = np.median((values - design @ (inverse @ values)) / values.mean(0), 1)
    values = values / (1 + np.clip(flicker, -0.5, 0.5)[:, None])
    terms = inverse @ values
    mean = np.maximum(terms[0], LEAST_LEVEL)
    gain = float(np.square(inverse[1:]).sum()) / 2
    shot_noise, lamp_variance = 1e-4, 0.0  # a small sensor's, where three angles leave no residual
    if spare:
        misfit = np.square(values - design @ terms).sum(0) / spare
        shot_noise = np.median(misfit / mean) / (1 - 2 / (9 * spare)) ** 3  # the median of χ²
        lamp_variance = gain * np.square(flicker).sum() / spare
    level[usable], polarization[usable] = mean, (terms[1] + 1j * terms[2]) / mean
    variance[usable] = gain * shot_noise / mean
    return CellReading(
        level, polarization, variance, float(np.sqrt(STEADY_LAMP**2 + lamp_variance))
    )


def measure_turn(
    before: CellReading, now: CellReading, within: np.ndarray | None = None
) -> Turn | None:
    """How far every AoLP has risen; None if the scene has changed, or is hardly polarized."""
    if before.level.shape != now.level.shape:
        return None
    usable = np.isfinite(before.variance + now.variance) & (True if within is None else within)
    if np.count_nonzero(usable) < LEAST_CELLS:
        return None
    ratio = np.log(now.level[usable] / before.level[usable])
    variance = (before.variance + now.variance)[usable] + CELL_ERROR**2
    stands = np.abs(ratio - np.median(ratio)) < SAME_LEVEL + 3 * np.sqrt(variance)
    polarized = (before.polarized | now.polarized)[usable]
    if not polarized.any() or stands[polarized].mean() < LEAST_STANDING:
        return None
    old, new = (one.polarization[usable][stands] for one in (before, now))
    lamp_error = float(np.hypot(before.lamp_error, now.lamp_error))
    turn, fits = fit_turn(old, new, variance[stands], lamp_error, polarized[stands])
    return turn if fits >= LEAST_STANDING and turn.error_deg <= MAX_ERROR_DEG else None


def refine_mount_error(known: MountError, cells: np.ndarray, angles_deg: np.ndarray) -> MountError:
    """Add what (T, h, w) cells of a full turn show: frames half a turn apart should be alike."""
    reading, half = read_cells(cells, angles_deg), len(cells) // 2
    if not (chosen := np.isfinite(reading.variance)).any() or not reading.polarized.any():
        return known
    relative, angles = cells[:, chosen] / reading.level[chosen], np.radians(angles_deg[:half, None])
    slope = np.radians(-2 * (reading.polarization[chosen].conj() * np.exp(2j * angles)).imag)
    landed_deg = angles_deg[:half] + 180 - angles_deg[half:]
    gap = relative[:half] - relative[half:] - slope * landed_deg[:, None]
    lamps = np.eye(half)[:, :, None] * relative[:half]
    columns = np.stack([2 * slope * np.cos(angles), 2 * slope * np.sin(angles), *lamps], -1)
    sigma = np.sqrt(len(cells) * reading.variance[chosen] + CELL_ERROR**2)
    rows, gap = (columns / sigma[:, None]).reshape(-1, half + 2), (gap / sigma).ravel()
    # A mount wears, so what was known never outweighs all that is seen.
    prior = np.array([max(known.error_deg, 0.01) ** -2] * 2 + [1.0] * half)
    start, weight = np.array([known.a_deg, known.b_deg, *[0] * half]), np.ones(len(gap))
    values, covariance = start, np.diag(1 / prior)
    for _ in range(4):
        covariance = np.linalg.inv((rows.T * weight) @ rows + np.diag(prior))
        values = covariance @ ((rows.T * weight) @ gap + prior * start)
        weight = 1 / (1 + np.square((gap - rows @ values) / 3))
    error_deg = float(np.sqrt(covariance.diagonal()[:2].max()))
    return MountError(a_deg=float(values[0]), b_deg=float(values[1]), error_deg=error_deg)
