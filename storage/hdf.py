"""What our HDF5 files share: a kind, a format version, and records stored as attributes."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from ..core.capture import ShotHeader, SweepHeader
from ..core.errors import InputError
from ..core.formats import VERSION_KEY
from ..core.model import Model, plain_values
from ..core.stack import StackInfo
from .checksums import CHECKSUM, attributes_checksum
from .files import PathLike, atomic_output, reporting_read_errors, syncing_meanwhile
from .windows import ON_WINDOWS


class RetakenHeader(Model):
    capture_id: str


RECORDS: dict[str, type[Model]] = {
    "sweep": SweepHeader,
    "shot": ShotHeader,
    "maps": StackInfo,
    "rgb": RetakenHeader,
}
"""What each kind of file holds in its attributes. The record's version is the file's."""
_KIND_NAMES = {
    "sweep": "a sweep capture",
    "shot": "a shot of the rig",
    "maps": "a maps file",
    "rgb": "a retaken RGB frame",
}
_COMMANDS = {
    "sweep": " stokeslab stokes fits a sweep.",
    "shot": " stokeslab reconstruct takes a shot.",
}
READ_LOCKING = False if ON_WINDOWS else None
"""On Windows a reader's lock would make the writes of a running sweep fail."""
_JSON_NAMES = "json_attributes"

ModelT = TypeVar("ModelT", bound=Model)


@contextlib.contextmanager
def create_hdf(path: Path, kind: str, overwrite: bool) -> Iterator[Any]:
    # A Python file underneath turns a full disk into a plain OSError. The oldest HDF5 layout
    # opens in every MATLAB, and one metadata block keeps every header ahead of the frames.
    with (
        atomic_output(path, overwrite) as temporary,
        temporary.open("w+b") as stream,
        syncing_meanwhile(stream.fileno()),
        h5py.File(stream, "w", libver="earliest", meta_block_size=2**16) as file,
    ):
        file.attrs.update(kind=kind, format_version=RECORDS[kind].FORMAT.version)
        yield file
        file.attrs[CHECKSUM] = np.uint32(attributes_checksum(file))


@contextlib.contextmanager
def open_hdf(path: Path, *kinds: str) -> Iterator[Any]:
    """Open one of our files for reading; whatever is wrong with it becomes an `InputError`."""
    with reporting_read_errors(path):
        path.open("rb").close()
    if not h5py.is_hdf5(path):
        raise InputError(
            f"{path} is not a stokeslab file: it is not HDF5.", "Give a capture or a maps file."
        )
    try:
        with h5py.File(path, "r", locking=READ_LOCKING) as file:
            _require_kind(path, file.attrs, kinds)
            yield file
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        state = "cut short" if "truncated" in str(error) else f"damaged or in use ({error})"
        raise InputError(f"{path} is {state}.", "Copy it again from its source.") from error


def _require_kind(path: Path, attributes: Any, kinds: tuple[str, ...]) -> None:
    kind = str(attributes.get("kind"))
    if kind not in RECORDS:
        raise InputError(
            f"{path} is an HDF5 file that stokeslab did not write.",
            "Save its frames as an .npy stack or a multi-page TIFF, and give that.",
        )
    if kinds and kind not in kinds:
        remedy = f"Give {_KIND_NAMES[kinds[0]]}.{_COMMANDS.get(kind, '')}"
        raise InputError(f"{path} is {_KIND_NAMES[kind]}.", remedy)
    version = np.asarray(attributes[VERSION_KEY]).item()
    RECORDS[kind].FORMAT.require_known(version, str(path))


def file_kind(path: PathLike) -> str:
    """`sweep`, `shot`, `maps` or `rgb`; raises `InputError` for any other file."""
    with open_hdf(Path(path)) as file:
        return str(file.attrs["kind"])


def write_record(file: Any, record: Model) -> None:
    """Numbers and plain text become attributes as they are; everything else becomes JSON text."""
    encoded = []
    for name, value in plain_values(dict(record)).items():
        if isinstance(value, int | float) or (isinstance(value, str) and value.isprintable()):
            file.attrs[name] = value
        else:
            file.attrs[name] = json.dumps(value)
            encoded.append(name)
    file.attrs[_JSON_NAMES] = " ".join(encoded)


def read_record(file: Any, model: type[ModelT]) -> ModelT:
    """Brought up to date from the file's version. Attributes that it has no use for are skipped."""
    attributes = {name: np.asarray(value).tolist() for name, value in file.attrs.items()}
    for name in attributes.get(_JSON_NAMES, "").split():
        attributes[name] = json.loads(attributes[name])
    values = model.FORMAT.upgraded(attributes, attributes[VERSION_KEY], file.filename)
    known = {name: value for name, value in values.items() if name in model.model_fields}
    return model.model_validate(known | {VERSION_KEY: model.FORMAT.version}, context=file.filename)
