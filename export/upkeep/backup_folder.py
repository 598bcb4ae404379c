"""Choosing a project's backup, and making a folder into one."""

import contextlib
import os
import uuid
from pathlib import Path

from ...core.errors import InputError
from ...storage import archive_record
from ...storage.backup_setting import SETTING_NAME, BackupSetting, is_backup, load_backup_setting
from ...storage.files import PathLike, remove_files, reporting_write_errors
from ...storage.project import RECORD_NAME
from ...storage.records import save_record
from ...storage.sharing import taking_turns
from .archive import require_apart, require_suitable

FSTAB = Path("/etc/fstab")


def choose_backup(project: PathLike, folder: PathLike, *, anew: bool = False) -> None:
    """Make `folder` the project's backup: a new or empty folder, or an earlier archive of it.

    If its disk is absent, the backup begins once that is there. Choosing the same folder again
    changes nothing, unless `anew` says that another disk has taken the place of the first.
    """
    project, folder = Path(project).resolve(), Path(os.path.abspath(folder))  # noqa: PTH100 (no disk is asked)
    chosen = BackupSetting(folder=str(folder), project=str(project))
    old = None
    with contextlib.suppress(InputError):  # a damaged setting is replaced
        old = load_backup_setting(project)
    if old and old.folder == chosen.folder and not anew:
        if old.project == chosen.project:
            return
        if not is_backup(folder, old.backup_id):  # the project has moved, and the disk is away
            _require_not_anothers(project, old.project, folder)
            chosen = chosen.model_copy(update={"backup_id": old.backup_id})
    require_apart(project, folder.resolve())
    save_record(project / SETTING_NAME, chosen if chosen.backup_id else _founded(chosen))


def forget_backup(project: PathLike) -> None:
    """Stop backing the project up. The backup stays, and offloaded captures are found in it."""
    remove_files(Path(project) / SETTING_NAME)


def backup_of(project: Path) -> BackupSetting | None:
    """The project's backup; None if it has none, or is one. No other disk is looked at."""
    setting = load_backup_setting(project)
    if not setting or setting.project == str(project.resolve()):
        return setting
    if (project / archive_record.RECORD_NAME).exists():
        return None
    raise InputError(
        f"The project was moved or copied from {setting.project}, so its backup has stopped.",
        "Choose its backup again.",
    )


def found_if_new(project: Path, setting: BackupSetting) -> BackupSetting:
    """Begin a backup whose disk was absent when it was chosen, if that disk is there now."""
    if setting.backup_id or not (founded := _founded(setting)).backup_id:
        return setting
    with taking_turns(project):
        if load_backup_setting(project) == setting:
            save_record(project / SETTING_NAME, founded)
    return founded


def _founded(setting: BackupSetting) -> BackupSetting:
    """The setting with its folder's id, or as it is while the folder's disk is absent."""
    project, folder = Path(setting.project), Path(setting.folder)
    if _is_disk_absent(folder):
        return setting
    require_suitable(project, folder.resolve())
    if record := archive_record.load_archive_record(folder):
        _require_not_anothers(project, record.source, folder)
    else:
        with reporting_write_errors(folder):
            folder.mkdir(parents=bool(folder.drive), exist_ok=True)
        empty = archive_record.ArchiveRecord(source=setting.project)
        save_record(folder / archive_record.RECORD_NAME, empty)
    backup_id = uuid.uuid4().hex
    with contextlib.suppress(InputError):
        if earlier := load_backup_setting(folder):
            backup_id = earlier.backup_id or backup_id
    founded = setting.model_copy(update={"backup_id": backup_id})
    save_record(folder / SETTING_NAME, founded)
    return founded


def _require_not_anothers(project: Path, source: str, folder: Path) -> None:
    """Two projects in one backup would each set the other's captures aside."""
    other = Path(source)
    if (other / RECORD_NAME).exists() and not (project.exists() and other.samefile(project)):
        raise InputError(
            f"{folder} belongs to the project {other}.", "Give each project a folder of its own."
        )


def _is_disk_absent(folder: Path) -> bool:
    if folder.drive:  # a letter or a share is there or not, whatever folders it has
        return not Path(folder.anchor).is_dir()
    if not folder.parent.is_dir():
        return True
    if not folder.exists() and not os.access(folder.parent, os.W_OK):
        return True  # such as /media/USER, in which only the system makes folders
    with contextlib.suppress(OSError):
        lines = map(str.split, FSTAB.read_text(errors="replace").splitlines())
        places = (words[1] for words in lines if len(words) > 1 and words[0][0] != "#")
        points = (Path(place.replace("\\040", " ")) for place in places if place[0] == "/")
        return any(folder.is_relative_to(one) and not os.path.ismount(one) for one in points)
    return False
