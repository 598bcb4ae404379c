"""Findings about a shot's match, its levels and its calibration."""

import numpy as np

from ....core.calibration import RigCalibration
from ....core.findings import Finding
from ....core.rig import ROLES
from ...display.colours import subsample
from ..estimate import Estimate
from ..geometry import RigGeometry
from ..stereo.disparity_range import CLEAR_SHARE, DisparityRange

NEAR_DISPARITY = 0.16
"""The largest disparity past the views' best overlap, over the width. For a nearer subject, a third
of the image is seen by only one side."""


def _check(code: str, message: str, remedy: str) -> list[Finding]:
    return [Finding(code=code, severity="check", message=message, remedy=remedy)]


def assess_calibration(calibration: RigCalibration) -> list[Finding]:
    parts = {
        "flat field": "flat",
        "colour matrix": "colour_matrix",
        "analyzer angle": "analyzer_deg",
    }
    if any(camera.dark_dn for camera in calibration.cameras):
        parts["dark level"] = "dark_dn"
    missing = []
    for name, part in parts.items():
        lacking = [
            role
            for role, camera in zip(ROLES, calibration.cameras, strict=True)
            if getattr(camera, part) is None and (role, part) != ("middle", "analyzer_deg")
        ]
        if lacking:
            missing.append(f"{name} ({', '.join(lacking)})")
    if not missing:
        return []
    message = (
        f"The calibration has no {' and no '.join(missing)}, so differences between the cameras "
        "show as polarization."
    )
    return _check("calibration-incomplete", message, "Finish the calibration.")


def assess_range(extent: DisparityRange, geometry: RigGeometry) -> list[Finding]:
    width_px = geometry.shape[1]
    if extent.nearest > (limit := geometry.converging_px / width_px + NEAR_DISPARITY):
        nearest_m, least_m = (
            geometry.disparity_px_m / (share * width_px) for share in (extent.nearest, limit)
        )
        return _check(
            "too-near",
            f"The subject is too near: at {nearest_m:.2f} m, the cameras see it from different "
            "sides, and much of it is hidden from one.",
            f"Move it back to {least_m:.2f} m or more.",
        )
    if extent.clear_share < CLEAR_SHARE:
        return _check(
            "poor-match",
            f"The views match clearly over only {extent.clear_share:.0%} of the image.",
            "Unless the scene is featureless, the subject is too near, a camera has moved since "
            "the calibration, or the views are not of one shot.",
        )
    return []


def assess_supplied(share: float) -> list[Finding]:
    message = f"The disparity map contradicts {share:.0%} of the clear matches between the views."
    remedy = "Give disparity, not depth: in these views' pixels, from the middle to the right."
    return _check("poor-match", message, remedy) if share > 0.5 else []


def assess_levels(estimate: Estimate, shares: list[np.ndarray]) -> list[Finding]:
    """Report a median DoLP well over 1. `shares` are the measured q and u."""
    q, u = (subsample(share)[..., 0] for share in shares)
    seen = ~(subsample(estimate.aligned[0].unseen) | subsample(estimate.aligned[1].unseen))
    if not seen.any() or np.median(np.hypot(q, u)[seen]) < 1.08:
        return []
    left, right = (
        (1 + np.median(subsample(side.contrast)[..., 0][seen])) / 2 for side in estimate.aligned
    )
    finding = Finding(
        code="levels",
        severity="retake",
        message=f"The side views read {left:.2f} and {right:.2f} of the middle one, which no light "
        "can give: DoLP is meaningless.",
        remedy="On unpolarized light each must read 0.5. Halve views that are as bright as the "
        "middle one; on the rig, check the polarizers, or calibrate the colours again.",
    )
    return [finding]
