"""The rig's calibration as a JSON file."""

from pathlib import Path

from ..core.calibration import RigCalibration
from .files import PathLike
from .records import load_record, save_record


def load_calibration(path: PathLike) -> RigCalibration:
    return load_record(Path(path), RigCalibration)


def save_calibration(path: PathLike, calibration: RigCalibration, overwrite: bool = False) -> None:
    save_record(Path(path), calibration, overwrite)
