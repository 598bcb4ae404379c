"""What our HDF5 files share: a kind, a format version, and records stored as attributes."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from ..core.errors import InputError, NewerFormatError
from ..core.model import Model
from .checksums import CHECKSUM, attributes_checksum
from .files import PathLike, atomic_output, reporting_read_errors, syncing_meanwhile
from .windows import ON_WINDOWS

FORMAT_VERSIONS = {"sweep": 1, "shot": 1, "maps": 1, "rgb": 1}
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
        file.attrs.update(kind=kind, format_version=FORMAT_VERSIONS[kind])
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
    if kind not in FORMAT_VERSIONS:
        raise InputError(
            f"{path} is an HDF5 file that stokeslab did not write.",
            "Save its frames as an .npy stack or a multi-page TIFF, and give that.",
        )
    if kinds and kind not in kinds:
        remedy = f"Give {_KIND_NAMES[kinds[0]]}.{_COMMANDS.get(kind, '')}"
        raise InputError(f"{path} is {_KIND_NAMES[kind]}.", remedy)
    if attributes["format_version"] > FORMAT_VERSIONS[kind]:
        raise NewerFormatError(
            f"{path} has format version {attributes['format_version']}, from a newer stokeslab.",
            "Update stokeslab to read it.",
        )


def file_kind(path: PathLike) -> str:
    """`sweep`, `shot`, `maps` or `rgb`; raises `InputError` for any other file."""
    with open_hdf(Path(path)) as file:
        return str(file.attrs["kind"])


def write_record(file: Any, record: Model) -> None:
    """Numbers and plain text become attributes as they are; everything else becomes JSON text."""
    encoded = []
    for name, value in dict(record).items():
        if isinstance(value, int | float) or (isinstance(value, str) and value.isprintable()):
            file.attrs[name] = value
        else:
            file.attrs[name] = json.dumps(value, default=lambda model: model.model_dump())
            encoded.append(name)
    file.attrs[_JSON_NAMES] = " ".join(encoded)


def read_record(file: Any, model: type[ModelT]) -> ModelT:
    encoded = file.attrs[_JSON_NAMES].split()
    return model.model_validate(
        {
            name: json.loads(value) if name in encoded else np.asarray(value).item()
            for name, value in file.attrs.items()
            if name in model.model_fields
        }
    )
