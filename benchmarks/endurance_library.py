"""Opening and reviewing a large project in the window: endurance_library.py [CAPTURES]"""

import shutil
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from endurance_work import small_rig, small_settings, small_world
from report import finish, report
from window_driver import Paints, fresh_window, run_for, run_until

from stokeslab.acquisition import open_bench, open_rig, run_sweep, take_shots
from stokeslab.core import SceneDescription
from stokeslab.export import run_batch
from stokeslab.storage import Project
from stokeslab.storage.checksums import checksum_of_attributes
from stokeslab.storage.listing import SETTLING_S
from stokeslab.storage.records import save_record
from stokeslab.storage.review import Review

CAPTURES = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
TARGET_S = 2.0
ALL_S = 10.0
GESTURE_MS = 200
BULK = 100


def fill(folder: Path, originals: Path) -> Counter[str]:
    """A sweep of 180 angles and a calibrated shot, with maps and reviews, under ever new ids."""
    with open_bench(simulator=small_world()) as bench, open_rig(simulator=small_rig()) as rig:
        run_sweep(bench, originals / "0.h5", small_settings(16, 180))
        (shot,) = take_shots(rig, originals / "1.h5")
    run_batch(shot.path, workers=1)
    Project.open(folder)
    planted = Counter[str]()
    for number in range(CAPTURES):
        name, capture_id = f"scene-{number:04d}", str(uuid.UUID(int=number << 96))
        for suffix in (".h5", ".maps.h5"):
            copy = shutil.copy(originals / f"{number % 2}{suffix}", folder / f"{name}{suffix}")
            with h5py.File(copy, "r+") as file:
                file.attrs["capture_id"] = capture_id
                file.attrs["crc32"] = np.uint32(checksum_of_attributes(file.attrs))
        decision = ("kept", "rejected", "kept", "unreviewed")[number % 4]
        scene = SceneDescription(object=f"thing {number // 8}", pose=str(number % 8 + 1))
        review = Review(capture_id=capture_id, decision=decision, scene=scene)
        save_record(folder / f"{name}.review.json", review)
        planted[decision] += 1
    time.sleep(SETTLING_S)
    return planted


def open_library(folder: Path) -> tuple[float, float, int]:
    """The seconds, and those of the processor, until cards are painted, and how many there are."""
    window.open_path(empty)
    run_until(lambda: window.session.project and window.session.project.folder == empty)
    run_for(0.5)
    paints = Paints(window.library.sheet.viewport())
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    window.open_path(folder)
    run_until(lambda: paints.times_s)
    cards = len(window.library.model.cards)
    return time.perf_counter() - start_s, time.process_time() - start_cpu_s, cards


def gesture_ms(gesture: Callable[[], object]) -> float:
    """The processor time of the window's thread for a gesture and its painting."""
    start_s = time.thread_time()
    gesture()
    window.repaint()
    return 1000 * (time.thread_time() - start_s)


def review_in_bulk() -> None:
    library, session = window.library, window.session
    browser, commands = library.browser, library.commands

    def decide() -> None:
        library.model.go_to(library.shown_paths()[0])
        commands["keep"].trigger()

    gestures: dict[str, Callable[[], object]] = {
        "first letter": lambda: library.search.setText("t"),
        "search": lambda: library.search.setText("thing 12"),
        "clear": library.search.clear,
        "sort": lambda: browser.order.setCurrentText("Sort by: object"),
        "group": lambda: browser.grouping.setCurrentText("By object"),
        "scroll": library.sheet.scrollToBottom,
        "select all": commands["all"].trigger,
        "table": commands["look"].trigger,
        "ungroup": lambda: browser.grouping.setCurrentIndex(0),
        "cards": commands["look"].trigger,
        "filter": library.filters["unreviewed"].click,
        "keep": decide,
        "show a change": lambda: run_until(lambda: session.counts() != planted),
        "undo": commands["undo"].trigger,
    }
    spent_ms = {name: gesture_ms(gesture) for name, gesture in gestures.items()}
    figure = ", ".join(f"{name} {one:.0f}" for name, one in spent_ms.items())
    report("Gestures, in ms", figure, f"{GESTURE_MS} ms", max(spent_ms.values()) < GESTURE_MS)
    run_until(lambda: session.counts() == planted)
    chosen = set(library.shown_paths()[:BULK])
    library.model.select(chosen)
    start_s = time.process_time()
    commands["keep"].trigger()
    run_until(lambda: session.counts()["kept"] == planted["kept"] + len(chosen))
    each_ms = 1000 * (time.process_time() - start_s) / len(chosen)
    commands["undo"].trigger()
    run_until(lambda: not (session.unsaved or session.disk.busy), 3600)
    run_for(0.1)
    figure = f"{each_ms:.0f} ms of the processor each, in the background"
    is_undone = session.counts() == planted
    report(f"Keeping {len(chosen)} at once", figure, "one undo for all", is_undone)


with tempfile.TemporaryDirectory() as scratch, fresh_window((1600, 950)) as (window, home):
    large, empty = Path(scratch, "large"), Project.open(Path(scratch, "empty")).folder
    planted = fill(large, Path(scratch, "originals"))
    window.show_page(window.library)
    wall_s, cpu_s, cards = open_library(large)
    start_s = time.perf_counter() - wall_s
    figure = f"{cards} cards after {wall_s:.2f} s ({cpu_s:.2f} s of the processor)"
    report(
        f"The first opening of {CAPTURES:,} captures", figure, "usable in 2 s", wall_s < TARGET_S
    )
    while window.session.unread:
        run_for(0.05)  # looking more often would itself take a tenth of a core
    window.repaint()
    all_s, cards = time.perf_counter() - start_s, len(window.library.model.cards)
    is_right = cards == CAPTURES and window.session.counts() == planted
    figure = f"{cards:,} cards after {all_s:.1f} s"
    report("Its end", figure, "all, rightly counted, in 10 s", is_right and all_s < ALL_S)
    wall_s, cpu_s, cards = open_library(large)
    is_right = cards == CAPTURES and window.session.counts() == planted
    figure = f"{cards:,} cards after {wall_s:.2f} s ({cpu_s:.2f} s of the processor)"
    report(
        "A later opening", figure, "all, rightly counted, in 2 s", is_right and wall_s < TARGET_S
    )
    review_in_bulk()
finish()
