"""The list of commands."""

import sys
from typing import Annotated

import typer

from .demo import demo
from .doctor import doctor
from .info import info
from .stokes import stokes
from .sweep import sweep

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (demo, doctor, sweep, stokes, info):
    app.command()(command)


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
    Example:
      stokeslab demo demo-output
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe or an old console cannot encode every file name, nor a degree sign.
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    app(prog_name="stokeslab", windows_expand_args=False)
