"""The sensor's own noise, told apart from the misfit that a fault adds.

Neighbouring pixels share a fault and not their noise, so a contrast between them keeps the noise.
"""

from typing import NamedTuple

import numpy as np

from ....core.frames import clip_level_dn, dark_level_dn
from ...polarization import design_matrix
from .binned_stack import BinnedStack
from .statistics import chi2_by_chance

MIN_SAMPLES = 16
ROUNDING_VARIANCE = 1 / 12


class SensorNoise(NamedTuple):
    variance_per_dn: float
    """The median variance of a raw value, over its level."""
    share_of_misfit: float
    """The noise over the median pixel's misfit: 1 if nothing else is in the misfit."""


def measure_sensor_noise(binned: BinnedStack, black_dn: float, white_dn: float) -> SensorNoise:
    """Where it cannot be measured, all misfit counts as noise."""
    unknown, quads = SensorNoise(np.inf, 1.0), np.stack(list(binned.quads.values()), 1)
    quads = quads[..., (np.abs(quads) < clip_level_dn(white_dn)).all((0, 1))].astype(float)
    quads = quads[..., quads.mean((0, 1)) - black_dn > dark_level_dn(black_dn, white_dn)]
    design = design_matrix(list(binned.angles_deg.values()))
    if quads.shape[2] < MIN_SAMPLES or (spare := len(design) - 3) < 1:
        return unknown
    curves = np.stack([quads[0], (quads[0] - quads[1] - quads[2] + quads[3]) / 2])
    residuals = curves - design @ (np.linalg.pinv(design) @ curves)
    variances = np.square(residuals).sum(1) / chi2_by_chance(spare, 0.5)
    variances = np.maximum(variances, ROUNDING_VARIANCE * binned.whole_numbers)
    misfit, noise = np.median(variances / (quads.mean((0, 1)) - black_dn), 1).tolist()
    return SensorNoise(noise, min(noise / misfit, 1) ** 0.5) if misfit else unknown
