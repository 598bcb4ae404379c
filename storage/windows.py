"""What Windows refuses that other systems allow."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path, PurePath

ON_WINDOWS = os.name == "nt"
LONGEST_PATH = 247
"""Of a folder, unless long paths are switched on. A file's may be 12 characters longer."""
PATIENCE_S = 3.0
_IN_USE = (5, 32, 33)  # access denied, sharing violation, lock violation
_REFUSED_NAME = re.compile(
    r'[<>:"|?*\x00-\x1f]|[ .]\Z|\A(CON|PRN|AUX|NUL|(COM|LPT)[1-9¹²³]) *(\.|\Z)', re.IGNORECASE
)


def is_portable_name(name: str) -> bool:
    """Whether every system takes this as the name of one file or folder."""
    return not (_REFUSED_NAME.search(name) or set(name) & set("/\\"))


def refused_name(path: PurePath) -> str | None:
    """A name in this path that Windows would reject, shorten, or take for a device or a stream."""
    names = path.parts[bool(path.anchor) :] if ON_WINDOWS else ()
    return next((name for name in names if name != ".." and _REFUSED_NAME.search(name)), None)


def may_be_too_long(error: OSError) -> bool:
    """Windows reports a path that is too long as one that is missing."""
    names = filter(None, (error.filename, error.filename2))
    lengths = (len(str(Path(str(name)).absolute())) for name in names)
    is_missing = isinstance(error, FileNotFoundError)
    return ON_WINDOWS and is_missing and max(lengths, default=0) > LONGEST_PATH


def once_free(change: Callable[..., object], *arguments: object) -> None:
    """Rename or delete a file, which Windows refuses while a reader or a virus scanner has it."""
    deadline_s = time.monotonic() + PATIENCE_S
    while True:
        try:
            change(*arguments)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.monotonic() > deadline_s:
                raise
        time.sleep(0.02)
