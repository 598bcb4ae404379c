"""stokeslab stokes"""

from pathlib import Path
from typing import TYPE_CHECKING

from . import options as opt
from .reading import FROM_FLAGS, with_reading_flags
from .summaries import announce_maps, summarize_maps
from .terminal import ProgressLine, conclude, print_result, tell

if TYPE_CHECKING:
    from ...core.choices import Choices
    from ...core.maps import Maps
    from ...export.processing.maps_output import MapsOutput
    from ...storage.outside.options import ReadOptions


@with_reading_flags()
def stokes(
    source: Path = opt.argument(
        "INPUT",
        "A capture, a folder of images, a multi-page TIFF, or a NumPy, MATLAB or HDF5 file.",
    ),
    output: Path = opt.MAPS_PATH,
    reading: "ReadOptions" = FROM_FLAGS,
    all_scenes: bool = opt.flag("--all-scenes", "Fit every scene, into MAPS-SCENE.h5."),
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
      stokeslab stokes photos -o maps.h5 --angles 0,45,90,135 --dark dark.tif
    """
    from ...core.calibration import SweepCalibration
    from ...export.processing.choosing import choices_for, is_own_maps_path, remember
    from ...export.processing.maps_output import MapsOutput
    from ...export.processing.options import Processing
    from ...reconstruction.sweep.stack_fit import fit_stack
    from ...storage.calibration_file import load_calibration
    from ...storage.capture_reader import Capture, salvaging
    from ...storage.stacks import capture_changes, is_own_file, open_stack

    outputs = MapsOutput(output, pictures, tiff)
    if all_scenes and _fit_all_scenes(
        source, reading, outputs, correct is not False, force, as_json
    ):
        return
    named = load_calibration(calibration, SweepCalibration) if calibration else None

    def fit(capture: Capture | None) -> "tuple[Maps, Capture | None, Choices | None]":
        stack, choices = open_stack(capture or source, reading, calibration=named), None
        if capture:
            choices = choices_for(capture, Processing(named, correct, as_taken=as_taken))
            choices = choices.changed(**capture_changes(capture, reading))
            stack = open_stack(capture, **choices.reading)
        outputs.require_room(force, source)
        corrects = choices.correct if choices else correct is not False
        maps = fit_stack(stack, correct=corrects, on_progress=progress.titled("Fitting"))
        return maps, capture, choices

    with ProgressLine() as progress:
        maps, capture, choices = salvaging(source, fit) if is_own_file(source) else fit(None)
        progress.show("Saving")
        if capture and choices and is_own_maps_path(capture, output):
            remember(capture, choices)
        outputs.save(maps, capture, force)
    summary = summarize_maps(output, maps.info, maps.stokes.shape[1:])
    print_result(*announce_maps(summary, maps.info, outputs.folders), as_json)


def _fit_all_scenes(
    source: Path,
    reading: "ReadOptions",
    outputs: "MapsOutput",
    correct: bool,
    force: bool,
    as_json: bool,
) -> bool:
    """False if the input has only one. A scene that cannot be read does not stop the others."""
    from ...core.errors import InputError
    from ...export.processing.scenes import fit_scenes, scene_outputs
    from ...storage.stacks import is_own_file

    if reading.scene is not None:
        raise InputError(
            "One scene and all scenes were asked for.", "Give --scene or --all-scenes."
        )
    if is_own_file(source) or not (places := scene_outputs(source, reading, outputs)):
        return False
    results, lines, problems = [], [], {}
    with ProgressLine() as progress:
        fits = fit_scenes(
            source, reading, places, progress.titled, correct=correct, overwrite=force
        )
        for scene, maps in fits:
            progress.clear()
            place = places[scene]
            if isinstance(maps, InputError):
                problems[place.path] = str(maps)
                continue
            if maps.info.findings:
                tell(f"Scene {scene}:")
            summary = summarize_maps(place.path, maps.info, maps.stokes.shape[1:])
            result, said = announce_maps(summary, maps.info, place.folders)
            results.append({"scene": scene} | result)
            lines += ["", *said]
    conclude({"kind": "scenes", "scenes": results}, lines[1:], problems, as_json)
    return True
