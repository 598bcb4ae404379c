"""The angle study on a noise-only bench, and what the interleaved order gains and costs.

Takes 2 minutes and 1 GB of disk. The order's times are the emulated mount's, on a virtual clock.
"""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from report import finish, report

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.core import SceneDescription, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.export import run_study
from stokeslab.reconstruction import fit_frames

SIZE_PX = 512
SCENES = 8
ORDERS = ("sequential", "interleaved")


def sweep(path: Path, seed: int, size_px: int, order: str) -> SimulatedBench:
    settings = Settings().changed(
        camera={"width_px": size_px, "height_px": size_px}, sweep={"rgb": False, "order": order}
    )
    world = SimulatedBench(Simulation(seed=seed, size_px=size_px))
    with open_bench(settings, world) as bench:
        run_sweep(bench, path, settings, scene=SceneDescription(object=f"scene {seed}"))
    return world


def peak_bytes(paths: list[Path]) -> int:
    tracemalloc.start()
    run_study(paths)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_study(folder: Path) -> None:
    paths = [folder / f"scene-{seed}.h5" for seed in range(SCENES)]
    for seed, path in enumerate(paths):
        sweep(path, seed, SIZE_PX, "sequential")
    deviation = run_study(folder).curves["qu_deviation"].mean
    fall, theory = deviation[0] / deviation[4], np.sqrt((1 / 4 - 1 / 180) / (1 / 90 - 1 / 180))
    name = "(q, u) deviation from 4 to 90 angles"
    report(name, f"{fall:.2f}-fold", f"{theory:.2f}, within 3 %", abs(fall / theory - 1) < 0.03)
    growth = peak_bytes(paths) / peak_bytes(paths[:2])
    report(f"Memory for {SCENES} captures against 2", f"{growth:.2f}", "1.1", growth <= 1.1)


def false_dolp(angles_deg: tuple[float, ...], lamp: np.ndarray) -> float:
    frames = (1000 * lamp).astype(np.float32).reshape(-1, 1, 1)
    return float(fit_frames(frames, angles_deg, white_dn=4095).dolp[0, 0])


def measure_order(folder: Path) -> None:
    plans = [Settings().changed(sweep={"order": order}).sweep.angles_deg for order in ORDERS]
    for order, plan in zip(ORDERS, plans, strict=True):
        world = sweep(folder / f"{order}.h5", 0, 64, order)
        print(
            f"        {order}: {np.abs(np.diff([*plan, plan[0]])).sum():.0f}° of travel, "
            f"{world.clock.now_s():.0f} s, of which the motor ran {world.mount.driven_s:.0f} s"
        )
    elapsed = np.linspace(0, 1, 180)
    for name, change in {"steady drift": elapsed, "warming up": 1 - np.exp(-5 * elapsed)}.items():
        before, after = (false_dolp(plan, 1 + 0.05 * change) for plan in plans)
        figure = f"{after:.5f} interleaved, {before:.5f} sequential"
        report(f"False DoLP from 5 % of {name}", figure, "a tenth", after < before / 10)


for measure in (measure_study, measure_order):
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))
finish()
