"""Findings with fixed limits, from a fit's angles, levels and masks rather than its frames."""

from collections.abc import Sequence

import numpy as np

from ....core.findings import Box, Finding, box_window

NOISE_FACTOR_LIMIT = 3.0
CLIPPED_SHARE_CHECK = 0.01
CLIPPED_SHARE_RETAKE = 0.25
DARK_SHARE_CHECK = 0.5
DARK_SHARE_RETAKE = 0.98
RESIDUAL_CHECK = 0.12
NOISE_SIGMAS = 4.5
UNPOLARIZED = Finding(
    code="unpolarized",
    severity="check",
    message="Nothing in the image is polarized above the noise, as if the polarizer were missing.",
    remedy="Check that the polarizer is fitted, and that it turns with the mount.",
)


def assess_angles(angles_deg: Sequence[float]) -> list[Finding]:
    double = 2 * np.radians(angles_deg)
    covariance = np.cov([np.cos(double), np.sin(double)], bias=True)
    # Evenly spread angles give a covariance of ½ in every direction.
    factor = float(np.sqrt(0.5 / max(np.linalg.eigvalsh(covariance)[0], 1e-18)))
    if factor < NOISE_FACTOR_LIMIT:
        return []
    message = (
        "The angles cover the half turn so unevenly that noise in S1 and S2 is up to "
        f"{factor:.0f} times that of as many evenly spread ones."
    )
    remedy = "Spread the angles over 180°, and check that they are in degrees."
    return [Finding(code="narrow-angles", severity="check", message=message, remedy=remedy)]


def assess_masks(
    clipped: np.ndarray, dark: np.ndarray, where: str, area: Box | None = None
) -> list[Finding]:
    """With a metering `area`, only that part of the image can spoil the verdict."""
    findings, window = [], box_window(area, clipped.shape)
    outside = (np.count_nonzero(clipped) - np.count_nonzero(clipped[window])) / clipped.size
    if outside > CLIPPED_SHARE_CHECK:
        message = f"{outside:.1%} of the pixels clip outside the metered area, and are invalid."
        findings.append(Finding(code="clipping", severity="note", message=message))
    clipped, dark = clipped[window], dark[window]
    pixels = "metered area's pixels" if area else "pixels"
    clipped_share = np.count_nonzero(clipped) / clipped.size
    if clipped_share > CLIPPED_SHARE_CHECK:
        severity = "retake" if clipped_share > CLIPPED_SHARE_RETAKE else "check"
        message = f"{clipped_share:.1%} of the {pixels} clip {where}, and are invalid."
        remedy = "Shorten the exposure, or let it be metered."
        findings.append(Finding(code="clipping", severity=severity, message=message, remedy=remedy))
    dark_share = np.count_nonzero(dark & ~clipped) / dark.size
    if dark_share > DARK_SHARE_CHECK:
        severity = "retake" if dark_share > DARK_SHARE_RETAKE else "check"
        message = f"{dark_share:.0%} of the {pixels} are too dark to measure."
        remedy = "Unless that is background, add light or lengthen the exposure."
        findings.append(Finding(code="darkness", severity=severity, message=message, remedy=remedy))
    return findings


def assess_fit(dolp: np.ndarray, residual: np.ndarray, angle_count: int) -> list[Finding]:
    """Findings about the whole image, from the (n,) DoLP and residual of some valid pixels."""
    if not residual.size:
        return []
    if (typical := float(np.median(residual))) > RESIDUAL_CHECK:
        message = (
            "The frames do not follow a polarizer's curve: the median pixel is off by "
            f"{typical:.0%} of its level."
        )
        remedy = "Check the angles and their order, and that neither scene nor light moved."
        return [Finding(code="misfit", severity="check", message=message, remedy=remedy)]
    noise = residual * np.sqrt(2 / angle_count)
    if angle_count >= 8 and np.mean(dolp >= NOISE_SIGMAS * noise) < 0.001:
        return [UNPOLARIZED]
    return []
