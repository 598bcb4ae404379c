"""stokeslab calibrate: the wizards' steps, on saved images."""

import typer

from ..terminal import add_commands
from .geometry import board, geometry
from .photometry import chart, colour, dark, flat
from .polarizers import analyzers, proof
from .report import report
from .solve import solve
from .sweep import recheck, zero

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
add_commands(
    calibrate,
    (board, geometry, dark, flat, colour, chart, analyzers, proof, zero, recheck, solve, report),
)
