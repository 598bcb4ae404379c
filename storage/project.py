"""A project: a folder of captures with its settings, its name counter and its goal."""

import contextlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from ..core.capture import SceneDescription
from ..core.errors import InputError, StokeslabError, StorageError
from ..core.model import Model
from ..core.settings import Settings
from .capture_writer import sole_writer
from .entry import Entry, capture_paths, read_entry
from .files import PathLike, remove_leftovers, require_writable
from .owners import SIDE_SUFFIXES
from .records import load_record, save_record
from .settings_file import load_settings, save_settings
from .sharing import merged, taking_turns
from .side_files import beside, lock_path_for
from .windows import is_portable_name

RECORD_NAME = "project.json"
SETTINGS_NAME = "settings.toml"
LONGEST_NAME = 60


def _plain_prefix(prefix: str) -> str:
    kinds = {unicodedata.category(letter)[0] for letter in prefix if letter not in " _-"}
    if not 0 < len(prefix) <= 40 or prefix[0] in " -" or kinds - set("LMN"):
        raise ValueError("use up to 40 letters, digits, spaces and hyphens, and a letter first")
    return prefix


class ProjectRecord(Model):
    name_prefix: Annotated[str, AfterValidator(_plain_prefix)] = "scene"
    next_number: int = Field(default=1, ge=1, le=10**12)
    goal: int = Field(default=500, ge=1, le=10**6)
    scene: SceneDescription = SceneDescription()
    """Carried over from one scene to the next."""
    keep_clean: Literal["list", "always", "never"] = "list"
    """When a capture with no flaw keeps itself: with a shot list, also without one, or never."""


@dataclass(frozen=True)
class Project:
    """A folder of captures, with its settings, name counter and goal as they were on opening.

    Other programs may have it open too, so save changes with `save_changes`.
    """

    folder: Path
    record: ProjectRecord
    settings: Settings

    @classmethod
    def open(cls, folder: PathLike, settings: Settings | None = None) -> "Project":
        """Open any folder as a project. A new one starts with `settings`."""
        fresh = cls(Path(folder).absolute(), ProjectRecord(), settings or Settings())
        files = {RECORD_NAME: fresh._save_record, SETTINGS_NAME: fresh.save_settings}
        fresh._stored()  # nothing is added to a folder that is refused
        try:
            for name, save in files.items():
                if not (fresh.folder / name).exists():
                    with taking_turns(fresh.folder):
                        if not (fresh.folder / name).exists():
                            save()
        except StorageError:
            if not (fresh.folder.is_dir() and capture_paths(fresh.folder)):
                raise  # captures on a read-only or full disk can still be looked at
        remove_leftovers(fresh.folder)
        for lock in fresh.folder.glob(".*.h5.lock"):  # taking a killed program's lock removes it
            with contextlib.suppress(StorageError), sole_writer(lock.with_name(lock.stem[1:])):
                pass
        return fresh._stored()

    def changed(self, **values: Any) -> "Project":
        """A copy with other values in its record; raises `InputError` if one is impossible."""
        record = ProjectRecord.checked(dict(self.record) | values, "The project's settings")
        return replace(self, record=record)

    def save_changes(self, since: "Project") -> None:
        """Write the values that differ from `since`. All others stay as they are on the disk."""
        with taking_turns(self.folder):
            if self.record != since.record:
                record = merged(self._stored_record(), since.record, self.record, RECORD_NAME)
                replace(self, record=record)._save_record()
            if self.settings != since.settings:
                subject = f"Your changes, with those made meanwhile to {SETTINGS_NAME},"
                settings = merged(self._stored_settings(), since.settings, self.settings, subject)
                replace(self, settings=settings).save_settings()

    def save_settings(self) -> None:
        """Replace the folder's settings.toml with these settings."""
        save_settings(self.folder / SETTINGS_NAME, self.settings, overwrite=True)

    def next_capture(self) -> tuple[int, Path]:
        """The counter's next free number and its name, unless another program claims it first."""
        return self._free_names(1)[0]

    @contextlib.contextmanager
    def claim_names(self, count: int = 1) -> Iterator[list[Path]]:
        """Reserve paths for new captures. Those left unused at the end are given back."""
        with taking_turns(self.folder):
            names = self._free_names(count)
            self._set_counter(end := names[-1][0] + 1)
        try:
            yield [path for _, path in names]
        finally:
            used = [number + 1 for number, path in names if _is_taken(path)]
            if end not in used:
                with contextlib.suppress(StokeslabError), taking_turns(self.folder):
                    if self._stored_record().next_number == end:
                        self._set_counter(max(used, default=names[0][0]))

    def capture_paths(self) -> list[Path]:
        """The files that may be captures, in natural name order."""
        return capture_paths(self.folder)

    def entries(self) -> list[Entry]:
        """Every capture with its review and findings. It opens each one."""
        return [entry for path in self.capture_paths() if (entry := read_entry(path))]

    def _stored(self) -> "Project":
        return replace(self, record=self._stored_record(), settings=self._stored_settings())

    def _stored_record(self) -> ProjectRecord:
        path = self.folder / RECORD_NAME
        return load_record(path, ProjectRecord) if path.exists() else self.record

    def _stored_settings(self) -> Settings:
        path = self.folder / SETTINGS_NAME
        return load_settings(path) if path.exists() else self.settings

    def _save_record(self) -> None:
        save_record(self.folder / RECORD_NAME, self.record)

    def _set_counter(self, number: int) -> None:
        replace(self, record=self._stored_record()).changed(next_number=number)._save_record()

    def _free_names(self, count: int) -> list[tuple[int, Path]]:
        free: list[tuple[int, Path]] = []
        number = self._stored_record().next_number
        while len(free) < count:
            if not _is_taken(path := self.folder / f"{self.record.name_prefix}-{number:04d}.h5"):
                free.append((number, path))
            number += 1
        return free


def new_project_folder(place: Path, name: str) -> Path:
    """The folder in `place` for a new project of this name. Nothing is made yet.

    The name must suit every system, since a project's archive may be read on any.
    """
    if not (name := name.strip()):
        raise InputError("The project needs a name.")
    if len(name) > LONGEST_NAME or name.startswith(".") or not is_portable_name(name):
        raise InputError(
            "A folder cannot have this name on every computer.",
            f'Use up to {LONGEST_NAME} letters, without / \\ < > : " | ? * or a dot at either end.',
        )
    folder = place / name
    try:
        require_writable(folder / RECORD_NAME, overwrite=True)
        others = place.iterdir() if place.is_dir() else ()
        namesakes = [one for one in others if one.name.casefold() == name.casefold()]
        if used := next((one for one in namesakes if one.is_file() or any(one.iterdir())), None):
            raise InputError(f"{used} exists already.", "Choose another name, or open that one.")
    except (StorageError, OSError) as error:
        raise InputError(f"No project can be made in {place}.", str(error)) from error
    return folder


def _is_taken(path: Path) -> bool:
    signs = path, lock_path_for(path), *(beside(path, suffix) for suffix in SIDE_SUFFIXES)
    return any(sign.exists() for sign in signs)
