"""Catching a backup up: the archive's mechanism, for only those files that have changed."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from ...core.control import NO_CONTROL, RunControl
from ...core.errors import CancelledError, StokeslabError, StorageError, as_stokeslab_error
from ...storage.archive_record import RECORD_NAME
from ...storage.backup_setting import BackupSetting
from ...storage.capture_writer import sole_writer
from ...storage.files import PathLike, require_free_space
from ...storage.owners import CAPTURE, SETTLING_S, Stamp, owner_of, stamp_of, suffix_of
from ...storage.side_files import capture_of, lock_path_for
from .archive import least_bytes, on_one_disk
from .archive_copying import BackupAbsentError, require_disk
from .archive_needs import files_needed
from .archive_retiring import affects_exports
from .archive_update import ArchiveUpdate
from .backup_folder import backup_of, found_if_new
from .backup_status import BackupStatus, Ledger, backup_status, sources_of, stamps_of

RETRY_S = 60.0
"""A file that could not be copied waits so long, and at least 30 times what the attempt took."""


class BackupBusyError(StorageError):
    """Another program is writing the backup."""


def back_up(project: PathLike, control: RunControl = NO_CONTROL) -> BackupStatus:
    """Catch the project's backup up once, in this process. A failure is the status's `problem`."""
    copier = BackupCopier(Path(project).resolve())
    copier.catch_up(control)
    return backup_status(copier.project, copier.problem)


@contextlib.contextmanager
def updating(project: Path, setting: BackupSetting) -> Iterator[ArchiveUpdate]:
    """Open the backup for writing, if its own disk is there."""
    folder = Path(setting.folder)
    require_disk((folder, setting.backup_id))
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(sole_writer(folder / RECORD_NAME))
        except StorageError as error:
            if isinstance(error.__cause__, OSError):
                raise
            raise BackupBusyError(f"Another stokeslab is at work in {folder}.") from error
        yield ArchiveUpdate(project, folder, setting.backup_id)


class BackupCopier:
    """Follows one project. Between passes it holds nothing open on the backup's disk."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self._trouble = ""
        self._surveyed: BackupSetting | None = None
        self._failed: dict[str, tuple[Stamp | None, float, str]] = {}
        """For each file: its stamp then, the time of the next attempt, and what went wrong."""

    @property
    def problem(self) -> str:
        return self._trouble or next((why for *_, why in list(self._failed.values())), "")

    def retry_now(self) -> None:
        self._failed = {}

    def catch_up(self, control: RunControl = NO_CONTROL) -> None:
        try:
            if setting := backup_of(self.project):
                self._catch_up(found_if_new(self.project, setting), control)
            else:
                self.retry_now()
            self._trouble = ""
        except CancelledError:
            raise
        except (StokeslabError, OSError) as error:
            self._trouble = str(as_stokeslab_error(error))
            if isinstance(error, BackupAbsentError):
                self._surveyed, self._failed = None, {}

    def _catch_up(self, setting: BackupSetting, control: RunControl) -> None:
        require_disk((Path(setting.folder), setting.backup_id))
        sources = sources_of(self.project)
        stamps, ledger = stamps_of(sources), Ledger(setting)
        self._failed = {n: one for n, one in self._failed.items() if one[0] == stamps.get(n)}
        has_work = self._due(ledger, stamps, sources) or ledger.stamps.keys() - stamps.keys()
        if self._surveyed == setting and not has_work:
            return
        with updating(self.project, setting) as update:
            ledger = Ledger(setting)  # another program may have written it until now
            if self._surveyed != setting:
                _survey(update, ledger)
                self._surveyed = setting
            tidy_if_needed(update, ledger, stamps)
            if due := self._due(ledger, stamps, sources):
                self._copy(update, ledger, due, stamps, control)
            if not (self._failed or update.is_completed):
                update.save(completed=True)
            ledger.save()

    def _due(
        self, ledger: Ledger, stamps: dict[str, Stamp], sources: dict[str, str]
    ) -> dict[str, Path]:
        """The files to copy now: small records first, then raw frames, and last the maps."""
        now_s = time.monotonic()
        due = [
            (name, path)
            for name in ledger.unsafe(stamps)
            if not lock_path_for(path := Path(sources[name])).exists()  # a sweep is writing it
            and (name not in self._failed or self._failed[name][1] < now_s)
        ]
        return dict(sorted(due, key=lambda one: (".h5" in one[0], ".maps." in one[0], one[0])))

    def _copy(
        self,
        update: ArchiveUpdate,
        ledger: Ledger,
        due: dict[str, Path],
        stamps: dict[str, Stamp],
        control: RunControl,
    ) -> None:
        ours = (path for path in due.values() if suffix_of(path.name) is not None)
        captures = {one if suffix_of(one.name) == CAPTURE else capture_of(one) for one in ours}
        update.save()
        noted_s = update.saved_s
        for name, path in (files_needed(self.project, list(filter(None, captures))) | due).items():
            _let_settle(stamps.get(name), control)
            began_s = time.monotonic()
            if problem := store_one(update, name, path, control):
                update.require_disk()
                wait_s = max(RETRY_S, 30 * (time.monotonic() - began_s))
                if (stamp := stamps.get(name)) in (None, stamp_of(path)):  # else it is due again
                    self._failed[name] = stamp, time.monotonic() + wait_s, problem
                continue
            self._failed.pop(name, None)
            if name in stamps and stamps[name] == stamp_of(path):
                ledger.stamps[name] = stamps[name]
            if update.saved_s != noted_s:  # the ledger never runs ahead of the record
                noted_s = update.saved_s
                ledger.save()
        if self._failed:
            update.save()


def store_one(update: ArchiveUpdate, name: str, path: Path, control: RunControl) -> str:
    """What went wrong; empty once the copy is verified."""
    try:
        if not (target := update.folder / name).exists():
            require_free_space(target, least_bytes(path))
    except StokeslabError as error:
        return str(error)
    [outcome] = update.store({name: path}, 1, control)
    return outcome.problem


def _let_settle(stamp: Stamp | None, control: RunControl) -> None:
    """On a disk with a coarse clock, wait until a further change would give the file a new time."""
    if stamp and stamp[0] % 10**7 == 0:
        control.wait(SETTLING_S - abs(time.time() - stamp[0] / 1e9))


def _survey(update: ArchiveUpdate, ledger: Ledger) -> None:
    """Once the disk has come, forget the copies that went or changed their size meanwhile."""
    ledger.same_disk = on_one_disk(update.project, update.folder)
    for name in list(ledger.stamps):
        known, stamp = update.files.get(name), stamp_of(update.folder / name)
        if not (known and stamp and known.size_bytes == stamp[2]):
            ledger.stamps[name] = 0, 0, 0, 0  # still named, in case the project drops it too
    update.require_disk()
    ledger.save()


def tidy_if_needed(update: ArchiveUpdate, ledger: Ledger, stamps: dict[str, Stamp]) -> None:
    """Tidying opens every file, so it waits until one has gone or is another capture's."""
    gone = ledger.stamps.keys() - stamps.keys()
    replaced = (
        (owner := owner_of(update.folder / name)) and owner != owner_of(update.project / name)
        for name in ledger.unsafe(stamps)
        if suffix_of(name.rpartition("/")[2]) is not None
    )
    if any(map(affects_exports, gone)) or not ledger.stamps or any(replaced):
        gone |= {old for old, _ in update.tidy(list(stamps)).moves}
    if gone:
        ledger.stamps = {name: stamp for name, stamp in ledger.stamps.items() if name not in gone}
        ledger.save()
