"""A real disk that fills at random instants. It mounts a tmpfs, so it needs root on Linux:

unshare --map-root-user --mount python endurance_disk.py [FILLS]
"""

import contextlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from endurance_work import Work, all_work, faults_after_break
from report import finish, report

from stokeslab.core.errors import StorageError

FILLS = int(sys.argv[1]) if len(sys.argv) > 1 else 40
SHARES = {"capture": 0.5, "calibration": 0.2, "export": 0.3}


def fill(ballast: Path) -> None:
    with ballast.open("wb") as file:
        while free_bytes := shutil.disk_usage(ballast).free:
            with contextlib.suppress(OSError):  # the work took some of it meanwhile
                os.posix_fallocate(file.fileno(), ballast.stat().st_size, free_bytes)


def endure(work: Work, disk: Path, fills: int) -> None:
    done = failed = attempts = 0
    span_s = 600.0
    while done < fills:
        attempts += 1
        folder, finished, error = disk / f"{work.title} {attempts}", set(), None
        filler = threading.Timer(random.uniform(0, span_s), fill, [disk / "ballast"])
        start_s = time.perf_counter()
        filler.start()
        try:
            work.run(folder, finished.add)
            span_s = time.perf_counter() - start_s
        except Exception as raised:
            error = raised
        filler.cancel()
        filler.join()
        (disk / "ballast").unlink(missing_ok=True)
        is_named = isinstance(error, StorageError) and "The disk" in error.cause
        faults = faults_after_break(work, folder, finished) if error else []
        if faults := faults + [f"reported as {error!r}"] * bool(error and not is_named):
            failed += 1
            print(f"{work.title}: {faults}", file=sys.stderr)
        done += error is not None
        shutil.rmtree(folder)
    name = f"Of {fills} full disks in {work.title}, those misreported or that lost anything"
    report(name, str(failed), "0", failed == 0)


random.seed(1)
with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as small_disk:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", small_disk], check=True)
    try:
        for each in all_work(Path(scratch)):
            endure(each, Path(small_disk), round(FILLS * SHARES[each.title]))
    finally:
        subprocess.run(["umount", "--lazy", small_disk], check=True)
finish()
