"""The launcher that opens the window from the desktop and from the system's menu."""

import plistlib
import re
import shlex
import sys
from pathlib import Path
from typing import Any

import platformdirs

from ..core.version import VERSION
from ..storage.files import (
    atomic_output,
    remove_files,
    reporting_write_errors,
    require_writable,
    user_folder,
    write_file,
)
from .icon import icon_file

NAME = "stokeslab"
_ABOUT = "Polarization imaging for the lab"
_ARGUMENTS = "-m", "stokeslab.app.cli"
_BUNDLE_FILES = "Info.plist", f"MacOS/{NAME}", f"Resources/{NAME}.icns"


def install_launcher(overwrite: bool = False) -> list[Path]:
    """Add launchers that run this Python's stokeslab, for this user alone, and return them."""
    places = _places()
    for place in places:
        for path in _files_of(place):
            require_writable(path, overwrite)
    for place in places:
        {".lnk": _write_link, ".app": _write_bundle, ".desktop": _write_entry}[place.suffix](place)
    return places


def remove_launcher() -> list[Path]:
    """Remove what `install_launcher` wrote, and return the launchers that were there."""
    places = [place for place in _places() if place.exists()]
    for place in places:
        remove_files(*_files_of(place))
        with reporting_write_errors(place):
            for folder in sorted(place.glob("**"), reverse=True):  # those of a bundle
                if folder.is_dir():
                    folder.rmdir()
    return places


def _places() -> list[Path]:
    if sys.platform == "darwin":
        return [Path.home() / "Applications" / f"{NAME}.app"]
    if sys.platform == "win32":
        menu = platformdirs.user_data_path(roaming=True) / "Microsoft/Windows/Start Menu/Programs"
        name = f"{NAME}.lnk"
    else:
        menu, name = platformdirs.user_data_path() / "applications", f"{NAME}.desktop"
    desktop = _desktop_folder()
    has_desktop = desktop.is_dir() and desktop != Path.home()
    return [menu / name, desktop / name] if has_desktop else [menu / name]


def _desktop_folder() -> Path:
    if sys.platform == "win32":  # OneDrive moves it, which platformdirs does not follow
        from win32com.shell import shell, shellcon

        return Path(shell.SHGetFolderPath(0, shellcon.CSIDL_DESKTOPDIRECTORY, 0, 0))
    return platformdirs.user_desktop_path()


def _files_of(place: Path) -> list[Path]:
    is_bundle = place.suffix == ".app"
    return [place / "Contents" / name for name in _BUNDLE_FILES] if is_bundle else [place]


def _saved_icon(kind: str) -> Path:
    """Its folder is also where the window starts, since Python imports from that one first."""
    path = user_folder().absolute() / f"{NAME}.{kind}"
    write_file(path, icon_file(kind), overwrite=True)
    return path


def _write_program(path: Path, text: str) -> None:
    write_file(path, text, overwrite=True)
    with reporting_write_errors(path):
        path.chmod(0o755)


def _write_entry(path: Path) -> None:
    """A file of the freedesktop.org Desktop Entry Specification."""
    icon = _saved_icon("png")
    # The program's own path could hold neither = nor %, so Python is an argument of the shell.
    words = "/bin/sh", "-c", 'exec "$0" "$@"', sys.executable, *_ARGUMENTS
    quoted = ('"' + re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%") + '"' for word in words)
    values = {
        "Type": "Application",
        "Name": NAME,
        "Comment": _ABOUT,
        "Exec": " ".join(quoted),
        "Path": str(icon.parent),
        "Icon": str(icon),
        "Terminal": "false",
        "Categories": "Science;Physics;",
        "StartupWMClass": NAME,
    }
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"})
    lines = (f"{key}={value.translate(escapes)}\n" for key, value in values.items())
    _write_program(path, "[Desktop Entry]\n" + "".join(lines))


def _write_bundle(path: Path) -> None:
    """A macOS application whose program is a shell script."""
    properties, program, icon = _files_of(path)
    values = {
        "CFBundleName": NAME,
        "CFBundleIdentifier": f"{NAME}.window",
        "CFBundleExecutable": NAME,
        "CFBundleIconFile": icon.name,
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": VERSION,
    }
    write_file(properties, plistlib.dumps(values), overwrite=True)
    write_file(icon, icon_file("icns"), overwrite=True)
    _write_program(program, f"#!/bin/sh\nexec {shlex.join([sys.executable, *_ARGUMENTS])}\n")


def _write_link(path: Path) -> None:
    """A Windows shortcut to the Python that opens no console."""
    import pythoncom  # pyright: ignore[reportMissingModuleSource]
    from win32com.shell import shell  # pyright: ignore[reportMissingModuleSource]

    icon = _saved_icon("ico")
    link: Any = pythoncom.CoCreateInstance(
        shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
    )
    link.SetPath(str(Path(sys.executable).with_name("pythonw.exe")))
    link.SetArguments(" ".join(_ARGUMENTS))
    link.SetWorkingDirectory(str(icon.parent))
    link.SetIconLocation(str(icon), 0)
    link.SetDescription(_ABOUT)
    with atomic_output(path, overwrite=True) as temporary:
        link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(temporary), 0)
