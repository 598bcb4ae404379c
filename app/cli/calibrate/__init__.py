"""stokeslab calibrate: each solver of the wizards, on saved images."""

import typer

from .geometry import board, geometry

calibrate = typer.Typer(
    rich_markup_mode=None,
    no_args_is_help=True,
    help="""Calibrate from saved images.

    \b
    Examples:
      stokeslab calibrate board -o board.pdf
      stokeslab calibrate geometry left middle right --board chessboard:9x6:25 -o rig.json
    """,
)
COMMANDS = (
    board,
    geometry,
)
for command in COMMANDS:
    calibrate.command()(command)
