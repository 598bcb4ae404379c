"""Calibrations as JSON files."""

from pathlib import Path
from typing import TypeVar, overload

from ..core.calibration import Calibration, RigCalibration, SweepCalibration
from .files import PathLike
from .records import load_record, read_values, save_record

KindT = TypeVar("KindT", bound=Calibration)


@overload
def load_calibration(path: PathLike) -> RigCalibration | SweepCalibration: ...
@overload
def load_calibration(path: PathLike, kind: type[KindT]) -> KindT: ...
def load_calibration(path: PathLike, kind: type[Calibration] | None = None) -> Calibration:
    """Read a calibration of either instrument. With a `kind`, the other one's is refused."""
    if kind is None:
        is_sweep = read_values(Path(path)).get("kind") == "sweep calibration"
        kind = SweepCalibration if is_sweep else RigCalibration
    return load_record(Path(path), kind)


def save_calibration(path: PathLike, calibration: Calibration, overwrite: bool = False) -> None:
    """Write a calibration as JSON, which `load_calibration` reads."""
    save_record(Path(path), calibration, overwrite)


def record_path_for(calibration_path: PathLike) -> Path:
    """Where a wizard keeps the record of a calibration that it made."""
    return Path(calibration_path).with_suffix(".record.json")
