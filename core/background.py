"""Python processes that work beside this one."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterable

import psutil

STOP_S = 2.0
WATCH_S = 0.2
# The present folder leaves the path, since a user's own files there could hide our modules.
_PRELUDE = "import sys; sys.path = [one for one in sys.path if one]\n"


def start_python(program: str, argument: str, *windows_flags: str) -> "subprocess.Popen[str]":
    """Run Python source with `argument` as `sys.argv[1]`, and pipes for its input and output."""
    flag_names = "CREATE_NO_WINDOW", *windows_flags
    return subprocess.Popen(
        [sys.executable, "-c", _PRELUDE + program, argument],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        creationflags=sum(getattr(subprocess, name, 0) for name in flag_names),
    )


def start_in_background(program: str, argument: str) -> "subprocess.Popen[str]":
    """Like `start_python`. It gets only what a sweep leaves of the processor and the disk."""
    process = start_python(program, argument, "BELOW_NORMAL_PRIORITY_CLASS")
    with contextlib.suppress(psutil.Error, OSError, AttributeError):
        child, constants = psutil.Process(process.pid), vars(psutil)
        child.nice(constants.get("BELOW_NORMAL_PRIORITY_CLASS", 10))
        child.ionice(constants.get("IOPRIO_CLASS_IDLE", constants.get("IOPRIO_VERYLOW")))
    return process


class Assistants:
    """Background processes that do ahead what the caller would otherwise have to do itself.

    Nothing depends on them: one that cannot start, or dies, only costs its help.
    """

    def __init__(self, program: str, arguments: Iterable[str]) -> None:
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._processes: list[subprocess.Popen[str]] = []
        self._listeners: list[threading.Thread] = []
        program = f"from {__name__} import end_with; end_with({os.getpid()})\n{program}"
        with contextlib.suppress(OSError):
            for argument in arguments:
                self._processes.append(process := start_in_background(program, argument))
                listener = threading.Thread(
                    target=self._listen, args=(process,), name="stokeslab-assistant", daemon=True
                )
                listener.start()
                self._listeners.append(listener)

    @property
    def are_working(self) -> bool:
        return any(listener.is_alive() for listener in self._listeners)

    def next_line(self, patience_s: float) -> str:
        """The next line that any of them has printed; empty if none comes in so long."""
        with contextlib.suppress(queue.Empty):
            return self._lines.get(self.are_working, patience_s)
        return ""

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
        for listener in self._listeners:
            listener.join(STOP_S)

    def _listen(self, process: "subprocess.Popen[str]") -> None:
        with process:
            for line in process.stdout or ():
                if line.endswith("\n"):  # else cut short by a kill
                    self._lines.put(line)


def end_with(parent_id: int) -> None:
    """End this process once that one has gone, even by a crash.

    It polls, because on Windows a thread that waits on a pipe can hang the loading of libraries.
    """
    parent = psutil.Process(parent_id)

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_S)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
