"""Small benches and settings that the tests share."""

import numpy as np

from stokeslab.acquisition import Hooks
from stokeslab.core import Settings, Simulation
from stokeslab.drivers import SimulatedBench

SIZE_PX = 64


def small_world(seed=0, size_px=SIZE_PX, **options):
    return SimulatedBench(Simulation(seed=seed, size_px=size_px), **options)


def small_settings(size_px=SIZE_PX, angles=12, **sweep):
    return Settings().changed(
        camera={"width_px": size_px, "height_px": size_px}, sweep={"angles": angles, **sweep}
    )


def angle_error_deg(measured_deg, true_deg):
    return np.abs((np.asarray(measured_deg) - true_deg + 90) % 180 - 90)


def hooks_at_frame(count, action, **others):
    """Hooks that call `action(hooks)` once, when this many frames of the sweep are done."""
    pending = [action]

    def on_progress(progress):
        if progress.phase == "sweeping" and progress.frames_done == count and pending:
            pending.pop()(hooks)

    hooks = Hooks(on_progress=on_progress, **others)
    return hooks


def malus_stack(angles_deg, unpolarized, polarized, axis_deg):
    """Frames by Malus's law, which shares no formula with the fit."""
    return np.stack(
        [unpolarized / 2 + polarized * np.cos(np.radians(a - axis_deg)) ** 2 for a in angles_deg]
    )
