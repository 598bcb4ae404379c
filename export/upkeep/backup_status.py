"""What of a project is not yet in its backup. Only the lab's own disk is looked at."""

import contextlib
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import StokeslabError
from ...core.wording import first_few
from ...storage import zero_history
from ...storage.archive_record import names_below
from ...storage.backup_setting import BackupSetting
from ...storage.files import user_folder, write_file
from ...storage.owners import Stamp, stamp_of, stem_of, suffix_of
from .backup_folder import backup_of

ZEROS = "zeros/"
"""The backup's folder for the histories of zeros, which lie outside the project."""


@dataclass(frozen=True)
class BackupStatus:
    """What of a project has no verified copy yet, and why."""

    folder: Path | None = None
    """None if the project has no backup."""
    unsafe: tuple[str, ...] = ()
    """The names of the files whose present state has no verified copy."""
    problem: str = ""
    same_disk: bool = False
    is_known: bool = True
    """False until the project has been looked through."""

    @property
    def unsafe_captures(self) -> frozenset[str]:
        """The stems of the captures that are unsafe, or one of whose side files is."""
        ours = (name for name in self.unsafe if "/" not in name and suffix_of(name) is not None)
        return frozenset(map(stem_of, ours))

    @property
    def is_safe(self) -> bool:
        """Whether every file had a verified copy when the project was last looked through."""
        return bool(self.folder and self.is_known and not self.unsafe)

    @property
    def summary(self) -> str:
        """The state, and then the problem."""
        return f"{self.state} {self.problem}".strip()

    @property
    def state(self) -> str:
        """What is safe, in words."""
        if not self.folder:
            return "" if self.problem else "The project has no backup."
        if not self.is_known:
            text = f"Comparing the project with its backup in {self.folder}."
        elif self.unsafe:
            names = sorted(self.unsafe_captures) or list(self.unsafe)
            text = f"Not yet backed up: {first_few(names, 3)}."
        else:
            text = f"Everything is backed up and verified in {self.folder}."
        if self.same_disk:
            text += " The backup lies on the project's own disk, and would be lost with it."
        return text


class Ledger:
    """The stamp that each file had when its copy was verified. Losing it costs only time."""

    def __init__(self, setting: BackupSetting) -> None:
        key = os.fsencode(f"{setting.backup_id} {setting.folder} {setting.project}")
        self._path = user_folder() / "backups" / hashlib.sha256(key).hexdigest()[:16]
        self.stamps: dict[str, Stamp] = {}
        self.same_disk = False
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            self.same_disk, stamps = json.loads(self._path.read_bytes())
            self.stamps = {name: tuple(stamp) for name, stamp in stamps.items()}

    def save(self) -> None:
        write_file(self._path, json.dumps([self.same_disk, self.stamps]), overwrite=True)

    def unsafe(self, stamps: dict[str, Stamp]) -> list[str]:
        return [name for name, stamp in stamps.items() if self.stamps.get(name) != stamp]


def sources_of(project: Path) -> dict[str, str]:
    """The path of each file to back up, by its name in the backup. Strings are quickest."""
    histories = zero_history.history_path().parent.glob(f"*{zero_history.SUFFIX}")
    sources = {ZEROS + path.name: str(path) for path in histories}
    return sources | {name: f"{project}{os.sep}{name}" for name in names_below(project)}


def stamps_of(sources: dict[str, str]) -> dict[str, Stamp]:
    return {name: stamp for name, path in sources.items() if (stamp := stamp_of(path))}


def backup_status(project: Path, problem: str = "") -> BackupStatus:
    try:
        if not (setting := backup_of(project)):
            return BackupStatus()
    except StokeslabError as error:
        return BackupStatus(problem=str(error))
    folder, ledger = Path(setting.folder), Ledger(setting)
    try:
        unsafe = ledger.unsafe(stamps_of(sources_of(project)))
    except StokeslabError as error:
        return BackupStatus(folder, (), str(error), ledger.same_disk, is_known=False)
    return BackupStatus(folder, tuple(unsafe), problem, ledger.same_disk)
