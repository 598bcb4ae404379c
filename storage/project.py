"""A project: a folder of captures with its settings, its name counter and its goal."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from natsort import natsorted
from pydantic import Field

from ..core.capture import SceneDescription
from ..core.errors import InputError
from ..core.findings import Finding, Verdict, verdict_of
from ..core.model import Model
from ..core.settings import Settings
from .capture_layout import maps_path_for, truth_sweep_path_for
from .files import PathLike, reporting_read_errors
from .hdf import file_kind
from .maps_file import read_maps_info
from .records import load_record, save_record
from .review import Review, read_review
from .settings_file import load_settings, save_settings
from .shot_file import AnyCapture, Shot, open_capture

RECORD_NAME = "project.json"
SETTINGS_NAME = "settings.toml"

Status = Literal["kept", "rejected", "partial", "unreviewed", "damaged"]


class ProjectRecord(Model):
    name_prefix: str = Field(default="scene", pattern=r"^\w[\w -]{0,39}$")
    next_number: int = Field(default=1, ge=1)
    goal: int = Field(default=500, ge=1)
    scene: SceneDescription = SceneDescription()
    """Carried over from one scene to the next."""


@dataclass(frozen=True)
class Entry:
    """One sweep or shot of a project. A damaged one has only its `problem`."""

    path: Path
    capture: AnyCapture | None = None
    review: Review | None = None
    findings: tuple[Finding, ...] | None = None
    """None without maps that are up to date."""
    problem: str = ""
    has_truth: bool = False

    @property
    def verdict(self) -> Verdict | None:
        return None if self.findings is None else verdict_of(self.findings)

    @property
    def status(self) -> Status:
        if self.capture is None or self.review is None:
            return "damaged"
        if self.review.decision == "unreviewed" and self.capture.ending != "completed":
            return "partial"
        return self.review.decision


@dataclass(frozen=True)
class Project:
    folder: Path
    record: ProjectRecord
    settings: Settings

    @classmethod
    def open(cls, folder: PathLike, settings: Settings | None = None) -> "Project":
        """Any folder will do; one that is not yet a project starts with `settings`."""
        folder = Path(folder).absolute()
        record_path, settings_path = folder / RECORD_NAME, folder / SETTINGS_NAME
        project = cls(
            folder,
            load_record(record_path, ProjectRecord) if record_path.exists() else ProjectRecord(),
            load_settings(settings_path) if settings_path.exists() else settings or Settings(),
        )
        if not record_path.exists():
            project.save_record()
        if not settings_path.exists():
            project.save_settings()
        return project

    def changed(self, **values: Any) -> "Project":
        """A copy with other values in its record; raises `InputError` if one is impossible."""
        record = ProjectRecord.checked(dict(self.record) | values, "The project's settings")
        return replace(self, record=record)

    def save_record(self) -> None:
        save_record(self.folder / RECORD_NAME, self.record)

    def save_settings(self) -> None:
        save_settings(self.folder / SETTINGS_NAME, self.settings, overwrite=True)

    def next_capture(self) -> tuple[int, Path]:
        """The counter's next free number, and the name that goes with it."""
        return self.next_captures(1)[0]

    def next_captures(self, count: int) -> list[tuple[int, Path]]:
        free: list[tuple[int, Path]] = []
        number = self.record.next_number
        while len(free) < count:
            path = self.folder / f"{self.record.name_prefix}-{number:04d}.h5"
            if not any(
                taken.exists() for taken in (path, maps_path_for(path), truth_sweep_path_for(path))
            ):
                free.append((number, path))
            number += 1
        return free

    def capture_paths(self) -> list[Path]:
        """The HDF5 files that may be captures, in natural name order."""
        with reporting_read_errors(self.folder):
            return natsorted(
                path
                for path in self.folder.iterdir()
                if path.suffix.lower() in (".h5", ".hdf5")
                and not path.name.startswith(".")
                and not path.stem.lower().endswith((".maps", ".rgb", ".truth", ".truth-sweep"))
            )

    def entries(self) -> list[Entry]:
        return [entry for path in self.capture_paths() if (entry := read_entry(path))]


def read_entry(path: Path) -> Entry | None:
    """None for one of our files that is not a capture."""
    try:
        if file_kind(path) not in ("sweep", "shot"):
            return None
        capture = open_capture(path)
        review = read_review(capture)
    except InputError as error:
        return Entry(path, problem=str(error))
    has_truth = isinstance(capture, Shot) and capture.has_truth
    return Entry(path, capture, review, findings_beside(capture), has_truth=has_truth)


def findings_beside(capture: AnyCapture) -> tuple[Finding, ...] | None:
    """Those of the maps beside a capture; None if there are none of all its frames."""
    with contextlib.suppress(InputError):
        info, _ = read_maps_info(maps_path_for(capture.path))
        if capture.is_source_of(info):
            return info.findings
    return None
