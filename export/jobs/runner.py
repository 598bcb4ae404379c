"""Running many independent jobs: in this process, in local processes, or on a Dask cluster."""

import contextlib
import logging
import multiprocessing
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any, Generic, TypeVar

import psutil

from ...core import remedies
from ...core.awake import staying_awake
from ...core.control import NO_CONTROL, RunControl
from ...core.errors import InputError, StokeslabError
from .worker import KILLED, POLL_S, STOP_S, JobReply, attempt, serve

log = logging.getLogger(__name__)

JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")

MAX_WORKERS = 60
"""Windows waits on no more pipes at once."""
ATTEMPTS = 3


@dataclass(frozen=True)
class JobOutcome(Generic[JobT, ResultT]):
    """Either the job's `result`, or None and its `problem` in words for the user."""

    job: JobT
    result: ResultT | None
    problem: str = ""


def run_jobs(
    work: Callable[[JobT], ResultT],
    jobs: Sequence[JobT],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    control: RunControl = NO_CONTROL,
    job_bytes: float = 3e9,
) -> Generator[JobOutcome[JobT, ResultT], None, None]:
    """Yield each job's outcome as it finishes; closing the iterator stops the workers.

    `work` is a module-level function that may safely run twice, since the job of a killed worker
    starts again. Without `workers`, there are as many as fit in memory at `job_bytes` each;
    `workers=1` works in this process. Paths in jobs must be absolute.
    """
    require_runnable(workers, scheduler)
    control.check()
    if not jobs:
        return
    if scheduler is not None:
        from .cluster import run_on_cluster

        replies = run_on_cluster(work, jobs, scheduler, control)
    elif workers == 1:
        replies = _run_here(work, jobs, control)
    else:
        replies = _WorkerPool(work, jobs, workers or _workers_that_fit(job_bytes)).run(control)
    with staying_awake(), contextlib.closing(replies):
        for index, reply in replies:
            yield JobOutcome(jobs[index], *reply)


def require_runnable(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler is not None:
        raise InputError("A cluster brings its own workers.", remedies.WORKERS_OR_CLUSTER)
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"{workers} is no count of workers.", f"Give 1 to {MAX_WORKERS}.")
    if scheduler is not None and not scheduler.strip():
        raise InputError("The scheduler's address is empty.", "Give it as tcp://HOST:8786.")


def _workers_that_fit(job_bytes: float) -> int:
    fitting = int(psutil.virtual_memory().available / job_bytes)
    return max(min(fitting, os.cpu_count() or 1, MAX_WORKERS), 1)


def _run_here(
    work: Callable[[Any], Any], jobs: Sequence[Any], control: RunControl
) -> Generator[tuple[int, JobReply], None, None]:
    for index, job in enumerate(jobs):
        control.check()
        yield index, attempt(work, job)


class _WorkerPool:
    """Worker processes with a pipe each, so that a death costs only that worker's job.

    In Python's pools and loky's, one death fails every running job or hangs. Pebble's workers
    share a pipe, so it hangs if one dies while replying, and it stops them one after another
    (benchmarks/versus_pools).
    """

    def __init__(self, work: Callable[[Any], Any], jobs: Sequence[Any], size: int) -> None:
        self._work, self._jobs, self._size = work, jobs, size
        self._waiting = deque(range(len(jobs)))
        self._processes: dict[Any, Any] = {}
        self._running: dict[Any, int] = {}
        self._deaths: Counter[int] = Counter()
        self._failed_starts = 0

    def run(self, control: RunControl) -> Generator[tuple[int, JobReply], None, None]:
        try:
            while unfinished := len(self._waiting) + len(self._running):
                control.check()
                while len(self._processes) < min(self._size, unfinished):
                    self._start()
                for pipe in wait(list(self._processes), POLL_S):
                    yield from self._receive(pipe)
        finally:
            self._stop(*self._processes)

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with theirs:
            process = context.Process(target=serve, args=(theirs, self._work), daemon=True)
            process.start()
        self._processes[ours] = process

    def _receive(self, pipe: Any) -> Iterator[tuple[int, JobReply]]:
        """Take a worker's message, that it is ready or has a result, and send it the next job."""
        index = self._running.pop(pipe, None)
        try:
            reply = pipe.recv()
        except (EOFError, OSError):
            yield from self._handle_death(pipe, index)
            return
        self._failed_starts = 0
        if self._waiting and len(self._processes) <= self._size:
            self._running[pipe] = self._waiting.popleft()
            with contextlib.suppress(OSError):  # a death shows at the next receive
                pipe.send(self._jobs[self._running[pipe]])
        else:
            self._stop(pipe)
        if index is not None:
            yield index, reply

    def _handle_death(self, pipe: Any, index: int | None) -> Iterator[tuple[int, JobReply]]:
        self._stop(pipe)
        if index is None:
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS + len(self._processes):
                raise StokeslabError(
                    "The worker processes do not start.",
                    'Use one worker; in a script, call this under if __name__ == "__main__".',
                )
            return
        self._deaths[index] += 1
        if self._deaths[index] == 1:  # the usual killer is a lack of memory
            self._size = max(self._size - 1, 1)
        if self._deaths[index] < ATTEMPTS:
            log.warning("A worker died. Its job starts again.")
            self._waiting.appendleft(index)
        else:
            yield index, (None, KILLED)

    def _stop(self, *pipes: Any) -> None:
        processes = [self._processes.pop(pipe) for pipe in pipes]
        for process in processes:
            process.terminate()
        deadline_s = time.monotonic() + STOP_S
        for pipe, process in zip(pipes, processes, strict=True):
            process.join(max(deadline_s - time.monotonic(), 0))
            process.kill()
            process.join()
            pipe.close()
