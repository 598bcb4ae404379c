"""What exporting a full-size sweep costs against its fit, and how an export grows with a project.

It needs 4 GB of free disk. Give a full-size capture to spare it the making of one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from report import finish, report

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.core import SceneDescription, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.export.sets import Recipe, export_set
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import Capture

SMALL_PX = 256
# Linux starts a child's peak memory at its parent's, so the child reports its own.
CHILD = """
import sys, time
from stokeslab.export.sets import export_set
export_set(sys.argv[2], sys.argv[1] + "-warm")
start_s = time.perf_counter()
made = export_set(sys.argv[2:], sys.argv[1], workers=1).set
took_s = time.perf_counter() - start_s
peak_kb = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(len(made.manifest.captures), took_s, peak_kb)
"""


def sweep(path: Path, size_px: int, angles: int, number: int = 0) -> Path:
    size = {"width_px": size_px, "height_px": size_px}
    settings = Settings().changed(camera=size, sweep={"angles": angles})
    world = SimulatedBench(Simulation(seed=number, size_px=size_px))
    with open_bench(settings, world) as bench:
        scene = SceneDescription(object=f"object {number // 4}")
        run_sweep(bench, path, settings, scene=scene).maps_path.unlink()
    return path


def seconds(work: Callable[[], object]) -> float:
    os.sync()
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s


def full_size(path: Path, folder: Path) -> None:
    """No maps lie beside the capture, so each export checks and fits its frames."""
    for layout in ("stokeslab", "polaranything"):
        fits_s, exports_s, recipe = [], [], Recipe(layout=layout)
        for _ in range(3):
            shutil.rmtree(folder, ignore_errors=True)
            fits_s.append(seconds(lambda: fit_stack(Capture(path))))
            exports_s.append(seconds(lambda recipe=recipe: export_set(path, folder, recipe)))
        fit_s, export_s = min(fits_s), min(exports_s)
        size_gb = sum(file.stat().st_size for file in folder.rglob("*.*")) / 1e9
        figure = f"{export_s / fit_s:.1f} times its fit ({export_s:.1f} s against {fit_s:.1f} s)"
        report(f"A full-size sweep as {layout}", figure, "at most 4", export_s <= 4 * fit_s)
        print(f"        500 of them: {500 * export_s / 60:.0f} min and {500 * size_gb:.0f} GB")


def growth(folder: Path) -> None:
    paths = [sweep(folder / f"{number}.h5", SMALL_PX, 12, number) for number in range(200)]
    measured = []
    for count in (20, 200):
        command = [sys.executable, "-c", CHILD, folder / f"set-{count}", *paths[:count]]
        exported, took_s, peak_kb = map(float, subprocess.check_output(command).split())
        assert exported == count
        measured.append((took_s / count, peak_kb / 1e3))
    (few_s, few_mb), (many_s, many_mb) = measured
    figure = f"{many_s / few_s:.2f} ({many_s * 1e3:.0f} ms against {few_s * 1e3:.0f} ms)"
    report("Time for each of 200 captures, against 20", figure, "1.2", many_s <= 1.2 * few_s)
    figure = f"{many_mb / few_mb:.2f} ({many_mb:.0f} MB against {few_mb:.0f} MB)"
    report("Peak memory for 200 captures, against 20", figure, "1.1", many_mb <= 1.1 * few_mb)


with tempfile.TemporaryDirectory() as name:
    work = Path(name)
    full_size(Path(sys.argv[1]) if sys.argv[1:] else sweep(work / "a.h5", 2500, 180), work / "set")
    growth(work)
finish()
