"""Keeping the computer from sleeping during long work. The screen may still turn off and lock."""

import contextlib
import ctypes
import logging
import subprocess
import sys
import threading
from collections.abc import Iterator

log = logging.getLogger(__name__)

BRIEF_S = 1.0
"""For `after_s`, where most work is over at once."""
_ES_CONTINUOUS, _ES_SYSTEM_REQUIRED = 0x8000_0000, 0x1
_INHIBIT = ("systemd-inhibit", "--who=stokeslab", "--why=Work is running")
_COMMANDS = {
    "darwin": [("caffeinate", "-i", "cat")],
    # A remote user may block only the idle timer.
    "linux": [(*_INHIBIT, "--what=sleep:idle", "cat"), (*_INHIBIT, "--what=idle", "cat")],
}
"""Each holds until its input is closed, which also happens if this process is killed."""


@contextlib.contextmanager
def staying_awake(after_s: float = 0) -> Iterator[None]:
    """Also a decorator. Where the system refuses, the work goes on without."""
    finished = threading.Event()

    def hold() -> None:
        if after_s and finished.wait(after_s):
            return
        try:
            _hold_until(finished)
        except (OSError, subprocess.SubprocessError) as error:
            log.debug("The computer cannot be kept awake: %s", error)

    thread = threading.Thread(target=hold, name="stokeslab-awake", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _hold_until(finished: threading.Event) -> None:
    if sys.platform == "win32":
        set_state = ctypes.windll.kernel32.SetThreadExecutionState
        set_state(ctypes.c_uint32(_ES_CONTINUOUS | _ES_SYSTEM_REQUIRED))
        finished.wait()
        set_state(ctypes.c_uint32(_ES_CONTINUOUS))
        return
    for command in _COMMANDS.get(sys.platform, ()):
        quiet = subprocess.DEVNULL
        # Without a terminal of its own it can neither ask for a password nor hear Ctrl+C.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ) as helper:
            while helper.poll() is None:
                if finished.wait(0.2):
                    helper.kill()
                    return
