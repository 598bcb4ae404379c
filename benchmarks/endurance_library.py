"""Opening a large project in the window: endurance_library.py [CAPTURES]"""

import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from endurance_work import small_rig, small_settings, small_world
from report import finish, report
from window_driver import Paints, fresh_window, run_for, run_until

from stokeslab.acquisition import open_bench, open_rig, run_sweep, take_shots
from stokeslab.export import run_batch
from stokeslab.storage import Project
from stokeslab.storage.listing import SETTLING_S
from stokeslab.storage.review import change_review

CAPTURES = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
TARGET_S = 2.0


def fill(folder: Path, originals: Path) -> Counter[str]:
    """Copies of a sweep of 180 angles and of a calibrated shot, each with maps and a review."""
    with open_bench(simulator=small_world()) as bench, open_rig(simulator=small_rig()) as rig:
        sweep = run_sweep(bench, originals / "0.h5", small_settings(16, 180)).capture
        (shot,) = take_shots(rig, originals / "1.h5")
    run_batch(shot.path, workers=1)
    change_review(sweep, decision="kept", scene={"object": "cup", "pose": "upright"})
    change_review(shot, decision="rejected", reason="Blurred", scene={"object": "vase"})
    Project.open(folder)
    for number in range(CAPTURES):
        for suffix in (".h5", ".maps.h5", ".review.json"):
            shutil.copy(originals / f"{number % 2}{suffix}", folder / f"scene-{number:04d}{suffix}")
    time.sleep(SETTLING_S)
    return Counter(kept=(CAPTURES + 1) // 2, rejected=CAPTURES // 2)


def open_library(folder: Path) -> tuple[float, float, int]:
    """The seconds, and those of the processor, until cards are painted, and how many there are."""
    window.open_path(empty)
    run_until(lambda: window.session.project and window.session.project.folder == empty)
    run_for(0.5)
    paints = Paints(window.library.sheet.viewport())
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    window.open_path(folder)
    run_until(lambda: paints.times_s)
    cards = window.library.sheet.count()
    return time.perf_counter() - start_s, time.process_time() - start_cpu_s, cards


with tempfile.TemporaryDirectory() as scratch, fresh_window((1600, 950)) as (window, home):
    large, empty = Path(scratch, "large"), Project.open(Path(scratch, "empty")).folder
    planted = fill(large, Path(scratch, "originals"))
    window.show_page(window.library)
    first_cpu_s = time.process_time()
    wall_s, cpu_s, cards = open_library(large)
    run_until(lambda: not window.session.unread, 3600)
    figure = (
        f"{cards} cards after {wall_s:.2f} s ({cpu_s:.2f} s of the processor), "
        f"and all after {time.process_time() - first_cpu_s:.0f} s of the processor"
    )
    report(
        f"The first opening of {CAPTURES:,} captures", figure, "usable in 2 s", wall_s < TARGET_S
    )
    wall_s, cpu_s, cards = open_library(large)
    is_right = cards == CAPTURES and window.session.counts() == planted
    figure = f"{cards:,} cards after {wall_s:.2f} s ({cpu_s:.2f} s of the processor)"
    report(
        "A later opening", figure, "all, rightly counted, in 2 s", is_right and wall_s < TARGET_S
    )
finish()
