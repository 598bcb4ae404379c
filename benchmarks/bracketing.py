"""A ratio of 8 against one exposure, on the imperfect bench: errors, error bars, verdicts and time.

The time is the virtual clock's, on which only the devices' delays count.
"""

import tempfile
from pathlib import Path

import numpy as np
from report import finish, report

from stokeslab.acquisition import Hooks, Progress, open_bench, run_sweep
from stokeslab.core import Imperfections, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.bench import LINK_BYTES_PER_S
from stokeslab.reconstruction.demosaic import demosaic
from stokeslab.reconstruction.polarization import dolp_and_aolp

SIZE_PX, RATIO, SCENES = 128, 8, 6


class Swept:
    """One sweep, with its errors against the true scene as a noiseless mosaic shows it."""

    def __init__(self, seed: int, count: int, lamp: float = 1.0, **sweep: object) -> None:
        layout = ("dark-cloth", "targets")[seed % 2]
        unit = Imperfections(unit=seed)
        world = SimulatedBench(
            Simulation(seed=seed, size_px=SIZE_PX, layout=layout, imperfections=unit)
        )
        world.lamp = lamp
        settings = Settings().changed(
            camera={"width_px": SIZE_PX, "height_px": SIZE_PX},
            sweep={"angles": count, "rgb": False} | sweep,
        )
        times_s: list[float] = []

        def note(progress: Progress) -> None:
            if progress.phase == "sweeping":
                times_s.append(world.clock.now_s())

        with tempfile.TemporaryDirectory() as folder, open_bench(settings, world) as bench:
            result = run_sweep(bench, Path(folder, "a.h5"), settings, hooks=Hooks(on_progress=note))
        self.maps, self.header = result.maps, result.capture.header
        self.step_s = (times_s[-1] - times_s[1]) / (count - 2)  # the first rest follows a long move
        xx, yy, xy = world.sensor.optics.trace(world.sensor.scene, self.header.region)[0]
        rows, columns = np.indices(xx.shape[:2])
        own = rows, columns, rows % 2 + columns % 2
        true = np.array(
            [demosaic(part[own], "RGGB").sum(-1) for part in (xx + yy, xx - yy, 2 * xy)]
        )
        self.level = true[0]
        self.error = self.maps.dolp_unbiased - dolp_and_aolp(true)[0]
        self.is_held = np.abs(self.error) <= 1.96 * self.maps.dolp_error


def compare(angles: int) -> None:
    pairs = [(Swept(seed, angles), Swept(seed, angles, bracket=RATIO)) for seed in range(SCENES)]
    shares, held = [], {"the darkest tenth": [], "where the long frame drops out": [], "all": []}
    for plain, both in pairs:
        darkest = both.level <= np.quantile(both.level, 0.1)
        plain_rms, rms = (np.sqrt(np.square(one.error[darkest]).mean()) for one in (plain, both))
        shares.append(rms / plain_rms)
        long_dn = both.maps.stokes[0, ..., 1] / 2 * both.header.bracket_ratio
        fading = (long_dn > 2500) & (long_dn < 4500)
        for pooled, where in zip(held.values(), (darkest, fading, True), strict=True):
            pooled.extend(both.is_held[where & both.maps.valid])
    figure = f"{min(shares):.2f} to {max(shares):.2f} of one exposure's"
    name = f"{angles} angles, DoLP's RMS error on the darkest tenth"
    report(name, figure, "at most 0.5", max(shares) <= 0.5)
    for name, pooled in held.items():
        share = float(np.mean(pooled))
        name = f"{angles} angles, DoLP within its 95 % interval, {name}"
        report(name, f"{share:.1%}", "93 to 97 %", 0.93 <= share <= 0.97)
    kept = sum(both.maps.verdict == "keep" for _, both in pairs)
    report(f"{angles} angles, verdict keep", f"{kept} of {SCENES}", "all", kept == SCENES)


def time_steps(lamp: float) -> None:
    # A second more of settling leaves the motor nothing to wait for, and so shows the busy time.
    plain, both, slowed = (
        Swept(1, 30, lamp, angles=tuple(range(30)), **sweep)
        for sweep in ({}, {"bracket": RATIO}, {"settle_ms": 1030})
    )
    idle_s = plain.step_s - (slowed.step_s - 1)
    long_s = both.header.long_exposure.exposure_us / 1e6 + 2 * SIZE_PX**2 / LINK_BYTES_PER_S
    over_s, added_s = max(long_s - idle_s, 0), both.step_s - plain.step_s
    report(
        f"Time that a frame of {1000 * long_s:.0f} ms adds to a step of 1° and "
        f"{1000 * plain.step_s:.0f} ms, of which {1000 * idle_s:.0f} ms are idle",
        f"{1000 * added_s:.0f} ms",
        f"the {1000 * over_s:.0f} ms that do not fit",
        added_s <= over_s + 0.002,
    )


for angles in (12, 180):
    compare(angles)
for lamp in (1.0, 2.0):
    time_steps(lamp)
finish()
