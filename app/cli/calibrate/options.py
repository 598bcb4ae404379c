"""The arguments that several commands of stokeslab calibrate share."""

from pathlib import Path
from typing import Annotated

import typer

Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="SHOT.h5... | LEFT MIDDLE RIGHT", help="Shots, or three images or folders."
    ),
]
Extended = Annotated[
    Path, typer.Option("--calibration", metavar="RIG.json", help="The calibration to extend.")
]
RigPath = Annotated[
    Path, typer.Option("--output", "-o", metavar="RIG.json", help="The calibration to write.")
]
