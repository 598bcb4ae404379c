"""The angle between two measurements of one scene's polarization."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Turn:
    deg: float
    error_deg: float
    misfit: float = 0.0
    """The mean robust cost of a polarized cell, for choosing between two explanations."""


def fit_turn(
    old: np.ndarray, new: np.ndarray, variance: np.ndarray, lamp_error: float, polarized: np.ndarray
) -> tuple[Turn, float]:
    """Fit new = old × exp(2i turn) + constant to (n,) values of q + iu, resisting outliers.

    Also return the share of the `polarized` cells that the turn explains.
    """
    # A drifting black level changes each DoLP a little, and no angle.
    allowed = variance + np.square(0.02 * np.abs(old))

    def solve(distance: np.ndarray) -> tuple[complex, float, np.ndarray]:
        """The weighted covariance of new and old, the spread of old, and the residual."""
        weight = 1 / variance / (1 + distance / 9)
        total = weight.sum() + lamp_error**-2
        old_sum, new_sum = weight @ old, weight @ new
        product = weight @ (new * old.conj()) - new_sum * old_sum.conjugate() / total
        rotation = np.exp(1j * np.angle(product))
        left = new - rotation * old - (new_sum - rotation * old_sum) / total
        return product, weight @ np.square(np.abs(old)) - abs(old_sum) ** 2 / total, left

    product, spread, left = solve(np.zeros(len(old)))
    for _ in range(5):
        product, spread, left = solve(np.square(np.abs(left)) / allowed)
    distance = np.square(np.abs(left)) / allowed
    across = np.square(np.imag(left * np.exp(-1j * np.angle(product * old)))) / variance
    excess = max(float(np.median(across[polarized])) / 0.455, 1)
    error_rad = np.sqrt(excess * max(spread, 0)) / max(abs(product), 1e-12) if spread > 0 else 1
    turn_deg, error_deg = np.degrees([np.angle(product), error_rad]) / 2
    misfit = float(np.log1p(distance[polarized] / 9).mean())
    fits = float(np.mean(distance[polarized] < 16))
    return Turn(float(turn_deg), float(error_deg), misfit), fits
