"""The method `refined` on rendered scenes, real views and the simulated rig.

The first two need ../shared.
"""

import cv2
import numpy as np
from report import finish, have, report
from rig_samples import CONES, RENDERED, SCORER, cones_views, rendered_scenes

from stokeslab.acquisition import meter_rig, open_rig
from stokeslab.core import Settings, Simulation, Views
from stokeslab.drivers import SimulatedRig
from stokeslab.reconstruction import reconstruct
from stokeslab.reconstruction.analysis.scores import aolp_error_deg


def rendered() -> None:
    scores = []
    for scene, views, calibration, score in rendered_scenes():
        maps = reconstruct(views, calibration, "refined")
        scores.append(score(scene, maps.dolp, maps.aolp))
    aolp_deg, dolp, psnr_db = np.mean(scores, 0)
    report("Rendered, AoLP error", f"{aolp_deg:.2f}°", "20 % under 5.90°", aolp_deg <= 0.8 * 5.9)
    figure = f"{dolp:.4f} ({psnr_db:.1f} dB)"
    report("Rendered, DoLP error", figure, "25 % under 0.0353", dolp <= 0.75 * 0.0353)


def cones() -> None:
    maps = reconstruct(*cones_views(), "refined")
    in_left = cv2.imread(str(CONES / "disp2.pgm"), cv2.IMREAD_GRAYSCALE) / 8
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
            if patch.dolp > 0:
                errors = aolp_error_deg(maps.aolp[window], np.radians(patch.aolp_deg))
                errors_deg.append(np.median(errors))
            else:
                greys.append(np.median(maps.dolp[window]))
    report("Six simulated rigs, worst film", f"{max(errors_deg):.2f}°", "1°", max(errors_deg) <= 1)
    report("Six simulated rigs, worst grey", f"{max(greys):.4f}", "under 0.01", max(greys) < 0.01)


if have("Rendered", SCORER, *RENDERED):
    rendered()
if have("Cones", CONES):
    cones()
simulated()
finish()
