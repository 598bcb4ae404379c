"""Predicting maps for each picture of an input, and saving them."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ...core.awake import staying_awake
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError, StorageError
from ...reconstruction.predictor.inference import Predictor
from ...storage.files import PathLike, reporting_read_errors
from ...storage.maps_file import read_maps_info
from ...storage.outside.options import ReadOptions
from ...storage.side_files import capture_of, suffix_of
from ..processing.maps_output import MapsOutput
from .inputs import find_pictures


@dataclass(frozen=True)
class PredictedFiles:
    """The result of `predict_files`."""

    maps: list[Path]
    """The maps files that were written."""
    problems: dict[Path, str]
    """Why each of the other pictures of a folder or a set has none."""


@staying_awake()
def predict_files(
    source: PathLike,
    output: PathLike,
    weights: PathLike,
    split: str | None = None,
    reading: ReadOptions | None = None,
    *,
    refine: bool = True,
    pictures: bool = False,
    tiff: bool = False,
    overwrite: bool = False,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> PredictedFiles:
    """Predict maps from a photograph or a sweep's RGB frame, and save them as `output`.

    For a folder of those, or a set's `split` (by default its test split), `output` is a folder,
    which gets NAME.maps.h5 for each and which `evaluate` takes as it is. `reading` says how to
    read photographs. Not even `overwrite` replaces maps that were measured.
    """
    source, output = Path(source), Path(output)
    with reporting_read_errors(source):
        source.stat()
    found, problems = find_pictures(source, split, reading or ReadOptions())
    is_many = source.is_dir()
    if is_many and output.suffix.lower() in (".h5", ".hdf5"):
        raise InputError(
            f"Each picture in {source} gets maps of its own.", "Name a folder for them."
        )
    paths = [output / f"{one.name}.maps.h5" for one in found] if is_many else [output]
    outputs = [MapsOutput(path, pictures, tiff) for path in paths]
    for one, files in zip(found, outputs, strict=True):
        _require_unmeasured(files.path)
        files.require_room(overwrite, one.path)
    predictor, written = Predictor(weights), []
    for done, (one, files) in enumerate(zip(found, outputs, strict=True)):
        on_progress(done, len(found))
        try:
            colour, provenance = one.read()
            maps = predictor.predict(
                colour, part_of_frame=one.part_of_frame, refine=refine, control=control
            ).with_info(**provenance)
        except InputError as error:
            if not is_many:
                raise
            problems[one.path] = str(error)
            continue
        files.save(maps, None, overwrite)
        written.append(files.path)
        del colour, maps  # or two pictures would be in memory at once
    return PredictedFiles(written, problems)


def _require_unmeasured(path: Path) -> None:
    """Refuse the place of measured maps, and the names that a capture's own files have."""
    is_taken = bool(suffix_of(path.name) and capture_of(path))
    with contextlib.suppress(InputError):
        is_taken = is_taken or not read_maps_info(path)[0].predicted
    if is_taken:
        raise StorageError(
            f"{path} is the place of measured maps, which a prediction never takes.",
            "Choose another name or folder.",
        )
