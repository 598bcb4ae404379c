"""What the window remembers between runs."""

from pathlib import Path
from typing import Any

import platformdirs
from PySide6.QtCore import QSettings

from ...storage.files import user_folder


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
