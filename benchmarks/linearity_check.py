"""How often the self-test's linearity check passes sound and bent cameras under mains flicker."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from report import finish, report

from stokeslab.acquisition.diagnostics.linearity import check_linearity
from stokeslab.core import Exposure, Settings, Simulation
from stokeslab.drivers import SimulatedBench

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from doubles.lamp import bend, flicker

RUNS = 100
REGION = Settings().changed(camera={"width_px": 64, "height_px": 64}).camera


def verdict(seed: int, mains_hz: int, lamps: tuple[float, float], gamma: float) -> str:
    random = np.random.default_rng(seed)
    world = SimulatedBench(Simulation(seed=seed, size_px=64))
    world.lamp = np.exp(random.uniform(*np.log(lamps)))
    off_hz = random.uniform(-0.05, 0.05)  # the grid is never quite on its frequency
    flicker(world, mains_hz + off_hz, random.uniform(0.05, 1), random.uniform(0, 2 * np.pi))
    bend(world, 64, 4095, gamma)
    camera = world.open_camera()
    camera.set_region(camera.limits.region_for(REGION))

    def take(time_us: float) -> list:
        camera.set_exposure(Exposure(exposure_us=time_us))
        return [camera.grab()]

    return check_linearity("Linearity", take, camera.sensor, mains_hz, world.clock).status


for hz in (50, 60):
    sound, bent, glaring = (
        Counter(verdict(seed, hz, lamps, gamma) for seed in range(2000, 2000 + RUNS))
        for lamps, gamma in (((0.2, 10), 1), ((0.2, 10), 0.9), ((30, 100), 1))
    )
    report(f"{hz} Hz, sound cameras passed", f"{sound['ok']} of {RUNS}", "98", sound["ok"] >= 98)
    report(f"{hz} Hz, gamma 0.9 failed", f"{bent['fail']} of {RUNS}", "98", bent["fail"] >= 98)
    figure = f"{glaring['fail']} of {RUNS}, and {glaring['warn']} warned"
    report(f"{hz} Hz, too bright for a whole flicker, failed", figure, "0", not glaring["fail"])
finish()
