"""stokeslab stokes"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .options import Bayer, Black, MapsPath, Pictures, Srgb, Tiff, White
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
    correct: Annotated[
        bool,
        typer.Option(
            "--correct",
            help="Undo wander and drift, leave out spoiled frames, refit partly clipped pixels "
            "and align the RGB frame.",
        ),
    ] = False,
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

    \b
    Examples:
      stokeslab stokes cup.h5 -o cup-maps.h5 --correct --tiff
      stokeslab stokes photos -o maps.h5 --angles 0,45,90,135 --srgb
    """
    with reporting_failures(as_json):
        from ...core.angles import parse_angles
        from ...core.calibration import SweepCalibration
        from ...export.inspection import with_damage_of
        from ...export.maps import MapsOutput
        from ...reconstruction.stack_fit import fit_stack
        from ...storage.calibration_file import load_calibration
        from ...storage.capture_reader import Capture
        from ...storage.maps_file import write_maps
        from ...storage.stacks import open_stack

        stack = open_stack(
            source,
            angles_deg=None if angles is None else parse_angles(angles),
            glob=glob,
            bayer=bayer,
            black_dn=black,
            white_dn=white,
            undo_srgb=srgb,
            calibration=load_calibration(calibration, SweepCalibration) if calibration else None,
        )
        outputs = MapsOutput(output, pictures, tiff)
        outputs.require_room(force, source)
        with ProgressLine() as progress:
            maps = fit_stack(stack, correct=correct, on_progress=partial(progress.show, "Fitting"))
            if maps.info.capture_id:
                progress.show("Checking the capture")
                maps = with_damage_of(source, maps)
            progress.show("Saving")
            write_maps(output, maps, force)
            outputs.save_extras(maps, Capture(source) if maps.info.capture_id else None, force)
        summary = summarize_maps(output, maps.info, maps.stokes.shape[1:])
        print_result(*announce_maps(summary, maps.info, outputs.folders), as_json)
