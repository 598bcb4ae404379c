"""Quantities that follow from Stokes values."""

from collections.abc import Sequence

import numpy as np


def sum_channels(values: np.ndarray) -> np.ndarray:
    """Sum over the last axis; several times faster than `sum` when that axis is short."""
    total = values[..., 0].copy()
    for channel in range(1, values.shape[-1]):
        total += values[..., channel]
    return total


def _as_floats(stokes: np.ndarray) -> np.ndarray:
    values = np.asarray(stokes)
    return values.astype(np.promote_types(values.dtype, np.float32), copy=False)


def quotient(values: np.ndarray, divisors: np.ndarray, least: float = 0.0) -> np.ndarray:
    """`values` / `divisors` of one shape, and 0 where a divisor is not above `least`."""
    usable = divisors > least
    if usable.all():  # a division with a mask is several times as slow
        return np.asarray(values / divisors)
    return np.divide(values, divisors, out=np.zeros_like(values), where=usable)


def dolp_and_aolp(stokes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DoLP in [0, 1] and AoLP in [0, π) radians, from (3, ...) S0, S1, S2. No light gives 0.

    >>> dolp, aolp = dolp_and_aolp(np.array([[2.0], [0.0], [-1.0]]))
    >>> dolp.tolist(), np.degrees(aolp).round(3).tolist()
    ([0.5], [135.0])
    """
    s0, s1, s2 = _as_floats(stokes)
    polarized = np.minimum(np.sqrt(s1 * s1 + s2 * s2), s0)
    dolp = quotient(polarized, s0)
    aolp = np.asarray(np.arctan2(s2, s1) / 2)
    aolp += (aolp < 0) * aolp.dtype.type(np.pi)
    aolp[aolp >= aolp.dtype.type(np.pi)] = 0  # a tiny negative angle rounds up to π
    return dolp, aolp


def design_matrix(angles_deg: Sequence[float] | np.ndarray) -> np.ndarray:
    """(N, 3) rows [1, cos 2θ, sin 2θ]: times half the Stokes values, what a polarizer passes."""
    double = 2 * np.radians(angles_deg)
    return np.stack([np.ones_like(double), np.cos(double), np.sin(double)], 1)


def through_analyzer(stokes: np.ndarray, angle_deg: float | np.ndarray) -> np.ndarray:
    """The (...) intensity, in the same unit, behind an ideal polarizer of (3, ...) S0, S1, S2."""
    stokes, double = _as_floats(stokes), 2 * np.radians(angle_deg)
    cosine, sine = (np.asarray(value, stokes.dtype) for value in (np.cos(double), np.sin(double)))
    return (stokes[0] + stokes[1] * cosine + stokes[2] * sine) / 2


def encode_polarization(dolp: np.ndarray, aolp: np.ndarray) -> np.ndarray:
    """(..., 3): DoLP, cos 2 AoLP and sin 2 AoLP, which has no seam for a network to learn."""
    return np.stack([dolp, np.cos(2 * aolp), np.sin(2 * aolp)], -1)
