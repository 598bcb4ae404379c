"""The window with replayed 2500² frames: xvfb-run python benchmarks/window_speed.py [MINUTES]

MINUTES is how long the live view runs while memory is watched; the default is 10. It needs 8 GB.
"""

import sys
import time

import numpy as np
from PySide6.QtCore import Qt, QTimer
from report import finish, report
from window_driver import Paints, fresh_window, press, run_for, run_until, watch_memory

from stokeslab.app.gui import launcher
from stokeslab.app.gui.window import MainWindow
from stokeslab.core import Exposure, Region, Settings
from stokeslab.drivers import SimulatedBench
from stokeslab.storage import Project

SETTINGS = Settings().changed(camera={"exposure_us": 20_000})


class Replaying(SimulatedBench):
    """Real device delays, with frames rendered beforehand: two for each angle, and the RGB's."""

    def __init__(self) -> None:
        super().__init__(realtime=True)
        region = self.open_camera().limits.region_for(SETTINGS.camera)
        self.grabs = 0
        self.frames = {
            angle: [
                self.sensor.expose(region, Exposure(exposure_us=20_000), angle, 1) for _ in "ab"
            ]
            for angle in (None, *range(180))
        }

    def expose(self, region: Region, exposure: Exposure) -> np.ndarray:
        self.grabs += 1
        angle = round(self.polarizer_deg) % 180 if self.polarizer_fitted else None
        return self.frames[angle][self.grabs % 2].copy()


def live_view(window: MainWindow, minutes: float) -> None:
    view = window.sweep.framing.view
    paints, arrivals_s = Paints(view.viewport()), []
    window.sweep.previewer.previewed.connect(lambda _: arrivals_s.append(time.perf_counter()))

    def measure(name: str) -> None:
        run_for(3)
        paints.times_s.clear()
        arrivals_s.clear()
        run_for(10)
        rate = len(set(np.searchsorted(arrivals_s, paints.times_s))) / 10  # new frames painted
        report(f"Live view, {name}", f"{rate:.1f} frames a second", "15", rate >= 15)

    measure("whole")
    view.box.scaleBy((0.3, 0.3))
    view.box.sigRangeChangedManually.emit([True, True])
    measure("zoomed in")
    view.fit()
    aids = window.sweep.framing.peaking, window.sweep.framing.loupe_switch
    for switch in aids:
        switch.setChecked(True)
    measure("with peaking and the loupe")
    for switch in aids:
        switch.setChecked(False)
    watch_memory(minutes)


def sweep(window: MainWindow) -> None:
    ticks_s: list[float] = []
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks_s.append(time.perf_counter()))
    timer.start()
    for command in ("start", "hand", "hand"):
        press(window, command)
    run_until(window.sweep.review.facts.text)
    press(window, "keep")
    run_for(1)
    timer.stop()
    stall_ms = 1000 * np.diff(ticks_s).max()
    report("Longest stall from Start to Keep", f"{stall_ms:.0f} ms", "under 100 ms", stall_ms < 100)


def probe(window: MainWindow) -> None:
    viewer = window.viewer
    window.open_path(next(iter(window.session.entries)))
    run_until(lambda: viewer.document)
    paints, waits_ms = Paints(viewer.numbers.pixel.plot.viewport()), []
    for row, column in np.random.default_rng(0).integers(0, 2500, (30, 2)).tolist():
        start_s, viewer.measurer.curve = time.perf_counter(), None
        viewer.grid.panes[1].view.clicked.emit(row, column)
        run_until(lambda: viewer.measurer.curve)
        run_until(lambda start_s=start_s: paints.times_s and paints.times_s[-1] > start_s)
        waits_ms.append(1000 * (time.perf_counter() - start_s))
    figure = f"median {np.median(waits_ms):.0f} ms, slowest of 30 {max(waits_ms):.0f} ms"
    report("From a click to its curve", figure, "within 200 ms", max(waits_ms) <= 200)


world = Replaying()
launcher.practice_bench = lambda _: world
with fresh_window((1920, 1020)) as (window, home):
    Project.open(home / "Practice project", SETTINGS)
    window.start(simulate=True)
    run_until(lambda: window.sweep.framing.view.coarse.image is not None)
    live_view(window, float(sys.argv[1]) if len(sys.argv) > 1 else 10)
    sweep(window)
    probe(window)
finish()
