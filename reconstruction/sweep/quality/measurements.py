"""Running the detectors over a binned stack, and the false DoLP that each fault amounts to."""

from dataclasses import dataclass, field

import numpy as np

from ....core.angles import count_orientations
from ....core.placement import Placement
from ....core.stack import StackInfo
from .alignment import find_placements, find_unrelated
from .binned_stack import BinnedStack
from .curves import DOWN, GAIN, RIGHT, CellCurves
from .displacement import largest_displacement_px
from .explanation import MOST_CELLS, Explanation, explain
from .fault_limits import FaultLimits
from .local import LocalChange, find_local_change
from .modulation import is_unmodulated
from .spoiled import SpoiledFrames, find_copies, find_dark_frames, find_spoiled
from .whole_frame import MIN_SPARE_TO_TELL, WholeFrameFaults, find_whole_frame_faults

MIN_CELLS = 16
GROSS_TIMES_LIMIT = 2
UNRELATED_DOLP = 0.02
"""Frames that fit better than this are of one scene, however little detail they share."""
SWING_CYCLES = np.arange(1.2, 8, 0.05)
SWING_CHANCE = 3e-4
"""That flicker follows any one wave as closely. About 20 of the waves are independent."""


@dataclass(frozen=True)
class LampChange:
    """The light's brightness over the T frames: a fitted drift, and the scatter about it."""

    drift: np.ndarray
    """(T,) shares of the mean brightness; zero unless the drift is significant."""
    drift_dolp: float
    scatter: np.ndarray
    scatter_dolp: float
    scatter_is_slow: bool


@dataclass(frozen=True)
class ImageMovement:
    """The image's (T, 2) position, in pixels right and down: a fitted path, and the shake on it."""

    path_px: np.ndarray
    path_dolp: float
    shake_px: np.ndarray
    shake_dolp: float


@dataclass
class Measurements:
    """What the detectors found in one stack. A result is None where too little could be seen."""

    info: StackInfo
    limits: FaultLimits
    copies: list[int]
    """The indices of frames that repeat an earlier one."""
    spoiled: SpoiledFrames
    left_out: list[int] = field(default_factory=list)
    """The indices of both kinds of frame, if a fit can do without them."""
    is_unmodulated: bool = False
    is_too_poorly_exposed: bool = False
    whole: WholeFrameFaults | None = None
    lamp: LampChange | None = None
    movement: ImageMovement | None = None
    local_change: LocalChange | None = None
    explanation: Explanation = field(default_factory=Explanation)
    displacement_px: float = 0.0
    """How far apart the frames lie, if that is too far for `movement`."""
    dark: list[int] = field(default_factory=list)
    """The indices of an outside stack's frames that seem taken with the lens covered."""
    unrelated: list[int] = field(default_factory=list)
    mosaic: str | None = None
    """The kind of polarization camera whose raw frames these are."""
    placements: dict[int, Placement] = field(default_factory=dict)
    """Where frames that were moved by hand lie from the first. No model is then fitted."""
    reach_px: float = 0.0
    """The furthest that they move any pixel."""

    @property
    def has_repeat(self) -> bool:
        """Whether the models were fitted with a second frame at the first angle."""
        return bool(self.whole and self.whole.curves.indices[-1] >= len(self.info.angles_deg))


def hidden_part(scatter: np.ndarray) -> tuple[float, bool]:
    """How much of a (T, k) series the fit likely took for polarization, and whether it is slow."""
    size = float(np.sqrt(np.square(scatter).sum(1).mean()))
    steps = float(np.sqrt(np.square(np.diff(scatter, axis=0)).sum(1).mean()))
    # Half of (steps / size)² is 1 less the correlation of one frame with the next.
    slow = steps**2 < 2 * size**2 * (1 - np.clip(2.5 / np.sqrt(len(scatter)), 0.5, 0.75))
    return size * (1.5 if slow else 2 / np.sqrt(len(scatter))), bool(slow)


def _swings(curves: CellCurves, scatter: np.ndarray) -> bool:
    """Whether a (T, 1) series is one wave. Among few frames, its steps look like flicker's."""
    if curves.spare < MIN_SPARE_TO_TELL or not (energy := float(np.square(scatter).sum())):
        return False
    time = (curves.indices - curves.indices[0]) / np.ptp(curves.indices)
    phases = 2 * np.pi * SWING_CYCLES[:, None] * time
    waves = curves.misfit(np.stack([np.cos(phases), np.sin(phases)], -1))
    left = np.square(scatter - waves @ (np.linalg.pinv(waves) @ scatter)).sum((1, 2)).min() / energy
    return bool(left < 0.5 and left ** (curves.spare / 2 - 1) < SWING_CHANCE)


def _lamp_change(whole: WholeFrameFaults) -> LampChange:
    curves, lamp, scatter = whole.curves, whole.lamp, whole.distinct_scatter[:, [GAIN]]
    drift_dolp = float(np.median(curves.false_dolp(lamp.change))) if lamp.significant else 0.0
    if not lamp.significant and scatter.any():
        scatter = scatter + curves.misfit(lamp.amounts[:, [GAIN]])
    scatter_dolp, is_slow = hidden_part(
        scatter * np.median(curves.model / curves.level, 1)[:, None]
    )
    if scatter.any() and not is_slow:  # the lamp's model may have taken a part of the wave
        is_slow = _swings(curves, curves.misfit((whole.scatter + lamp.amounts)[:, [GAIN]]))
    drift = lamp.amounts[:, GAIN] * lamp.significant
    return LampChange(drift, drift_dolp, scatter, scatter_dolp, is_slow)


def _image_movement(whole: WholeFrameFaults, limits: FaultLimits) -> ImageMovement:
    path_px = whole.motion.amounts[:, [RIGHT, DOWN]] * whole.motion.significant
    shake_px = whole.distinct_scatter[:, [RIGHT, DOWN]]
    # An edge may lie in any direction, so on average it feels half of the squared movement.
    per_px = limits.edge_per_px / np.sqrt(2)
    linear = per_px * float(np.linalg.norm(whole.curves.fit(path_px)[1:]))
    # Over a full turn a circle fakes polarization only through the curvature of edges.
    swing = per_px * float(np.sqrt(np.square(path_px).sum(1).mean()))
    path_dolp = max(linear, min(swing, 0.5) * swing)
    if whole.motion.name == "roll" and whole.motion.significant:
        # Over a half turn the fit takes 1/π of a steady change; most edges are nearer the centre.
        path_dolp = per_px * abs(whole.motion.size) * 0.7 / np.pi
    return ImageMovement(path_px, path_dolp, shake_px, per_px * hidden_part(shake_px)[0])


def measure(
    binned: BinnedStack, info: StackInfo, limits: FaultLimits, known: WholeFrameFaults | None = None
) -> Measurements:
    """Bad frames are found first, since they would bend the models of every other fault.

    `known` models of these frames are not fitted again, unless a frame is set aside.
    """
    copies = find_copies(binned, limits.levels_dn[1])
    dark = [] if info.capture_id else find_dark_frames(binned, limits.levels_dn[0])
    frames = [index for index in binned.angles_deg if index not in copies + dark]
    spoiled = find_spoiled(binned, frames, limits)
    if dark and len(frames) >= 3:
        spoiled = SpoiledFrames(sorted(spoiled.indices + dark), 2 / len(binned.means))
    frames = [index for index in frames if index not in spoiled.indices]

    def fitted(indices: list[int]) -> list[int]:
        """Without the repeat of the first angle, which is in no map and so can spoil none."""
        return [index for index in indices if index < len(info.angles_deg)]

    spoiled = spoiled._replace(indices=fitted(spoiled.indices))
    seen = Measurements(info, limits, fitted(copies), spoiled, dark=fitted(dark))
    seen.mosaic = binned.pattern if binned.pattern in ("mono", "colour") else None
    if count_orientations(info.angles_deg[index] for index in fitted(frames)) < 3:
        return seen
    seen.left_out = sorted(seen.copies + spoiled.indices)
    if len(frames) <= 3:
        return seen
    cells_dn = np.stack([binned.means[index] for index in frames])
    angles_deg = [binned.angles_deg[index] for index in frames]
    seen.is_unmodulated = is_unmodulated(cells_dn, angles_deg, limits.levels_dn)
    black_dn, white_dn = limits.levels_dn
    fitted_to = known and (known.curves.indices.tolist(), known.curves.range_dn)
    whole = known if fitted_to == (frames, white_dn - black_dn) else None
    curves = whole.curves if whole else CellCurves(binned, frames, black_dn, white_dn)
    if curves.level.size < MIN_CELLS:
        seen.is_too_poorly_exposed = True
        return seen
    seen.whole = whole = whole or find_whole_frame_faults(curves)
    seen.local_change = find_local_change(whole, limits)
    seen.explanation = explanation = explain(whole, seen.local_change, limits)
    if limits.matters(max(explanation.misfit_dolp, spoiled.false_dolp) / GROSS_TIMES_LIMIT):
        apart_px = largest_displacement_px(binned, limits.levels_dn[0])
        follows = "motion" in explanation.causes and not explanation.unexplained_dolp
        if apart_px > (2 * MOST_CELLS * curves.cell_px if follows else 0):
            seen.displacement_px, seen.local_change = apart_px, None
            seen.explanation = Explanation(misfit_dolp=explanation.misfit_dolp)
            return seen
    if "lamp" in explanation.causes:
        seen.lamp = _lamp_change(whole)
    if "motion" in explanation.causes:
        seen.movement = _image_movement(whole, limits)
    return seen


def compare_detail(seen: Measurements, binned: BinnedStack) -> Measurements:
    """What the frames' detail adds, where the models had too few frames or did not suffice."""
    if not (small := binned.small) or seen.mosaic:
        return seen
    black_dn, set_aside = seen.limits.levels_dn[0], seen.copies + seen.dark
    angles_deg = {index: deg for index, deg in binned.angles_deg.items() if index not in set_aside}
    if count_orientations(angles_deg.values()) < 3:
        return seen
    if placements := find_placements(small, angles_deg, black_dn):
        reach_px = max(each.reach_px(small.frame_shape) for each in placements.values())
        spoiled = SpoiledFrames(seen.dark, seen.spoiled.false_dolp)
        known = seen.info, seen.limits, seen.copies, spoiled, sorted(set_aside)
        return Measurements(*known, dark=seen.dark, placements=placements, reach_px=reach_px)
    if not seen.whole or seen.explanation.misfit_dolp > UNRELATED_DOLP:
        seen.unrelated = find_unrelated(small, list(angles_deg), black_dn)
    if seen.unrelated and not seen.whole:
        seen.displacement_px = largest_displacement_px(binned, black_dn)
    return seen
