"""The first demo and window, on an empty cache: xvfb-run python benchmarks/first_use.py [WORDS]

A number is how often the demo is run (3), `release` times the release's demo too, and `no-window`
leaves out the window. That is operated by first_window.py.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from released import CURRENT, Program, build_release
from report import finish, report

RUNS = next((int(word) for word in sys.argv[1:] if word.isdigit()), 3)


def demos_s(program: Program, runs: int) -> tuple[float, float]:
    """The median times of a first demo and of the one after it."""
    times_s = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            fresh = {"NUMBA_CACHE_DIR": f"{folder}/cache", "STOKESLAB_HOME": folder}
            costs = [program.run(folder, "demo", name, **fresh) for name in ("first", "second")]
            print(*(f"{one.wall_s:.1f} s ({one.processor_s:.1f} s of processors)" for one in costs))
            times_s.append([cost.wall_s for cost in costs])
    first_s, second_s = map(statistics.median, zip(*times_s, strict=True))
    return first_s, second_s


def windows(folder: str) -> None:
    script = Program((str(Path(__file__).with_name("first_window.py").resolve()),))
    runs = [script.run(folder, NUMBA_CACHE_DIR=f"{folder}/cache") for _ in range(2)]
    first, second = (json.loads(run.output.partition("RESULT ")[2].splitlines()[0]) for run in runs)
    print("Compiled after:", *(f"{use} {s:.0f} s;" for use, s in first["ready_s"].items()))
    for name, wait_s in first["waits_s"].items():
        print(f"{name}: {wait_s:.1f} s, and {second['waits_s'][name]:.1f} s at the second start")
    report("Kernels compiled in the window", str(first["compiled"]), "none", not first["compiled"])
    stall_ms, usual_ms = first["stall_ms"], second["stall_ms"]
    figure = f"{stall_ms:.0f} ms, and {usual_ms:.0f} ms at the second start"
    report("The window's longest stall", figure, "under 100 ms more", stall_ms < usual_ms + 100)


os.environ.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)  # it could lead to another cache
with tempfile.TemporaryDirectory() as scratch:
    if "release" in sys.argv:
        first_s, second_s = demos_s(build_release(scratch), 1)
        print(f"The release's first demo: {first_s:.1f} s, and its second: {second_s:.1f} s")
    if RUNS:
        first_s, second_s = demos_s(CURRENT, RUNS)
        figure = f"{first_s / second_s:.2f} times the second: {first_s:.1f} s and {second_s:.1f} s"
        report("The first demo", figure, "twice at most", first_s <= 2 * second_s)
    if "no-window" not in sys.argv:
        windows(scratch)
finish()
