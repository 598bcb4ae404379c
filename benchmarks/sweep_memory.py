"""Memory and time of the commands that capture, reprocess and correct 180 × 2500²."""

import tempfile

from released import CURRENT
from report import finish, report


def run(folder: str, *words: str) -> tuple[float, float]:
    """Peak resident gigabytes, and seconds."""
    cost = CURRENT.run(folder, *words)
    return cost.peak_gb, cost.wall_s


with tempfile.TemporaryDirectory() as folder:
    peak_gb, took_s = run(folder, "sweep", "-o", "a.h5", "--simulate")
    report("Capturing", f"{peak_gb:.2f} GB in {took_s:.0f} s", "under 1.5 GB", peak_gb < 1.5)
    peak_gb, took_s = run(folder, "stokes", "a.h5", "-o", "b.h5")
    report("Reprocessing", f"{peak_gb:.2f} GB in {took_s:.0f} s", "under 1 GB", peak_gb < 1)
    plain_s = run(folder, "stokes", "a.h5", "-o", "c.h5", "--no-correct", "--no-pictures")[1]
    faults = "--fault", "wander_px=1", "--fault", "drift=0.05", "--fault", "spoiled=0.9"
    run(folder, "sweep", "-o", "a.h5", "--simulate", "--force", "--no-pictures", *faults)
    peak_gb, took_s = run(folder, "stokes", "a.h5", "-o", "d.h5", "--no-pictures")
    report("Correcting", f"{peak_gb:.2f} GB", "under 1.5 GB", peak_gb < 1.5)
    figure = f"{took_s / plain_s:.1f} times the plain fit's {plain_s:.1f} s"
    report("Correcting", figure, "at most 5", took_s <= 5 * plain_s)
finish()
