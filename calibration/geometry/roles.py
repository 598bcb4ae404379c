"""Which camera is which, and whether their levels match."""

from collections.abc import Sequence

import numpy as np

from ...core.checks import Check
from ...core.rig import MIDDLE, ROLES, SIDES

COVERED_SHARE = 0.4
SIDE_LEVELS = (0.22, 0.65)


def find_roles(
    open_levels: Sequence[float], covered_levels: Sequence[Sequence[float]], serials: Sequence[str]
) -> tuple[list[str], Check]:
    """The serials from left to right, from the levels with the left and the middle covered."""
    shares = np.array(covered_levels) / np.maximum(open_levels, 1e-6)
    darkened = [np.flatnonzero(row < COVERED_SHARE).tolist() for row in shares]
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


def judge_levels(levels: Sequence[float]) -> Check:
    """The sides' brightness at equal exposures, which keep flicker and motion alike in all."""
    shares = {ROLES[side]: levels[side] / max(levels[MIDDLE], 1e-6) for side in SIDES}
    return Check.judged(
        "Exposures",
        all(SIDE_LEVELS[0] <= share <= SIDE_LEVELS[1] for share in shares.values()),
        "The left camera reads {left:.2f} of the middle one and the right {right:.2f}; "
        "about 0.4 is usual.".format(**shares),
        "Set the three aperture rings alike, check that only the sides have polarizers, and aim "
        "at something matte.",
    )
