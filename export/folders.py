"""Writing a few named files into one folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..storage.files import require_writable, write_file


def require_all_writable(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    for name in names:
        require_writable(folder / name, overwrite)


def write_files(folder: Path, contents: Mapping[str, bytes | str], overwrite: bool) -> None:
    """Write each content under its name, or none if one of the names is refused."""
    require_all_writable(folder, contents, overwrite)
    for name, content in contents.items():
        write_file(folder / name, content, overwrite)
