"""Restoring the depth of a relief that stereo has flattened.

On a nearly blank surface, stereo finds which way each bump leans, but only a part of its slope, and
pooling takes the rest. So the bumps are tried at several gains, and the polarization of a whole
neighbourhood chooses between them.
"""

import numpy as np

from ..filters import blurred
from .candidates import log_support
from .scaling import halved, resized

_GAINS = 1.0, 2.5, 5.0
_BUMP_PX, _SURROUNDINGS_PX, _WINDOW_PX = 2.0, 9.0, 3.0
_TRIAL_VARIANCE, _INDEPENDENT_PIXELS = 0.03, 3.5
_QUIET_TILT, _BLANK_AGREEMENT, _COST_OF_GAIN = 0.11, 80.0, 0.4
_DOUBT = 0.02
"""The share of a correction's square that is added to the variance."""


def with_relief(
    pooled: np.ndarray, stereo: np.ndarray, agreement: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """The (3, H, W) `pooled` tilts, or `stereo`'s own bumps where those explain the polarization.

    `agreement` is how well the views' texture matches. `evidence` has half the size of the rest.
    """
    bumps = _blurred(stereo[:2], _BUMP_PX)
    surroundings = _blurred(stereo[:2], _SURROUNDINGS_PX)
    trials = np.stack([pooled[:2], *(surroundings + g * (bumps - surroundings) for g in _GAINS)])
    # Bumps are believed where stereo is quiet, and are flattened only where texture is faint.
    scatter = blurred(halved(((stereo[:2] - bumps) ** 2).sum(0)[None])[0], 1.5)
    quiet = -2 * np.log(1e-3 + scatter / _QUIET_TILT**2)
    blank = -np.log1p((blurred(halved(agreement[None])[0], 2.5) / _BLANK_AGREEMENT) ** 2)
    priors = [0, *(quiet + blank + (k > 0) * blank - k * _COST_OF_GAIN for k in range(len(_GAINS)))]
    variance = np.full_like(quiet, _TRIAL_VARIANCE)
    supports = np.stack([log_support(np.stack([*halved(t), variance]), evidence) for t in trials])
    odds = _INDEPENDENT_PIXELS * _blurred(supports, _WINDOW_PX)
    for plane, prior in zip(odds, priors, strict=True):
        plane += prior
    weights = np.exp((odds - odds.max(0)).clip(-30))
    weights = resized(weights / weights.sum(0), agreement.shape)
    doubt = _DOUBT * (weights * ((trials - pooled[:2]) ** 2).sum(1)).sum(0)
    return np.stack([*(weights[:, None] * trials).sum(0), pooled[2] + doubt])


def _blurred(planes: np.ndarray, sigma_px: float) -> np.ndarray:
    return np.stack([blurred(plane, sigma_px) for plane in planes])
