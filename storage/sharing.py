"""Several programs at work in one folder: taking turns, and keeping each other's changes."""

import contextlib
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import StorageError
from ..core.model import Model
from .locks import holding

ModelT = TypeVar("ModelT", bound=Model)
TURN_WAIT_S = 20
_ABSENT = object()


def taking_turns(folder: Path) -> contextlib.AbstractContextManager[None]:
    """The project's lock, held from reading one of its small files until it is written back."""
    busy = StorageError(
        f"Another stokeslab does not let go of {folder}.", "Close it, and try again."
    )
    return holding(folder / ".project.lock", TURN_WAIT_S, busy)


def merged(stored: ModelT, before: ModelT, after: ModelT, subject: str) -> ModelT:
    """`stored` with only those values replaced that differ between `before` and `after`."""

    def merge(theirs: Any, old: Any, new: Any) -> Any:
        if isinstance(new, dict) and isinstance(theirs, dict):
            old = old if isinstance(old, dict) else {}  # a driver's options come and go
            values = {
                key: merge(theirs.get(key, _ABSENT), old.get(key, _ABSENT), new.get(key, _ABSENT))
                for key in theirs | new
            }
            return {key: value for key, value in values.items() if value is not _ABSENT}
        return theirs if new == old else new

    return stored.checked(merge(*(one.model_dump() for one in (stored, before, after))), subject)
