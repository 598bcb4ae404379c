"""What stays of an offloaded file: all but its pixels, and a note of where those lie."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.errors import DamagedError, InputError, OffloadedError
from ..core.model import Model
from .archive_record import REMOVED, SUPERSEDED
from .backup_setting import is_backup, load_backup_setting
from .checksums import CHECKSUM, checksum

NOTE = "offloaded"
"""The dataset that makes a file a placeholder. It holds an `Offload` as JSON."""


class Offload(Model):
    folder: str
    backup_id: str
    name: str
    size_bytes: int
    """Of the copy in the backup."""
    source_bytes: int
    source_modified_ns: int
    source_sha256: str
    """Of the file that the placeholder replaced."""
    datasets: tuple[str, ...]
    """Those whose values are in the backup alone."""


def read_note(root: Any, path: Path) -> Offload | None:
    """`root` is a file's root group, which unlike the file never leads to the backup."""
    if NOTE not in root or NOTE not in root[NOTE].attrs:  # a user's own dataset may have the name
        return None
    return Offload.from_stored(json.loads(root[NOTE][()]), str(path))


def fingerprint(root: Any, note: Offload) -> tuple[int, ...]:
    """The checksums of the header and of the pixels. They tell a capture from its earlier state."""
    sums = [int(root.attrs[CHECKSUM])]
    for name in note.datasets:
        column = name.removesuffix("frames") + CHECKSUM
        is_sweep = name.endswith("frames")
        sums.append(checksum(root[column][:]) if is_sweep else int(root[name].attrs[CHECKSUM]))
    return tuple(sums)


def places_of(path: Path, note: Offload) -> Iterator[Path]:
    """Where the whole file may lie, the likeliest first. The backup may since have moved it."""
    for folder in _folders(path, note):
        yield from (folder / name for name in dict.fromkeys((path.name, note.name)))
        for pattern in ("*", f"{REMOVED}*/*", f"{SUPERSEDED}/*/*"):
            with contextlib.suppress(OSError):
                for other in folder.glob(pattern + path.suffix):
                    if other.name == note.name or other.stat().st_size == note.size_bytes:
                        yield other


def out_of_reach(path: Path, note: Offload) -> InputError:
    for folder in _folders(path, note):
        if is_backup(folder, note.backup_id):
            return DamagedError(
                f"{path} was offloaded to {folder}, where its copy is missing or damaged.",
                "Restore that copy from another archive.",
            )
    return OffloadedError(
        f"{path} was offloaded to {note.folder}, which is not there.",
        "Connect that disk. If the backup lies elsewhere now, choose it as the project's again.",
    )


def _folders(path: Path, note: Offload) -> list[Path]:
    """The project's present backup comes first, since a disk's letter may change."""
    folders = [note.folder]
    with contextlib.suppress(InputError, OSError):
        if setting := load_backup_setting(path.parent):
            folders.insert(0, setting.folder)
    return [Path(folder) for folder in dict.fromkeys(folders)]
