"""Frames taken behind a turning wave plate, whose signal repeats twice as fast as a polarizer's.

Before a fixed analyzer, a half-wave plate gives terms in 4θ alone. A quarter-wave plate adds a
term in 2θ for circular light, so in linear light the frames cannot tell the two apart.
"""

import numpy as np

from ....core import remedies
from ....core.angles import count_orientations
from ....core.findings import Finding
from ....core.wave_plates import HALF_WAVE_APPLIED, turning_plate
from .curves import CellCurves
from .measurements import Measurements

LEFT_SHARE = 0.2
"""Another curve must leave less than this share of what a polarizer's leaves."""
LEFT_SHARE_OF_FEW = 0.05
LEAST_AMPLITUDE = 0.005
LEAST_SPAN_DEG = 50
"""Over less, any smooth curve fits."""
CIRCULAR_SHARES = 0.04, 8.0
"""A quarter-wave plate's energy in 2θ over that in 4θ. A bent response gives less in 4θ."""
ON_ONE_AXIS = 0.9
LAMP_AMPLITUDE, EXACT_SHARE = 0.1, 0.02
"""An even term in 4θ below that may be a lamp that swings, unless it leaves under this share."""
MAY_BE_PLATE = Finding(
    code="wave-plate",
    severity="check",
    message="The angles span only a quarter turn, and a half-wave plate fits the frames as well "
    "as a polarizer does.",
    remedy=remedies.GIVE_HALF_WAVE,
)


def _fitted(curves: CellCurves, *cycles: int) -> tuple[np.ndarray, float]:
    """The (k, n) cosine and sine terms of these cycles a turn, and the mean square they leave."""
    turned = np.radians(curves.angles_deg)
    waves = [wave(n * turned) for n in cycles for wave in (np.cos, np.sin)]
    design = np.column_stack([np.ones_like(turned), *waves])
    values = curves.model + curves.residual
    values = values / values.mean(0)
    terms = np.linalg.pinv(design) @ values
    return terms[1:], float(np.square(values - design @ terms).mean())


def _finding(code: str, what: str, remedy: str) -> Finding:
    message = f"{what}. Fitted as they are, the maps mean nothing."
    return Finding(code=code, severity="retake", message=message, remedy=remedy)


def _quarter_wave(why: str) -> Finding:
    what = f"What turned is a quarter-wave plate, not a polarizer: {why}"
    remedy = "Such stacks are not fitted. Turn a linear polarizer, or a half-wave plate."
    return _finding("quarter-wave", what, remedy)


def wrong_element(seen: Measurements) -> Finding | None:
    """A wave plate that was taken for a polarizer, or the other way round."""
    least_span_deg = 120 if seen.info.capture_id else LEAST_SPAN_DEG  # ours may be unfinished
    if not seen.whole or np.ptp(seen.whole.curves.angles_deg) < least_span_deg:
        return None
    curves, angles_deg = seen.whole.curves, seen.whole.curves.angles_deg
    _, plain = _fitted(curves, 2)
    # Over a quarter turn, a polarizer's curve can nearly follow a plate's. Its user had a reason.
    is_quarter_turn = np.ptp(angles_deg) < 90 and HALF_WAVE_APPLIED not in seen.info.applied
    if np.sqrt(2 * plain) < LEAST_AMPLITUDE and not is_quarter_turn:
        return None
    orientations = count_orientations(angles_deg)
    most = plain * (LEFT_SHARE if orientations >= 6 else LEFT_SHARE_OF_FEW)
    if HALF_WAVE_APPLIED in seen.info.applied:
        if _fitted(curves, 1)[1] < most:
            what = "What turned is a polarizer, not a half-wave plate: the frames repeat every 180°"
            return _finding("not-half-wave", what, remedies.NO_HALF_WAVE)
        both, left = _fitted(curves, 1, 2)
        is_quarter = count_orientations(angles_deg / 2) >= 7 and left < most
        is_quarter = is_quarter and _is_circular(both[:2], both[2:])
        return _quarter_wave("it adds a term in twice its angle") if is_quarter else None
    if orientations >= 7:
        both, left = _fitted(curves, 2, 4)
        is_exact = left < EXACT_SHARE * plain or not _may_be_lamp(both[2:])
        if left < most and is_exact and _is_circular(both[:2], both[2:]):
            return _quarter_wave("the frames vary with twice and with four times its angle")
    if count_orientations(2 * angles_deg) < 3:
        return None
    fast, left = _fitted(curves, 4)
    if left >= most:
        is_modulated = np.square(fast).sum(0).mean() > LEAST_AMPLITUDE**2
        return MAY_BE_PLATE if is_quarter_turn and is_modulated and left < 1.5 * plain else None
    if turning_plate(seen.info.frame_names) == "quarter":
        return _quarter_wave("the frames repeat every 90°, and their names say so")
    what = (
        "What turned is a wave plate, not a polarizer: the frames repeat every 90°. A half-wave "
        "plate does that, and so does a quarter-wave plate in linear light"
    )
    return _finding("wave-plate", what, remedies.GIVE_HALF_WAVE)


def _is_circular(slow: np.ndarray, fast: np.ndarray) -> bool:
    """Whether (2, n) terms in 2θ and 4θ are a quarter-wave plate's.

    Its term in 2θ has the analyzer's phase in every pixel, which a polarized scene's has not.
    """
    axes, energy = np.linalg.eigvalsh(slow @ slow.T), float(np.square(fast).sum())
    least, most = CIRCULAR_SHARES
    is_on_axis = axes[1] > ON_ONE_AXIS * axes.sum()
    return bool(is_on_axis and least * energy < axes[1] < most * energy)


def _may_be_lamp(fast: np.ndarray) -> bool:
    even = float(np.linalg.norm(fast.mean(1)))
    return bool(even < LAMP_AMPLITUDE and even**2 > 0.8 * np.square(fast).sum(0).mean())
