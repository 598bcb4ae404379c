"""A set is built in a hidden folder, and replaces an earlier one only once it is whole."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...core import remedies
from ...core.errors import StorageError
from ...storage.files import reporting_write_errors, require_writable, write_file
from ...storage.locks import holding
from ...storage.records import save_record
from ...storage.windows import once_free
from .capture_table import TABLE_NAME, capture_table
from .card import data_card
from .manifest import CARD_NAME, MANIFEST_NAME, Manifest, load_manifest
from .reader import TrainingSet, is_set

STAGE_NAME = ".unfinished"


@dataclass(frozen=True)
class StagingFolder:
    folder: Path
    """The folder of the set, in which the staging folder lies."""

    @property
    def root(self) -> Path:
        return self.folder / STAGE_NAME

    @property
    def files(self) -> Path:
        return self.root / "files"

    def earlier_groups(self) -> dict[str, str]:
        """Each capture's group in the set that is being replaced, if there is one."""
        for path in (self.folder / MANIFEST_NAME, self.root / MANIFEST_NAME):
            if path.exists():
                return {sample.capture_id: sample.group for sample in load_manifest(path).samples}
        return {}

    def publish(
        self, manifest: Manifest, staged_as: Mapping[str, str] | None = None
    ) -> TrainingSet:
        """Move the staged files into the set. Even after a kill, a manifest names those in place.

        `staged_as` tells where a file lies in the stage, if that differs from its path in the set.
        """
        placing, final = self.root / MANIFEST_NAME, self.folder / MANIFEST_NAME
        with reporting_write_errors(self.folder):
            if final.exists():
                once_free(final.replace, placing)
            if placing.exists():
                self._remove(load_manifest(placing).paths)
                shutil.rmtree(self.folder / "audit", ignore_errors=True)
            save_record(placing, manifest)
            for relative in manifest.paths:
                (self.folder / relative).parent.mkdir(parents=True, exist_ok=True)
                staged = (staged_as or {}).get(relative, relative)
                once_free((self.files / staged).replace, self.folder / relative)
            write_file(self.folder / CARD_NAME, data_card(manifest), overwrite=True)
            if manifest.captures:
                write_file(self.folder / TABLE_NAME, capture_table(manifest), overwrite=True)
            else:
                (self.folder / TABLE_NAME).unlink(missing_ok=True)
            once_free(placing.replace, final)
        return TrainingSet(self.folder, manifest)

    def _remove(self, paths: Iterable[str]) -> None:
        """Remove those files and the folders that they leave empty, but nothing a person added."""
        for relative in map(Path, paths):
            (self.folder / relative).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for parent in relative.parents[:-1]:
                    (self.folder / parent).rmdir()


def require_room_for_set(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds other things, and without `overwrite` one that holds a set."""
    require_writable(folder / MANIFEST_NAME, overwrite=True)
    if is_set(folder):
        load_manifest(folder / MANIFEST_NAME)
        if not overwrite:
            raise StorageError(f"{folder} already holds a training set.", remedies.OVERWRITE)
    elif not (folder / STAGE_NAME / MANIFEST_NAME).exists() and any(
        path.name[0] != "." and path.name.lower() not in ("thumbs.db", "desktop.ini")
        for path in folder.glob("*")
    ):
        raise StorageError(
            f"{folder} holds other things than a training set.", "Choose a new or empty folder."
        )


@contextlib.contextmanager
def staging(folder: Path, overwrite: bool) -> Iterator[StagingFolder]:
    """Lock the staging folder. After a failure it stays, so that the next run keeps its work."""
    require_room_for_set(folder, overwrite)
    stage = StagingFolder(folder.absolute())
    with reporting_write_errors(folder):
        stage.root.mkdir(parents=True, exist_ok=True)
    busy = StorageError(
        f"Another export is writing to {folder}.", "Wait for it, or choose another folder."
    )
    with holding(stage.root / "lock", 0, busy):
        yield stage
    shutil.rmtree(stage.root, ignore_errors=True)
