"""Previews of replayed full-size triples: xvfb-run python benchmarks/rig_preview.py [MINUTES [DIR]]

MINUTES is how long it runs while memory is watched; the default is 2. DIR keeps the build of the
release, whose window is measured first by its own script. It matches every set, moving or still.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from released import RELEASE, build_release
from report import finish, report
from window_driver import Paints, fresh_window, run_for, run_until, watch_memory

from stokeslab.app.gui import launcher
from stokeslab.app.gui.window import MainWindow
from stokeslab.core.control import NO_CONTROL, RunControl
from stokeslab.core.rig import FrameSet
from stokeslab.core.settings import RigSettings
from stokeslab.drivers.simulated.rig import SimulatedRig, SimulatedRigCameras

PERIOD_S = 1 / 15
"""The quickest that the real driver streams."""
DURATION_S = 20
SHAKE_PX = 24


class ReplayedCameras(SimulatedRigCameras):
    """Streams two rendered sets. Each is copied, as the driver does, and dated when it was due."""

    is_moving = False
    """Whether every second set is shifted, as if the rig were being carried."""

    def __init__(self, world: SimulatedRig, settings: RigSettings) -> None:
        super().__init__(world, settings)
        self._rendered: list[FrameSet] = []
        self._index = 0

    def preview(self, control: RunControl = NO_CONTROL) -> FrameSet:
        while len(self._rendered) < 2:
            self._rendered.append(super().preview(control))
        self._index = max(self._index + 1, int(time.time() / PERIOD_S))
        control.wait(self._index * PERIOD_S - time.time())
        taken = self._rendered[self._index % 2]
        shift_px = SHAKE_PX * (self.is_moving and self._index % 2)
        frames = tuple(
            replace(frame, pixels=np.roll(frame.pixels, shift_px, 0)) for frame in taken.frames
        )
        return replace(taken, frames=frames, time_s=self._index * PERIOD_S)


class Replaying(SimulatedRig):
    def open_rig(self, settings: RigSettings) -> ReplayedCameras:
        return ReplayedCameras(self, settings)


def release_cost_s() -> float:
    """The processor time of each of the release's previews."""
    with tempfile.TemporaryDirectory() as folder:
        kept = sys.argv[2] if sys.argv[2:] else folder
        variables = {**os.environ, **build_release(kept).environment}
        archive = ["git", "archive", RELEASE, "benchmarks"]
        scripts = subprocess.check_output(archive, cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x"], input=scripts, cwd=folder, check=True)
        command = [sys.executable, "benchmarks/rig_preview.py", "0.1"]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    print(f"The release:\n{done.stdout}")
    found = re.search(r"([\d.]+) s a preview", done.stdout)
    return float(found[1]) if found else sys.exit(done.stderr)


def live_preview(window: MainWindow, release_s: float) -> None:
    screen, shown, views = window.rig.live, [], []
    paints, epoch_s = (
        Paints(screen.maps.panes[-1].view.viewport()),
        time.time() - time.perf_counter(),
    )
    connections = (
        screen.maps.previewed.connect(
            lambda preview: shown.append((time.perf_counter(), preview.taken.time_s - epoch_s))
        ),
        screen.views.previewed.connect(lambda _: views.append(1)),
    )
    cpu_s = time.process_time()
    run_for(DURATION_S)
    cpu_s = time.process_time() - cpu_s
    for connection in connections:
        screen.disconnect(connection)
    shown_s, taken_s = np.transpose(shown)
    newest, first_paint = np.unique(np.searchsorted(shown_s, paints.times_s) - 1, return_index=True)
    lags_ms = 1000 * (np.array(paints.times_s)[first_paint] - taken_s[newest])[newest >= 0]
    assert screen.maps.preview
    width_px, rate = screen.maps.preview.maps.dolp.shape[1], len(lags_ms) / DURATION_S
    report("Width of the maps", f"{width_px} px", "512", width_px >= 512)
    figure = f"{rate:.1f} a second, beside {len(views) / DURATION_S:.1f} of the three views"
    report("Previews painted", figure, "10", rate >= 10)
    median_ms, late_ms = np.percentile(lags_ms, (50, 95))
    figure = f"median {median_ms:.0f} ms, 95 % within {late_ms:.0f} ms, most {lags_ms.max():.0f} ms"
    report("From a set's arrival to its painted maps", figure, "95 % under 120 ms", late_ms < 120)
    each_s = cpu_s / len(lags_ms)
    figure = f"{each_s / release_s:.2f} of the release's ({each_s:.3f} s against {release_s:.3f} s)"
    report("Processor time of the whole window", figure, "half", each_s <= release_s / 2)


release_s = release_cost_s()
launcher.practice_rig = Replaying
with fresh_window((1920, 1020)) as (window, _):
    window.launcher.simulate(["rig"])
    run_until(lambda: window.rig_devices.is_ready)
    window.show_page(window.rig)
    run_until(lambda: window.rig.live.maps.preview)
    for is_moving in (False, True):
        ReplayedCameras.is_moving = is_moving
        print("A moving scene:" if is_moving else "A still scene:")
        run_for(2)
        live_preview(window, release_s)
    watch_memory(float(sys.argv[1]) if len(sys.argv) > 1 else 2)
finish()
