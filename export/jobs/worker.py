"""Running a job on a worker, local or on a cluster, and what the worker replies."""

import contextlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from ...core import remedies
from ...core.errors import CancelledError, as_stokeslab_error
from ...core.version import VERSION

log = logging.getLogger(__name__)

JobReply = tuple[Any, str]
"""A job's result and an empty string, or None and what went wrong."""
POLL_S = 0.1
STOP_S = 3.0
KILLED = f"Its worker died again and again. Check the free memory. {remedies.VERIFY}"


def attempt(work: Callable[[Any], Any], job: Any, version: str = VERSION) -> JobReply:
    """Run one job on a worker, turning an error into words. `version` is that of the caller."""
    if version != VERSION:
        return None, f"A worker has stokeslab {VERSION}, not {version}. Install the same on all."
    try:
        return work(job), ""
    except CancelledError:
        raise
    except Exception as error:
        if (failure := as_stokeslab_error(error)) is not error:
            log.exception("A job failed")
        return None, str(failure)


def serve(pipe: Any, work: Callable[[Any], Any]) -> None:
    """The main loop of a local worker process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl+C means
    threading.Thread(target=_die_with_parent, daemon=True).start()
    reply = None
    with contextlib.suppress(EOFError, OSError, SystemExit):
        while True:
            pipe.send(reply)
            job = pipe.recv()
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwinding drops unfinished files
            reply = attempt(work, job)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os._exit(0)  # a full shutdown of the interpreter would only delay the cancel


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
