"""Our worker processes against loky's and Pebble's pools: python benchmarks/versus_pools.py

Needs `pip install loky pebble`, and Linux or macOS. Each pool has two workers, and each trial a
process of its own. A job whose worker died is given to the libraries a second time, as ours does.
"""

import multiprocessing.connection
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path

from report import finish, report

HANG_S = 12
TRIALS = {
    "working": "A worker is killed in a job",
    "replying": "A worker is killed as it replies",
    "cancel": "Cancelled as both workers write",
    "cancel busy": "Cancelled as both are in a long compiled call",
}
Job = tuple[str, Path, int]
"""The trial, its folder, and the job's number."""


def die_once(folder: Path) -> None:
    try:
        (folder / "died").touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def work(job: Job) -> bytes:
    trial, folder, number = job
    with (folder / "starts").open("a") as starts:
        starts.write(f"{number}\n")
    if trial == "cancel busy":  # Python handles no signal during such a call
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(HANG_S)
    if trial == "cancel":
        (part := folder / f"{number}.part").touch()
        try:
            time.sleep(HANG_S)
        finally:
            part.unlink()
    while number < 2 and len(started(folder)) < 2:
        time.sleep(0.02)  # so that a death finds the other worker at work
    if number == 0 and trial == "working":
        die_once(folder)
    if number == 0 and trial == "replying" and not (folder / "died").exists():
        # Half a reply, and then death: the second write of a message is its body.
        connection = multiprocessing.connection.Connection
        send = connection._send
        connection._send = lambda self, data: (
            die_once(folder) if len(data) > 10_000 else send(self, data)
        )
    time.sleep(0.5 if number == 1 else 0)
    return bytes(50_000)


def started(folder: Path) -> list[str]:
    return (folder / "starts").read_text().split() if (folder / "starts").exists() else []


def run_ours(jobs: list[Job], cancel: threading.Event) -> int:
    from stokeslab.core import CancelledError, RunControl
    from stokeslab.export.jobs.runner import run_jobs

    control = RunControl()
    threading.Thread(target=lambda: cancel.wait() and control.cancel(), daemon=True).start()
    try:
        return sum(not done.problem for done in run_jobs(work, jobs, workers=2, control=control))
    except CancelledError:
        return 0


def run_futures(submit: Callable[[Job], Future], jobs: list[Job], cancel: threading.Event) -> int:
    left = jobs
    for _ in range(2):
        futures = [submit(job) for job in left]
        while wait(futures, 0.1).not_done:
            if cancel.is_set():
                return 0
        left = [job for job, future in zip(left, futures, strict=True) if future.exception()]
    return len(jobs) - len(left)


def run_loky(jobs: list[Job], cancel: threading.Event) -> int:
    from loky import get_reusable_executor

    def submit(job: Job) -> Future:
        return get_reusable_executor(2).submit(work, job)

    try:
        return run_futures(submit, jobs, cancel)
    finally:
        get_reusable_executor(2).shutdown(kill_workers=True)


def run_pebble(jobs: list[Job], cancel: threading.Event) -> int:
    from pebble import ProcessPool

    pool = ProcessPool(2, context=multiprocessing.get_context("spawn"))
    try:
        return run_futures(lambda job: pool.schedule(work, [job]), jobs, cancel)
    finally:
        pool.stop()
        pool.join()


def run_trial(pool: str, trial: str, folder: Path) -> None:
    """Prints what happened, beginning with "ok" if nothing was lost, repeated or left behind."""
    cancel, cancelled_s = threading.Event(), []

    def interfere() -> None:
        while len(started(folder)) < 2:
            time.sleep(0.02)
        if trial.startswith("cancel"):
            time.sleep(0.2)
            cancelled_s.append(time.monotonic())
            cancel.set()
        time.sleep(HANG_S)
        print(f"hangs for over {HANG_S} s", flush=True)
        os.killpg(os.getpid(), signal.SIGKILL)  # the trial has a process group of its own

    threading.Thread(target=interfere, daemon=True).start()
    try:
        finished = POOLS[pool]([(trial, folder, number) for number in range(4)], cancel)
    except Exception as error:
        print(f"the pool breaks ({type(error).__name__})")
        return
    if trial.startswith("cancel"):
        parts = len(list(folder.glob("*.part")))
        left = f"{parts} unfinished files stay" if parts else "ok"
        print(f"{left}, stops in {time.monotonic() - cancelled_s[0]:.1f} s")
    elif finished < 4:
        print(f"{4 - finished} jobs fail")
    else:
        print("the other worker's job is lost too" if started(folder).count("1") > 1 else "ok")


POOLS = {"ours": run_ours, "loky": run_loky, "Pebble": run_pebble}

if __name__ == "__main__" and sys.argv[1:]:
    run_trial(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
elif __name__ == "__main__":
    for trial, name in TRIALS.items():
        said = {}
        for pool in POOLS:
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, __file__, pool, trial, folder]
                ran = subprocess.run(command, capture_output=True, start_new_session=True)
                said[pool] = ran.stdout.decode().strip()
        figure = "; ".join(f"{pool}: {words}" for pool, words in said.items())
        report(name, figure, "ours is ok", said["ours"].startswith("ok"))
    finish()
