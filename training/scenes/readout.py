"""Turning the light that reaches three cameras into a shot, with a real rig's flaws."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.bayer import cell_channels
from ...core.calibration import CameraCalibration, RigCalibration
from ...core.frames import clip_level_dn, dark_level_dn
from ...core.maps import Maps
from ...core.rig import MIDDLE, NOMINAL_ANALYZERS_DEG, SIDES, Views
from ...core.stack import StackInfo
from ...reconstruction.polarization import dolp_and_aolp, sum_channels

WHITE_DN = 4095


@dataclass(frozen=True)
class ShotWithTruth:
    views: Views
    calibration: RigCalibration
    truth: Maps


def posed(camera: CameraCalibration, right_m: float, turn: np.ndarray) -> CameraCalibration:
    rotation = tuple(map(tuple, turn.tolist()))
    return camera.model_copy(update={"position_m": (right_m, 0, 0), "rotation": rotation})


def read_out_shot(
    lights: Sequence[np.ndarray],
    calibration: RigCalibration,
    random: np.random.Generator,
    real_share: float,
) -> ShotWithTruth:
    """Simulate a shot from each camera's (3, H, W, 3) Stokes image, in any unit.

    `real_share` is the chance of a lens's blur, photon noise and, mostly, a mosaic; otherwise the
    views are as sharp and grainy as a path tracer's. Two rigs in five have analyzers askew, are
    focused unequally, and are calibrated a little wrongly.
    """
    is_real, flawed = random.random() < real_share, random.random() < 0.4
    blur_px = is_real * random.uniform(0.45, 1.0)
    stokes, seen, cameras = through_lens(lights[MIDDLE], blur_px), {}, list(calibration.cameras)
    for side in SIDES:
        light = through_lens(lights[side], blur_px * (1 + flawed * random.uniform(-0.12, 0.15)))
        angle_deg = (NOMINAL_ANALYZERS_DEG[side] or 0) + flawed * random.uniform(-5, 5)
        efficiency, double = 1 - flawed * random.uniform(0, 0.04), 2 * np.radians(angle_deg)
        passed = light[0] + efficiency * (np.cos(double) * light[1] + np.sin(double) * light[2])
        seen[side] = passed / 2 * (1 + flawed * random.normal(0, 0.003, 3))
        stated = {"analyzer_deg": angle_deg + flawed * random.normal(0, 0.2)}
        cameras[side] = cameras[side].model_copy(update=stated | {"efficiency": efficiency})
    seen[MIDDLE] = stokes[0]
    filled = random.uniform(0.3 if is_real else 0.65, 1)
    dn_per_light = filled * WHITE_DN / np.percentile(stokes[0], 99.5)
    bayer = "RGGB" if is_real and random.random() < 0.8 else None
    info = StackInfo(bayer=bayer, white_dn=WHITE_DN, simulated=True)
    noise = random.uniform(0, 0.014), random.uniform(0, 0.5) ** 2
    if is_real:
        noise = 0, float(np.exp(random.normal(np.log(0.4), 0.8)))
    images = tuple(read_out(seen[n] * dn_per_light, *noise, info, random) for n in range(3))
    return ShotWithTruth(
        Views(images, info),
        calibration.model_copy(update={"cameras": tuple(cameras)}),
        truth_of((stokes * dn_per_light).astype(np.float32), info),
    )


def through_lens(stokes: np.ndarray, blur_px: float) -> np.ndarray:
    if not blur_px:
        return stokes
    return np.stack([cv2.GaussianBlur(plane, (0, 0), blur_px) for plane in stokes])


def read_out(
    counts: np.ndarray,
    grain: float,
    dn_per_electron: float,
    info: StackInfo,
    random: np.random.Generator,
) -> np.ndarray:
    """`grain` is noise in proportion to the light, mostly shared by the colours."""
    shared, own = (random.standard_normal((*counts.shape[:2], n), np.float32) for n in (1, 3))
    photons = (np.maximum(counts, 0) + 5 * dn_per_electron) * dn_per_electron
    counts = counts * (1 + grain * shared) + np.sqrt(photons + (0.6 * grain * counts) ** 2) * own
    if info.bayer:
        colour, counts = counts, np.empty(counts.shape[:2])
        for (y, x), channel in np.ndenumerate(cell_channels(info.bayer)):
            counts[y::2, x::2] = colour[y::2, x::2, channel]
    return counts.round().clip(0, WHITE_DN).astype(np.uint16)


def truth_of(stokes: np.ndarray, info: StackInfo) -> Maps:
    assert info.white_dn
    summed = sum_channels(stokes)
    valid = summed[0] > 3 * dark_level_dn(info.black_dn, info.white_dn)
    valid &= stokes[0].max(-1) < clip_level_dn(info.white_dn) - info.black_dn
    return Maps(stokes, *dolp_and_aolp(summed), valid, None, info)
