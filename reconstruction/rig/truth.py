"""Registering a sweep of the middle camera to a shot, as its ground truth."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ...core import remedies
from ...core.calibration import RigCalibration
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.frames import dark_level_dn
from ...core.maps import Maps
from ...core.placement import Placement
from ...core.rig import MIDDLE, Views
from ...core.stack import StackInfo
from ..binning import binned
from ..display.colours import subsample
from ..polarization import dolp_and_aolp, sum_channels
from ..registration import CellImage, register, warp
from ..turn_fit import fit_turn
from .correction import correct_view
from .filters import blurred
from .shot import reconstruct

MAX_SHIFT = 0.03
"""The largest shift accepted, over the width; a polarizer's plate moves the image far less."""
CHANGED_RATIO = 0.2
CHANGED_SHARE = 0.02
CELLS_ALONG = 128
LEAST_CELLS = 12
RIG_ERROR = 0.02
"""What the rig's (q, u) may be off by, in a cell and over the whole image."""
MAX_ERROR_DEG = 0.5
_ZERO_NOT_SHOWN = Finding(
    code="truth-frame",
    severity="check",
    message="Too little is polarized for the rig to give the sweep its zero, so the AoLP may be "
    "turned by any angle.",
    remedy="Take it again with a patch of polarizing film where all three cameras see it.",
)
_RIG_NOT_CALIBRATED = Finding(
    code="truth-frame",
    severity="check",
    message="Only a calibrated rig gives the sweep its zero, so the AoLP may be turned.",
    remedy=f"Calibrate the rig. {remedies.GIVE_CALIBRATION}",
)


def register_truth(sweep: Maps, views: Views, calibration: RigCalibration | None) -> Maps:
    """The sweep's maps on the shot's pixels, with the sweep's polarization and the shot's S0."""
    shape = views.images[MIDDLE].shape
    middle = correct_view(views, MIDDLE, calibration or RigCalibration.ideal(shape, 1, 1))
    level, white_dn = sum_channels(middle.colour), views.info.white_dn
    assert white_dn and sweep.residual is not None
    floor_dn = np.float32(3 * dark_level_dn(views.info.black_dn, white_dn))
    placement = _find_placement(level, middle.clipped, sweep, floor_dn)

    def moved(plane: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        return warp(plane, placement.matrix(shape), border=border)

    stokes = np.stack([moved(plane) for plane in sweep.stokes])
    valid = moved(sweep.valid * np.uint8(255), cv2.BORDER_CONSTANT) == 255
    valid &= (middle.clipped == 0) & (level > floor_dn)
    if not valid.any():
        raise InputError(
            "No pixel is well exposed in both the sweep and the shot.", "Take both again."
        )
    # The polarizer is not quite grey; what then remains is vignetting and noise.
    sums = [subsample(colour)[subsample(valid)].sum(0) for colour in (middle.colour, stokes[0])]
    stokes *= sums[0] / np.maximum(sums[1], 1e-6)
    swept = np.maximum(sum_channels(stokes[0]), 1e-3 * floor_dn)
    changed = _changed(level, swept, valid)
    stokes[1:] *= (np.maximum(level, 0) / swept)[..., None]
    stokes[0] = middle.colour
    findings = [*sweep.info.findings, _moved_by(placement, shape)]
    if changed.mean() > CHANGED_SHARE:
        message = f"{changed.mean():.0%} of the image changed between the sweep and the shot."
        remedy = (
            "Those pixels are invalid. Keep scene and light still while removing the polarizer."
        )
        findings.append(Finding(code="changed", severity="check", message=message, remedy=remedy))
    dolp, aolp = dolp_and_aolp(sum_channels(stokes))
    truth = Maps(stokes, dolp, aolp, valid & ~changed, moved(sweep.residual), sweep.info)
    about_zero = _RIG_NOT_CALIBRATED
    if calibration:
        truth, about_zero = _in_rigs_frame(truth, reconstruct(views, calibration, "refined"))
    findings.append(about_zero)
    about = {name: getattr(views.info, name) for name in ("source", "capture_id")}
    about["made_from"] = truth_made_from(sweep.info, calibration)
    return replace(truth, info=sweep.info.model_copy(update=about | {"findings": tuple(findings)}))


def truth_made_from(sweep: StackInfo, calibration: RigCalibration | None) -> dict[str, str]:
    """The ids of the sweep and calibration behind a ground truth, to tell when it is stale."""
    made_from = {"sweep": sweep.capture_id}
    return (
        made_from | {"calibration": calibration.digest, "zero": "rig"} if calibration else made_from
    )


def is_turned(truth: StackInfo) -> bool:
    """Whether a ground truth's AoLP may be rotated or mirrored against the rig's own."""
    return any(finding.code == "truth-frame" for finding in truth.findings)


def has_rigs_zero(truth: StackInfo) -> bool:
    return any(finding.code == "truth-zero" for finding in truth.findings)


def can_compare_frames(truth: Maps, measured: Maps) -> bool:
    """Whether enough of the scene is polarized for the rig's AoLP to check the truth's."""
    return bool(_polarized_in_both(truth, measured).sum() >= 200)


def _polarized_in_both(truth: Maps, measured: Maps) -> np.ndarray:
    return subsample(truth.valid & measured.valid & (truth.dolp > 0.15) & (measured.dolp > 0.15))


def _in_rigs_frame(truth: Maps, measured: Maps) -> tuple[Maps, Finding]:
    """The truth, turned and if need be mirrored onto the rig's own AoLP, and what was done.

    The polarizer is fitted anew for every truth, so no stored zero can hold for it.
    """
    valid = (truth.valid & measured.valid).astype(np.float32)
    size = tuple(max(round(CELLS_ALONG * side / valid.shape[1]), 1) for side in valid.shape[::-1])
    whole = cv2.resize(valid, size, interpolation=cv2.INTER_AREA) > 0.9

    def cells(maps: Maps) -> np.ndarray:
        s0, s1, s2 = (
            cv2.resize(plane * valid, size, interpolation=cv2.INTER_AREA)[whole]
            for plane in sum_channels(maps.stokes)
        )
        return (s1 + 1j * s2) / np.maximum(s0, 1e-6)

    ours, theirs = cells(truth), cells(measured)
    polarized = np.minimum(np.abs(ours), np.abs(theirs)) > 4 * RIG_ERROR
    if np.count_nonzero(polarized) < LEAST_CELLS:
        return truth, _ZERO_NOT_SHOWN
    variance = np.full(len(ours), RIG_ERROR**2)
    (alike, alike_fits), (mirrored, mirrored_fits) = (
        fit_turn(way, theirs, variance, RIG_ERROR, polarized) for way in (ours, ours.conj())
    )
    is_mirrored = mirrored.misfit < 0.8 * alike.misfit
    turn, fits = (mirrored, mirrored_fits) if is_mirrored else (alike, alike_fits)
    if fits < 0.5 or turn.error_deg > MAX_ERROR_DEG:
        return truth, _ZERO_NOT_SHOWN
    stokes, double_rad = truth.stokes, math.radians(2 * turn.deg)
    s1, s2 = stokes[1].copy(), -stokes[2] if is_mirrored else stokes[2].copy()
    stokes[1] = math.cos(double_rad) * s1 - math.sin(double_rad) * s2
    stokes[2] = math.sin(double_rad) * s1 + math.cos(double_rad) * s2
    dolp, aolp = dolp_and_aolp(sum_channels(stokes))
    message = (
        f"The sweep's AoLP was {'mirrored and ' if is_mirrored else ''}turned by {turn.deg:+.2f}° "
        f"± {turn.error_deg:.2f}°, onto the rig's."
    )
    note = Finding(code="truth-zero", severity="note", message=message)
    return replace(truth, stokes=stokes, dolp=dolp, aolp=aolp), note


def _find_placement(
    shot: np.ndarray, clipped: np.ndarray, sweep: Maps, floor_dn: np.float32
) -> Placement:
    """Where the sweep's image, taken through the glass, lies from the shot's (H, W) level."""
    cell_px, swept = max(round(shot.shape[1] / 1024), 1), sum_channels(sweep.stokes[0])
    # A dark pixel has no DoLP, but a dark ground gives the outline of what lies on it.
    unmeasured = ~sweep.valid & (swept > 4 * floor_dn)
    reference, moved = (
        CellImage(
            np.maximum(binned(level, cell_px), 0) + floor_dn,
            binned(unusable.astype(np.float32), cell_px),
        )
        for level, unusable in ((shot, clipped), (swept, unmeasured))
    )
    found = register(reference, moved, shot.shape, cell_px)
    if found is None or np.hypot(*found[:2]) > MAX_SHIFT * shot.shape[1] + cell_px:
        raise InputError(
            "The sweep and the shot do not show the same scene from the same place.",
            "Take both again, and leave the rig and the scene as they are in between.",
        )
    return found


def _changed(level: np.ndarray, swept: np.ndarray, valid: np.ndarray) -> np.ndarray:
    ratio = np.log(np.maximum(blurred(level, 2), 1e-6) / blurred(swept, 2)) * valid
    broad = cv2.medianBlur(cv2.resize(ratio, (24, 18), interpolation=cv2.INTER_AREA), 5)
    return np.abs(ratio - cv2.resize(broad, level.shape[::-1])) * valid > CHANGED_RATIO


def _moved_by(placement: Placement, shape: tuple[int, ...]) -> Finding:
    reach_px = placement.reach_px(shape)
    message = f"The polarizer moved the image by up to {reach_px:.1f} px, which was undone."
    return Finding(code="registered", severity="note", message=message)
