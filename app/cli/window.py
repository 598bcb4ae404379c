"""stokeslab [--simulate] [FILE]"""

import contextlib
import ctypes.util
import importlib
import os
import sys
from pathlib import Path

import typer

from . import options as opt

QT_LIBRARIES = (
    "libegl1 libgl1 libdbus-1-3 libfontconfig1 libglib2.0-0 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)


def window(
    file: Path | None = opt.argument(
        "[FILE]", "A capture, maps, an outside stack or a project.", default=None
    ),
    simulate: bool = opt.SIMULATE,
) -> None:
    """Open the window; the word "window" can be left out.

    \b
    Examples:
      stokeslab --simulate
      stokeslab window cup.h5
    """
    from ...core.errors import InputError, StokeslabError

    if file and not file.exists():
        raise InputError(f"{file} does not exist.", "Check the name and the folder.")
    install = f"On Debian or Ubuntu, run: sudo apt install {QT_LIBRARIES}"
    # Qt would abort the process over either of these, with a message that misleads.
    if sys.platform == "linux" and not os.environ.get("QT_QPA_PLATFORM"):
        on_wayland = os.environ.get("WAYLAND_DISPLAY")
        if not (on_wayland or os.environ.get("DISPLAY")):
            raise StokeslabError(
                "There is no screen to open the window on.",
                "Run it on a desktop, or see stokeslab --help for the other commands.",
            )
        if not (on_wayland or ctypes.util.find_library("xcb-cursor")):
            raise StokeslabError("The window needs the system library xcb-cursor.", install)
    if sys.platform == "win32":  # these can fail to load after Qt's older C++ runtime
        from ...drivers.registry import REGISTRIES

        makes = [one.driver for registry in REGISTRIES for one in registry.installed()]
        sdks = [module for make in makes if make for module in make.sdk_modules]
        for module in (*sdks, "onnxruntime"):
            with contextlib.suppress(Exception):  # whatever needs it will say why
                importlib.import_module(module)
    try:
        from ..gui.application import run_window
    except ImportError as error:
        raise StokeslabError(f"Qt does not load ({error}).", install) from error
    raise typer.Exit(run_window(simulate, file))
