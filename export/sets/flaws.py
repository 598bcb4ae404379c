"""Which findings keep an unreviewed capture out of a set, and whether its zero is known."""

from collections.abc import Iterable

from ...core.calibration import RigCalibration, SweepCalibration
from ...core.findings import Finding
from ...core.maps import Maps
from ...core.rig import SIDES
from ...core.stack import StackInfo
from ...reconstruction.rig.truth import can_compare_frames, has_rigs_zero, is_turned
from .layouts import LAYOUTS
from .manifest import names_a_zero

HARMLESS_CODES = frozenset({"darkness", "unfamiliar-rig"})
"""Findings that leave input and target true to the scene. Any other, known or not, is a flaw."""


def flaws_among(findings: Iterable[Finding], layout: str) -> tuple[Finding, ...]:
    """The findings that make a sample untrue. One that was corrected is no longer a finding."""
    tolerated = HARMLESS_CODES | LAYOUTS[layout].tolerated_findings
    return tuple(
        finding
        for finding in findings
        if finding.severity == "retake"
        or (finding.severity == "check" and finding.code not in tolerated)
    )


def has_measured_zero(info: StackInfo, calibrations: Iterable[SweepCalibration]) -> bool:
    """Whether a sweep's AoLP counts from the image's rows. `calibrations` may hold its own."""
    if any(finding.code.startswith("zero-") for finding in info.findings):
        return False
    for used in calibrations:
        if used.calibration_id == info.calibration:
            # One that ended after its dark or floor step still has the default zero.
            return used.zero_deg != 0 or (used.black_dn is None and used.dolp_floor is None)
    return names_a_zero(info.calibration)


def shot_has_measured_zero(
    rig: RigCalibration, prior: Maps, truth: Maps | None, calibrations: Iterable[SweepCalibration]
) -> bool:
    """Whether the rig's analyzers were measured, and a truth's zero was measured or agrees."""
    if any(rig.cameras[side].analyzer_deg is None for side in SIDES):
        return False
    if truth is None or has_rigs_zero(truth.info):
        return True
    if is_turned(truth.info):
        return False
    return has_measured_zero(truth.info, calibrations) or can_compare_frames(truth, prior)
