"""What our HDF5 files share: a kind, a format version, and records stored as attributes."""

import contextlib
import functools
import json
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO, NoReturn, TypeVar

import h5py
import numpy as np

from ..core import remedies
from ..core.calibration import RigCalibration
from ..core.capture import ShotHeader, SweepHeader
from ..core.errors import DamagedError, InputError, NewerFormatError, UnreadableError
from ..core.findings import Finding
from ..core.formats import VERSION_KEY, Format
from ..core.maps import CONVENTIONS
from ..core.model import Model, plain_values
from ..core.stack import StackInfo
from ..core.wording import first_few
from .checksums import CHECKSUM, checksum, checksum_of_attributes
from .files import PathLike, atomic_output, syncing_meanwhile
from .hdf_items import Attributes, WholeDataset
from .hdf_stream import HdfStream
from .placeholders import Offload, fingerprint, out_of_reach, places_of, read_note
from .records import reporting_unreadable


class RetakenHeader(Model):
    capture_id: str
    findings: tuple[Finding, ...] = ()
    """What was wrong when the frame was held against its sweep."""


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
_USES = {"sweep": f" {remedies.FIT_SWEEP}", "shot": f" {remedies.RECONSTRUCT_SHOT}"}
NAMED_FAULTS = 6
_JSON_NAMES = "json_attributes"
_COMMON_ATTRIBUTES = ("kind", VERSION_KEY, _JSON_NAMES, "software_version")
_MAPS_ATTRIBUTES = (*CONVENTIONS, "verdict")
_SIGNS_OF_DAMAGE = (
    OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError,
)  # fmt: skip

ModelT = TypeVar("ModelT", bound=Model)


class _NewFile(h5py.File):
    """An HDF5 file that is being written. Large arrays go straight to its `stream`."""

    def __init__(self, stream: BinaryIO) -> None:
        # A Python file underneath turns a full disk into a plain OSError. The oldest HDF5 layout
        # opens in every MATLAB, and one metadata block keeps every header ahead of the frames.
        super().__init__(stream, "w", libver="earliest", meta_block_size=2**16)
        self.stream = stream


@contextlib.contextmanager
def create_hdf(path: Path, kind: str, overwrite: bool) -> Iterator[Any]:
    with (
        atomic_output(path, overwrite) as temporary,
        temporary.open("w+b") as stream,
        syncing_meanwhile(stream.fileno()),
        _NewFile(stream) as file,
    ):
        file.attrs.update(kind=kind, format_version=RECORDS[kind].FORMAT.version)
        yield file
        file.attrs[CHECKSUM] = np.uint32(checksum_of_attributes(file.attrs))


class ForeignFileError(InputError):
    """An HDF5 file that bears no sign of being ours."""


class _OpenFile(h5py.File):
    def __init__(self, path: Path, stream: HdfStream) -> None:
        super().__init__(stream, "r")
        self.path, self.stream = path, stream
        self.backups = contextlib.ExitStack()

    def __getitem__(self, name: Any) -> Any:
        """A placeholder's pixels come from its copy in the backup. `file["/"]` never goes there."""
        if name == "/":
            return h5py.Group(h5py.h5g.open(self.id, b"/"))
        try:
            dataset = h5py.h5d.open(self.id, self._e(name))
        except _SIGNS_OF_DAMAGE:
            return super().__getitem__(name)  # a group, or else it says what is wrong
        if self.offload and name in self.offload.datasets:
            return self._copy_in_backup[name]
        return WholeDataset(dataset, readonly=True)

    @functools.cached_property
    def offload(self) -> Offload | None:
        return read_note(self["/"], self.path)

    @functools.cached_property
    def _copy_in_backup(self) -> Any:
        note = self.offload
        assert note
        wanted, unreadable = fingerprint(self["/"], note), None
        for place in places_of(self.path, note):
            try:
                with contextlib.ExitStack() as opened:
                    copy = opened.enter_context(open_hdf(place))
                    if not copy.offload and fingerprint(copy["/"], note) == wanted:
                        self.backups.push(opened.pop_all())
                        self.path = place  # a fault in the pixels is that file's
                        return copy
            except InputError as error:
                unreadable = error if isinstance(error, UnreadableError) else unreadable
        raise unreadable or out_of_reach(self.path, note)

    @functools.cached_property
    def attrs(self) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        return Attributes(self["/"])

    @functools.cached_property
    def attributes(self) -> dict[str, Any]:
        return self.attrs.plain_values()


_shared_files: ContextVar[tuple[dict[Path, _OpenFile], contextlib.ExitStack] | None] = ContextVar(
    "shared_files", default=None
)


@contextlib.contextmanager
def opening_each_once() -> Iterator[None]:
    """Until the block ends, files stay open for this thread's later calls of `open_hdf`."""
    with contextlib.ExitStack() as closing:
        closing.callback(_shared_files.reset, _shared_files.set(({}, closing)))
        yield


@contextlib.contextmanager
def open_hdf(path: Path, *kinds: str) -> Iterator[Any]:
    """Open one of our files for reading; whatever is wrong with it becomes an `InputError`."""
    with contextlib.ExitStack() as own:
        files, closing = _shared_files.get() or ({}, own)
        # Put back only after a sound use, so that no failure passes to the next one.
        file = files.pop(path, None)
        with reporting_unreadable(path):
            stream = closing.enter_context(HdfStream(path)) if file is None else file.stream
        try:
            if file is None:
                file = closing.enter_context(_OpenFile(path, stream))
            with file.backups:
                _require_kind(path, file.attrs, kinds)
                yield file
            if stream.failure:
                raise stream.failure
        except (*_SIGNS_OF_DAMAGE, SystemError, InputError) as error:
            _raise_with_cause(path, stream, stream.failure or error)
        if file.path == path:  # else it has led to its copy in the backup, which is closed now
            files[path] = file


def _raise_with_cause(path: Path, stream: HdfStream, error: BaseException) -> NoReturn:
    """Turn a failed read into our error. A file in use or out of reach is not called damaged."""
    if error is stream.failure and isinstance(error, OSError):
        with reporting_unreadable(path):
            raise error
    if not isinstance(error, (*_SIGNS_OF_DAMAGE, DamagedError)):
        raise error
    if stream.is_being_written():
        raise UnreadableError(
            f"{path} is being changed by another program.", "Close it there, and try again."
        ) from error
    if isinstance(error, DamagedError):
        raise error
    if "signature not found" in str(error):
        raise InputError(
            f"{path} is damaged, or not a stokeslab file: it is not HDF5.",
            "Give a capture or a maps file.",
        ) from error
    state = "cut short" if "truncated" in str(error) else f"damaged ({error})"
    raise DamagedError(f"{path} is {state}.", "Copy it again from its source.") from error


def require_no_faults(path: Path, kind: str, faults: Sequence[str]) -> None:
    """Raise `DamagedError` if `faults` names any part of the file that fails its checksum."""
    if faults:
        cause = f"{path} is damaged: {first_few(faults, NAMED_FAULTS)} changed after being written."
        restore = "Restore it from another copy, or take it again."
        raise DamagedError(cause, remedies.REPROCESS if kind == "maps" else restore)


def attribute_faults(file: Any) -> list[str]:
    """The fault to report if our attributes fail their checksum. Users may add their own."""
    found = file.attributes
    kind = found["kind"]
    names = {*_COMMON_ATTRIBUTES, *RECORDS[kind].model_fields}
    names.update(_MAPS_ATTRIBUTES if kind == "maps" else ())
    ours = {name: value for name, value in found.items() if name in names}
    holds = any(checksum_of_attributes(values) == found[CHECKSUM] for values in (found, ours))
    return [] if holds else ["its attributes"]


def read_datasets(file: Any, names: Sequence[str], verify: bool) -> dict[str, np.ndarray]:
    """Read whole datasets that `write_checked` wrote, against their checksums if `verify`."""
    datasets = {name: file[name] for name in names}
    found = {name: dataset[()] for name, dataset in datasets.items()}
    if verify:
        changed = [one for one in names if datasets[one].attrs[CHECKSUM] != checksum(found[one])]
        require_no_faults(file.path, file.attrs["kind"], [f"'{name}'" for name in changed])
    return found


def _require_kind(path: Path, attributes: Any, kinds: tuple[str, ...]) -> None:
    kind = str(attributes.get("kind"))
    if kind not in RECORDS:
        if len({CHECKSUM, VERSION_KEY, _JSON_NAMES} & set(attributes)) > 1:
            if checksum_of_attributes(attributes) != attributes[CHECKSUM]:
                raise ValueError("it does not say what it holds")
            raise NewerFormatError(
                f"{path} was made by a newer stokeslab.", "Update stokeslab to read it."
            )
        raise ForeignFileError(
            f"{path} is an HDF5 file that stokeslab did not write.",
            f"If it holds a stack of images, it can be fitted as it is. {remedies.FIT_SWEEP}",
        )
    if kinds and kind not in kinds:
        remedy = f"Give {_KIND_NAMES[kinds[0]]}.{_USES.get(kind, '')}"
        raise InputError(f"{path} is {_KIND_NAMES[kind]}.", remedy)
    version, known = np.asarray(attributes[VERSION_KEY]).item(), RECORDS[kind].FORMAT.version
    if version < 1 or (version > known + 1 and _is_flipped_version(attributes, version, known)):
        raise ValueError(f"its format version is {version}")
    RECORDS[kind].FORMAT.require_known(version, str(path))


def _is_flipped_version(attributes: Any, version: int, known: int) -> bool:
    """Whether the checksum shows it to be a known version with one bit changed."""
    return any(
        checksum_of_attributes({**attributes, VERSION_KEY: written}) == attributes[CHECKSUM]
        for written in range(1, known + 1)
        if (version ^ written).bit_count() == 1
    )


def file_kind(path: PathLike) -> str:
    """`sweep`, `shot`, `maps` or `rgb`; raises `InputError` for any other file."""
    with open_hdf(Path(path)) as file:
        return str(file.attrs["kind"])


def write_record(file: Any, record: Model) -> None:
    """Store a record as attributes: numbers and plain text as they are, the rest as JSON."""
    encoded = []
    for name, value in plain_values(dict(record)).items():
        if isinstance(value, int | float) or (isinstance(value, str) and value.isprintable()):
            file.attrs[name] = value
        else:
            file.attrs[name] = json.dumps(value)
            encoded.append(name)
    file.attrs[_JSON_NAMES] = " ".join(encoded)


def read_record(file: Any, model: type[ModelT], verify: bool = True) -> ModelT:
    """Read a record from the attributes, upgraded to the present format version."""
    stored, subject = dict(file.attributes), str(file.path)
    if verify:
        require_no_faults(file.path, stored["kind"], attribute_faults(file))
    for name in stored.get(_JSON_NAMES, "").split():
        text, is_rigs = stored[name], (stored["kind"], name) == ("shot", "calibration")
        checked = _sound_calibration(text, RigCalibration.FORMAT) if is_rigs else None
        stored[name] = checked or json.loads(text)
    values = model.FORMAT.upgraded(stored, stored[VERSION_KEY], subject)
    known = {name: values[name] for name in model.model_fields if name in values}
    return model.model_validate(known | {VERSION_KEY: model.FORMAT.version}, context=subject)


@functools.lru_cache(8)
def _sound_calibration(text: str, _format: Format) -> RigCalibration | None:
    """Hundreds of shots hold the same one, and checking it takes longer than all else in them."""
    with contextlib.suppress(InputError):
        return RigCalibration.from_stored(json.loads(text), "The calibration")
    return None
