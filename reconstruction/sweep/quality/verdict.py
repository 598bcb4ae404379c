"""Examining a stack's digest, and putting what was found into words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ....core.angles import count_orientations
from ....core.findings import Box, Finding
from ....core.maps import Maps
from ....core.wording import counted
from .assessment import UNPOLARIZED
from .binned_stack import Digest
from .confirmation import bears_out_lamp, bears_out_shifts
from .curves import Curves
from .fault_limits import MIN_FRAMES, Yardstick, strongest
from .local import LocalChange, find_local_change
from .modulation import is_unmodulated
from .places import place_text
from .spoiled import Spoiled, find_copies, find_spoiled
from .whole_frame import DOWN, GAIN, RIGHT, SLIP_ECHO, TURN, Trend, WholeFaults, find_whole_faults

MAX_HARMONIC = 30
MIN_CELLS = 16
RETAKE_SHARE = 0.01
"""A change in less of the image than this never asks for a retake."""
ECHO_SHARE = 0.01
"""A fault's model leaves traces in the others, of up to this share of its energy."""
LEFT_BY_CORRECTION = 0.2
CORRECT_FROM = 0.3
"""Of the limit for a finding; a smaller fault is left alone."""


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    spectrum: tuple[float, ...] = ()
    spoiled: list[int] = field(default_factory=list)
    """Places in the stack."""
    gains: dict[int, float] = field(default_factory=dict)
    shifts_px: dict[int, tuple[float, float]] = field(default_factory=dict)
    """By place, what can be undone; empty if that is too little to matter."""
    undone_dolp: float = 0.0
    """The largest false DoLP that those would undo."""
    lasting: list[Finding] = field(default_factory=list)
    """The findings that no correction removes."""

    @property
    def undone_codes(self) -> set[str]:
        """The faults that the spoiled frames, gains and shifts stand for."""
        corrections = {
            "repeated-frames": self.spoiled,
            "spoiled-frames": self.spoiled,
            "drift": self.gains,
            "wander": self.shifts_px,
        }
        return {code for code, correction in corrections.items() if correction}


def _frames_text(places: Sequence[int], maps: Maps) -> str:
    names, angles_deg = maps.info.frame_names, maps.info.angles_deg
    shown = ", ".join(names[p] if names else f"{round(angles_deg[p], 1):g}°" for p in places[:4])
    return f"{counted(len(places), 'frame')} ({shown}{', …' * (len(places) > 4)})"


def _hidden_part(scatter: np.ndarray) -> tuple[float, bool]:
    """The likely size at twice the angle of a (T, k) course; and whether it is a slow one."""
    size = float(np.sqrt(np.square(scatter).sum(1).mean()))
    steps = float(np.sqrt(np.square(np.diff(scatter, axis=0)).sum(1).mean()))
    slow = steps < 0.7 * size
    return size * (1.5 if slow else 2 / np.sqrt(len(scatter))), slow


class _Examiner:
    def __init__(self, digest: Digest, maps: Maps, least_dolp: float) -> None:
        self.digest, self.maps, self.result = digest, maps, Examination()
        yardstick = Yardstick.of(maps, digest.whole_numbers)
        self.yardstick = replace(yardstick, limit_dolp=max(yardstick.limit_dolp, least_dolp))
        self.count = len(maps.info.angles_deg)
        self.lamp_dolp = self.motion_dolp = 0.0
        """The false DoLP that the result's gains and shifts would undo."""

    def report(
        self,
        code: str,
        what: str,
        false_dolp: float,
        remedy: str,
        where: str = "",
        box: Box | None = None,
        lasting: bool = False,
        may_retake: bool = True,
    ) -> None:
        if self.yardstick.matters(false_dolp):
            message = f"{what}. {self.yardstick.harm_text(false_dolp, where)}"
            severity = self.yardstick.severity(false_dolp) if may_retake else "check"
            self.result.findings.append(
                Finding(code=code, severity=severity, message=message, remedy=remedy, region=box)
            )
            self.result.lasting += self.result.findings[-1:] * lasting

    def places(self, frames: Sequence[int]) -> list[int]:
        """The repeated angle is not fitted, so what spoils it alone does no harm."""
        return [place for index in frames if (place := self.digest.places[index]) < self.count]

    def sort_out(self) -> list[int]:
        """Report the frames that do not belong, and return the others."""
        copies = find_copies(self.digest, self.yardstick.levels_dn[1])
        frames = [index for index in range(len(self.digest.places)) if index not in copies]
        if places := self.places(copies):
            finding = Finding(
                code="repeated-frames",
                severity="retake" if len(places) > 0.1 * self.count else "check",
                message=f"{_frames_text(places, self.maps)}: an exact copy of an earlier frame, "
                "which shows another angle.",
                remedy="Check the trigger, or the files.",
            )
            self.result.findings.append(finding)
        spoiled = find_spoiled(self.digest, frames, self.yardstick)
        self._report_spoiled(spoiled)
        frames = [index for index in frames if index not in spoiled.frames]
        fitted_deg = [self.maps.info.angles_deg[place] for place in self.places(frames)]
        if count_orientations(fitted_deg) < 3:
            return []
        self.result.spoiled = sorted(self.places([*copies, *spoiled.frames]))
        return frames

    def _report_spoiled(self, spoiled: Spoiled) -> None:
        if not (places := self.places(spoiled.frames)):
            return
        frames, where = _frames_text(places, self.maps), place_text(spoiled.box)
        if len(places) > 3 and places[-1] - places[0] < 1.5 * len(places) and spoiled.box:
            code, what = "moved", f"Something moved or cast a shadow {where} during {frames}"
        else:
            code, what = "spoiled-frames", f"Spoiled {where}: {frames}"
        remedy = "Keep hands, shadows and flashes away."
        harm = max(spoiled.false_dolp, 1.01 * self.yardstick.limit_dolp)
        self.report(code, what, harm, remedy, "there" * bool(spoiled.box), spoiled.box)

    def judge_polarizer(self, frames: Sequence[int]) -> None:
        """The fit's own check needs eight angles, and takes a drifting lamp for polarization."""
        if any(finding.code in ("unpolarized", "misfit") for finding in self.maps.info.findings):
            return  # frames that are out of order change, but follow no polarizer's curve
        cells_dn = np.stack([self.digest.means[index] for index in frames])
        angles_deg = [self.digest.angles_deg[index] for index in frames]
        if is_unmodulated(cells_dn, angles_deg, self.yardstick.levels_dn):
            self.result.findings.append(UNPOLARIZED)

    def judge_whole(self, curves: Curves, whole: WholeFaults) -> None:
        trends = whole.lamp, whole.motion, whole.slip, whole.bend
        echo = ECHO_SHARE * max(*(t.energy for t in trends if t.significant), *whole.scatter_energy)
        scatter = whole.scatter * (whole.scatter_energy > echo)
        self._judge_lamp(curves, whole.lamp, scatter[:, [GAIN]], echo)
        self._judge_motion(curves, whole.motion, scatter[:, [RIGHT, DOWN]], echo)
        if len(curves.places) >= MIN_FRAMES:
            least = max(echo, SLIP_ECHO * whole.motion.energy)
            turns = scatter[:, [TURN]] * (whole.scatter_energy[TURN] > least)
            self._judge_turning(curves, whole.slip, turns, least)
        if (bend := whole.bend).significant and bend.energy > echo:
            what = (
                f"The response is not linear: it follows a power of about {1 + bend.size:.2f}"
                if bend.name == "gamma"
                else f"The response is not linear: it bends by {bend.size:+.1%} at white"
            )
            remedy = "Switch off the camera's gamma and tone curves, or expose less."
            harm = strongest(curves.false_dolp(bend.change))
            self.report("non-linear", what, harm, remedy, "where it is strongest", lasting=True)

    def _correctable(self, curves: Curves, false_dolp: float) -> bool:
        enough_frames = len(curves.places) >= MIN_FRAMES
        return enough_frames and self.yardstick.matters(false_dolp / CORRECT_FROM)

    def _judge_lamp(self, curves: Curves, lamp: Trend, scatter: np.ndarray, echo: float) -> None:
        course = lamp.amounts[:, GAIN] * lamp.significant
        harm = float(np.median(curves.false_dolp(lamp.change))) * lamp.significant
        if not lamp.significant and scatter.any():
            scatter = scatter + curves.misfit(lamp.amounts[:, [GAIN]])
        hidden, slow = _hidden_part(scatter * np.median(curves.model / curves.level, 1)[:, None])
        has_repeat = curves.places[-1] >= self.count
        identified = has_repeat and self.yardstick.matters(harm)
        # Flicker's false DoLP stays whatever is done, so the scatter is left in the frames.
        if self._correctable(curves, harm) or identified:
            gains, self.lamp_dolp = 1 + course, harm
            self.result.gains = dict(zip(curves.places.tolist(), gains.tolist(), strict=True))
        if self.yardstick.matters(harm) and lamp.energy > echo:
            change = np.ptp(course) / (1 + course[0]) * np.sign(course[-1] - course[0])
            what = f"The light drifted by {change:+.1%} during the sweep"
            if len(course) < MIN_FRAMES and not has_repeat:
                what = f"The frames differ in brightness, as if the light drifted by {change:+.1%}"
            remedy = "Let the lamp warm up, and keep daylight out."
            self.report("drift", what, harm, remedy)
        elif slow:
            what = f"The light drifted up and down by {np.ptp(scatter):.1%} during the sweep"
            self.report("drift", what, hidden, "Keep daylight out, or use the interleaved order.")
        if not slow:
            what = f"The light flickers by {scatter.std():.1%} from frame to frame"
            remedy = "Use a steady lamp, or expose for whole mains periods (sweep.mains_hz)."
            self.report("flicker", what, hidden, remedy, lasting=True)

    def _judge_motion(
        self, curves: Curves, motion: Trend, scatter: np.ndarray, echo: float
    ) -> None:
        course = motion.amounts[:, [RIGHT, DOWN]] * motion.significant
        # An edge may lie in any direction, so on average it feels half of the squared movement.
        per_px = self.yardstick.edge_per_px / np.sqrt(2)
        steady = per_px * float(np.linalg.norm(curves.fit(course)[1:]))
        # Over a full turn a circle fakes polarization only through the curvature of edges.
        swing = per_px * float(np.sqrt(np.square(course).sum(1).mean()))
        steady = max(steady, min(swing, 0.5) * swing)
        hidden = per_px * _hidden_part(scatter)[0]
        if self._correctable(curves, max(steady, hidden * CORRECT_FROM)):
            self.motion_dolp = max(steady, hidden * CORRECT_FROM)
            undone = course + scatter * self.yardstick.matters(hidden)
            shifts = ((right, down) for right, down in undone.tolist())
            self.result.shifts_px = dict(zip(curves.places.tolist(), shifts, strict=True))
        steady *= motion.energy > echo
        size, retake_helps = f"{motion.size:.2g} px", True
        remedy = "Steady the camera and the table."
        if len(course) < MIN_FRAMES:
            what = f"The frames are shifted against each other by about {size}"
            remedy = "Steady the camera, or take more angles, so that correcting can undo it."
        elif hidden > steady:
            what = f"The image shakes by {np.sqrt(np.square(scatter).sum(1).mean()):.2g} px"
        elif "circle" in motion.name:
            retake_helps = False  # the same polarizer would wander again
            what = f"The image wanders round a circle of radius {size} as the polarizer turns"
            remedy = "The polarizer is wedged, or tilted in its mount."
        else:
            what = f"The whole image {'jumped' if motion.name == 'bump' else 'crept'} by {size}"
        self.report(
            "wander", what, max(steady, hidden), remedy, "on edges", may_retake=retake_helps
        )

    def _judge_turning(self, curves: Curves, slip: Trend, scatter: np.ndarray, echo: float) -> None:
        per_rad = 2 * strongest(np.hypot(*curves.coefficients[1:]) / curves.level)
        steady = strongest(curves.false_dolp(slip.change)) * (
            slip.significant and slip.energy > echo
        )
        harm = max(steady, per_rad * _hidden_part(scatter)[0] / 2)
        off_deg = np.degrees(np.ptp(slip.amounts[:, TURN] * bool(steady) + scatter[:, 0]))
        what = f"The polarizer did not turn as the angles say: it is off by up to {off_deg:.2g}°"
        remedy = "Tighten the polarizer in its mount, or check the angles that were given."
        self.report("not-turning", what, harm, remedy, "where it is strongest", lasting=True)

    def keep_what_is_borne_out(
        self, curves: Curves, whole: WholeFaults, change: LocalChange | None
    ) -> None:
        """Drop the gains and shifts that another cause would explain as well."""
        result = self.result
        # A change that no model explains, all over the image, leaks into every frame's brightness
        # and position. Only movement with a model of its own stands out from it.
        unexplained = change is not None and change.box is None
        shifts_px = np.array(list(result.shifts_px.values()))
        if result.shifts_px and (
            (unexplained and not whole.motion.significant)
            or not bears_out_shifts(curves, whole, shifts_px)
        ):
            result.shifts_px = {}
        if result.gains and (
            unexplained or not bears_out_lamp(curves, whole, bool(result.shifts_px))
        ):
            result.gains = {}
        result.undone_dolp = max(
            self.lamp_dolp * bool(result.gains), self.motion_dolp * bool(result.shifts_px)
        )

    def judge_local(self, change: LocalChange | None) -> None:
        if change:
            self.result.findings[:] = [f for f in self.result.findings if f.code != "moved"]
            what = f"Something moved or cast a shadow {place_text(change.box)} during the sweep"
            remedy = "Fasten the objects, keep shadows and draughts away, and retake it."
            self.report(
                "moved",
                what,
                change.false_dolp,
                remedy,
                "there",
                change.box,
                True,
                change.share > RETAKE_SHARE,
            )


def _spectrum(curves: Curves) -> tuple[float, ...]:
    harmonics = np.arange(1, min(count_orientations(curves.angles_deg) // 2, MAX_HARMONIC) + 1)
    waves = np.exp(2j * np.outer(harmonics, np.radians(curves.angles_deg))).astype(np.complex64)
    amplitudes = np.abs(waves @ (curves.residual / curves.level)) * 2 / len(curves.places)
    return tuple(float(f"{rms:.3g}") for rms in np.sqrt(np.square(amplitudes).mean(1)))


def _too_few_angles(count: int) -> Finding:
    limit = (
        "nothing can be said about drift, movement or spoiled frames"
        if count == 3
        else "only gross faults show, and their causes cannot be told apart"
    )
    return Finding(
        code="few-angles",
        severity="note",
        message=f"{count} angles are too few to tell: {limit}.",
        remedy=f"The checks need {MIN_FRAMES} angles, and are complete from 15.",
    )


def _left_uncorrected(
    examiner: _Examiner, curves: Curves, whole: WholeFaults, before: Examination
) -> list[Finding]:
    """Faults that were found before, were not undone, and still pass the usual limit."""
    codes = {finding.code for finding in before.findings} - before.undone_codes
    codes -= {finding.code for finding in examiner.result.findings}
    if not codes:
        return []
    strict = _Examiner(examiner.digest, examiner.maps, 0)
    strict.judge_whole(curves, whole)
    return [finding for finding in strict.result.findings if finding.code in codes]


def _with_offer(finding: Finding, found: Examination) -> Finding:
    """A finding of the plain fit, which says so if the corrected fit undoes it."""
    if finding.code not in found.undone_codes:
        return finding
    return finding.model_copy(update={"remedy": f"Correcting undoes it. {finding.remedy}"})


def examine(digest: Digest, maps: Maps, before: Examination | None = None) -> Examination:
    """What is wrong with the frames of `digest`, which `maps` were fitted to.

    `before` is what was found before these frames were corrected. The traces of a correction
    would pass for other faults, so those count only if they are large, or were there before.
    """
    if 0 in digest.shape:
        message = "The image is too narrow to check it for drift and movement."
        return Examination([Finding(code="not-examined", severity="note", message=message)])
    examiner = _Examiner(digest, maps, LEFT_BY_CORRECTION * before.undone_dolp if before else 0)
    frames, result = examiner.sort_out(), examiner.result
    if len(frames) > 3:
        examiner.judge_polarizer(frames)
        curves = Curves(digest, frames, *examiner.yardstick.levels_dn)
        if curves.level.size >= MIN_CELLS:
            whole = find_whole_faults(curves)
            examiner.judge_whole(curves, whole)
            change = find_local_change(curves, whole, examiner.yardstick)
            examiner.judge_local(change)
            examiner.keep_what_is_borne_out(curves, whole, change)
            if before:
                result.findings += _left_uncorrected(examiner, curves, whole, before)
            result.spectrum = _spectrum(curves)
        elif maps.valid.any():
            message = "Too little of the image is well exposed to check it for drift and movement."
            result.findings.append(Finding(code="not-examined", severity="note", message=message))
    if before:
        known = {finding.code for finding in before.lasting}
        result.findings = [*before.lasting, *(f for f in result.findings if f.code not in known)]
    else:
        result.findings = [_with_offer(finding, result) for finding in result.findings]
    if examiner.count < MIN_FRAMES:
        result.findings.append(_too_few_angles(examiner.count))
    return result


def with_findings(maps: Maps, found: Examination) -> Maps:
    findings = (*maps.info.findings, *found.findings)
    return maps.with_info(findings=findings, residual_spectrum=found.spectrum)
