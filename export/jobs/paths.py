"""The paths that a command is given. Commands that make no maps load no kernels for these."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...storage.entry import capture_paths
from ...storage.files import PathLike, reporting_read_errors
from ...storage.project import RECORD_NAME, read_entry

CapturePaths = PathLike | Iterable[PathLike]


def as_paths(sources: CapturePaths) -> list[Path]:
    paths = [
        Path(one) for one in ([sources] if isinstance(sources, str | os.PathLike) else sources)
    ]
    for path in paths:
        with reporting_read_errors(path):
            path.stat()
    return [path.absolute() for path in paths]


def holds_captures(folder: Path) -> bool:
    entries = map(read_entry, capture_paths(folder))
    return (folder / RECORD_NAME).exists() or any(entry and entry.capture for entry in entries)
