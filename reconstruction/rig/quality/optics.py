"""Detecting lens caps and misplaced polarizers from the views' brightness alone."""

from collections.abc import Sequence

import numpy as np

from ....core.findings import Finding
from ....core.frames import dark_level_dn
from ....core.rig import LEFT, MIDDLE, RIGHT, ROLES, SIDES, Role
from ...display.colours import subsample
from ...polarization import sum_channels
from ..filters import quantiles

COVERED_SHARE = 0.02
"""A lens is covered under this fraction of the brightest view. A crossed screen leaks more."""
BARE_RATIO, UNCALIBRATED_BARE_RATIO = 1.94, 1.6
"""A doubled side over the middle view, above which the side has no polarizer."""
BOTH_BARE_RATIO = 1.8
_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.995)


def assess_optics(
    colours: Sequence[np.ndarray], range_dn: float, bare_ratio: float = BARE_RATIO
) -> list[Finding]:
    """Compare the views' quantiles, which needs no stereo match.

    `colours` are counts above black at one exposure, with the sides doubled. A side behind a
    polarizer then reaches twice the middle view only in fully polarized light.
    """
    greys = np.stack([sum_channels(subsample(each, 64)).ravel() / 3 for each in colours])
    levels = quantiles(greys, _QUANTILES)
    brightest, dark_dn = levels[:, -1].max(), dark_level_dn(0, range_dn)
    if not brightest > 2 * dark_dn:
        return []
    spans = levels[:, -1] - levels[:, 0]
    # A black level that was not subtracted lifts a capped view, but gives it no picture.
    is_blank = (spans < COVERED_SHARE * spans.max()) & (levels[:, -1] < 0.1 * brightest)
    if covered := np.flatnonzero((levels[:, -1] < COVERED_SHARE * brightest) | is_blank).tolist():
        return [_covered(ROLES[index]) for index in covered]
    lit = levels[MIDDLE, :-1] > dark_dn
    if not lit.any():
        return []
    ratios = levels[:, :-1][:, lit] / levels[MIDDLE, :-1][lit]
    usual = np.median(ratios, 1)
    if min(usual[LEFT], usual[RIGHT]) > min(BOTH_BARE_RATIO, bare_ratio):
        return [_both_bright(usual[LEFT] / 2, usual[RIGHT] / 2)]
    return [
        _bare(ROLES[side], usual[side] / 2)
        for side in SIDES
        if usual[side] > bare_ratio and ratios[side].min() > 0.85 * bare_ratio
    ]


def _covered(role: Role) -> Finding:
    message = f"The {role} camera sees no light: its lens is capped or covered."
    remedy = "Take the cap off, and check that its iris is open."
    return Finding(
        code="lens-covered", severity="retake", message=message, remedy=remedy, frames=(role,)
    )


def _bare(role: Role, share: float) -> Finding:
    return Finding(
        code="polarizer-missing",
        severity="retake",
        message=f"The {role} camera's polarizer is missing: it reads {share:.2f} of the middle "
        "view throughout, where unpolarized light gives 0.5.",
        remedy="Put the polarizer back, and run the daily check.",
        frames=(role,),
    )


def _both_bright(left: float, right: float) -> Finding:
    return Finding(
        code="levels",
        severity="retake",
        message=f"A polarizer was left before the middle camera, or both sides lack theirs: the "
        f"side views read {left:.2f} and {right:.2f} of the middle one, where unpolarized light "
        "gives 0.5.",
        remedy="Take the ground truth's polarizer off the middle camera, or fit the sides' own. "
        "In image files, the side views must be half as bright as the middle one.",
    )
