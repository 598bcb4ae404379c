"""A bench's history of zeros: a file of JSON lines that only grows."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import InputError, NewerFormatError
from ..core.zero import Seat, ZeroEntry
from .files import reporting_write_errors, user_folder
from .records import reporting_unreadable

SUFFIX = ".zeros.jsonl"


def history_path(*names: str) -> Path:
    """A history belongs to devices, whichever project they work for."""
    plain = (re.sub(r"[^0-9A-Za-z-]", "-", name) for name in names)
    return user_folder() / "zeros" / ("_".join(plain) + SUFFIX)


def new_seat() -> Seat:
    return Seat(chain=uuid.uuid4().hex[:12])


class ZeroHistory:
    """Every zero of one bench, with its source and uncertainty. Without a path, it is in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._unsaved: list[bytes] = []

    def entries(self) -> list[ZeroEntry]:
        """The entries that can be read, oldest first."""
        return [entry for entry in map(self._parsed, self._lines()) if entry]

    def newest_first(self) -> Iterator[ZeroEntry]:
        """Like `entries`, but backwards, and read only as far as they are taken."""
        return filter(None, map(self._parsed, reversed(self._lines())))

    def last(self) -> ZeroEntry | None:
        """The present state. A damaged line may have told of a removal, so it counts as one."""
        lines = self._lines()
        for age, line in enumerate(reversed(lines)):
            if entry := self._parsed(line):
                return entry.model_copy(update={"is_out": True}) if age else entry
        return ZeroEntry(seat=new_seat(), is_out=True, source="lost") if lines else None

    def add(self, entry: ZeroEntry) -> None:
        """Return once the entry is on the disk."""
        line = json.dumps(entry.to_stored()).encode()
        if self.path is None:
            self._unsaved.append(line)
            return
        with reporting_write_errors(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(b"\n" + line)  # the break comes first, to end a line cut by a kill
                file.flush()
                os.fsync(file.fileno())

    def _lines(self) -> list[bytes]:
        if self.path is None or not self.path.exists():
            return self._unsaved
        with reporting_unreadable(self.path):
            return [line for line in self.path.read_bytes().splitlines() if line.strip()]

    def _parsed(self, line: bytes) -> ZeroEntry | None:
        try:
            return ZeroEntry.from_stored(json.loads(line), str(self.path))
        except NewerFormatError:
            raise
        except (ValueError, InputError):
            return None


def histories_of_mount(serial: str) -> Iterator[ZeroHistory]:
    """The mount's history with each camera that it has stood before."""
    own = history_path(serial, "")
    return map(ZeroHistory, own.parent.glob(own.name.replace(SUFFIX, f"*{SUFFIX}")))
