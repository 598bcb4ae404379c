"""The first demo and the first window, with no kernel compiled: xvfb-run python first_use.py [RUNS]

Each run has a new, empty cache. `--release` times the release's demo too.
"""

import os
import statistics
import sys
import tempfile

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


os.environ.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)  # it could lead to another cache
with tempfile.TemporaryDirectory() as scratch:
    if "--release" in sys.argv:
        first_s, second_s = demos_s(build_release(scratch), 1)
        print(f"The release's first demo: {first_s:.1f} s, and its second: {second_s:.1f} s")
    if RUNS:
        first_s, second_s = demos_s(CURRENT, RUNS)
        figure = f"{first_s / second_s:.2f} times the second: {first_s:.1f} s and {second_s:.1f} s"
        report("The first demo", figure, "twice at most", first_s <= 2 * second_s)
finish()
