"""Which causes may be named: those that are possible, and explain more than all models leave.

Every model explains something of any misfit, as of frames that are out of order or unrelated.
"""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from ....core.findings import Box
from .curves import DOWN, GAIN, KINDS, OFFSET, RIGHT, TURN, box_of
from .fault_limits import FaultLimits
from .local import LocalChange
from .statistics import chi2_by_chance
from .whole_frame import WholeFrameFaults

Cause = Literal["lamp", "motion", "slip", "bend", "black"]
TIMES_NOISE = 3.0
"""The median cell's variance must pass the sensor's this many times to need an explanation."""
LEFT_BY_A_MODEL = 0.25
"""No fault has exactly the shape of its model, which may leave this share of its energy."""
LOCAL_SHARE = 0.3
"""A small patch with this share of the unexplained misfit is named."""
MOST_GAIN, MOST_CELLS, MOST_TURN_DEG, MOST_BEND = 0.6, 3.0, 60.0, 0.8
"""The models are linear. Beyond these amounts their figures mean nothing."""


class Explanation(NamedTuple):
    causes: frozenset[Cause] = frozenset()
    unexplained_dolp: float = 0.0
    """The false DoLP of a misfit that none of the causes explains."""
    misfit_dolp: float = 0.0
    """The false DoLP of the whole misfit, in the worst twentieth of the cells."""
    box: Box | None = None
    """Where the unexplained misfit is largest, if that is in one place."""


def _impossible(whole: WholeFrameFaults) -> set[Cause]:
    curves, scatter = whole.curves, whole.distinct_scatter
    shifts_px = (whole.motion.amounts + scatter)[:, [RIGHT, DOWN]]
    too_large: dict[Cause, np.bool_ | bool] = {
        "lamp": np.abs((whole.lamp.amounts + scatter)[:, GAIN]).max() > MOST_GAIN,
        "motion": np.abs(shifts_px).max() > MOST_CELLS * curves.cell_px,
        "slip": np.ptp(whole.angle_errors_deg) > MOST_TURN_DEG,
        "bend": abs(whole.bend.size) > MOST_BEND,
        "black": np.ptp(whole.offsets_dn) > np.median(curves.level),
    }
    return {cause for cause, is_so in too_large.items() if is_so}


def _changes(whole: WholeFrameFaults) -> dict[Cause, np.ndarray]:
    """What each cause adds to the cells: its model, and its scatter from frame to frame."""

    def scatter(*kinds: int) -> np.ndarray:
        return whole.curves.change(whole.scatter * np.isin(np.arange(KINDS), kinds))

    return {
        "lamp": whole.lamp.change + scatter(GAIN),
        "motion": whole.motion.change + scatter(RIGHT, DOWN),
        "slip": whole.slip.change + whole.mount.change + scatter(TURN),
        "bend": whole.bend.change,
        "black": whole.black.change + scatter(OFFSET),
    }


def explain(whole: WholeFrameFaults, local: LocalChange | None, limits: FaultLimits) -> Explanation:
    curves, impossible = whole.curves, _impossible(whole)
    left = np.square(whole.remainder).sum(0) / curves.level
    typical = float(np.median(left) / chi2_by_chance(curves.spare, 0.5))
    noise = min(limits.sensor_variance_per_dn / curves.values_per_cell, typical)

    def false_dolp(energies: np.ndarray, quantile: float) -> float:
        excess = np.maximum(energies / curves.spare - noise, 0) / curves.level
        return float(np.sqrt(np.quantile(excess, quantile)))

    changes = _changes(whole)
    misfit_dolp = false_dolp(np.square(curves.residual).sum(0) / curves.level, 0.95)
    is_everywhere = typical > TIMES_NOISE * noise
    is_scattered = local is not None and local.box is None
    if not (is_everywhere or is_scattered or impossible):
        return Explanation(frozenset(changes), 0.0, misfit_dolp)
    energies: dict[Cause, float] = {
        cause: float((np.square(curves.misfit(change)) / curves.level).sum())
        for cause, change in changes.items()
    }
    unexplained = max(float(left.sum()) - noise * curves.spare * len(left), 0.0)
    unexplained += sum(energies[cause] for cause in impossible)
    causes = frozenset[Cause](cause for cause, energy in energies.items() if energy > unexplained)
    is_a_trace = unexplained < LEFT_BY_A_MODEL * sum(energies[cause] for cause in causes)
    if is_a_trace or not (is_scattered or impossible or limits.matters(false_dolp(left, 0.5))):
        return Explanation(causes, 0.0, misfit_dolp)
    harm = misfit_dolp if impossible or not causes else false_dolp(left, 0.95)
    # Cells average edges away, so a change that the windows found matters whatever its size here.
    harm = max(harm, 1.01 * limits.limit_dolp * is_scattered)
    worst = curves.image(left)
    patches = cv2.connectedComponents((worst > left.max() / 4).view(np.uint8))[1]
    patch = patches == patches.flat[worst.argmax()]
    is_local = worst[patch].sum() > LOCAL_SHARE * left.sum() and patch.mean() < LOCAL_SHARE / 3
    return Explanation(causes, harm, misfit_dolp, box_of(patch) if is_local else None)
