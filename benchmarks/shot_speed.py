"""`reconstruct` on a full-size shot as a whole process, beside the last release.

Each time is the best of three runs, taken in turn, with the kernels compiled. A folder given as the
argument keeps the release and the shot for the next run.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from released import CURRENT, RELEASE, Cost, Program, build_release
from report import finish, report

ROUNDS = 3
REST_S = 3
"""Lets the system settle, so that a run gains nothing from the memory that the last one freed."""


def reconstruct(program: Program, shot: Path) -> tuple[Cost, float]:
    """The cost of a run with default options, and the megabytes of its maps."""
    (output := shot.with_name("output")).mkdir()
    time.sleep(REST_S)
    try:
        cost = program.run(output, "reconstruct", shot, "-o", "maps.h5")
        return cost, (output / "maps.h5").stat().st_size / 1e6
    finally:
        shutil.rmtree(output)


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
    folder.mkdir(exist_ok=True)
    release = build_release(folder)
    for name, width_px in (("small.h5", "1400"), ("shot.h5", "4096")):
        if not (folder / name).exists():  # the release takes them, so that both can read them
            release.run(folder, "shot", "-o", name, "--simulate", "--size", width_px)
    programs = CURRENT, release
    sizes_mb = [reconstruct(program, folder / "small.h5")[1] for program in programs]  # compiles
    runs = [[reconstruct(each, folder / "shot.h5") for each in programs] for _ in range(ROUNDS)]

ours, theirs = ([run[index][0] for run in runs] for index in range(2))
for name, costs in (("This version", ours), (RELEASE, theirs)):
    print(name, *(f"{cost.wall_s:.2f} s ({cost.processor_s:.1f} s of processor)" for cost in costs))
ours_s, theirs_s = (min(cost.wall_s for cost in costs) for costs in (ours, theirs))
figure = f"{theirs_s / ours_s:.2f} times as fast ({ours_s:.2f} s against {theirs_s:.2f} s)"
report(f"A 4096 × 3000 shot, beside {RELEASE}", figure, "1.5 times", theirs_s >= 1.5 * ours_s)
peak_gb, before_gb = max(cost.peak_gb for cost in ours), min(cost.peak_gb for cost in theirs)
figure = f"at most {peak_gb:.2f} GB against at least {before_gb:.2f} GB"
report("Its memory", figure, "no more", peak_gb <= before_gb)
for name, (size_mb, before_mb) in {
    "Its maps": [size_mb for _, size_mb in runs[0]],
    "The maps of a shot 1400 px wide": sizes_mb,
}.items():
    report(name, f"{size_mb:.1f} MB against {before_mb:.1f} MB", "no more", size_mb <= before_mb)
finish()
