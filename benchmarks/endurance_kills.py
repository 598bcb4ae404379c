"""Kills at random instants of capture, calibration and export. Linux: endurance_kills.py [KILLS]"""

import os
import random
import select
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import cv2
from endurance_work import Work, all_work, faults_after_break, leftovers
from report import finish, report

KILLS = int(sys.argv[1]) if len(sys.argv) > 1 else 200
SHARES = {"capture": 0.5, "calibration": 0.2, "export": 0.3}


def run_forked(work: Work, folder: Path, kill_after_s: float) -> tuple[bool, set[str]]:
    """Whether it was killed, and what it had finished by then."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work.run(folder, lambda name: os.write(writing, f"{name}\n".encode()))
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(writing)
    hangup = select.poll()
    hangup.register(reading, select.POLLHUP)
    if not hangup.poll(1000 * kill_after_s):
        os.kill(child, signal.SIGKILL)
    if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) not in (0, -signal.SIGKILL):
        sys.exit(f"The {work.title} failed by itself.")
    with os.fdopen(reading) as notes:
        return code != 0, set(notes.read().splitlines())


def endure(work: Work, folder: Path, kills: int) -> None:
    done = finished_count = littered = failed = 0
    span_s = None
    while done < kills:
        shutil.rmtree(folder, ignore_errors=True)
        start_s = time.perf_counter()
        # The span creeps up until a run ends by itself, so that the last instants are met too.
        killed, finished = run_forked(work, folder, random.uniform(0, span_s) if span_s else 600)
        span_s = 1.02 * span_s if killed and span_s else time.perf_counter() - start_s
        if killed:
            done, finished_count = done + 1, finished_count + len(finished)
            littered += bool(leftovers(folder))
            if faults := faults_after_break(work, folder, finished):
                failed += 1
                print(f"{work.title}, kill {done}: {faults}", file=sys.stderr)
            folder = folder.rename(folder.with_name(f"{work.title} {done}"))
    figure = (
        f"{failed}, with {finished_count} finished things looked for, "
        f"and temporary files to clear after {littered}"
    )
    name = f"Of {kills} kills of {work.title}, those that lost, spoiled or littered anything"
    report(name, figure, "0", failed == 0)


random.seed(1)
cv2.setNumThreads(0)  # a thread pool does not survive a fork
with tempfile.TemporaryDirectory() as scratch:
    for each in all_work(Path(scratch)):
        endure(each, Path(scratch, each.title), round(KILLS * SHARES[each.title]))
finish()
