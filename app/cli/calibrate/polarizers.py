"""stokeslab calibrate analyzers, proof and zero"""

from pathlib import Path
from typing import Annotated

import typer

from ..options import Bayer, Black, White
from ..terminal import AsJson, Force, print_result, reporting_failures
from .common import (
    Extended,
    RigPath,
    Sources,
    check_lines,
    extended,
    finish,
    open_calibration,
    read_inputs,
)


def analyzers(
    sources: Sources,
    flipped: Annotated[
        int, typer.Option(metavar="N", help="How many of the last views show the film flipped.")
    ],
    board: Annotated[str, typer.Option("--board", metavar="BOARD", help="As for geometry.")],
    film_dolp: Annotated[
        float, typer.Option(min=0.5, max=1, metavar="P", help="As the film's maker states it.")
    ],
    calibration: Extended,
    output: RigPath,
    bayer: Bayer = None,
    black: Black = None,
    white: White = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure the side cameras' polarizers, from film on the board at five or more turns.

    \b
    Example:
      stokeslab calibrate analyzers l m r --flipped 2 --film-dolp 0.99 \\
        --board chessboard:9x6:25 --calibration colour.json -o rig.json
    """
    with reporting_failures(as_json):
        from ....calibration.board import parse_board
        from ....calibration.film import fit_analyzers, measure_film
        from ....core.errors import InputError

        old, printed = open_calibration(calibration, output, force), parse_board(board)
        if old.cameras[0].colour_matrix is None:
            raise InputError(f"{calibration} has no colour matrices.", "Calibrate colour first.")
        inputs = read_inputs(sources, old, bayer, black, white)
        samples = []
        for index, views in enumerate(inputs):
            try:
                samples.append(measure_film(views, old, printed, index >= len(inputs) - flipped))
            except InputError as error:
                raise InputError(f"{views.info.source}: {error.cause}", error.remedy) from error
        fit, checks = fit_analyzers(samples, film_dolp)
        finish(
            extended(old, inputs, fit.camera_fields), checks, output, force, as_json, **dict(fit)
        )


def proof(
    sources: Sources,
    calibration: Annotated[Path, typer.Option(metavar="RIG.json", help="The one to prove.")],
    bayer: Bayer = None,
    black: Black = None,
    white: White = None,
    as_json: AsJson = False,
) -> None:
    """Check that a grey card which fills all views reads as unpolarized.

    \b
    Example:
      stokeslab calibrate proof grey.h5 --calibration rig.json
    """
    with reporting_failures(as_json):
        from ....calibration.proof import judge_grey, measure_grey
        from ....core.calibration import RigCalibration
        from ....storage.calibration_file import load_calibration

        proved = load_calibration(calibration, RigCalibration)
        inputs = read_inputs(sources, proved, bayer, black, white)
        checks = [judge_grey(measure_grey(views, proved)) for views in inputs]
        result = {"kind": "proof", "checks": [check.model_dump() for check in checks]}
        print_result(result, check_lines(checks), as_json)
        if any(check.status == "fail" for check in checks):
            raise typer.Exit(1)


def zero(
    level: Annotated[
        Path, typer.Argument(metavar="LEVEL.h5", help="A sweep of film whose axis is level.")
    ],
    tilted: Annotated[
        Path, typer.Argument(metavar="TILTED.h5", help="The film with its right end raised 30°.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="SWEEP.json", help="The calibration to write.")
    ],
    card: Annotated[
        Path | None, typer.Option(metavar="CARD.h5", help="A sweep of a matte card, for the floor.")
    ] = None,
    black: Black = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Calibrate the sweep: its polarizer's zero and sense, and its DoLP floor.

    \b
    Example:
      stokeslab calibrate zero level.h5 tilted.h5 --card card.h5 --black 63.8 -o sweep.json
    """
    with reporting_failures(as_json):
        import numpy as np

        from ....calibration.zero import judge_floor, measure_floor, read_film, solve_zero
        from ....core.calibration import SweepCalibration, new_identity
        from ....reconstruction.stack_fit import fit_stack
        from ....storage.capture_reader import Capture
        from ....storage.files import require_writable
        from ....storage.integrity import require_intact
        from ....storage.stacks import open_stack

        require_writable(output, force)
        header = Capture(level).header
        for path in filter(None, (level, tilted, card)):
            require_intact(path)
        values = new_identity()
        values |= {"serials": header.serials, "region": header.region, "black_dn": black}
        values |= {"gain": header.exposure.gain, "simulated": header.simulated}
        unturned = SweepCalibration.checked(values, "The options")
        first, second, *cards = (
            fit_stack(open_stack(path, calibration=unturned))
            for path in (level, tilted, card)
            if path
        )
        zero_deg, clockwise, check = solve_zero(read_film(first), read_film(second))
        found, checks = {"zero_deg": zero_deg, "clockwise": clockwise}, [check]
        for maps in cards:
            checks.append(judge_floor(floor := measure_floor(maps)))
            found["dolp_floor"] = float(np.median(floor))
        finish(unturned.model_copy(update=found), checks, output, force, as_json, **found)
