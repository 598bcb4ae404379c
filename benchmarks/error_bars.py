"""How often the stated 95 % intervals hold the truth, on the simulated bench.

The truth is the traced light without noise, demosaiced as the frames are. Usable pixels are the
valid ones, whatever their DoLP. AoLP also needs a true DoLP of twice its error, below which
there is hardly an angle to state.
"""

import numpy as np
from report import finish, report

from stokeslab.core import Exposure, Region, Simulation
from stokeslab.core.bayer import cell_channels
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.bench import SENSOR_SIDE_PX
from stokeslab.drivers.simulated.sensor import FORMAT
from stokeslab.reconstruction import demosaic, fit_frames

SIZE_PX = 256
CORNER_PX = (SENSOR_SIDE_PX - SIZE_PX) // 4 * 2
REGION = Region(left_px=CORNER_PX, top_px=CORNER_PX, width_px=SIZE_PX, height_px=SIZE_PX)
ANGLES = {f"{count} angles": np.arange(count) * 180 / count for count in (4, 6, 12, 36, 180)} | {
    "7 uneven angles": np.array([0, 10, 25, 45, 70, 80, 120.0]),
    "a sweep stopped at 90°": np.arange(90.0),
}
LIGHTS = {
    "bright": Exposure(exposure_us=40_000),
    "a fifth of that": Exposure(exposure_us=8_000),
    "dim, gain 16, balanced": Exposure(exposure_us=800, gain=16, white_balance=(1.4, 1, 1.7)),
}


def true_stokes(bench: SimulatedBench, exposure: Exposure) -> np.ndarray:
    """(H, W, 3) S0, S1, S2, summed over colours."""
    light, _ = bench.sensor.optics.trace(bench.sensor.scene, REGION)
    scale = bench.truth(REGION, exposure).s0_dn.sum() / light[:2].sum(dtype=float)
    colours = np.tile(cell_channels(FORMAT.bayer), (SIZE_PX // 2, SIZE_PX // 2))[None, ..., None]
    mosaics = np.take_along_axis(scale * light * exposure.white_balance, colours, -1)[..., 0]
    xx, yy, xy = (demosaic(mosaic, FORMAT.bayer).sum(-1) for mosaic in mosaics)
    return np.dstack([xx + yy, xx - yy, 2 * xy])


def coverage(seed: int, angles_deg: np.ndarray, exposure: Exposure) -> dict[str, float]:
    bench = SimulatedBench(Simulation(seed=seed, size_px=SIZE_PX))
    truth = true_stokes(bench, exposure)
    frames = np.stack([bench.sensor.expose(REGION, exposure, angle, 1) for angle in angles_deg])
    maps = fit_frames(
        frames, angles_deg, **FORMAT.model_dump(include={"bayer", "black_dn", "white_dn"})
    )
    s0, s1, s2 = np.moveaxis(truth, -1, 0)
    dolp, aolp = np.hypot(s1, s2) / s0, np.arctan2(s2, s1) / 2
    held = np.abs(np.moveaxis(maps.stokes.sum(-1), 0, -1) - truth) <= 1.96 * maps.stokes_error
    dolp_held = np.abs(maps.dolp_unbiased - dolp) <= 1.96 * maps.dolp_error
    turn = (maps.aolp - aolp + np.pi / 2) % np.pi - np.pi / 2
    polarized = maps.valid & (dolp > 2 * maps.dolp_error)
    return {
        **{f"S{index}": held[maps.valid, index].mean() for index in range(3)},
        "DoLP": dolp_held[maps.valid].mean(),
        "AoLP": (np.abs(turn) <= 1.96 * maps.aolp_error)[polarized].mean(),
    }


for seed, (name, angles_deg) in enumerate(ANGLES.items()):
    for light, exposure in LIGHTS.items():
        shares = coverage(seed, angles_deg, exposure)
        figure = ", ".join(f"{key} {100 * share:.1f}" for key, share in shares.items())
        met = all(0.93 <= share <= 0.97 for share in shares.values())
        report(f"{name}, {light}", figure, "93 to 97 %", met)
finish()
