"""Shots of random scenes, each with its truth, through rigs that differ as real ones do."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.bayer import cell_channels
from ..core.calibration import RigCalibration
from ..core.capture import Simulation
from ..core.frames import Exposure, clip_level_dn, dark_level_dn
from ..core.maps import Maps
from ..core.rig import MIDDLE, NOMINAL_ANALYZERS_DEG, SIDES, Views
from ..core.stack import StackInfo
from ..drivers.simulated.rig import SHOT_FORMAT, SimulatedRig
from ..drivers.simulated.studio.camera import photograph
from ..drivers.simulated.studio.layout import Studio, arrange_studio
from ..reconstruction.polarization import dolp_and_aolp, sum_channels

WHITE_DN = 4095
WIDTHS_PX = (320, 320, 400, 480)
BENCH_EVERY = 20
"""Every so many seeds show the simulated rig's own scene, with its lenses and mosaics."""
Photographer = Callable[[Studio, np.ndarray, np.ndarray, tuple[int, int], float], np.ndarray]


@dataclass(frozen=True)
class TrueShot:
    views: Views
    calibration: RigCalibration
    truth: Maps


def make_scene(
    seed: int, width_px: int | None = None, photographer: Photographer = photograph
) -> TrueShot:
    if seed % BENCH_EVERY == BENCH_EVERY - 1 and photographer is photograph:
        return bench_shot(seed, width_px or 480)
    return studio_shot(seed, width_px, photographer=photographer)


def bench_shot(seed: int, width_px: int) -> TrueShot:
    world = SimulatedRig(Simulation(seed=seed, size_px=width_px), build=seed)
    truth = world.truth(Exposure(exposure_us=1000))
    scale = 0.85 * SHOT_FORMAT.range_dn / np.percentile(truth.s0_dn, 99.5)
    exposures = [Exposure(exposure_us=1000 * scale * more) for more in (1.8, 1, 1.8)]
    images = tuple(world.expose(index, world.whole, exposures[index]) for index in range(3))
    info = StackInfo(angles_deg=(), simulated=True, **dict(SHOT_FORMAT))
    shares = [1, truth.dolp * np.cos(2 * truth.aolp), truth.dolp * np.sin(2 * truth.aolp)]
    stokes = np.stack([truth.s0_dn * scale * np.expand_dims(share, -1) for share in shares])
    views = Views(images, info, tuple(exposure.exposure_us for exposure in exposures))
    return TrueShot(views, world.calibration(), _truth(stokes.astype(np.float32), info))


def studio_shot(
    seed: int,
    width_px: int | None = None,
    baseline_m: float | None = None,
    photographer: Photographer = photograph,
) -> TrueShot:
    """Two rigs in five have analyzers askew, and are calibrated a little wrongly."""
    studio, random = arrange_studio(seed), np.random.default_rng((seed, 9))
    drawn_px, drawn_m = int(random.choice(WIDTHS_PX)), random.uniform(0.034, 0.046)
    width_px, baseline_m = width_px or drawn_px, baseline_m or drawn_m
    shape = width_px * 3 // 8 * 2, width_px
    # A narrow view is a part of what a large sensor sees.
    field_deg = random.uniform(20, 36) if random.random() < 0.2 else random.uniform(34, 52)
    focal_px = width_px / 2 / np.tan(np.radians(field_deg / 2))
    flawed = random.random() < 0.4
    ideal = RigCalibration.ideal(shape, focal_px, baseline_m)
    cameras, seen, stokes = list(ideal.cameras), [], np.empty(0)
    for index, nominal_deg in enumerate(NOMINAL_ANALYZERS_DEG):
        eye = studio.eye + (index - MIDDLE) * baseline_m * studio.axes[0]
        turn, _ = cv2.Rodrigues(flawed * (index in SIDES) * random.normal(0, 0.08 / focal_px, 3))
        xx, yy, xy = photographer(studio, eye, turn @ studio.axes, shape, focal_px)
        if nominal_deg is None:
            stokes = np.stack([xx + yy, xx - yy, 2 * xy])
            seen.append(stokes[0])
            continue
        angle_deg = nominal_deg + flawed * random.uniform(-5, 5)
        leak = flawed * random.uniform(0, 0.02)
        x, y = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
        along = x * x * xx + y * y * yy + 2 * x * y * xy
        gain = (1 + flawed * random.normal(0, 0.003, 3)) / (1 + leak)
        seen.append(gain * (along + leak * (xx + yy - along)))
        stated = {"analyzer_deg": angle_deg + flawed * random.normal(0, 0.2)}
        stated["efficiency"] = (1 - leak) / (1 + leak)
        cameras[index] = cameras[index].model_copy(update=stated)
    dn_per_light = random.uniform(0.65, 1) * WHITE_DN / np.percentile(stokes[0], 99.5)
    bayer = "RGGB" if random.random() < 0.1 else None
    info = StackInfo(angles_deg=(), bayer=bayer, white_dn=WHITE_DN, simulated=True)
    noise = random.uniform(0, 0.014), random.uniform(0, 0.5) ** 2
    images = tuple(_read_out(light * dn_per_light, *noise, info, random) for light in seen)
    calibration = ideal.model_copy(update={"cameras": tuple(cameras)})
    truth = _truth((stokes * dn_per_light).astype(np.float32), info)
    return TrueShot(Views(images, info), calibration, truth)


def _read_out(
    counts: np.ndarray,
    grain: float,
    dn_per_electron: float,
    info: StackInfo,
    random: np.random.Generator,
) -> np.ndarray:
    """`grain` is noise in proportion to the light, mostly shared by the colours."""
    shared, own = (random.standard_normal((*counts.shape[:2], n), np.float32) for n in (1, 3))
    spread = np.sqrt(np.maximum(counts, 0) * dn_per_electron + (0.6 * grain * counts) ** 2)
    counts = counts * (1 + grain * shared) + spread * own
    if info.bayer:
        colour, counts = counts, np.empty(counts.shape[:2])
        for (y, x), channel in np.ndenumerate(cell_channels(info.bayer)):
            counts[y::2, x::2] = colour[y::2, x::2, channel]
    return counts.round().clip(0, WHITE_DN).astype(np.uint16)


def _truth(stokes: np.ndarray, info: StackInfo) -> Maps:
    assert info.white_dn
    summed = sum_channels(stokes)
    valid = summed[0] > 3 * dark_level_dn(info.black_dn, info.white_dn)
    valid &= stokes[0].max(-1) < clip_level_dn(info.white_dn) - info.black_dn
    return Maps(stokes, *dolp_and_aolp(summed), valid, None, info)
