"""Registering a sweep of the middle camera to a shot, as its ground truth."""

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
from ..display.colours import subsample
from ..polarization import dolp_and_aolp, sum_channels
from ..registration import CellImage, register, warp
from .correction import binned, correct_view
from .filters import blurred
from .shot import reconstruct

MAX_SHIFT = 0.03
"""The largest shift accepted, over the width; a polarizer's plate moves the image far less."""
CHANGED_RATIO = 0.2
CHANGED_SHARE = 0.02
MAX_OFFSET_DEG = 3.0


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
    if calibration:
        findings += _compare_frames(truth, reconstruct(views, calibration, "refined"))
    about = {name: getattr(views.info, name) for name in ("source", "capture_id")}
    about["made_from"] = truth_made_from(sweep.info, calibration)
    return replace(truth, info=sweep.info.model_copy(update=about | {"findings": tuple(findings)}))


def truth_made_from(sweep: StackInfo, calibration: RigCalibration | None) -> dict[str, str]:
    """The ids of the sweep and calibration behind a ground truth, to tell when it is stale."""
    made_from = {"sweep": sweep.capture_id}
    return made_from | {"calibration": calibration.digest} if calibration else made_from


def is_turned(truth: StackInfo) -> bool:
    """Whether a ground truth's AoLP is rotated or mirrored against the rig's own."""
    return any(finding.code == "truth-frame" for finding in truth.findings)


def can_compare_frames(truth: Maps, measured: Maps) -> bool:
    """Whether enough of the scene is polarized for the rig's AoLP to check the truth's."""
    return bool(_polarized_in_both(truth, measured).sum() >= 200)


def _polarized_in_both(truth: Maps, measured: Maps) -> np.ndarray:
    return subsample(truth.valid & measured.valid & (truth.dolp > 0.15) & (measured.dolp > 0.15))


def _compare_frames(truth: Maps, measured: Maps) -> list[Finding]:
    """Check the mount's zero and sense, which are set by hand, against the rig's own AoLP."""
    if not can_compare_frames(truth, measured):
        return []
    usable = _polarized_in_both(truth, measured)
    ours, theirs = (np.exp(2j * subsample(maps.aolp)[usable]) for maps in (truth, measured))
    alike, mirrored = np.mean(ours / theirs), np.mean(ours * theirs)
    offset_deg = float(np.degrees(np.angle(alike))) / 2
    if abs(mirrored) > abs(alike) + 0.05:
        message = "The sweep's AoLP turns the other way than the rig's."
    elif abs(offset_deg) > MAX_OFFSET_DEG:
        message = f"The sweep's AoLP lies {offset_deg:+.1f}° from the rig's."
    else:
        return []
    remedy = (
        "Set mount.zero_deg and mount.clockwise for the polarizer as it sits on the rig. "
        f"A sweep calibration with the right ones repairs this truth. {remedies.GIVE_CALIBRATION}"
    )
    return [Finding(code="truth-frame", severity="check", message=message, remedy=remedy)]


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
