"""Settings as a TOML file."""

import os
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ..core.errors import InputError
from ..core.formats import VERSION_KEY
from ..core.settings import Settings
from .files import PathLike, write_file
from .records import read_limited

MAX_BYTES = 2**20


def load_settings(path: PathLike) -> Settings:
    """Read a TOML file. Keys may be in any case; a wrong key or value is an `InputError`."""
    path = Path(path)
    content = read_limited(path, MAX_BYTES, "a settings file")
    try:
        values = _lower_keys(tomlkit.loads(content.decode("utf-8-sig")).unwrap(), path)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text.", "Save it again as UTF-8.") from error
    except (TOMLKitError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML ({error}).",
            'Write lines such as gain = 1.5, rgb = false or port = "COM3", and a Windows path in '
            "single quotes.",
        ) from error
    values = Settings.FORMAT.upgraded(values, values.pop(VERSION_KEY, 1), str(path))
    settings = Settings.checked(values, f"The settings in {path}")
    for section, key, named in _named_files(settings):
        found = path.absolute().parent / os.path.expanduser(named)  # noqa: PTH111 (Path's raises on ~x)
        settings = settings.changed(**{section: {key: str(found)}})
    return settings


def save_settings(path: PathLike, settings: Settings, overwrite: bool = False) -> None:
    """Write a TOML file. Paths below its folder are kept relative, so that the folder can move."""
    folder = Path(path).absolute().parent
    for section, key, named in _named_files(settings):
        if Path(named).is_relative_to(folder):
            nearby = Path(named).relative_to(folder).as_posix()
            settings = settings.changed(**{section: {key: nearby}})
    values = {VERSION_KEY: Settings.FORMAT.version} | settings.model_dump(exclude_none=True)
    write_file(Path(path), tomlkit.dumps(values), overwrite)


def _named_files(settings: Settings) -> list[tuple[str, str, str]]:
    keys = ("sweep", "calibration"), ("rig", "calibration"), ("rig", "weights")
    return [(at, key, name) for at, key in keys if (name := getattr(getattr(settings, at), key))]


def _lower_keys(table: dict[str, Any], path: Path) -> dict[str, Any]:
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"{path} sets '{key.lower()}' twice.", "Keep one of them.")
        lowered[key.lower()] = _lower_keys(value, path) if isinstance(value, dict) else value
    return lowered
