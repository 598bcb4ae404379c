"""Whether the captures that are still to be taken fit on the project's disk."""

import contextlib
from pathlib import Path

from ...core.errors import StokeslabError
from ...storage.entry import capture_paths
from ...storage.files import PathLike, format_bytes, free_bytes
from ...storage.offloaded import offload_of
from ...storage.owners import SIDE_SUFFIXES
from ...storage.side_files import beside
from .archive_copying import size_and_time

MEASURED_CAPTURES = 5


def room_warning(project: PathLike, captures_left: int, capture_bytes: int = 0) -> str:
    """A warning if so many more captures do not fit; else empty.

    Each is taken to be as large, with its side files, as the largest of the last few in the
    project, and at least `capture_bytes`.
    """
    folder = Path(project)
    with contextlib.suppress(StokeslabError, OSError):  # whoever writes there reports it
        last = capture_paths(folder)[-MEASURED_CAPTURES:] if folder.exists() else []
        each_bytes = max([capture_bytes, *map(_bytes_taken, last)])
        if captures_left * each_bytes > (free := free_bytes(folder)):
            return (
                f"The disk has room for {free // each_bytes:,} of the {captures_left:,} captures "
                f"that are left: {format_bytes(captures_left * each_bytes)} is needed, and "
                f"{format_bytes(free)} is free. Offload captures to the backup, or free some space."
            )
    return ""


def _bytes_taken(capture: Path) -> int:
    paths = capture, *(beside(capture, suffix) for suffix in SIDE_SUFFIXES)
    return sum(
        offload.source_bytes if (offload := offload_of(path)) else size_and_time(path)[0]
        for path in paths
    )
