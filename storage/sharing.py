"""Several programs at work in one folder: taking turns, and keeping each other's changes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import filelock

from ..core.errors import StorageError
from ..core.model import Model
from .files import reporting_write_errors

ModelT = TypeVar("ModelT", bound=Model)
TURN_WAIT_S = 20


@contextlib.contextmanager
def taking_turns(folder: Path) -> Iterator[None]:
    """Held from reading one of a project's small files until it is written back."""
    lock = filelock.FileLock(folder / ".project.lock")
    with reporting_write_errors(folder):
        try:
            lock.acquire(timeout=TURN_WAIT_S)
        except filelock.Timeout:
            raise StorageError(
                f"Another stokeslab does not let go of {folder}.", "Close it, and try again."
            ) from None
    try:
        yield
    finally:
        lock.release()


def merged(stored: ModelT, before: ModelT, after: ModelT, subject: str) -> ModelT:
    """`stored` with only those values replaced that differ between `before` and `after`."""

    def merge(theirs: Any, old: Any, new: Any) -> Any:
        if isinstance(new, dict):
            return {key: merge(theirs[key], old[key], new[key]) for key in new}
        return theirs if new == old else new

    return stored.checked(merge(*(one.model_dump() for one in (stored, before, after))), subject)
