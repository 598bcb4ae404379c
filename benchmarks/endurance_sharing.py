"""Two windows and a command line at work in one project: endurance_sharing.py [ROUNDS]"""

import multiprocessing
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from endurance_work import SIDE_PX, leftovers, small_settings, small_world
from report import finish, report

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.export import verify_files
from stokeslab.storage import Project

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
BURST = 3
OWN_KEYS = {"first": ("pose", "settle_ms"), "second": ("notes", "retries")}
"""The field of one shared review, and the setting, that each window keeps changing."""


def work_in_window(name: str, folder: Path, together: Any) -> None:
    from window_driver import fresh_window, press, run_until

    from stokeslab.app.gui import launcher
    from stokeslab.core import SceneDescription

    launcher.PRACTICE_PACE, launcher.PRACTICE_RIG_WIDTH_PX = 0, 128
    field, setting = OWN_KEYS[name]
    with fresh_window((1366, 700)) as (window, _):
        session = window.session
        window.launcher.simulate(["sweep", "rig"], folder)
        run_until(lambda: window.sweep_devices.is_ready and window.rig_devices.is_ready)
        session.change_record(scene=SceneDescription(operator=name))
        for number in range(1, ROUNDS + 1):
            together.wait()
            session.review(session.entries[folder / "shared.h5"], scene={field: str(number)})
            session.change_settings(sweep={setting: number})
            press(window, "start")
            press(window, "keep")
            window.shooting.shoot(BURST)
            run_until(lambda: window.rig_devices.is_ready)


def work_on_command_line(name: str, folder: Path, together: Any) -> None:
    """It always asks for the name that the windows are about to take, until it gets one."""
    from typer.testing import CliRunner

    from stokeslab.app.cli.main import app

    for _ in range(ROUNDS):
        together.wait()
        while True:
            path = Project.open(folder).next_capture()[1]
            words = f"sweep --simulate --size {SIDE_PX} --angles 6 --no-pictures --operator {name}"
            result = CliRunner().invoke(app, [*words.split(), "-o", str(path)])
            if result.exit_code == 0:
                break
            if "Another stokeslab" not in result.output and "exists" not in result.output:
                sys.exit(result.output)
            time.sleep(0.1)


def main(folder: Path) -> None:
    settings = Project.open(folder, small_settings().changed(sweep={"rgb": False})).settings
    with open_bench(settings, small_world()) as bench:
        run_sweep(bench, folder / "shared.h5", settings)
    context = multiprocessing.get_context("spawn")
    together = context.Barrier(3, timeout=300)
    works = dict.fromkeys(OWN_KEYS, work_in_window) | {"terminal": work_on_command_line}
    programs = [context.Process(target=w, args=(n, folder, together)) for n, w in works.items()]
    for program in programs:
        program.start()
    for program in programs:
        program.join()
    project = Project.open(folder)
    *entries, shared = project.entries()
    found = Counter(
        (entry.review.scene.operator, entry.summary.kind, entry.status)
        for entry in entries
        if entry.review and entry.summary
    )
    wanted = Counter({("terminal", "sweep", "unreviewed"): ROUNDS})
    for name in OWN_KEYS:
        wanted += {(name, "sweep", "kept"): ROUNDS, (name, "shot", "unreviewed"): BURST * ROUNDS}
    figure = f"{(found & wanted).total()} of {wanted.total()}"
    report("Captures and decisions of the three programs", figure, "all", found == wanted)
    assert shared.review
    values = dict(shared.review.scene) | dict(project.settings.sweep)
    kept = sum(float(values[key] or 0) == ROUNDS for keys in OWN_KEYS.values() for key in keys)
    report("Last edits of one review and of the settings", f"{kept} of 4", "all", kept == 4)
    faults = len(verify_files(folder, workers=1).problems) + len(leftovers(folder))
    faults += sum(program.exitcode != 0 for program in programs)
    report("Damaged files, leftovers and crashes", str(faults), "0", faults == 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
