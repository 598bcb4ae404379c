"""Sweeps of nine angles whose simulated operator misses each one by 0.7° (standard deviation).

The polarizer is refitted at a random angle after each. A sweep's DoLP error is the RMS over the
means of its film patches; its AoLP error is the turn between its maps and the truth.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from report import finish, report

from stokeslab.acquisition import Hooks, open_bench, run_sweep
from stokeslab.core import Faults, Maps, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.reconstruction import fit_stack


def errors(world: SimulatedBench, maps: Maps, true: np.ndarray) -> tuple[float, float]:
    """`true` is the scene's q + iu."""
    found = maps.dolp * np.exp(2j * maps.aolp) * maps.valid
    windows = [one.window(len(true)) for one in world.sensor.scene.patches if one.dolp]
    off = [abs(found[at].sum() / maps.valid[at].sum()) - abs(true[at].mean()) for at in windows]
    turn_deg = np.degrees(np.angle(np.sum(found * true.conj()))) / 2
    return float(np.sqrt(np.mean(np.square(off)))), float(turn_deg)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--scenes", type=int, default=24)
parser.add_argument("--size", type=int, default=160)
parser.add_argument("--seed", type=int, default=100)
given = parser.parse_args()
size = {"width_px": given.size, "height_px": given.size}
settings = Settings().changed(camera=size, mount={"driver": "hand"})
world = SimulatedBench(Simulation(size_px=given.size), take=given.seed)
verdicts, corrected, plain, named = [], [], [], []
with tempfile.TemporaryDirectory() as folder, open_bench(settings, world) as bench:
    for scene in range(given.scenes):
        world.change(seed=given.seed + scene)
        result = run_sweep(bench, Path(folder, f"{scene}.h5"), settings)
        truth = world.truth(result.capture.header.region, result.capture.header.exposure)
        true = truth.dolp * np.exp(2j * truth.aolp)
        verdicts.append(result.maps.verdict)
        corrected.append(errors(world, result.maps, true))
        plain.append(errors(world, fit_stack(result.capture, correct=False), true))
        for finding in result.maps.info.findings:
            if finding.severity != "note":
                print(f"  scene {scene}: {finding.message}")
    quick = settings.changed(sweep={"rgb": False, "retake_spoiled": False})
    move_to = bench.rotator.move_to
    for scene in range(given.scenes // 2):
        misread_deg = 20 * (1 + scene % 8) if scene % 2 else None
        world.change(seed=given.seed + scene, faults=None if misread_deg else Faults(flicker=0.02))

        def move(angle_deg: float, *others: object, misread: float | None = misread_deg) -> float:
            move_to(angle_deg + 10 * (angle_deg == misread))
            return angle_deg

        bench.rotator.move_to = move
        capture = run_sweep(bench, Path(folder, f"f{scene}.h5"), quick, hooks=Hooks()).capture
        named.append(fit_stack(capture, correct=False).verdict != "keep")

(dolp, turn_deg), (plain_dolp, _) = (np.sqrt(np.square(e).mean(0)) for e in (corrected, plain))
kept = verdicts.count("keep")
report("kept", f"{kept} of {len(verdicts)}", "90 %", kept >= 0.9 * len(verdicts))
report("film's DoLP error", f"{dolp:.4f}, plain {plain_dolp:.4f}", "below plain", dolp < plain_dolp)
report("AoLP error through all refits", f"{turn_deg:.2f}° RMS", "1°", turn_deg < 1)
report("flicker, or one angle 10° off, noticed", f"{sum(named)} of {len(named)}", "all", all(named))
finish()
