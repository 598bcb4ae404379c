"""How often a sweep is stopped early: rightly, and wrongly. Simulated, on small frames.

Each stopped sweep is taken again with `sweep.stop_early` off. The stop was wrong unless that
sweep's verdict is retake. Usage: early_stop.py [SWEEPS_OF_EACH_KIND [FIRST_SEED]]
"""

import logging
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from report import finish, report

from stokeslab.acquisition import Hooks, Progress, open_bench, run_sweep
from stokeslab.acquisition.sweep.lookout import HopelessSweepError
from stokeslab.core import Faults, Imperfections, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.sensor import FORMAT
from stokeslab.reconstruction.sweep.quality.lasting_change import departs_from, screening_cells
from stokeslab.storage import Capture

SIZE_PX = 64
PASSING: dict[str, dict[str, Any]] = {
    "healthy": {},
    "wander 2 px, drift 20 %": {"wander_px": 2, "drift": 0.2},
    "lamp steps by -40 %": {"lamp_step": -0.4},
    "knock of 2 px": {"jolt_px": 2},
    "hand in one frame": {"spoiled": 0.9},
    "passing shadow": {"shadow": 0.6},
}
LASTING: dict[str, dict[str, Any]] = {
    "light goes out": {"lamp_step": -0.99},
    "knock of 15 px": {"jolt_px": 15},
    "ball moves by 10 px": {"moved_px": 10},
}


def sweep(path: Path, seed: int, faults: dict[str, Any], stop_early: bool) -> tuple[str, bool]:
    """The verdict, or "stopped", and whether the mount went back to check."""
    layout: Any = ("targets", "balls", "dark-cloth")[seed % 3]
    simulation = Simulation(
        seed=seed,
        size_px=SIZE_PX,
        layout=layout,
        faults=Faults(**faults),
        imperfections=Imperfections(unit=seed),
    )
    plan = {"angles": (24, 36, 60, 36)[seed % 4], "rgb": False, "stop_early": stop_early}
    settings = Settings().changed(
        camera={"width_px": SIZE_PX, "height_px": SIZE_PX},
        sweep=plan | {"order": "interleaved" if seed % 5 == 0 else "sequential"},
    )
    told: list[Progress] = []
    with open_bench(settings, SimulatedBench(simulation)) as bench:
        try:
            outcome = run_sweep(bench, path, settings, hooks=Hooks(on_progress=told.append))
        except HopelessSweepError:
            return "stopped", True
    return outcome.maps.verdict, any(progress.phase == "checking" for progress in told)


def screening_ms() -> float:
    mosaic = np.random.default_rng(0).integers(500, 600, (2500, 2500), np.uint16)
    earlier, start_s = [screening_cells(mosaic, FORMAT)] * 4, time.process_time()
    for _ in range(20):
        departs_from(screening_cells(mosaic, FORMAT), earlier)
    return (time.process_time() - start_s) * 50


def main(count: int = 6, first_seed: int = 600) -> None:
    logging.disable(logging.WARNING)
    print(
        "| Fault | Sweeps | Stopped | Wrongly | Not stopped, but retake | Checked | Share taken |"
    )
    stops = {}
    for name, faults in (PASSING | LASTING).items():
        shares, wrong, missed, checked = [], [], [], 0
        for seed in range(first_seed, first_seed + count):
            with tempfile.TemporaryDirectory() as folder:
                outcome, went_back = sweep(path := Path(folder, "a.h5"), seed, faults, True)
                checked += went_back and outcome != "stopped"
                if outcome == "retake":
                    missed.append(seed)
                if outcome == "stopped":
                    shares.append(Capture(path).done.mean())
                    if sweep(Path(folder, "b.h5"), seed, faults, False)[0] != "retake":
                        wrong.append(seed)
        stops[name] = len(shares)
        taken = f"{np.mean(shares):.0%}" if shares else ""
        cells = name, count, len(shares), len(wrong), len(missed), checked, taken
        print("|", " | ".join(map(str, cells)), "|", *wrong, flush=True)
    print(f"Screening a 2500 px frame takes {screening_ms():.0f} ms of processor time.")
    needless = sum(stops[name] for name in PASSING)
    figure = f"{needless} of {count * len(PASSING)}"
    report("Stopped, though healthy or with a slight or passing fault", figure, "0", not needless)
    finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
