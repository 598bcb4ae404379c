"""AoLP over 100 scenes on the imperfect bench, with the polarizer refitted at random angles.

The sweep wizard gives the first zero.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from aolp_turn import aolp_turn_deg
from report import finish, report

from stokeslab.acquisition import SweepWizard, open_bench, run_sweep
from stokeslab.core import Imperfections, Settings, Simulation
from stokeslab.drivers import SimulatedBench

LIMIT_DEG = 0.2


def errors_deg(unit: int, fixed_film: bool, scenes: int, size_px: int, angles: int) -> np.ndarray:
    """(scenes, 2): each scene's error, and the uncertainty that its capture states."""
    world = SimulatedBench(
        Simulation(
            size_px=size_px,
            imperfections=Imperfections(unit=unit),
            layout="balls",
            fixed_film=fixed_film,
        ),
        take=unit,
    )
    world.zero_deg, world.clockwise = 37.0 * unit - 60, bool(unit % 2)
    settings = Settings().changed(
        camera={"width_px": size_px, "height_px": size_px}, sweep={"angles": angles}
    )
    errors = []
    with tempfile.TemporaryDirectory() as folder, open_bench(settings, world) as bench:
        bench.rotator.home()
        wizard = SweepWizard(bench, folder, settings)
        for name in ("dark", "zero", *(["patch"] if fixed_film else []), "floor"):
            wizard.take(name)
        settings = settings.changed(sweep={"calibration": str(wizard.publish())})
        for scene in range(scenes):
            world.change(seed=1000 * unit + scene, layout="balls" if scene % 4 else "dark-cloth")
            result = run_sweep(bench, Path(folder, f"{scene}.h5"), settings)
            zero = result.capture.header.zero
            assert zero
            errors.append((aolp_turn_deg(result, world), zero.error_deg))
            for path in Path(folder).glob(f"{scene - 1}.*"):
                path.unlink()
    return np.array(errors)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--units", type=int, nargs="+", default=[11])
parser.add_argument("--film", choices=["with", "without"], nargs="+", default=["with", "without"])
parser.add_argument("--scenes", type=int, default=100)
parser.add_argument("--size", type=int, default=256)
parser.add_argument("--angles", type=int, default=18)
asked = parser.parse_args()
for unit in asked.units:
    for has_film in (choice == "with" for choice in asked.film):
        found, stated = errors_deg(unit, has_film, asked.scenes, asked.size, asked.angles).T
        first, *_, last = (np.sqrt(np.mean(part**2)) for part in np.array_split(found, 4))
        worst = np.abs(found).max()
        figure = f"worst {worst:.3f}°; RMS {first:.3f}° in the first quarter, {last:.3f}° last"
        figure += f"; stated at the end {stated[-1]:.3f}°"
        if has_film:
            met = worst <= LIMIT_DEG and last <= first + 0.02
            report(f"AoLP of unit {unit}, with film", figure, f"{LIMIT_DEG}°, not growing", met)
        else:
            print(f"        Without film: {figure}", flush=True)
finish()
