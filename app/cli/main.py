"""The list of commands."""

import atexit
import gc
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from .archive import archive
from .audit import audit
from .backup import backup, offload
from .batch import batch
from .calibrate import calibrate
from .demo import demo
from .doctor import doctor
from .evaluate import evaluate
from .export import ExportCommand, export
from .info import info
from .launcher import launcher
from .predict import predict
from .reconstruct import reconstruct
from .run import run
from .scenes import scenes
from .shot import ShotCommand, shot
from .stokes import stokes
from .study import study
from .sweep import sweep
from .terminal import add_commands
from .train import train
from .verify import verify
from .window import window

COLLECT_AFTER_OBJECTS = 25_000


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """With --json, even a mistyped command line gives one object."""
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Some versions of typer raise click's errors, and others their own.
            if as_json and (describe := getattr(error, "format_message", None)):
                print(json.dumps({"error": describe(), "remedy": "See the command's --help."}))
            raise


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
COMMANDS = (window, launcher, demo, doctor, info, sweep, stokes, study, shot, reconstruct, run)
COMMANDS += (batch, verify, archive, backup, offload, export, audit, evaluate, scenes, train)
COMMANDS += (predict,)
add_commands(app, COMMANDS, export=ExportCommand, shot=ShotCommand)
app.add_typer(calibrate, name="calibrate")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"stokeslab {version('stokeslab')}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Polarization imaging, from the rotation mount to Stokes maps.

    \b
    Examples:
      stokeslab [--simulate] [FILE]    the window
      stokeslab demo demo-output
    """


def with_default_command(words: list[str]) -> list[str]:
    """Without a command the window opens; a word that is no file either stays a wrong command."""
    first = words[0] if words else "--simulate"
    if first in ("calibrate", *(command.__name__ for command in COMMANDS)):
        return words
    is_path = Path(first).suffix or len(Path(first).parts) > 1 or Path(first).exists()
    return ["window", *words] if first == "--simulate" or is_path else words


def main() -> None:
    # Searching the libraries' objects for garbage took 0.2 s of importing, and 0.4 s at the exit.
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe or an old console cannot encode every file name, nor a degree sign.
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    app(with_default_command(sys.argv[1:]), prog_name="stokeslab", windows_expand_args=False)
