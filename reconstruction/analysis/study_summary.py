"""The angle study over many stacks: means, intervals, and the angles that a precision needs."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.angles import MAX_ANGLES
from ...core.errors import InputError
from .angle_study import COUNTS, METRICS

RESAMPLES = 4000


@dataclass(frozen=True)
class Curve:
    """One metric at each of `COUNTS`, with its 95 % interval; NaN where there is none."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def summarize_scores(scores: np.ndarray, objects: Sequence[Hashable]) -> dict[str, Curve]:
    """Average (stacks, COUNTS, METRICS) scores; stacks of one object are resampled together."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(objects))}
    flat, members = scores.reshape(len(scores), -1), [numbers[name] for name in objects]
    sums, counts = np.zeros((2, len(numbers), flat.shape[1]))
    np.add.at(sums, members, np.nan_to_num(flat))
    np.add.at(counts, members, np.isfinite(flat))

    def mean_of(times_drawn: np.ndarray) -> np.ndarray:
        stacks = times_drawn @ counts
        return times_drawn @ sums / np.where(stacks > 0, stacks, np.nan)

    random, each_once = np.random.default_rng(0), np.ones(len(numbers))
    draws = random.multinomial(len(numbers), each_once / len(numbers), RESAMPLES)
    resampled = np.array([mean_of(times_drawn) for times_drawn in draws])
    bounds = np.full((2, flat.shape[1]), np.nan)
    if (varied := (counts > 0).sum(0) > 1).any():
        bounds[:, varied] = np.nanpercentile(resampled[:, varied], [2.5, 97.5], axis=0)
    table = np.vstack([mean_of(each_once), bounds]).reshape(3, len(COUNTS), len(METRICS))
    return {name: Curve(*table[..., index]) for index, name in enumerate(METRICS)}


def require_precision(wanted: float) -> None:
    if not 0 < wanted < math.inf:
        raise InputError(f"A precision of {wanted:g} cannot be met.", "Give a number above 0.")


def angles_needed(disagreement: np.ndarray, wanted: float) -> int | None:
    """The fewest angles that keep a fit's mean error within `wanted`; None if 3,600 do not.

    `disagreement` is (6,), a study's at 4, 8, 16, 32, 90 and 180 angles, in the unit of `wanted`.
    Two disjoint fits differ by √2 times the error of each. Their deviation from the dense fit
    is smaller, since it shares their frames. Past 90 angles the error falls as 1/√N.

    >>> angles_needed(np.sqrt(2) * 0.1 / np.sqrt(COUNTS), 0.0101)
    99
    """
    require_precision(wanted)
    errors = np.maximum(disagreement[:-1] / np.sqrt(2), 1e-300)
    if not np.isfinite(errors).all():
        return None
    farthest = errors[-1] * np.sqrt(COUNTS[-2] / MAX_ANGLES)
    counts = np.arange(COUNTS[0], MAX_ANGLES + 1)
    known = np.log([*COUNTS[:-1], MAX_ANGLES]), np.log([*errors, farthest])
    too_few = counts[np.interp(np.log(counts), *known) > np.log(wanted)]
    needed = int(too_few.max(initial=COUNTS[0] - 1)) + 1
    return needed if needed <= MAX_ANGLES else None
