"""stokeslab stokes"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .options import Bayer, Black, MapsPath, Pictures, Srgb, Tiff, White
from .processing import AsTaken, Correct
from .summaries import announce_maps, summarize_maps
from .terminal import AsJson, Force, ProgressLine, print_result, reporting_failures


def stokes(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help="A capture, a folder of images, a multi-page TIFF, or an .npy of (N, H, W[, 3]).",
        ),
    ],
    output: MapsPath,
    angles: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,C",
            help="Degrees, one for each image in natural name order; or START:STOP:STEP.",
        ),
    ] = None,
    glob: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Use only these images of a folder.")
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this rather than the capture's own.")
    ] = None,
    correct: Correct = None,
    as_taken: AsTaken = False,
    bayer: Bayer = None,
    black: Black = None,
    white: White = None,
    srgb: Srgb = False,
    tiff: Tiff = False,
    pictures: Pictures = True,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Fit Stokes maps to a capture, or to another lab's images.

    A capture is read as was last chosen for it. If the output is its own NAME.maps.h5, what you
    choose here is remembered.

    \b
    Examples:
      stokeslab stokes cup.h5 -o cup-maps.h5 --tiff
      stokeslab stokes photos -o maps.h5 --angles 0,45,90,135 --srgb
    """
    with reporting_failures(as_json):
        from ...core.angles import parse_angles
        from ...core.calibration import SweepCalibration
        from ...export.processing.choosing import choices_for, is_own_maps_path, remember
        from ...export.processing.maps_output import MapsOutput
        from ...export.processing.options import Processing
        from ...reconstruction.sweep.stack_fit import fit_stack
        from ...storage.calibration_file import load_calibration
        from ...storage.capture_reader import Capture
        from ...storage.maps_file import write_maps
        from ...storage.stacks import is_hdf, open_stack

        named = load_calibration(calibration, SweepCalibration) if calibration else None
        angles_deg = None if angles is None else parse_angles(angles)
        reading = {"angles_deg": angles_deg, "bayer": bayer, "black_dn": black, "white_dn": white}
        capture, choices = Capture.salvaged(source) if is_hdf(source) else None, None
        stack = open_stack(
            capture or source, glob=glob, undo_srgb=srgb, calibration=named, **reading
        )
        if capture:
            choices = choices_for(capture, Processing(named, correct, as_taken=as_taken))
            reading["bayer"] = stack.info.bayer if bayer else None
            given = {name: value for name, value in reading.items() if value is not None}
            choices = choices.changed(**given)
            stack, correct = open_stack(capture, **choices.reading), choices.correct
        outputs = MapsOutput(output, pictures, tiff)
        outputs.require_room(force, source)
        with ProgressLine() as progress:
            maps = fit_stack(
                stack, correct=correct is not False, on_progress=partial(progress.show, "Fitting")
            )
            progress.show("Saving")
            if capture and choices and is_own_maps_path(capture, output):
                remember(capture, choices)
            write_maps(output, maps, force)
            outputs.save_extras(maps, capture, force)
        summary = summarize_maps(output, maps.info, maps.stokes.shape[1:])
        print_result(*announce_maps(summary, maps.info, outputs.folders), as_json)
