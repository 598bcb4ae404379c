"""The few statistics of the verdict that NumPy lacks. SciPy takes longer to load than a fit."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np


def _where_falls_to(chance: float, tail: Callable[[float], float], highest: float) -> float:
    low, high = 0.0, highest
    for _ in range(56):
        middle = (low + high) / 2
        low, high = (middle, high) if tail(middle) > chance else (low, middle)
    return high


@functools.lru_cache(256)
def chi2_by_chance(degrees: int, chance: float) -> float:
    """The χ² of so many degrees of freedom that is exceeded with this chance, from 1e-12 up.

    >>> round(chi2_by_chance(1, 0.05), 3)
    3.841
    """
    powers = np.arange(degrees // 2) + degrees % 2 / 2
    log_factorials = np.array([math.lgamma(power + 1) for power in powers])

    def tail(chi2: float) -> float:
        half = chi2 / 2
        terms = np.exp(powers * math.log(half) - half - log_factorials)
        return float(terms.sum()) + degrees % 2 * math.erfc(math.sqrt(half))

    return _where_falls_to(chance, tail, 3 * degrees + 100)


@functools.lru_cache(256)
def share_by_chance(terms: int, degrees: int, chance: float) -> float:
    """The share of white noise's energy, in so many `degrees` of freedom, that fewer `terms`
    exceed with this small chance. It follows a beta distribution."""
    a, b = (degrees - terms) / 2, terms / 2
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    # The series converges as the powers of 1 − share, which is about 30 / degrees under 1.
    steps = np.arange(200 + 2 * degrees)
    ratios = (a + b + steps) / (a + 1 + steps)

    def tail(share: float) -> float:
        if not 0 < (left := 1 - share) < 1:
            return left
        first = math.exp(a * math.log(left) + b * math.log(share) - log_beta) / a
        return first * (1 + float(np.cumprod(ratios * left).sum()))

    return _where_falls_to(chance, tail, 1.0)


def running_median(series: np.ndarray, reach: int) -> np.ndarray:
    """The median of (T, k) series over `reach` frames to each side, mirrored at the ends."""
    padded = np.pad(series, ((reach, reach), (0, 0)), "reflect")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, 0), -1)


def least_nonnegative_misfit(terms: np.ndarray, values: np.ndarray) -> float:
    """The least sum of squares that (n, k) terms leave of n values, with no negative weight.

    It tries every choice of terms, so k must be small.
    """
    least, count = float(values @ values), terms.shape[1]
    for used in itertools.product((False, True), repeat=count):
        if any(used):
            some = terms[:, used]
            weights = np.linalg.lstsq(some, values, rcond=None)[0]
            if (weights >= 0).all():
                least = min(least, float(np.square(some @ weights - values).sum()))
    return least
