"""stokeslab calibrate analyzers and proof"""

from pathlib import Path

import typer

from .. import options as opt
from ..terminal import print_result
from .report import REPORT


def analyzers(
    sources: list[Path] = opt.RIG_INPUTS,
    flipped: int = opt.value("N", "How many of the last views show the film flipped.", default=...),
    board: str = opt.value("BOARD", "As for geometry.", name="--board", default=...),
    film_dolp: float = opt.value(
        "P", "As the film's maker states it.", default=..., min=0.5, max=1
    ),
    calibration: Path = opt.EXTENDED,
    output: Path = opt.RIG_PATH,
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Measure the side cameras' polarizers, from film on the board at five or more turns.

    \b
    Example:
      stokeslab calibrate analyzers l m r --flipped 2 --film-dolp 0.99 \\
        --board chessboard:9x6:25 --calibration colour.json -o rig.json
    """
    from ....calibration.geometry.board import parse_board
    from ....calibration.polarizers.film import measure_film
    from ....calibration.steps.rig_polarizers import AnalyzersEvidence, AnalyzersStep
    from ....core.errors import InputError
    from .running import StepRun

    run, step, printed = StepRun(output, force, report), AnalyzersStep(), parse_board(board)
    old, inputs = run.extend_rig(calibration, step, sources, (bayer, black, white))
    if old.cameras[0].colour_matrix is None:
        raise InputError(f"{calibration} has no colour matrices.", "Calibrate colour first.")
    samples = []
    for index, views in enumerate(inputs):
        try:
            samples.append(measure_film(views, old, printed, index >= len(inputs) - flipped))
        except InputError as error:
            raise InputError(f"{views.info.source}: {error.cause}", error.remedy) from error
    result = run.take(step, AnalyzersEvidence(samples=tuple(samples), film_dolp=film_dolp))
    run.finish(as_json, **dict(result.fit))


def proof(
    sources: list[Path] = opt.RIG_INPUTS,
    calibration: Path = opt.value("RIG.json", "The one to prove.", default=...),
    board: str | None = opt.value(
        "BOARD", "The views show this board, not the card.", name="--board"
    ),
    mounting_deg: float | None = opt.value(
        "M",
        "The film's mounting as analyzers found it, or −M if flipped. Without it, only "
        "the angle between the analyzers is judged.",
        min=-90,
        max=90,
    ),
    no_film: bool = opt.flag("--no-film", "The board has no film: check only the geometry."),
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Check a calibration on fresh views of a grey card, or of the board with its film.

    The analyzers need two views of the film, with the board turned by 45° between them.

    \b
    Examples:
      stokeslab calibrate proof grey.h5 --calibration rig.json
      stokeslab calibrate proof level.h5 turned.h5 --calibration rig.json \\
        --board chessboard:9x6:25 --mounting-deg 0.9
    """
    from ....calibration.geometry.board import parse_board
    from ....calibration.polarizers.proof import (
        judge_board,
        judge_geometry,
        judge_grey,
        measure_grey,
    )
    from ....core.calibration import RigCalibration
    from ....core.checks import Check
    from ....core.errors import InputError
    from ....storage.calibration_file import load_calibration
    from .inputs import read_inputs
    from .running import check_lines

    if board is None and mounting_deg is not None:
        raise InputError("The film is found by its board.", "Add --board.")
    if no_film and mounting_deg is not None:
        raise InputError("--mounting-deg is the film's.", "Leave out --no-film.")
    proved = load_calibration(calibration, RigCalibration)
    inputs = read_inputs(sources, proved, bayer, black, white)
    if board is None:
        checks = [judge_grey(measure_grey(views, proved)) for views in inputs]
        detail = "A grey card cannot show that one has turned; prove the film too, with --board."
        checks.append(Check(name="Analyzers", status="absent", detail=detail))
    elif no_film:
        checks = [judge_geometry(views, proved, parse_board(board)) for views in inputs]
    else:
        checks = judge_board(inputs, proved, parse_board(board), mounting_deg)
    result = {"kind": "proof", "checks": [check.model_dump() for check in checks]}
    print_result(result, check_lines(checks), as_json)
    if any(check.status == "fail" for check in checks):
        raise typer.Exit(1)
