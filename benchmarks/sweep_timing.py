"""A full-size sweep in real time against the devices' own time. Takes 3 minutes and 4 GB.

A first run on a virtual clock, where only the devices' delays count, gives that time and records
the frames. A second run replays them in real time, so the simulator's cost is left out.
"""

import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from report import finish, report

from stokeslab.acquisition import Hooks, Progress, open_bench, run_sweep
from stokeslab.core import Exposure, Region, Settings
from stokeslab.drivers import SimulatedBench


class Recording(SimulatedBench):
    def __init__(self) -> None:
        super().__init__()
        self.frames: list[np.ndarray] = []

    def expose(self, region: Region, exposure: Exposure) -> np.ndarray:
        self.frames.append(super().expose(region, exposure))
        return self.frames[-1]


class Replaying(SimulatedBench):
    def __init__(self, frames: list[np.ndarray]) -> None:
        super().__init__(realtime=True)
        self.frames = iter(frames)

    def expose(self, region: Region, exposure: Exposure) -> np.ndarray:
        return next(self.frames).copy()  # as a driver copies out of the SDK's buffer


def measure(folder: Path, duty_cycle: float) -> None:
    settings = Settings().changed(mount={"duty_cycle": duty_cycle})
    recording = Recording()
    with open_bench(settings, recording) as bench:
        run_sweep(bench, folder / "recorded.h5", settings)
    times_s: dict[str, float] = {}

    def watch_for_maps() -> None:
        while not (folder / "timed.maps.h5").exists():
            time.sleep(0.01)
        times_s["maps"] = time.perf_counter()

    def note(progress: Progress) -> None:
        times_s[progress.phase] = time.perf_counter()
        if progress.phase == "repeating":
            threading.Thread(target=watch_for_maps, daemon=True).start()

    start_s = time.perf_counter()
    with open_bench(settings, Replaying(recording.frames)) as bench:
        run_sweep(bench, folder / "timed.h5", settings, hooks=Hooks(on_progress=note))
    took_s, devices_s = time.perf_counter() - start_s, recording.clock.now_s()
    time.sleep(0.05)
    report(
        f"Sweep at {duty_cycle:.0%} duty cycle",
        f"{took_s / devices_s:.3f} times the devices' {devices_s:.1f} s",
        "at most 1.05",
        took_s <= 1.05 * devices_s,
    )
    wait_s = times_s["maps"] - times_s["sweeping"]
    report(
        "Maps and verdict on disk after the 180th frame",
        f"{wait_s:.2f} s",
        "within 2 s",
        wait_s <= 2,
    )


for duty_cycle in (0.4, 0.6):
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), duty_cycle)
finish()
