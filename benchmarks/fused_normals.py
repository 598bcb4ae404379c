"""Fused normals against stereo's, on rendered scenes with true normals, and what they cost.

usage: fused_normals.py [SCENE.npz ...]

"Smoothed" is the same fusion with the polarization taken out of the maps. The constants were tuned
on the three Mitsuba scenes of ../shared, tabletops of seeds 101 to 121, and other reliefs. Further
scenes by ../shared/tools/render_rig_scenes.py may be named. Mitsuba's need the extra `render`.
"""

import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from report import finish, have, report
from rig_samples import RENDERED, SCORER
from shape_scenes import Scene, filmed, lamplit, matte, mitsuba_scenes, speckled, tabletop

from stokeslab.acquisition import meter_rig, open_rig
from stokeslab.core import RigCalibration, Settings, Simulation, Views
from stokeslab.drivers import SimulatedRig
from stokeslab.reconstruction.rig.shot import Reconstruction

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from doubles.reliefs import relief_shot


def errors_deg(views: Views, calibration: RigCalibration, truth: np.ndarray) -> list[float]:
    """The mean angular error of stereo, smoothed and fused normals, over the valid pixels."""
    work = Reconstruction(views, calibration)
    maps = work.maps("network", calibration.calibration_id)
    s0_only = maps.stokes * np.float32([1, 0, 0])[:, None, None, None]
    smoothed = work.fused_normals(replace(maps, stokes=s0_only, valid=np.zeros_like(maps.valid)))
    counted, errors = maps.valid & truth.any(-1), []
    for normals in (maps.normals, smoothed, maps.fused_normals):
        ours, true = normals[counted].astype(float), truth[counted]
        angles = np.arctan2(np.linalg.norm(np.cross(ours, true), axis=-1), (ours * true).sum(-1))
        errors.append(float(np.degrees(angles.mean())))
    return errors


def score(name: str, scenes: Iterable[Scene], least_gain: float) -> None:
    errors = np.array([errors_deg(*scene) for scene in scenes])
    stereo, smoothed, fused = errors.mean(0)
    figure = (
        f"stereo {stereo:.1f}°, smoothed {smoothed:.1f}°, fused {fused:.1f}°: "
        f"{1 - fused / stereo:.0%} and {1 - fused / smoothed:.0%} less; "
        f"the worst scene has {(errors[:, 2] / errors[:, 0]).max():.2f} of stereo's"
    )
    target = f"{least_gain:.0%} less than stereo" if least_gain else "no worse than stereo"
    report(f"{name} ({len(errors)})", figure, target, fused <= (1 - least_gain) * stereo)


def reliefs(light: str, contrast: float) -> Iterable[Scene]:
    for seed, form in enumerate(((55, 0.8, 1.4), (100, 1.2, 1.6), (75, 1.0, 1.5), (130, 0.9, 1.5))):
        yield relief_shot(light, contrast, *form, (240, 320), 300 + seed, is_regular=seed == 0)


def cost() -> None:
    world = SimulatedRig(Simulation(size_px=4096))
    with open_rig(simulator=world) as bench:
        meter_rig(bench, Settings())
        views = Views.of(bench.shoot())
    start = time.process_time()
    work = Reconstruction(views, world.calibration())
    maps, middle = work.maps("network", "rig"), time.process_time()
    added = work.fused_normals(maps).nbytes
    fusing_s = time.process_time() - middle
    slower = fusing_s / (middle - start - fusing_s)
    larger = added / (sum(part.nbytes for part in (maps.stokes, *maps.planes.values())) - added)
    figure = f"{slower:.0%} more CPU time, {larger:.0%} larger maps"
    report("A full-size shot", figure, "15 % at most", max(slower, larger) <= 0.15)


if __name__ == "__main__":
    if have("Mitsuba", SCORER, *RENDERED):
        score("Mitsuba, used in tuning", mitsuba_scenes(RENDERED), 0.2)
        if named := [Path(name) for name in sys.argv[1:]]:
            score("Mitsuba, as named", mitsuba_scenes(named), 0.2)
    score("Tabletops", map(tabletop, range(201, 209)), 0.2)
    score("Pale, under lamps alone", (tabletop(seed, lamplit) for seed in (211, 212)), 0.2)
    score("Binned to the working size", [tabletop(221, width_px=1160)], 0.2)
    score("Unpolarized", (tabletop(seed, matte) for seed in (231, 232, 233)), 0)
    score("All films", (tabletop(seed, filmed) for seed in (241, 242)), 0)
    score("All films, strongly textured", [tabletop(251, filmed, speckled)], 0)
    score("Nearly blank reliefs, glossy", reliefs("glossy", 0.01), 0.2)
    score("Nearly blank reliefs, diffuse", reliefs("diffuse", 0.01), 0.2)
    score("Nearly blank reliefs, unpolarized", reliefs("unpolarized", 0.01), 0)
    score("Nearly blank reliefs, film", reliefs("film", 0.01), 0)
    score("Textured reliefs, unpolarized", reliefs("unpolarized", 0.2), 0)
    cost()
    finish()
