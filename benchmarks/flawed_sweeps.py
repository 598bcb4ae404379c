"""Small simulated sweeps with planted faults, held in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stokeslab.core import (
    Exposure,
    Faults,
    Imperfections,
    Maps,
    RawFrame,
    Region,
    Simulation,
    StackInfo,
)
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.bench import SENSOR_SIDE_PX
from stokeslab.drivers.simulated.sensor import FORMAT


@dataclass
class Sweep:
    frames: list[np.ndarray]
    repeat: RawFrame
    rgb: RawFrame
    info: StackInfo

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.frames[0].shape

    def read_frame(self, index: int) -> np.ndarray:
        return self.frames[index]

    def read_repeat(self) -> RawFrame:
        return self.repeat

    def read_rgb(self) -> RawFrame:
        return self.rgb


def flawed_sweep(
    seed: int,
    size_px: int,
    angles: int,
    peak: float = 0.85,
    take: int = 0,
    layout: Any = "targets",
    imperfections: Imperfections | None = None,
    **faults: Any,
) -> Sweep:
    """`peak` is the share of white that the brightest pixels reach; one `take` has one noise.

    `layout` is the name of a simulated scene, or the Stokes image of a photographed one.
    """
    is_named = isinstance(layout, str)
    simulation = Simulation(
        seed=seed,
        size_px=size_px,
        layout=layout if is_named else "targets",
        faults=Faults(**faults),
        imperfections=imperfections or Imperfections(unit=seed),
    )
    bench = SimulatedBench(simulation, take=take)
    if not is_named:
        bench.show_stokes(layout)
    corner_px = (SENSOR_SIDE_PX - size_px) // 4 * 2
    region = Region(left_px=corner_px, top_px=corner_px, width_px=size_px, height_px=size_px)
    truth = bench.truth(region, Exposure(exposure_us=1000))
    peak_dn = np.quantile(truth.s0_dn.max(2) * (1 + truth.dolp) / 2, 0.998)
    exposure = Exposure(exposure_us=1000 * peak * FORMAT.range_dn / peak_dn)
    mount = bench.open_mount()
    mount.home()
    assert bench.script
    bench.script.start(0, angles)
    reached_deg, frames = [], []
    for angle_deg in (*np.arange(angles) * 180 / angles, 0):
        reached_deg.append(mount.move_to(angle_deg))
        frames.append(bench.expose(region, exposure))
    mount.close()
    bench.polarizer_fitted = False
    short = Exposure(exposure_us=exposure.exposure_us / 2)
    rgb = RawFrame(bench.expose(region, short), 0, 0, short)
    info = StackInfo(angles_deg=tuple(reached_deg[:-1]), simulated=True, **dict(FORMAT))
    return Sweep(frames[:-1], RawFrame(frames[-1], 0, 0, exposure), rgb, info)


def normalized(maps: Maps) -> np.ndarray:
    """(2, H, W): q and u."""
    stokes = maps.stokes.sum(-1)
    return stokes[1:] / np.maximum(stokes[0], 1)
