"""How many of the simulated sensor's bad pixels a sweep's fit masks, and what it masks wrongly."""

import numpy as np
from report import finish, report

from stokeslab.core import Exposure, Imperfections, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.unit import HOT
from stokeslab.reconstruction import fit_frames

SIDE_PX, SHARE, SEEDS = 400, 1e-3, range(100, 106)
ANGLES_DEG = np.arange(24) * 7.5
CAMERA = Settings().changed(camera={"width_px": SIDE_PX, "height_px": SIDE_PX}).camera


def sweep(seed: int, share: float) -> tuple:
    flaws = Imperfections.ideal(bad_pixel_share=share, unit=seed)
    world = SimulatedBench(Simulation(seed=seed, size_px=SIDE_PX, imperfections=flaws))
    region = world.open_camera().limits.region_for(CAMERA)
    exposure = Exposure(exposure_us=40_000)
    frames = np.stack([world.sensor.expose(region, exposure, at, 1.0) for at in ANGLES_DEG])
    maps = fit_frames(frames, ANGLES_DEG, bayer="RGGB", black_dn=64, white_dn=4095)
    return maps, world.sensor.defects.within(region)


masked, is_hot, changes, wrongly = [], [], [], 0
for seed in SEEDS:
    (clean, _), (maps, defects) = sweep(seed, 0), sweep(seed, SHARE)
    masked += (~maps.valid[defects.rows, defects.columns]).tolist()
    is_hot += (defects.kinds == HOT).tolist()
    wrongly += np.count_nonzero(
        ~clean.valid & (clean.stokes[0].mean(-1) > 200)
    )  # not the dark ones
    changes.append(np.abs(maps.dolp - clean.dolp)[maps.valid & clean.valid])
masked, is_hot, changes = np.array(masked), np.array(is_hot), np.concatenate(changes)
for name, own, least in (("stuck or dead", masked[~is_hot], 0.99), ("hot", masked[is_hot], 0.6)):
    report(
        f"{name} pixels masked", f"{own.sum()} of {own.size}", f"{least:.0%}", own.mean() >= least
    )
pixels = len(SEEDS) * SIDE_PX**2
report("sound pixels masked", f"{wrongly} of {pixels}", "1 in 10,000", wrongly < 1e-4 * pixels)
moved = np.count_nonzero(changes > 0.02)
figure = f"{moved} beside {masked.size} bad ones, by {changes.max():.3f} at most"
report("valid pixels whose DoLP moves by 0.02", figure, "1 for 10", moved <= masked.size / 10)
finish()
