"""Weighing the normals that a pixel's polarization allows against the one that stereo expects.

A **tilt** is a normal as seen along the pixel's own line of sight: tan(zenith) times the cosine
and sine of the azimuth.
"""

import numpy as np

from ...analysis.shape import USUAL_REFRACTIVE_INDEX, fresnel_dolp
from ..compiled import compiled

_F = np.float32
_STEPS_PER_TILT, _LAST_STEP = 64, 512
_ZENITHS = np.arctan(np.arange(_LAST_STEP + 1) / _STEPS_PER_TILT + 0.01)
# Pairs are diffuse, specular. Each kind of light dilutes and partly cancels the other, so DoLP is
# expected at a share of Fresnel's. Its spread covers that mixture and the unknown refractive index.
_USUAL_SHARES, _LOG_VARIANCES = (0.6, 0.1), (_F(0.25), _F(0.5))
_SHORTFALL = _F(0.5)
"""A DoLP below the expected counts this much against a zenith, since it may have cancelled."""
_LOG_DOLPS = np.log(
    [
        share * fresnel_dolp(_ZENITHS, USUAL_REFRACTIVE_INDEX, is_specular)
        for share, is_specular in zip(_USUAL_SHARES, (False, True), strict=True)
    ]
).astype(_F)
_OFFSETS = np.linspace(-2.7, 2.7, 10, dtype=_F)
"""The tilts that are tried along an azimuth, in standard errors from stereo's."""
_OFFSET_WEIGHTS = (1 + _OFFSETS**2 / 5) ** -3
_OFFSET_WEIGHTS /= _OFFSET_WEIGHTS.sum()
_AZIMUTH_SCATTER_RAD = 0.13
"""How far rough surfaces and reflections of other things turn even an exact AoLP."""
_UNRELATED, _HOPELESS = 0.55, 100
_VAGUE_AOLP_RAD, _FILM_DOLP = 0.31, 0.6


def polarization_evidence(
    dolp: np.ndarray,
    aolp: np.ndarray,
    dolp_error: np.ndarray,
    aolp_error: np.ndarray,
    valid_share: np.ndarray,
) -> np.ndarray:
    """The (6, H, W) planes that `weigh_candidates` takes.

    The last is the weight of the case that the polarization says nothing of shape. It grows where
    AoLP is vague, and where DoLP is more like a film's or a screen's than a surface's.
    """
    dolp = dolp + _F(1e-6)
    unrelated = (1 + (aolp_error / _VAGUE_AOLP_RAD) ** 2) ** 2 * (1 + (dolp / _FILM_DOLP) ** 4)
    # Half the bar is about the median error, since a shot's errors have long tails.
    azimuth = np.cos(aolp), np.sin(aolp), _AZIMUTH_SCATTER_RAD**2 + (aolp_error / 2) ** 2
    zenith = np.log(dolp), (dolp_error / dolp) ** 2
    return np.stack([*azimuth, *zenith, _UNRELATED * unrelated / (valid_share + 1e-4)], dtype=_F)


def weigh_candidates(tilts: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """From (3, H, W) expected tilts and their variance, the same given the polarization.

    The result is the mean of three cases, each weighted by how well it explains the pixel: diffuse
    light, specular light, and polarization unrelated to shape, which leaves the tilt as it was.
    """
    return _weighed(tilts, evidence)[:3]


def log_support(tilts: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """(H, W): the log of how much likelier these tilts make the polarization than chance does."""
    return np.log(_weighed(tilts, evidence)[3])


def _weighed(tilts: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    weighed = np.ones((4, *tilts.shape[1:]), _F)
    weighed[:3] = tilts
    _weigh(weighed.reshape(4, -1), evidence.reshape(6, -1), _LOG_DOLPS)
    return weighed


@compiled
def _weigh(tilts: np.ndarray, evidence: np.ndarray, log_dolps: np.ndarray) -> None:
    for i in range(tilts.shape[1]):
        cos, sin, azimuth_variance = evidence[0, i], evidence[1, i], evidence[2, i]
        log_dolp, log_variance, total = evidence[3, i], evidence[4, i], evidence[5, i]
        if total > _HOPELESS:
            continue
        x, y, variance = tilts[0, i], tilts[1, i], tilts[2, i]
        sum_x, sum_y, squares = total * x, total * y, total * (x * x + y * y + _F(2) * variance)
        for kind in range(2):
            along, across = x * cos + y * sin, y * cos - x * sin
            sharpness = _F(1) / (_LOG_VARIANCES[kind] + log_variance)
            sum_along = sum_across = _F(0)
            for k in range(len(_OFFSETS)):
                tilt = along + np.sqrt(variance) * _OFFSETS[k]  # if negative, 180° round
                step = int(min(abs(tilt) * _F(_STEPS_PER_TILT), _F(_LAST_STEP)))
                miss = log_dolp - log_dolps[kind, step]
                miss = max(miss, _SHORTFALL * miss)
                leeway = tilt * tilt * azimuth_variance
                precision = _F(1) / (variance + leeway)
                # A bell with long tails; |tilt| turns a density of tilts into one of azimuths.
                fit = _F(1) / (
                    _F(1) + _F(0.125) * (miss * miss * sharpness + across * across * precision)
                )
                weight = _OFFSET_WEIGHTS[k] * abs(tilt) * (fit * fit) * (fit * fit)
                weight *= np.sqrt(precision * sharpness)
                kept = leeway * precision
                total += weight
                sum_along += weight * tilt
                sum_across += weight * kept * across
                squares += weight * (tilt * tilt + kept * (kept * across * across + variance))
            sum_x += sum_along * cos - sum_across * sin
            sum_y += sum_along * sin + sum_across * cos
            cos, sin = -sin, cos
        x, y = sum_x / total, sum_y / total
        tilts[0, i], tilts[1, i], tilts[3, i] = x, y, total / evidence[5, i]
        tilts[2, i] = max((squares / total - x * x - y * y) / _F(2), _F(0.05) * variance)
