"""Regenerate the manual's pictures of the viewer: xvfb-run python benchmarks/screenshots_viewer.py

With a folder as argument, every screen is saved there instead, in both themes and at both sizes.
"""

from functools import partial

from photographer import SIZES, calibrate_sweep, shoot
from window_driver import fresh_window, settle_viewer

from stokeslab.acquisition import open_bench, open_rig, run_sweep, take_ground_truth
from stokeslab.core import Faults, Settings, Simulation
from stokeslab.drivers import SimulatedBench, SimulatedRig

with fresh_window(SIZES["small"]) as (window, home):
    for name, size_px, faults in (("five-balls", 512, Faults(spoiled=0.9)), ("small", 128, None)):
        settings = Settings().changed(
            camera={"width_px": size_px, "height_px": size_px},
            sweep={"angles": 36, "retake_spoiled": False},
        )
        if faults:
            with open_bench(settings, SimulatedBench(Simulation(size_px=size_px))) as bench:
                calibration = calibrate_sweep(bench, home, settings)
            settings = settings.changed(sweep={"calibration": calibration})
        with open_bench(
            settings, SimulatedBench(Simulation(size_px=size_px, faults=faults))
        ) as bench:
            run_sweep(bench, home / f"{name}.h5", settings)
    with open_rig(simulator=SimulatedRig(Simulation(size_px=400))) as rig:
        take_ground_truth(rig, home / "shot.h5", angles=16)
    viewer = window.viewer
    settle = partial(settle_viewer, viewer)
    window.open_path(home / "five-balls.h5")
    settle()
    viewer.probe(350, 110)
    settle()
    viewer.toolbar.profile.click()
    viewer.toolbar.strokes.click()
    shoot(window, "viewer", ready=settle)
    viewer.toolbar.strokes.click()
    viewer.numbers.findings.findings.linkActivated.emit("0")
    viewer.numbers.open_tab("Details")
    shoot(window, "viewer-frame", ready=settle)
    viewer.compare_with_path(home / "small.h5")
    shoot(window, "viewer-unlike", ready=settle)
    window.open_path(home / "shot.h5")
    settle()
    viewer.probe(200, 80)
    shoot(window, "compare", ready=settle)
