"""Locks between programs, also on a share that has none of its own."""

import contextlib
import errno
import os
import random
import re
import secrets
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import filelock

from ..core.errors import StokeslabError
from .files import MACHINE_ID, process_has_ended, reporting_write_errors

HEARTBEAT_S = 5.0
SILENT_S = 120.0
"""A claim that was not renewed for this long is a dead program's."""
TIE_S = 0.3
"""Two programs that claim at the same instant both step back, and need this to try again."""
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL)
_CLAIM_NAME = re.compile(r"\.([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{8}\.lock")


@contextlib.contextmanager
def holding(lock_path: Path, wait_s: float, busy: StokeslabError) -> Iterator[None]:
    """Raise `busy` if another program holds the lock for longer than `wait_s`. A kill frees it."""
    with contextlib.ExitStack() as held:
        with reporting_write_errors(lock_path.parent):
            try:
                held.enter_context(filelock.FileLock(lock_path, timeout=wait_s))
            except filelock.Timeout:
                raise busy from None
            except (OSError, NotImplementedError) as error:
                if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                    raise
                held.enter_context(_claiming(lock_path.with_suffix(".claims"), wait_s, busy))
        yield


@contextlib.contextmanager
def _claiming(folder: Path, wait_s: float, busy: StokeslabError) -> Iterator[None]:
    """Each program puts a file of its own in the folder, and the one that finds itself alone wins.

    Since no name is used twice, clearing a dead program's claim cannot remove a living one's.
    """
    claim = folder / f".{MACHINE_ID}-{os.getpid()}-{secrets.token_hex(4)}.lock"
    deadline_s = time.monotonic() + wait_s + TIE_S
    released = threading.Event()

    def renew() -> None:
        while not released.wait(HEARTBEAT_S):
            with contextlib.suppress(OSError):
                os.utime(claim)

    try:
        while not _claim_alone(claim):
            claim.unlink(missing_ok=True)
            if time.monotonic() > deadline_s:
                raise busy
            time.sleep(random.uniform(0.005, 0.05))
        threading.Thread(target=renew, name="stokeslab-lock", daemon=True).start()
        yield
    finally:
        released.set()
        with contextlib.suppress(OSError):
            claim.unlink(missing_ok=True)
            folder.rmdir()


def _claim_alone(claim: Path) -> bool:
    try:
        claim.parent.mkdir(parents=True, exist_ok=True)
        claim.touch()
    except (FileNotFoundError, FileExistsError):  # the last holder removed the folder just now
        return False
    now_s = claim.stat().st_mtime  # by the share's clock, which dates the other claims too
    others = [other for other in claim.parent.iterdir() if other != claim]
    return not any(_is_held(other, now_s) for other in others)


def _is_held(claim: Path, now_s: float) -> bool:
    """A dead program's claim is removed."""
    if not (owner := _CLAIM_NAME.fullmatch(claim.name)):
        return False
    with contextlib.suppress(FileNotFoundError):
        has_ended = owner[1] == MACHINE_ID and process_has_ended(int(owner[2]))
        if not has_ended and now_s - claim.stat().st_mtime < SILENT_S:
            return True
        with contextlib.suppress(PermissionError):  # another user's
            claim.unlink()
    return False
