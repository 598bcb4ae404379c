"""The record of the corrections in the maps: their amounts, and a note in words."""

import math

from ....core.findings import Finding
from ....core.maps import Maps
from ....core.wording import counted
from .fault_limits import two_digits


def with_corrections(maps: Maps, applied: dict[str, float]) -> Maps:
    """The maps, with `applied` in place of any earlier record."""
    done = []
    if reach_px := applied.get("movement_px"):
        done.append(f"frames moved back by up to {two_digits(reach_px)} px")
    if lamp_range := applied.get("lamp_range"):
        done.append(f"{lamp_range:.1%} of change in the light removed")
    if left_out := applied.get("frames_left_out"):
        done.append(f"{counted(int(left_out), 'frame')} left out")
    if refitted := applied.get("clipped_values_refitted"):
        done.append(f"{int(refitted):,} partly clipped raw values fitted from their good samples")
    if done and (span_deg := applied.get("angle_error_span_deg")):  # alone, these are routine
        done.append(f"{span_deg:.2g}° of error in the mount's angles removed")
    if done and (drift_dn := applied.get("black_drift_dn")):
        done.append(f"{two_digits(drift_dn)} counts of drift in the black level removed")
    if shift_px := math.hypot(applied.get("rgb_right_px", 0), applied.get("rgb_down_px", 0)):
        done.append(f"the RGB frame moved back by {shift_px:.2g} px")
    findings = [finding for finding in maps.info.findings if finding.code != "corrected"]
    if done:
        message = f"Corrected: {'; '.join(done)}."
        frames = maps.info.frames_left_out
        findings.append(Finding(code="corrected", severity="note", message=message, frames=frames))
    rounded = {name: round(amount, 5) for name, amount in applied.items()}
    return maps.with_info(corrections=rounded, findings=tuple(findings))
