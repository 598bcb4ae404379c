"""A project's choice of backup. The backup holds the same file, by which its disk is known."""

import contextlib
from pathlib import Path
from typing import Literal

from ..core.errors import InputError
from ..core.model import Model
from .records import load_record

SETTING_NAME = "stokeslab-backup.json"


class BackupSetting(Model):
    kind: Literal["setting of a backup"] = "setting of a backup"
    folder: str
    project: str
    """Where the project lay when it chose. A copy of it must not write to the same backup."""
    backup_id: str = ""
    """Empty until the backup's disk has been seen."""


def load_backup_setting(folder: Path) -> BackupSetting | None:
    path = folder / SETTING_NAME
    return load_record(path, BackupSetting) if path.exists() else None


def is_backup(folder: Path, backup_id: str) -> bool:
    """False for an absent disk, for its empty mount point, and for another disk in its place."""
    with contextlib.suppress(InputError, OSError):
        return bool((found := load_backup_setting(folder)) and found.backup_id == backup_id != "")
    return False
