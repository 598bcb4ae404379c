"""stokeslab stokes"""

from pathlib import Path

from . import options as opt
from .summaries import announce_maps, summarize_maps
from .terminal import ProgressLine, print_result


def stokes(
    source: Path = opt.argument(
        "INPUT", "A capture, a folder of images, a multi-page TIFF, or an .npy of (N, H, W[, 3])."
    ),
    output: Path = opt.MAPS_PATH,
    angles: str | None = opt.value(
        "A,B,C", "Degrees, one for each image in natural name order; or START:STOP:STEP."
    ),
    glob: str | None = opt.value("PATTERN", "Use only these images of a folder."),
    calibration: Path | None = opt.value("FILE", "Use this rather than the capture's own."),
    correct: bool | None = opt.CORRECT,
    as_taken: bool = opt.AS_TAKEN,
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    srgb: bool = opt.SRGB,
    tiff: bool = opt.TIFF,
    pictures: bool = opt.PICTURES,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Fit Stokes maps to a capture, or to another lab's images.

    A capture is read as was last chosen for it. If the output is its own NAME.maps.h5, what you
    choose here is remembered.

    \b
    Examples:
      stokeslab stokes cup.h5 -o cup-maps.h5 --tiff
      stokeslab stokes photos -o maps.h5 --angles 0,45,90,135 --srgb
    """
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
    stack = open_stack(capture or source, glob=glob, undo_srgb=srgb, calibration=named, **reading)
    if capture:
        choices = choices_for(capture, Processing(named, correct, as_taken=as_taken))
        reading["bayer"] = stack.info.bayer if bayer else None
        choices = choices.changed(**opt.given(reading))
        stack, correct = open_stack(capture, **choices.reading), choices.correct
    outputs = MapsOutput(output, pictures, tiff)
    outputs.require_room(force, source)
    with ProgressLine() as progress:
        maps = fit_stack(
            stack, correct=correct is not False, on_progress=progress.titled("Fitting")
        )
        progress.show("Saving")
        if capture and choices and is_own_maps_path(capture, output):
            remember(capture, choices)
        write_maps(output, maps, force)
        outputs.save_extras(maps, capture, force)
    summary = summarize_maps(output, maps.info, maps.stokes.shape[1:])
    print_result(*announce_maps(summary, maps.info, outputs.folders), as_json)
