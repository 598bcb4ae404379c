"""Stacks of too few angles to tell causes apart, above all the usual 0°, 45°, 90° and 135°.

Two crossed angles add up to all the light, so the two sums must agree. That is the only test that
four angles allow, and the frames may well be one exposure of a polarization camera.
"""

import numpy as np

from ....core.findings import Finding
from .binned_stack import MIN_FRAMES
from .curves import CellCurves, box_of
from .fault_limits import place_text
from .measurements import Measurements

SAME_ANGLE_DEG = 2.0
HIDDEN_FACTOR = np.sqrt(2)
"""The false DoLP of a steady change in gain, over the difference that it leaves in the sums."""
GRAVE_DIFFERENCE = 0.1
PLATE_DIFFERENCE = 0.05
CAUSES = (
    "channel gains that differ, as in a polarization camera; exposures that differ; a lamp that "
    "changed; wrong angles; movement; and gamma or clipping"
)


def _first_pair(angles_deg: np.ndarray) -> np.ndarray | None:
    """(T,) bool: the frames of the first crossed pair, if all are at four angles 45° apart."""
    steps = (angles_deg - angles_deg[0]) / 45
    counts = np.bincount(np.round(steps).astype(int) % 4, minlength=4)
    is_on_grid = 45 * np.abs(steps - np.round(steps)).max() < SAME_ANGLE_DEG
    return np.round(steps) % 2 == 0 if is_on_grid and np.ptp(counts) == 0 else None


def _difference(curves: CellCurves, first: np.ndarray) -> np.ndarray:
    """(n,): the first pair's sum less the second's, over their mean."""
    return (curves.residual[first].mean(0) - curves.residual[~first].mean(0)) / curves.level


def has_only_sums(seen: Measurements) -> bool:
    """Whether the two sums are all that the frames tell. Repeats of an angle may tell more."""
    if not seen.whole or (first := _first_pair(seen.whole.curves.angles_deg)) is None:
        return False
    curves = seen.whole.curves
    in_sums = np.square(_difference(curves, first) / 2).mean()
    return bool(in_sums > 0.8 * np.square(curves.residual / curves.level).mean())


def cannot_follow_lamp(seen: Measurements) -> bool:
    """Whether there are too few frames to put a change in brightness down to the light."""
    is_few = seen.whole is not None and len(seen.whole.curves.indices) < MIN_FRAMES
    return has_only_sums(seen) or (is_few and not seen.has_repeat)


def _sum_text(angles_deg: np.ndarray) -> str:
    low = round(float(angles_deg[0]), 1) % 90
    return f"I{low:g} + I{low + 90:g}"


def unequal_sums(seen: Measurements) -> Finding | None:
    if not (seen.whole and has_only_sums(seen)):
        return None
    curves, box = seen.whole.curves, None
    first = _first_pair(curves.angles_deg)
    assert first is not None
    difference = _difference(curves, first)
    usual = float(np.median(difference))
    sums = " and ".join(_sum_text(curves.angles_deg[pair]) for pair in (first, ~first))
    what = f"{sums} should be equal, but the first is {abs(usual):.1%} "
    what += "larger" if usual > 0 else "smaller"
    size = abs(usual) * (abs(usual) > 5 * difference.std() / np.sqrt(difference.size))
    local_dolp = seen.local_change.false_dolp if seen.local_change else 0.0
    harm = max(HIDDEN_FACTOR * size, seen.explanation.unexplained_dolp, local_dolp)
    if harm > HIDDEN_FACTOR * size and (worst := np.abs(difference).max()) > 2 * size:
        box = box_of(curves.image(np.abs(difference)) > worst / 3)
        what = f"{sums} should be equal, but differ by up to {worst:.1%} {place_text(box)}"
        size = float(np.quantile(np.abs(difference), 0.9))
    remedy = f"Four angles cannot tell the causes apart: {CAUSES}."
    dolp = float(np.median(np.hypot(*curves.coefficients[1:]) / curves.level))
    if size > PLATE_DIFFERENCE and dolp < size / 10:
        remedy += " A turning wave plate also gives this, and needs steps of 22.5°."
    where, is_grave = "there" if box else "", size > GRAVE_DIFFERENCE
    return seen.limits.finding("imbalance", what, harm, remedy, where, box, bool(is_grave))


def unequal_frames(seen: Measurements) -> Finding | None:
    """The same for other sets of a few angles."""
    if not (seen.whole and (lamp := seen.lamp)) or has_only_sums(seen):
        return None
    if not cannot_follow_lamp(seen):
        return None
    drift_dolp = lamp.drift_dolp * seen.whole.is_distinct(seen.whole.lamp)
    curves = seen.whole.curves
    span = float(np.ptp(np.median(curves.residual / curves.level, 1)))
    what = f"The frames' brightness departs from a polarizer's curve over a span of {span:.1%}"
    remedy = f"So few angles cannot tell the causes apart: {CAUSES}."
    return seen.limits.finding("imbalance", what, max(drift_dolp, lamp.scatter_dolp), remedy)
