"""What each framing aid adds to a 2500² live picture, and how true a sweep's expected length is."""

import tempfile
import time
from pathlib import Path

import numpy as np
from report import finish, report

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.acquisition.sweep.duration import sweep_duration_s
from stokeslab.core import Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.reconstruction.display.framing import NO_AIDS, FramingAids, preview_frame
from stokeslab.reconstruction.display.ghost import Ghost

FRAME_MS = 1000 / 15
"""The live view's target is 15 frames a second."""
PLANS = {
    "180 angles": {},
    "180, interleaved": {"sweep": {"order": "interleaved"}},
    "180 at 60 % duty": {"mount": {"duty_cycle": 0.6}},
    "36 with a bracket of 16": {"sweep": {"angles": 36, "bracket": 16}},
    "12 angles": {"sweep": {"angles": 12}},
}


def aids_cost() -> None:
    with open_bench(simulator=SimulatedBench(Simulation(size_px=2500))) as bench:
        region, sensor = bench.camera.limits.region_for(Settings().camera), bench.camera.sensor
        bench.camera.set_region(region)
        mosaic = bench.camera.grab().pixels
    ghost = Ghost(preview_frame(mosaic, sensor, None, False).image, region, region)
    loupe = slice(1000, 1400), slice(1000, 1260)
    choices = {
        "no aid": NO_AIDS,
        "peaking": FramingAids(peaking=True),
        "the loupe": FramingAids(loupe=loupe),
        "the ghost": FramingAids(ghost=ghost),
        "all three": FramingAids(True, ghost, loupe),
    }
    times_ms: dict[str, list[float]] = {name: [] for name in choices}
    for _ in range(15):
        for name, aids in choices.items():
            start_s = time.process_time()
            preview_frame(mosaic, sensor, None, True, aids=aids)
            times_ms[name].append(1000 * (time.process_time() - start_s))
    for name, taken_ms in times_ms.items():
        median_ms = float(np.median(taken_ms))
        ratio = median_ms / np.median(times_ms["no aid"])
        figure = f"{median_ms:.1f} ms of processor time, {ratio:.2f} times that of none"
        report(f"A live picture with {name}", figure, f"{FRAME_MS:.0f} ms", median_ms < FRAME_MS)


def expected_lengths() -> None:
    """Each is a bench's second sweep, since the first scene also measures the mount's error."""
    small = Settings().changed(camera={"width_px": 64, "height_px": 64})
    for name, changes in PLANS.items():
        settings, world = (
            small.changed(sweep={"rgb": False}).changed(**changes),
            SimulatedBench(Simulation(size_px=64)),
        )
        with tempfile.TemporaryDirectory() as folder, open_bench(settings, world) as bench:
            run_sweep(bench, Path(folder, "a.h5"), small.changed(sweep={"angles": 4}))
            start_s = world.clock.now_s()
            header = run_sweep(bench, Path(folder, "b.h5"), settings).capture.header
        took_s = world.clock.now_s() - start_s
        ratio = sweep_duration_s(settings, header.exposure.exposure_us) / took_s
        figure = f"{ratio:.2f} times the virtual clock's {took_s:.0f} s"
        report(f"Expected length, {name}", figure, "within 10 %", abs(ratio - 1) <= 0.1)


aids_cost()
expected_lengths()
finish()
