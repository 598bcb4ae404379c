"""The viewer on a simulated 2500² sweep: xvfb-run python benchmarks/viewer_speed.py

Each figure is the processor time of all threads from an action to its painted result, which other
programs' load leaves alone. The window's own thread has its share stated beside it.
"""

import time
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from report import finish, report
from window_driver import fresh_window, settle_viewer

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.app.gui.viewer.page import ViewerPage
from stokeslab.core import Settings
from stokeslab.drivers import SimulatedBench

STEPS = 9
LIMIT_MS = 200


def measure(viewer: ViewerPage, name: str, act: Callable[[int], object]) -> None:
    costs_ms = []
    for step in range(STEPS + 1):  # the first loads kernels, and fills caches
        before_s = np.array([time.process_time(), time.thread_time()])
        act(step)
        settle_viewer(viewer)
        costs_ms.append(1000 * ([time.process_time(), time.thread_time()] - before_s))
    whole_ms, own_ms = np.median(costs_ms[1:], 0)
    figure = f"median {whole_ms:.0f} ms, {own_ms:.0f} of them in the window's thread"
    report(name, figure, f"{LIMIT_MS} ms", whole_ms <= LIMIT_MS)


def look_at(viewer: ViewerPage, left_px: int) -> None:
    box = viewer.grid.panes[0].view.box
    box.setRange(QRectF(left_px, 900, 600, 600))
    box.sigRangeChangedManually.emit([True, True])


with fresh_window((1920, 1020)) as (window, home):
    settings = Settings().changed(sweep={"angles": 12}, camera={"exposure_us": 20_000})
    with open_bench(settings, SimulatedBench()) as bench:
        run_sweep(bench, home / "sweep.h5", settings)
    viewer = window.viewer
    window.open_path(home / "sweep.h5")
    settle_viewer(viewer)
    frames, dolp = viewer.sliders.frames, viewer.grid.panes[1]
    measure(viewer, "The next raw frame", lambda step: frames.setValue(step + 1))
    measure(viewer, "A new colour range", lambda step: dolp.range.changed.emit((0, 1 - step / 20)))
    look_at(viewer, 900)
    measure(viewer, "The next raw frame, zoomed in", frames.setValue)
    viewer.toolbar.strokes.click()
    measure(viewer, "A pan, with strokes", lambda step: look_at(viewer, 150 * step))
    viewer.toolbar.strokes.click()
    viewer.grid.fit()
    viewer.toolbar.profile.click()
    line = dolp.line
    measure(
        viewer,
        "A move of the profile's line",
        lambda step: line.movePoint(line.endpoints[1], QPointF(2400, 200 * step)),
    )
    viewer.toolbar.profile.click()
    viewer.compare_with_path(home / "sweep.maps.h5")
    settle_viewer(viewer)
    measure(viewer, "A pan, in a comparison", lambda step: look_at(viewer, 150 * step))
finish()
