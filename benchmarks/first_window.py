"""For first_use.py: someone opens the window, frames, sweeps, and then looks at the rig."""

import json
import time
from collections.abc import Callable

import numpy as np
from numba.core import event
from PySide6.QtCore import Qt, QTimer
from window_driver import fresh_window, press, run_for, run_until

from stokeslab.app.gui import launcher
from stokeslab.core import Settings
from stokeslab.core.compiling_ahead import Compilers, cache_folder
from stokeslab.storage import Project

FRAMING_S = 15
SETTINGS = Settings().changed(camera={"width_px": 640, "height_px": 640}, sweep={"angles": 36})


def wait_s(act: Callable[[], object], is_over: Callable[[], object]) -> float:
    start_s = time.perf_counter()
    act()
    run_until(is_over)
    return time.perf_counter() - start_s


def sweep() -> None:
    for command in ("start", "hand", "hand"):
        press(window, command)


def open_rig() -> None:
    window.launcher.simulate(["rig"])
    run_until(lambda: window.rig_devices.is_ready)
    window.show_page(window.rig)


launcher.PRACTICE_PACE = 0
opened_s, ticks_s = time.time(), []
with event.install_recorder("numba:compile") as compiled, fresh_window((1600, 950)) as opened:
    window, home = opened
    Project.open(home / "Practice project", SETTINGS)
    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks_s.append(time.perf_counter()))
    timer.start()
    view, waits_s = window.sweep.framing.view, {}
    waits_s["The live view, asked for at once"] = wait_s(
        lambda: window.start(simulate=True), lambda: view.coarse.image is not None
    )
    compilers, folder = Compilers.active, cache_folder()
    assert compilers and folder
    run_for(max(opened_s + FRAMING_S - time.time(), 0) if compilers.are_working else 1)
    waits_s[f"A sweep, {FRAMING_S} s after opening"] = wait_s(sweep, window.sweep.review.facts.text)
    press(window, "keep")
    waits_s["The rig's preview after it"] = wait_s(open_rig, lambda: window.rig.live.maps.preview)
    window.rig_devices.stop()
    run_until(lambda: not compilers.are_working)
    timer.stop()
notes = sorted((path.stat().st_mtime - opened_s, path.name) for path in folder.glob("*.json"))
result = {
    "ready_s": {name.rpartition(" ")[0]: after_s for after_s, name in notes},
    "waits_s": waits_s,
    "compiled": len(compiled.buffer) // 2,
    "stall_ms": 1000 * np.diff(ticks_s).max(),
}
print("RESULT", json.dumps(result))
