"""Starting a Python process that gets only what a sweep leaves of the processor and the disk."""

import contextlib
import subprocess
import sys

import psutil

# The present folder leaves the path, since a user's own files there could hide our modules.
_PRELUDE = "import sys; sys.path = [one for one in sys.path if one]\n"
_WINDOWS_FLAGS = "CREATE_NO_WINDOW", "BELOW_NORMAL_PRIORITY_CLASS"


def start_in_background(program: str, argument: str) -> "subprocess.Popen[str]":
    """Run Python source with `argument` as `sys.argv[1]`, and pipes for its input and output."""
    process = subprocess.Popen(
        [sys.executable, "-c", _PRELUDE + program, argument],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        creationflags=sum(getattr(subprocess, name, 0) for name in _WINDOWS_FLAGS),
    )
    with contextlib.suppress(psutil.Error, OSError, AttributeError):
        child, constants = psutil.Process(process.pid), vars(psutil)
        child.nice(constants.get("BELOW_NORMAL_PRIORITY_CLASS", 10))
        child.ionice(constants.get("IOPRIO_CLASS_IDLE", constants.get("IOPRIO_VERYLOW")))
    return process
