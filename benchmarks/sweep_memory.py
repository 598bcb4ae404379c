"""Peak memory of the commands that capture and reprocess 180 × 2500², pictures included."""

import os
import subprocess
import sys
import tempfile
import time

from report import finish, report


def run(folder: str, *words: str) -> tuple[float, float]:
    """Peak resident gigabytes, as Linux counts them, and seconds."""
    start_s = time.perf_counter()
    command = [sys.executable, "-m", "stokeslab.app.cli", *words]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed")
    return usage.ru_maxrss * 1024 / 1e9, time.perf_counter() - start_s


with tempfile.TemporaryDirectory() as folder:
    peak_gb, took_s = run(folder, "sweep", "-o", "a.h5", "--simulate")
    report("Capturing", f"{peak_gb:.2f} GB in {took_s:.0f} s", "under 1.5 GB", peak_gb < 1.5)
    peak_gb, took_s = run(folder, "stokes", "a.h5", "-o", "b.h5")
    report("Reprocessing", f"{peak_gb:.2f} GB in {took_s:.0f} s", "under 1 GB", peak_gb < 1)
finish()
