"""Running jobs on Dask distributed. Its calls block, so each is made on a thread and watched."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

from ...core.control import RunControl
from ...core.errors import InputError, StokeslabError
from ...core.version import VERSION
from .worker import KILLED, POLL_S, STOP_S, JobReply, attempt

try:
    import distributed
except ImportError as error:
    raise InputError("Dask is not installed.", 'Run pip install "stokeslab[cluster]".') from error

ANSWER_S = 60.0
"""The time allowed for the scheduler to answer."""
NO_WORKER_S = 300.0
"""The time allowed for a first worker to join, or one to come back."""
STALL_S = 3600.0
"""The time allowed between one finished job and the next."""
LOOK_S = 2.0
_AGAIN = "What is finished is kept: run the same command again."


def run_on_cluster(
    work: Callable[[Any], Any], jobs: Sequence[Any], address: str, control: RunControl
) -> Generator[tuple[int, JobReply], None, None]:
    def ask(call: Callable[[], Any]) -> Any:
        answers = _in_thread(lambda put: put(call()))
        deadline_s = time.monotonic() + ANSWER_S
        while answers.empty() and time.monotonic() < deadline_s:
            control.wait(POLL_S / 10)
        answer = TimeoutError("no answer in time") if answers.empty() else answers.get()
        if isinstance(answer, BaseException):
            raise _unreachable(address, answer) from answer
        return answer

    client = ask(
        lambda: distributed.Client(address.strip(), set_as_default=False, timeout=ANSWER_S)
    )
    try:
        replies = _in_thread(lambda put: _collect(client, work, jobs, put))
        had_worker_s = looked_s = time.monotonic()
        for _ in jobs:
            since_s, reply = time.monotonic(), None
            while reply is None:
                control.check()
                if time.monotonic() > looked_s + LOOK_S:
                    threads = ask(client.nthreads)
                    looked_s = time.monotonic()
                    had_worker_s = looked_s if threads else had_worker_s
                    _require_progress(address, looked_s - had_worker_s, looked_s - since_s)
                with contextlib.suppress(queue.Empty):
                    reply = replies.get(timeout=POLL_S)
            if isinstance(reply, BaseException):
                raise _unreachable(address, reply) from reply
            yield reply
    finally:
        with contextlib.suppress(queue.Empty):  # the scheduler then drops the jobs that wait
            _in_thread(lambda put: put(client.close())).get(timeout=STOP_S)


def _in_thread(call: Callable[[Callable[[Any], None]], None]) -> "queue.Queue[Any]":
    """Start `call(put)` on a thread. The queue gets whatever it puts, and its exception."""
    results: queue.Queue[Any] = queue.Queue()

    def run() -> None:
        try:
            call(results.put)
        except BaseException as error:
            results.put(error)

    threading.Thread(target=run, name="dask-call", daemon=True).start()
    return results


def _collect(
    client: Any, work: Callable[[Any], Any], jobs: Sequence[Any], put: Callable[[Any], None]
) -> None:
    pending = {
        # Bound beforehand, since Dask takes a tuple or a dataclass among the arguments apart.
        client.submit(partial(attempt, work, job, VERSION), pure=False): index
        for index, job in enumerate(jobs)
    }
    for future in distributed.as_completed(list(pending), loop=client.loop):
        try:
            reply = future.result()
        except distributed.KilledWorker:
            reply = None, KILLED
        put((pending.pop(future), reply))
        future.release()


def _require_progress(address: str, no_worker_s: float, waited_s: float) -> None:
    if no_worker_s > NO_WORKER_S:
        raise StokeslabError(
            f"The Dask scheduler at {address} has had no worker for {NO_WORKER_S:.0f} s.",
            f"Start one with: dask worker {address} --nthreads 1. {_AGAIN}",
        )
    if waited_s > STALL_S:
        raise StokeslabError(
            f"No job has finished on {address} for {STALL_S / 60:.0f} minutes.",
            f"Check the workers and the shared disk. {_AGAIN}",
        )


def _unreachable(address: str, error: BaseException) -> StokeslabError:
    return StokeslabError(
        f"The Dask cluster at {address} cannot be used ({str(error) or type(error).__name__}).",
        f"Check the address, and that the scheduler runs and every machine has stokeslab. {_AGAIN}",
    )
