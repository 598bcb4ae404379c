"""stokeslab stokes"""

from pathlib import Path
from typing import TYPE_CHECKING

from . import options as opt
from .reading import FROM_FLAGS, with_reading_flags
from .summaries import announce_maps, summarize_maps
from .terminal import ProgressLine, print_result

if TYPE_CHECKING:
    from ...storage.outside.options import ReadOptions


@with_reading_flags()
def stokes(
    source: Path = opt.argument(
        "INPUT", "A capture, a folder of images, a multi-page TIFF, or an .npy of (N, H, W[, 3])."
    ),
    output: Path = opt.MAPS_PATH,
    reading: "ReadOptions" = FROM_FLAGS,
    calibration: Path | None = opt.value("FILE", "Use this rather than the capture's own."),
    correct: bool | None = opt.CORRECT,
    as_taken: bool = opt.AS_TAKEN,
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
    from ...core.calibration import SweepCalibration
    from ...export.processing.choosing import choices_for, is_own_maps_path, remember
    from ...export.processing.maps_output import MapsOutput
    from ...export.processing.options import Processing
    from ...reconstruction.sweep.stack_fit import fit_stack
    from ...storage.calibration_file import load_calibration
    from ...storage.capture_reader import Capture
    from ...storage.maps_file import write_maps
    from ...storage.stacks import capture_changes, is_hdf, open_stack

    named = load_calibration(calibration, SweepCalibration) if calibration else None
    capture, choices = Capture.salvaged(source) if is_hdf(source) else None, None
    stack = open_stack(capture or source, reading, calibration=named)
    if capture:
        choices = choices_for(capture, Processing(named, correct, as_taken=as_taken))
        choices = choices.changed(**capture_changes(capture, reading))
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
