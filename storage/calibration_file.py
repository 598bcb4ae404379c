"""Calibrations as JSON files."""

from pathlib import Path

from ..core.calibration import Calibration, RigCalibration, SweepCalibration
from ..core.errors import InputError
from .files import PathLike
from .records import load_record, save_record


def load_calibration(path: PathLike) -> RigCalibration:
    return load_record(Path(path), RigCalibration)


def load_sweep_calibration(path: PathLike) -> SweepCalibration:
    return load_record(Path(path), SweepCalibration)


def load_any_calibration(path: PathLike) -> Calibration:
    try:
        return load_sweep_calibration(path)
    except InputError as error:
        if not error.cause.endswith("is a rig calibration."):
            raise
    return load_calibration(path)


def save_calibration(path: PathLike, calibration: Calibration, overwrite: bool = False) -> None:
    save_record(Path(path), calibration, overwrite)
