"""What the window remembers between runs."""

import json
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import platformdirs
from PySide6.QtCore import QSettings

from ...core.errors import StokeslabError
from ...storage.entry import capture_paths, read_entry
from ...storage.files import user_folder

LISTED_PROJECTS = 8


@dataclass(frozen=True)
class RecentProject:
    folder: Path
    devices: str
    """Either "real" or "simulated"."""
    opened_utc: str


class Preferences:
    def __init__(self) -> None:
        self._settings = QSettings(str(user_folder() / "window.ini"), QSettings.Format.IniFormat)

    def get(self, key: str, default: Any) -> Any:
        """The value, as the type of `default`."""
        value = self._settings.value(key, default)
        try:
            return type(default)(value)
        except (TypeError, ValueError):
            return default

    def set(self, key: str, value: Any) -> None:
        self._settings.setValue(key, value)

    def sync(self) -> None:
        self._settings.sync()

    def project_folder(self, devices: str) -> Path:
        """The last project of the "real" or "simulated" devices, so practice never joins data."""
        default = (
            user_folder() / "Practice project"
            if devices == "simulated"
            else Path(platformdirs.user_documents_dir(), "stokeslab", "Project 1")
        )
        return Path(self.get(f"project/{devices}", str(default)))

    def devices_of(self, folder: Path) -> str:
        """The kind of devices that a project was last opened for; empty if that is not known.

        One that this window has never opened is for simulated ones if its captures are.
        """
        known = {self.project_folder("simulated"): "simulated"}
        known |= {one.folder: one.devices for one in self.recent_projects()}
        return known.get(folder.absolute()) or ("simulated" if _holds_practice(folder) else "")

    def recent_projects(self) -> list[RecentProject]:
        """The latest first."""
        try:
            rows = json.loads(self.get("recent", "[]"))
            return [RecentProject(Path(folder), devices, when) for folder, devices, when in rows]
        except (TypeError, ValueError):
            return []

    def note_project(self, folder: Path, devices: str) -> None:
        self.set(f"project/{devices}", str(folder))
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        others = (one for one in self.recent_projects() if one.folder != folder)
        self._set_recent([RecentProject(folder, devices, now), *others])

    def forget_project(self, folder: Path) -> None:
        self._set_recent([one for one in self.recent_projects() if one.folder != folder])

    def _set_recent(self, projects: list[RecentProject]) -> None:
        rows = [(str(one.folder), one.devices, one.opened_utc) for one in projects]
        self.set("recent", json.dumps(rows[:LISTED_PROJECTS]))


def _holds_practice(folder: Path) -> bool:
    """Whether a folder's first and last capture are simulated. Reading all would take too long."""
    try:
        paths = capture_paths(folder)
    except StokeslabError:
        return False
    ends = (next(filter(None, map(read_entry, order)), None) for order in (paths, paths[::-1]))
    return all(entry and entry.simulated for entry in ends)
