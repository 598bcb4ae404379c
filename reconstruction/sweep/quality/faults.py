"""Each kind of fault in a sweep's frames: when it is reported, how severely, and in what words.

To add one, write a function from `Measurements` to a `Finding` or None, and name it in
`FAULT_KINDS`. `limits.finding` sets the severity from the false DoLP that the fault causes.
"""

import math
from collections.abc import Sequence

import numpy as np

from ....core import remedies
from ....core.findings import Finding
from ....core.stack import StackInfo
from ....core.wording import counted
from .assessment import UNPOLARIZED
from .binned_stack import MIN_FRAMES
from .crossed_pairs import cannot_follow_lamp, has_only_sums, unequal_frames, unequal_sums
from .curves import OFFSET, TURN
from .fault_limits import place_text, rms_of_largest, two_digits
from .measurements import Measurements, hidden_part
from .whole_frame import SLIP_CROSSTALK

STRONGEST_SHARE = 0.01
"""Wrong angles and a bent response are judged on this share of the cells, the most polarized."""
GRAVE_TURN_DEG, GRAVE_BEND = 1.4, 0.03
"""Beyond these, AoLP or S0 is off, however weak the polarization."""
SLIP_SIGMAS = 3.0
"""Lower than other faults', since a slip's error includes what any healthy mount may add."""
LEAST_TURN_DEG = 0.05
RETAKE_SHARE = 0.01
"""A change in less of the image than this never asks for a retake."""


def frames_text(indices: Sequence[int], info: StackInfo) -> str:
    shown = ", ".join(map(info.frame_name, indices[:4]))
    return f"{counted(len(indices), 'frame')} ({shown}{', …' if len(indices) > 4 else ''})"


def repeated_frames(seen: Measurements) -> Finding | None:
    if not seen.copies:
        return None
    return Finding(
        code="repeated-frames",
        severity="retake" if len(seen.copies) > 0.1 * len(seen.info.angles_deg) else "check",
        message=f"{frames_text(seen.copies, seen.info)}: an exact copy of an earlier frame, "
        "which shows another angle.",
        remedy="Check the trigger, or the files.",
        frames=tuple(seen.copies),
    )


def dark_frames(seen: Measurements) -> Finding | None:
    if not seen.dark:
        return None
    return Finding(
        code="dark-frame",
        severity="check",
        message=f"{frames_text(seen.dark, seen.info)}: nothing of the scene shows, as in a dark "
        "frame, and yet it counts as an angle.",
        remedy=f"Check that the other frames have their true angles. {remedies.GIVE_DARK}",
        frames=tuple(seen.dark),
    )


def spoiled_frames(seen: Measurements) -> Finding | None:
    indices, false_dolp, box = seen.spoiled
    if not indices:
        return None
    frames, where = frames_text(indices, seen.info), place_text(box)
    code, what = "spoiled-frames", f"Spoiled {where}: {frames}"
    if len(indices) > 3 and indices[-1] - indices[0] < 1.5 * len(indices) and box:
        if seen.local_change:
            return None  # `scene_change` says the same of the whole sweep
        code, what = "moved", f"Something moved or cast a shadow {where} during {frames}"
    harm = max(false_dolp, 1.01 * seen.limits.limit_dolp)
    remedy = "Keep hands, shadows and flashes away."
    return seen.limits.finding(
        code, what, harm, remedy, "there" if box else "", box, frames=indices
    )


def missing_polarizer(seen: Measurements) -> Finding | None:
    """The fit's own check needs eight angles, and takes a drifting lamp for polarization."""
    # After a misfit, the frames may merely be out of order.
    is_known = any(finding.code in ("unpolarized", "misfit") for finding in seen.info.findings)
    return UNPOLARIZED if seen.is_unmodulated and not (is_known or unequal_sums(seen)) else None


def lamp_drift(seen: Measurements) -> Finding | None:
    if not (seen.whole and (lamp := seen.lamp)) or cannot_follow_lamp(seen):
        return None
    if seen.limits.matters(lamp.drift_dolp) and seen.whole.is_distinct(seen.whole.lamp):
        drift = lamp.drift
        ratio = (1 + drift.max()) / (1 + drift.min())
        change = ratio - 1 if drift[-1] > drift[0] else 1 / ratio - 1
        what = f"The light drifted by {change:+.1%} during the sweep"
        remedy = "Let the lamp warm up, and keep daylight out."
        return seen.limits.finding("drift", what, lamp.drift_dolp, remedy)
    if not lamp.scatter_is_slow:
        return None
    what = f"The light drifted up and down by {np.ptp(lamp.scatter):.1%} during the sweep"
    remedy = "Keep daylight out, use a steady lamp, or use the interleaved order."
    return seen.limits.finding("drift", what, lamp.scatter_dolp, remedy)


def lamp_flicker(seen: Measurements) -> Finding | None:
    if not (lamp := seen.lamp) or lamp.scatter_is_slow or cannot_follow_lamp(seen):
        return None
    what = f"The light flickers by {lamp.scatter.std():.1%} from frame to frame"
    remedy = "Use a steady lamp, or expose for whole mains periods (sweep.mains_hz)."
    return seen.limits.finding("flicker", what, lamp.scatter_dolp, remedy)


def stray_light(seen: Measurements) -> Finding | None:
    if not (whole := seen.whole) or whole.has_sound_black or "black" not in seen.explanation.causes:
        return None
    curves, offsets_dn = whole.curves, whole.offsets_dn[:, None]
    # A lamp that changes in a scene of little contrast, or a shadow, leaks into the offsets.
    others = whole.lamp.energy + whole.motion.energy + whole.bend.energy
    others += np.delete(whole.scatter_energy, OFFSET).sum()
    if (
        len(offsets_dn) < MIN_FRAMES
        or seen.local_change
        or whole.scatter_energy[OFFSET] + whole.black.energy < others
    ):
        return None
    harm = hidden_part(offsets_dn - offsets_dn.mean())[0] / float(np.quantile(curves.level, 0.1))
    size = two_digits(np.ptp(offsets_dn))
    what = f"Stray light or the black level changed by {size} counts during the sweep"
    remedy = "Shade the lens, and let the camera warm up."
    return seen.limits.finding("stray-light", what, harm, remedy, "in the dark parts")


def displaced_frames(seen: Measurements) -> Finding | None:
    if not seen.displacement_px:
        return None
    what = (
        f"The whole image moved: the frames lie up to {two_digits(seen.displacement_px)} px apart"
    )
    harm = max(seen.explanation.misfit_dolp, seen.spoiled.false_dolp) if seen.whole else 1.0
    return seen.limits.finding("wander", what, harm, "Steady the camera and the table.", "on edges")


def moved_frames(seen: Measurements) -> Finding | None:
    if not (placements := seen.placements.values()):
        return None
    shift_px = max(math.hypot(each.right_px, each.down_px) for each in placements)
    what = f"The frames lie up to {two_digits(shift_px)} px from the first"
    if (turn_deg := max(abs(each.turn_deg) for each in placements)) > LEAST_TURN_DEG:
        what += f", and are turned by up to {two_digits(turn_deg)}°"
    harm = max(seen.limits.edge_per_px * seen.reach_px / 2, 1.01 * seen.limits.limit_dolp)
    remedy = "Steady the camera, and turn the filter without touching it."
    return seen.limits.finding("wander", what, harm, remedy, "on edges")


def image_wander(seen: Measurements) -> Finding | None:
    if not (seen.whole and (movement := seen.movement)):
        return None
    model = seen.whole.motion
    path_dolp = movement.path_dolp if seen.whole.is_distinct(model) else 0.0
    size, remedy, may_retake = (
        f"{two_digits(abs(model.size))} px",
        "Steady the camera and the table.",
        True,
    )
    if len(movement.path_px) < MIN_FRAMES:
        what = f"The frames seem shifted against each other, by about {size}"
    elif movement.shake_dolp > path_dolp:
        shake_px = np.sqrt(np.square(movement.shake_px).sum(1).mean())
        what = f"The image shakes by {two_digits(shake_px)} px"
    elif model.name == "roll":
        what = f"The image turned about its centre, by {size} in the corners"
    elif "circle" in model.name:
        may_retake = False  # the same polarizer would wander again
        what = f"The image wanders round a circle of radius {size} as the polarizer turns"
        remedy = "The polarizer is wedged, or tilted in its mount."
    else:
        what = f"The whole image {'jumped' if model.name == 'bump' else 'crept'} by {size}"
    harm = max(path_dolp, movement.shake_dolp)
    return seen.limits.finding("wander", what, harm, remedy, "on edges", may_retake=may_retake)


def polarizer_slip(seen: Measurements) -> Finding | None:
    if (
        not (whole := seen.whole)
        or len(whole.curves.indices) < MIN_FRAMES
        or whole.has_sound_angles
    ):
        return None
    if "slip" not in seen.explanation.causes:
        return None
    curves, slip = whole.curves, whole.slip
    least_energy = max(whole.crosstalk_energy, SLIP_CROSSTALK * whole.motion.energy)
    scatter_rad = whole.scatter[:, [TURN]] * (whole.scatter_energy[TURN] > least_energy)
    change = slip.change + whole.mount.change
    slips = slip.sigmas > SLIP_SIGMAS
    slips = slips and np.square(curves.misfit(change) * whole.weights).sum() > least_energy
    slip_dolp = rms_of_largest(curves.false_dolp(change), STRONGEST_SHARE) if slips else 0.0
    dolp = rms_of_largest(np.hypot(*curves.coefficients[1:]) / curves.level, STRONGEST_SHARE)
    harm = max(slip_dolp, dolp * hidden_part(scatter_rad)[0])
    if harm and np.ptp(whole.angle_errors_deg) > GRAVE_TURN_DEG:
        harm = max(harm, 1.01 * seen.limits.limit_dolp)
    off_deg = two_digits(np.ptp(whole.angle_errors_deg))
    what = f"The polarizer did not turn as the angles say: it is off by up to {off_deg}°"
    remedy = "Tighten the polarizer in its mount, or check the angles that were given."
    return seen.limits.finding("not-turning", what, harm, remedy, "where it is strongest")


def nonlinear_response(seen: Measurements) -> Finding | None:
    if not (whole := seen.whole) or not whole.is_distinct(bend := whole.bend):
        return None
    if "bend" not in seen.explanation.causes:
        return None
    what = f"The response is not linear: it bends by {bend.size:+.1%} at white"
    if bend.name == "gamma":
        what = f"The response is not linear: it follows a power of about {1 + bend.size:.2f}"
    remedy = "Switch off the camera's gamma and tone curves, or expose less."
    harm = rms_of_largest(whole.curves.false_dolp(bend.change), STRONGEST_SHARE)
    if abs(bend.size) > GRAVE_BEND:
        harm = max(harm, 1.01 * seen.limits.limit_dolp)
    return seen.limits.finding("non-linear", what, harm, remedy, "where it is strongest")


def scene_change(seen: Measurements) -> Finding | None:
    if not seen.local_change or seen.explanation.unexplained_dolp or has_only_sums(seen):
        return None
    harm, box, share = seen.local_change
    if box is None:
        return None  # what the model of a whole frame's fault has left
    what = f"Something moved or cast a shadow {place_text(box)} during the sweep"
    remedy = "Fasten the objects, keep shadows and draughts away, and retake it."
    return seen.limits.finding("moved", what, harm, remedy, "there", box, share > RETAKE_SHARE)


def unexplained_misfit(seen: Measurements) -> Finding | None:
    if has_only_sums(seen):
        return None
    what = "The frames depart from a polarizer's curve in a way that no known fault explains"
    remedy = (
        "Check that they show one still scene, that each has the right angle, and that what "
        "turned is a polarizer."
    )
    harm, box, where = seen.explanation.unexplained_dolp, seen.explanation.box, "in places"
    if box:
        what, where = f"{what}, most of all {place_text(box)}", "there"
        remedy += " Its holder may also cut into the view as it turns."
    return seen.limits.finding("unexplained", what, harm, remedy, where, box)


FAULT_KINDS = (
    repeated_frames,
    dark_frames,
    spoiled_frames,
    missing_polarizer,
    unequal_sums,
    unequal_frames,
    lamp_drift,
    lamp_flicker,
    stray_light,
    moved_frames,
    displaced_frames,
    image_wander,
    polarizer_slip,
    nonlinear_response,
    scene_change,
    unexplained_misfit,
)
"""In the order in which their findings are shown."""
LASTING_KINDS = (
    dark_frames,
    lamp_flicker,
    stray_light,
    polarizer_slip,
    nonlinear_response,
    scene_change,
)
"""No correction removes these, so corrected maps keep the finding of the plain fit."""
