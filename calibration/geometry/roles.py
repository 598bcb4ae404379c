"""Which camera is which, and whether their levels match."""

from collections.abc import Sequence

import numpy as np

from ...core.checks import Check
from ...core.measure import Measure
from ...core.rig import MIDDLE, ROLES, SIDES

COVERED_SHARE = 0.4
SIDE_LEVELS = (0.22, 0.65)


def measure_covering(
    open_levels: Sequence[float], covered_levels: Sequence[float]
) -> list[Measure]:
    """The share of its light that each camera kept. One whose measure holds was covered."""
    shares = np.divide(covered_levels, np.maximum(open_levels, 1e-6))
    return [
        Measure(name=role, value=share, high=COVERED_SHARE, unit="%")
        for role, share in zip(ROLES, shares, strict=True)
    ]


def find_roles(
    open_levels: Sequence[float], covered_levels: Sequence[Sequence[float]], serials: Sequence[str]
) -> tuple[list[str], Check]:
    """The serials from left to right, from the levels with the left and the middle covered."""
    coverings = (measure_covering(open_levels, levels) for levels in covered_levels)
    darkened = [[index for index, kept in enumerate(each) if kept.holds] for each in coverings]
    order = [index for found in darkened for index in found]
    if any(len(found) != 1 for found in darkened) or len(set(order)) != 2:
        detail = "Covering a lens did not darken exactly one camera, and another each time."
        remedy = "Cover only the lens that is named, and wholly, in a lit scene."
        return list(serials), Check.judged("Roles", False, detail, remedy)
    found = [serials[index] for index in (*order, 3 - sum(order))]
    is_right = found == list(serials)
    swapped = "" if is_right else f", but they were named as {', '.join(serials)}: they are swapped"
    detail = f"From left to right the cameras are {', '.join(found)}{swapped}."
    remedy = "Correct the roles, and repeat this step."
    return found, Check.judged("Roles", is_right, detail, remedy)


def measure_levels(levels: Sequence[float]) -> list[Measure]:
    """The left and the right camera's level, as shares of the middle one's."""
    (low, high), middle = SIDE_LEVELS, max(levels[MIDDLE], 1e-6)
    names = {side: f"{ROLES[side].capitalize()} camera" for side in SIDES}
    return [Measure(name=names[s], value=levels[s] / middle, low=low, high=high) for s in SIDES]


def judge_levels(levels: Sequence[float]) -> Check:
    """The sides' brightness at equal exposures, which keep flicker and motion alike in all."""
    left, right = measure_levels(levels)
    return Check.judged(
        "Exposures",
        left.holds and right.holds,
        f"The left camera reads {left.value:.2f} of the middle one and the right "
        f"{right.value:.2f}; about 0.4 is usual.",
        "Set the three aperture rings alike, check that only the sides have polarizers, and aim "
        "at something matte.",
    )
