"""The files that a project's shots are processed with, and that a copy of it would not find."""

import contextlib
import functools
from pathlib import Path

from ...core.calibration import RigCalibration
from ...core.errors import InputError
from ...storage.calibration_file import load_calibration
from ...storage.chosen_files import FOLDER_NAME, chosen_weights
from ...storage.entry import may_be_capture
from ...storage.recovered_choices import files_around
from ...storage.shot_file import Shot
from ..processing.choosing import choices_for

SEARCHED_FOLDER = "calibrations"
"""The folder beside a shot where `files_around` looks first."""


def files_needed(project: Path, paths: list[Path]) -> dict[str, Path]:
    """Needed files from outside, by their names in the archive. `paths` are the project's own.

    Maps without a record of choices name their calibration and weights only by a digest.
    """
    needed: dict[Path, Path] = {}
    calibrations_around = functools.cache(_calibrations_around)
    for path in (path for path in paths if may_be_capture(path.name)):
        folder, found = path.parent, dict[str, Path]()
        with contextlib.suppress(InputError):  # no shot, or the project cannot process it either
            choices = choices_for(shot := Shot(path))
            if (rig := choices.rig_calibration) and rig.digest in calibrations_around(folder):
                found[rig.digest] = calibrations_around(folder)[rig.digest]
            if choices.weights:
                found[choices.weights.digest] = chosen_weights(shot, choices.weights)
        for digest, source in found.items():
            searched = folder, folder / SEARCHED_FOLDER, folder / FOLDER_NAME / digest
            if source.parent not in searched:
                needed[folder / SEARCHED_FOLDER / f"{source.stem}-{digest}{source.suffix}"] = source
    return {target.relative_to(project).as_posix(): source for target, source in needed.items()}


def _calibrations_around(folder: Path) -> dict[str, Path]:
    """The nearest file for each digest."""
    found: dict[str, Path] = {}
    for path in files_around(folder, ".json"):
        with contextlib.suppress(InputError):
            found.setdefault(load_calibration(path, RigCalibration).digest, path)
    return found
