"""Examining a sweep: measuring its frames, reporting each fault, and choosing the corrections."""

from dataclasses import dataclass, field, replace

import numpy as np

from ....core.angles import count_orientations
from ....core.findings import Finding
from ....core.maps import Maps
from .binned_stack import MIN_FRAMES, BinnedStack
from .confirmation import Corrections, confirmed_corrections
from .curves import CellCurves
from .fault_limits import GROSS_FALSE_DOLP, FaultLimits
from .faults import FAULT_KINDS, LASTING_KINDS, image_wander
from .measurements import Measurements, compare_detail, measure
from .response import gamma_in_noise, measure_noise_curve, pedestal
from .root_causes import ROOT_CAUSES
from .whole_frame import WholeFrameFaults

MAX_HARMONIC = 30
LEFT_BY_CORRECTION = 0.2
"""The share of a corrected fault's false DoLP that may remain, and pass for another fault."""
MODELLED_SHAKE_PX = 0.3
LEAKING_INTO_NOISE = {"wander", "unexplained", "spoiled-frames", "misfit"}


@dataclass(frozen=True)
class Examination:
    """The findings about a sweep's frames, and what can be corrected in them."""

    findings: list[Finding]
    lasting: list[Finding] = field(default_factory=list)
    """The findings that no correction removes."""
    corrections: Corrections = field(default_factory=Corrections)
    spectrum: tuple[float, ...] = ()
    has_root_cause: bool = False
    """Whether the findings say why the frames are no polarizer's curve at all."""

    def added_to(self, maps: Maps) -> Maps:
        findings = (*maps.info.findings, *self.findings)
        if self.has_root_cause:
            findings = tuple(f for f in findings if f.code not in ("misfit", "unpolarized"))
        elif any(finding.severity == "retake" for finding in self.findings):
            # The fit's own check takes a gross misfit for noise.
            findings = tuple(f for f in findings if f in self.findings or f.code != "unpolarized")
        return maps.with_info(findings=findings, residual_spectrum=self.spectrum)


def examine(
    binned: BinnedStack,
    maps: Maps,
    before: Examination | None = None,
    known: WholeFrameFaults | None = None,
) -> Examination:
    """Find what is wrong with the frames of `binned`, which `maps` were fitted to.

    `before` is what was found before these frames were corrected. The traces of a correction
    would pass for other faults, so those count only if they are large, or were there before.
    """
    if 0 in binned.shape:
        return Examination([_not_examined("The image is too narrow")])
    usual = FaultLimits.of(maps, binned)
    traces_dolp = LEFT_BY_CORRECTION * before.corrections.undone_dolp if before else 0
    limits = replace(usual, limit_dolp=max(usual.limit_dolp, traces_dolp))
    seen = measure(binned, maps.info, limits, known)
    if not before and _needs_detail(seen):
        seen = compare_detail(seen, binned)
    spectrum = _residual_spectrum(seen.whole.curves) if seen.whole else ()
    if cause := next((finding for kind in ROOT_CAUSES if (finding := kind(seen))), None):
        return Examination([cause], spectrum=spectrum, has_root_cause=True)
    found = [(finding, kind) for kind in FAULT_KINDS if (finding := kind(seen))]
    findings, corrections = [finding for finding, _ in found], confirmed_corrections(seen)
    if seen.is_too_poorly_exposed and maps.valid.any():
        findings.append(_not_examined("Too little of the image is well exposed"))
    if before:
        findings = _after_correcting(findings, replace(seen, limits=usual), before)
    else:
        findings = [_with_offer(finding, corrections) for finding in findings]
    codes = {finding.code for finding in (*maps.info.findings, *findings)}
    if not (maps.info.capture_id or codes & LEAKING_INTO_NOISE):
        noise = measure_noise_curve(binned, usual.levels_dn)
        if finding := gamma_in_noise(noise, maps.info) or pedestal(noise, maps.info):
            findings.append(finding)
    if (count := len(maps.info.angles_deg)) < MIN_FRAMES:
        findings.append(_too_few_angles(count))
    lasting = [finding for finding, kind in found if kind in LASTING_KINDS]
    return Examination(findings, lasting, corrections, spectrum)


def _needs_detail(seen: Measurements) -> bool:
    """Whether the frames may have moved in a way that the models cannot undo."""
    if len(seen.info.angles_deg) < MIN_FRAMES or seen.displacement_px:
        return True
    if seen.explanation.unexplained_dolp or len(seen.spoiled.indices) > 1:
        return True
    if (movement := seen.movement) and confirmed_corrections(seen).shifts_px:
        return bool(np.abs(movement.shake_px).max() > MODELLED_SHAKE_PX)
    # Beyond their range, the models put movement down to other faults.
    return image_wander(seen) is not None or seen.explanation.misfit_dolp > GROSS_FALSE_DOLP


def _after_correcting(
    findings: list[Finding], seen: Measurements, before: Examination
) -> list[Finding]:
    """Add the earlier faults that are lasting, or were not undone and pass the usual limit."""
    missing = {finding.code for finding in before.findings} - before.corrections.codes
    missing -= {finding.code for finding in findings}
    again = (kind(seen) for kind in FAULT_KINDS)
    findings = [*findings, *(finding for finding in again if finding and finding.code in missing)]
    known = {finding.code for finding in before.lasting}
    return [*before.lasting, *(finding for finding in findings if finding.code not in known)]


def _with_offer(finding: Finding, corrections: Corrections) -> Finding:
    """A finding of the plain fit, which says so if the corrected fit undoes it."""
    if finding.code not in corrections.codes:
        return finding
    return finding.model_copy(update={"remedy": f"Correcting undoes it. {finding.remedy}"})


def _residual_spectrum(curves: CellCurves) -> tuple[float, ...]:
    harmonics = np.arange(1, min(count_orientations(curves.angles_deg) // 2, MAX_HARMONIC) + 1)
    waves = np.exp(2j * np.outer(harmonics, np.radians(curves.angles_deg))).astype(np.complex64)
    amplitudes = np.abs(waves @ (curves.residual / curves.level)) * 2 / len(curves.indices)
    return tuple(float(f"{rms:.3g}") for rms in np.sqrt(np.square(amplitudes).mean(1)))


def _not_examined(reason: str) -> Finding:
    message = f"{reason} to check it for drift and movement."
    return Finding(code="not-examined", severity="note", message=message)


def _too_few_angles(count: int) -> Finding:
    limit = "only gross faults show, and their causes cannot be told apart"
    if count == 3:
        limit = "nothing can be said about drift or spoiled frames"
    message = f"{count} angles are too few to tell: {limit}."
    remedy = f"The checks need {MIN_FRAMES} angles, and are complete from 15."
    return Finding(code="few-angles", severity="note", message=message, remedy=remedy)
