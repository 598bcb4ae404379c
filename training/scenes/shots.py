"""Shots of random scenes, each with its truth, through rigs that differ as real ones do."""

from collections.abc import Callable

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...core.capture import Simulation
from ...core.frames import Exposure
from ...core.rig import Views
from ...core.stack import StackInfo
from ...drivers.simulated.rig import SHOT_FORMAT, SimulatedRig
from ...drivers.simulated.studio.camera import photograph
from ...drivers.simulated.studio.layout import Studio, arrange_studio
from .fields import StokesField, make_field, with_fine_polarization
from .readout import ShotWithTruth, posed, read_out_shot, truth_of
from .staging import stage

WIDTHS_PX = (320, 320, 400, 480)
STAGED_WIDTH_PX = 384
BENCH_EVERY = 20
"""One seed in this many shows the simulated rig's own scene, with its lenses and mosaics."""
FINE_SHARE = 0.4
FLAT_PICTURE_SHARE = 0.1
"""The fraction of fields that are flat pictures of a tabletop, so that shape misleads."""
Photographer = Callable[[Studio, np.ndarray, np.ndarray, tuple[int, int], float], np.ndarray]


def make_scene(
    seed: int, width_px: int | None = None, photographer: Photographer = photograph
) -> ShotWithTruth:
    """Odd seeds give tabletops, and even ones staged fields. Mitsuba gives only tabletops."""
    if photographer is photograph and seed % 2 == 0:
        return staged_shot(seed, width_px or STAGED_WIDTH_PX)
    if photographer is photograph and seed % BENCH_EVERY == BENCH_EVERY - 1:
        return bench_shot(seed, width_px or 480)
    return studio_shot(seed, width_px, photographer=photographer)


def staged_shot(seed: int, width_px: int, magnification: int = 1) -> ShotWithTruth:
    """A shot of a generated field, as if cut from one `magnification` times the working size.

    With magnification, textures may be coarser, and an error of calibration is more pixels.
    """
    random, shape = np.random.default_rng((seed, 10)), field_shape(width_px)
    misaim_px = magnification * random.choice((0.0, 0.02, 0.06, 0.2), p=(0.45, 0.3, 0.2, 0.05))
    if random.random() < FLAT_PICTURE_SHARE:
        studio = arrange_studio(seed)
        xx, yy, xy = photograph(studio, studio.eye, studio.axes, shape, 1.4 * shape[1])
        field = StokesField(np.stack([xx + yy, xx - yy, 2 * xy]))
    else:
        field = make_field(random, shape, magnification ** random.random())
    if np.random.default_rng((seed, 12)).random() < FINE_SHARE * magnification**0.5:
        field, misaim_px = with_fine_polarization(field, random), misaim_px / 4
    return stage(field, random, misaim_px)


def bench_shot(seed: int, width_px: int) -> ShotWithTruth:
    world = SimulatedRig(Simulation(seed=seed, size_px=width_px), build=seed)
    truth = world.truth(Exposure(exposure_us=1000))
    scale = 0.85 * SHOT_FORMAT.range_dn / np.percentile(truth.s0_dn, 99.5)
    exposures = [Exposure(exposure_us=1000 * scale * more) for more in (1.8, 1, 1.8)]
    images = tuple(world.expose(index, world.whole, exposures[index]) for index in range(3))
    info = StackInfo(simulated=True, **dict(SHOT_FORMAT))
    shares = [1, truth.dolp * np.cos(2 * truth.aolp), truth.dolp * np.sin(2 * truth.aolp)]
    stokes = np.stack([truth.s0_dn * scale * np.expand_dims(share, -1) for share in shares])
    views = Views(images, info, tuple(exposure.exposure_us for exposure in exposures))
    return ShotWithTruth(views, world.calibration(), truth_of(stokes.astype(np.float32), info))


def studio_shot(
    seed: int,
    width_px: int | None = None,
    baseline_m: float | None = None,
    photographer: Photographer = photograph,
) -> ShotWithTruth:
    """A ray-traced tabletop. Half the rigs are the paper's; others are narrower or wider."""
    studio, random = arrange_studio(seed), np.random.default_rng((seed, 9))
    drawn_px, drawn_m = int(random.choice(WIDTHS_PX)), random.uniform(0.034, 0.046, 3)
    width_px, style = width_px or drawn_px, random.random()
    field_deg, toe_in = random.uniform(34, 52), 0.0
    if style < 0.2:
        field_deg, toe_in, drawn_m = random.uniform(16, 30), 1.0, random.uniform(0.05, 0.15, 3)
    elif style < 0.5:
        field_deg, drawn_m = random.uniform(20, 52), drawn_m * 2 ** random.uniform(-1.7, 0.8)
    else:
        drawn_m[:] = drawn_m[0]
    offsets_m = np.array([-1, 0, 1]) * (baseline_m or drawn_m)
    shape = width_px * 3 // 8 * 2, width_px
    focal_px = width_px / 2 / np.tan(np.radians(field_deg / 2))
    ideal, aim_px = RigCalibration.ideal(shape, focal_px, 0.04), random.choice((0, 0, 0.08, 0.25))
    # Scaling scene and rig alike changes no view, and keeps the baseline from revealing the style.
    cameras, lights, scale = [], [], 0.04 / offsets_m[2] if style < 0.5 and not baseline_m else 1
    for camera, offset_m in zip(ideal.cameras, offsets_m.tolist(), strict=True):
        yaw_rad = toe_in * offset_m / np.linalg.norm(studio.eye)
        turn, _ = cv2.Rodrigues(np.array([0, yaw_rad, 0]))
        misaimed_rad = random.normal(0, aim_px / focal_px, 3)
        aim_error, _ = cv2.Rodrigues(misaimed_rad if offset_m else np.zeros(3))
        eye = studio.eye + offset_m * studio.axes[0]
        xx, yy, xy = photographer(studio, eye, aim_error @ turn @ studio.axes, shape, focal_px)
        lights.append(np.stack([xx + yy, xx - yy, 2 * xy]))
        cameras.append(posed(camera, offset_m * scale, turn))
    return read_out_shot(lights, ideal.model_copy(update={"cameras": tuple(cameras)}), random, 0.35)


def field_shape(width_px: int) -> tuple[int, int]:
    """The shape of the field that is staged for views of this width."""
    return width_px * 3 // 4, width_px * 8 // 7 + 1
