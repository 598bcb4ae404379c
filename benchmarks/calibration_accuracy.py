"""Both wizards against planted truths: python benchmarks/calibration_accuracy.py [BUILDS]"""

import math
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from aolp_turn import aolp_turn_deg
from report import finish, report

from stokeslab.acquisition import RigWizard, SweepWizard, open_bench, open_rig, run_sweep
from stokeslab.calibration.steps.records import calibration_so_far
from stokeslab.core.capture import Imperfections, Simulation
from stokeslab.core.settings import Settings
from stokeslab.drivers.simulated.bench import SimulatedBench
from stokeslab.drivers.simulated.rig import SimulatedRig

WIDTH_PX = 560
BUILDS = range(3, 3 + (int(sys.argv[1]) if len(sys.argv) > 1 else 1))
TARGETS = {
    "Focal lengths, %": 0.2,
    "Principal points, px": 0.25,
    "Baselines, mm": 0.1,
    "Analyzer angles, °": 0.2,
    "Grey card's DoLP across the field": 0.01,
    "A sweep's AoLP, °": 0.1,
    "The same after a homing and a refit, °": 0.25,
}
Errors = list[list[float]]
"""In the order of `TARGETS`."""


def walk(wizard: RigWizard | SweepWizard) -> None:
    for name in wizard.plan:
        if name != "daily" and not (taken := wizard.take(name)).passed:
            sys.exit(f"The step '{name}' failed: {taken.checks}")


def rig_errors(build: int, folder: str) -> Errors:
    world = SimulatedRig(Simulation(seed=build, size_px=WIDTH_PX), build=build)
    with open_rig(simulator=world) as bench:
        walk(wizard := RigWizard(bench, folder))
    found, true = calibration_so_far(wizard.record).cameras, world.calibration().cameras
    pairs = list(zip(found, true, strict=True))
    return [
        [100 * (ratio - 1) for a, b in pairs for ratio in (a.fx / b.fx, a.fy / b.fy)],
        [miss for a, b in pairs for miss in (a.cx - b.cx, a.cy - b.cy)],
        [1000 * (math.hypot(*a.position_m) - math.hypot(*b.position_m)) for a, b in pairs],
        [(a.analyzer_deg or 0) - (b.analyzer_deg or 0) for a, b in pairs],
        np.ravel(wizard.record.steps["proof"].evidence["grey"]).tolist(),
    ]


def sweep_errors(build: int, folder: str) -> Errors:
    world = SimulatedBench(
        Simulation(seed=build, size_px=256, imperfections=Imperfections(unit=build))
    )
    world.zero_deg, world.clockwise = 17.3 * build - 70, bool(build % 2)
    settings = Settings().changed(camera={"width_px": 256, "height_px": 256})

    def error_deg() -> list[float]:
        """The turn of a sweep's AoLP. The zero by itself also holds the mount's mean error."""
        sweep = {"calibration": str(wizard.publish()), "angles": 36, "rgb": False}
        result = run_sweep(
            bench, Path(folder, "s.h5"), settings.changed(sweep=sweep), overwrite=True
        )
        return [aolp_turn_deg(result, world)]

    with open_bench(settings, world) as bench:
        walk(wizard := SweepWizard(bench, folder, settings))
        first = error_deg()
        bench.rotator.home()
        world.zero_deg += 1.7
        wizard.take("daily")
        return [first, error_deg()]


errors: dict[str, list[float]] = defaultdict(list)
for build in BUILDS:
    with tempfile.TemporaryDirectory() as folder:
        measured = rig_errors(build, folder) + sweep_errors(build, folder)
    for name, values in zip(TARGETS, measured, strict=True):
        errors[name] += values
for name, target in TARGETS.items():
    worst = float(np.abs(errors[name]).max())
    report(name, f"{worst:.2g} at worst", f"{target:g}", worst <= target)
finish()
