"""The options of the commands that process many captures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .terminal import print_result, tell

if TYPE_CHECKING:
    from ...export.processing.options import Processing

Captures = Annotated[
    list[Path], typer.Argument(metavar="CAPTURE_OR_PROJECT...", help="Captures, or their folders.")
]
Calibrations = Annotated[
    list[Path] | None,
    typer.Option(
        "--calibration",
        metavar="FILE",
        help="Use this for every capture that it fits; twice for the sweep's and the rig's.",
    ),
]
Correct = Annotated[
    bool | None,
    typer.Option(
        "--correct/--no-correct",
        help="Undo the wander, drift, spoiled frames and clipping that a sweep's frames bear out, "
        "or give the plain fit. The default is to correct, unless --no-correct was chosen for "
        "the capture earlier.",
    ),
]
AsTaken = Annotated[
    bool,
    typer.Option(
        "--as-taken", help="Go back to each capture's own calibration, and drop its other choices."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers", metavar="N", help="Local processes; by default as many as memory allows."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, over a shared disk."
    ),
]


def processing_from(
    calibration: list[Path] | None,
    correct: bool | None,
    method: str | None,
    weights: Path | None,
    as_taken: bool = False,
) -> "Processing":
    from ...export.processing.options import Processing

    return Processing.load(calibration or (), correct, method, weights, as_taken)


def conclude(
    result: dict[str, Any], lines: list[str], problems: dict[Path, str], as_json: bool
) -> None:
    """List the problems, print the result, and exit with 1 if there were any."""
    from ...core.wording import about_file

    for path, problem in problems.items():
        tell(f"Error: {about_file(path, problem)}")
    listed = [{"path": str(path), "problem": problem} for path, problem in problems.items()]
    print_result(result | {"problems": listed}, lines, as_json)
    if problems:
        raise typer.Exit(1)
