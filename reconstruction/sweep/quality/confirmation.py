"""Which corrections the frames confirm.

A correction relies on a model for the part of a fault that the residual does not show. The model
that fits best is enough to name a fault, but not to undo it: in a smooth or evenly polarized
scene, a lamp, a shift and a wrong angle all leave much the same residual.
"""

from dataclasses import dataclass, field

import numpy as np

from ....core.placement import Placement
from .binned_stack import MIN_FRAMES
from .curves import CORRELATED_CELLS, DOWN, GAIN, KINDS, RIGHT, TURN, gaussian_windows
from .measurements import Measurements
from .whole_frame import SIGMAS, WholeFrameFaults

CORRECTED_SHARE = 0.3
"""Faults under this share of the reporting limit are not corrected."""
BY_CHANCE = SIGMAS**2 * CORRELATED_CELLS
"""The energy that noise can give one term of a model."""
DETAIL_CELLS = 3.0
LEAST_DETAIL_SHARE = 0.03
"""With less of its energy in fine detail, a movement looks like light that changes unevenly."""
LEAST_SEEN_SHARE = 0.5
"""How much of the predicted movement the detail must show."""
MATCHED_PX = 0.4
"""Matching leaves the same trace of any larger movement as of this one."""
LAMP_DOUBT_SHARE = 0.7
"""Drift is not corrected if its misfit could put the correction off by this share of itself."""


@dataclass
class Corrections:
    """What to do to the frames before fitting them again, by their indices in the stack."""

    left_out: list[int] = field(default_factory=list)
    gains: dict[int, float] = field(default_factory=dict)
    shifts_px: dict[int, tuple[float, float]] = field(default_factory=dict)
    placements: dict[int, Placement] = field(default_factory=dict)
    """In the place of `shifts_px`, for frames that moved far, or turned."""
    undone_dolp: float = 0.0
    """The largest false DoLP that the gains or the shifts undo."""

    @property
    def codes(self) -> set[str]:
        """The codes of the findings that these corrections answer."""
        answers = {"drift": self.gains, "wander": self.shifts_px or self.placements}
        answers |= dict.fromkeys(("repeated-frames", "spoiled-frames"), self.left_out)
        return {code for code, correction in answers.items() if correction}


def confirmed_corrections(seen: Measurements) -> Corrections:
    """Those that are large enough to matter, and that no other cause would explain as well."""
    chosen, limits = Corrections(seen.left_out, placements=seen.placements), seen.limits
    if not (whole := seen.whole):
        lattice_px = 2 if seen.info.bayer else 1
        chosen.undone_dolp = limits.edge_per_px * min(seen.reach_px, MATCHED_PX * lattice_px)
        return chosen
    indices = whole.curves.indices.tolist()

    def is_worth_it(false_dolp: float) -> bool:
        return len(indices) >= MIN_FRAMES and limits.matters(false_dolp / CORRECTED_SHARE)

    # A change that no model explains, all over the image, leaks into every frame's brightness
    # and position. Only movement with a model of its own stands out from it.
    unexplained = seen.local_change is not None and seen.local_change.box is None
    movement, lamp = seen.movement, seen.lamp
    moved_dolp = max(movement.path_dolp, movement.shake_dolp * CORRECTED_SHARE) if movement else 0.0
    if movement and is_worth_it(moved_dolp) and (whole.motion.significant or not unexplained):
        shifts_px = movement.path_px + movement.shake_px * limits.matters(movement.shake_dolp)
        if _confirms_shifts(whole, shifts_px):
            chosen.shifts_px = dict(zip(indices, map(tuple, shifts_px.tolist()), strict=True))
            chosen.undone_dolp = moved_dolp
    if not lamp:
        return chosen
    # Flicker's false DoLP stays whatever is done, so only the drift is taken out.
    drifts = is_worth_it(lamp.drift_dolp) or (seen.has_repeat and limits.matters(lamp.drift_dolp))
    if drifts and not unexplained and _confirms_drift(whole, bool(chosen.shifts_px)):
        chosen.gains = dict(zip(indices, (1 + lamp.drift).tolist(), strict=True))
        chosen.undone_dolp = max(chosen.undone_dolp, lamp.drift_dolp)
    return chosen


def _energy(values: np.ndarray) -> float:
    return float(np.square(values, dtype=float).sum())


def _confirms_shifts(whole: WholeFrameFaults, shifts_px: np.ndarray) -> bool:
    """Whether the image's detail moves by these (T, 2) pixels right and down."""
    curves, amounts = whole.curves, np.zeros((len(shifts_px), KINDS))
    amounts[:, [RIGHT, DOWN]] = shifts_px
    rows, columns = (gaussian_windows(side, DETAIL_CELLS) for side in curves.used.shape)
    trust = np.square(whole.weights * curves.level)
    cover = (rows @ curves.image(trust) @ columns.T)[curves.used]

    def detail(change: np.ndarray) -> np.ndarray:
        broad = rows @ curves.image(change / curves.level * trust) @ columns.T
        return (change - curves.level * broad[:, curves.used] / cover) * whole.weights

    predicted = curves.misfit(curves.change(amounts))
    expected = detail(predicted)
    energy = _energy(expected)
    if energy <= max(BY_CHANCE, LEAST_DETAIL_SHARE * _energy(predicted * whole.weights)):
        return False
    return float(np.sum(expected * detail(curves.residual))) > LEAST_SEEN_SHARE * energy


def _confirms_drift(whole: WholeFrameFaults, has_moved: bool) -> bool:
    """Whether the lamp's model explains the frames' brightness, and no wrong angle does as well.

    `has_moved` says that the movement which was fitted along with it is confirmed.
    """
    curves, weights, lamp = whole.curves, whole.weights, whole.curves.misfit(whole.lamp.change)
    known = whole.mount.change + whole.black.change + (whole.motion.change if has_moved else 0)
    residual = curves.residual - curves.misfit(known)
    brightness = curves.responses[GAIN] * weights
    strength = np.square(brightness).sum(1)
    scale = np.sqrt(strength.mean() * strength) + 1e-30
    explained, left = (
        (brightness * part * weights).sum(1) / scale for part in (lamp, residual - lamp)
    )
    # Flicker averages out, so only what lasts from one frame to the next counts in full.
    slow = max(float(left[1:] @ left[:-1]), 0.0) + float(left @ left) / len(left)
    drift = whole.lamp.amounts[:, [GAIN]]
    hidden, shown = np.linalg.norm(curves.fit(drift)[1:]), curves.misfit(drift).std()
    if hidden * np.sqrt(slow) > LAMP_DOUBT_SHARE * shown * np.linalg.norm(explained):
        return False

    turned = np.radians(curves.angles_deg)[:, None]
    waves = [wave(cycles * turned) for cycles in (1, 2) for wave in (np.cos, np.sin)]
    wrong_angles = [
        error.astype(np.float32) * curves.responses[TURN]
        for error in (turned - turned.mean(), *waves)
    ]
    rivals = np.stack([(curves.misfit(change) * weights).ravel() for change in wrong_angles], 1)
    seen = (residual * weights).ravel()
    by_angles = _energy(rivals @ np.linalg.lstsq(rivals, seen, rcond=1e-4)[0])
    return _energy(seen) - _energy((residual - lamp) * weights) > by_angles
