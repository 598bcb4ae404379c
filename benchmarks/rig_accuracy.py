"""The rig's methods on rendered scenes, real views and the simulated rig.

The first two need ../shared, and are left out without it.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from report import finish, report

from stokeslab.acquisition import meter_rig, open_rig
from stokeslab.core import Maps, RigCalibration, Settings, Simulation, StackInfo, Views
from stokeslab.drivers import SimulatedRig
from stokeslab.reconstruction import reconstruct

SHARED = Path(__file__).parents[2] / "shared"


def rectified(images: list[np.ndarray], white_dn: float, method: str, *lens: float) -> Maps:
    views = Views(tuple(images), StackInfo(angles_deg=(), white_dn=white_dn))
    return reconstruct(views, RigCalibration.ideal(images[0].shape, *lens), method)


def rendered() -> None:
    sys.path.append(str(SHARED / "tools"))
    from score_rig import score

    scores = []
    for scene in map(np.load, sorted(SHARED.glob("data/rendered/*.npz"))):
        images = [scene[role] for role in ("left", "middle", "right")]
        maps = rectified(
            images, 4095, "refined", float(scene["focal_px"]), float(scene["baseline_m"])
        )
        scores.append(score(scene, maps.dolp, maps.aolp))
    aolp_deg, dolp, psnr_db = np.mean(scores, 0)
    report("Rendered, AoLP error", f"{aolp_deg:.2f}°", "20 % under 5.90°", aolp_deg <= 0.8 * 5.9)
    figure = f"{dolp:.4f} ({psnr_db:.1f} dB)"
    report("Rendered, DoLP error", figure, "25 % under 0.0353", dolp <= 0.75 * 0.0353)


def cones() -> None:
    folder = SHARED / "data/real/middlebury-cones"
    left, middle, right = (cv2.imread(str(folder / f"im{n}.ppm"))[..., ::-1] for n in (2, 4, 6))
    maps = rectified([left / 2, middle, right / 2], 255, "refined", 500, 0.04)
    in_left = cv2.imread(str(folder / "disp2.pgm"), cv2.IMREAD_GRAYSCALE) / 8
    rows, columns = np.indices(in_left.shape)
    columns, true = np.round(columns - in_left).astype(int), np.zeros(in_left.shape)
    np.maximum.at(true, (rows[columns >= 0], columns[columns >= 0]), in_left[columns >= 0])
    off, dolp = np.mean(np.abs(maps.disparity - true)[true > 0] > 1), np.median(maps.dolp)
    report("Cones, off by over 1 px", f"{off:.1%}", "at most 5 %", off <= 0.05)
    report("Cones, median false DoLP", f"{dolp:.3f}", "under 0.04", dolp < 0.04)


def simulated() -> None:
    errors_deg, greys = [], []
    for build, width_px in enumerate((640, 800, 1024, 1500, 2048, 4096)):
        world = SimulatedRig(Simulation(seed=build, size_px=width_px), build=build)
        with open_rig(simulator=world) as bench:
            meter_rig(bench, Settings())
            maps = reconstruct(Views.of(bench.shoot()), world.calibration(), "refined")
        for patch in world.scene.patches:
            window = patch.window(*maps.dolp.shape)
            turned_deg = (np.degrees(maps.aolp[window]) - patch.aolp_deg + 90) % 180 - 90
            errors_deg += [np.median(np.abs(turned_deg))] * (patch.dolp > 0)
            greys += [np.median(maps.dolp[window])] * (patch.dolp == 0)
    report("Six simulated rigs, worst film", f"{max(errors_deg):.2f}°", "1°", max(errors_deg) <= 1)
    report("Six simulated rigs, worst grey", f"{max(greys):.4f}", "under 0.01", max(greys) < 0.01)


if SHARED.is_dir():
    rendered()
    cones()
simulated()
finish()
