"""The samples that predictions are scored against."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from natsort import natsorted

from ...core.errors import InputError
from ...core.maps import Maps
from ...reconstruction.scores import Polarimetry
from ...storage.capture_layout import review_path_for
from ...storage.files import reporting_read_errors
from ...storage.hdf import file_kind
from ...storage.maps_file import read_maps, read_maps_info
from ...storage.records import load_record
from ...storage.review import Review
from ..sets import Sample, TrainingSet, is_set, open_set
from ..sets.manifest import Window

HDF_SUFFIXES = (".h5", ".hdf5")
MAX_FILES = 2_000_000


@dataclass(frozen=True, eq=False)
class TrueSample:
    name: str
    split: str
    """Empty for a maps file."""
    capture_id: str
    window: Window | None
    simulated: bool
    read: Callable[[], tuple[Polarimetry, np.ndarray]]
    """Also gives the mask."""


def key_of(name: str) -> str:
    """Names match whatever their case, and however a file system stores accents."""
    return unicodedata.normalize("NFC", name).casefold()


def maps_name(path: Path) -> str:
    """
    >>> maps_name(Path("cup.v2.Truth.H5")), maps_name(Path("cup.h5"))
    ('cup.v2', 'cup')
    """
    stem = Path(path.stem)
    return stem.stem if stem.suffix.lower() in (".maps", ".truth") else path.stem


def is_truth_file(path: Path) -> bool:
    return path.stem.lower().endswith(".truth")


def files_under(path: Path) -> list[Path]:
    """The file itself, or all of a folder's but the hidden ones."""
    with reporting_read_errors(path):
        path.stat()
        if not path.is_dir():
            return [path]
        files = []
        for count, file in enumerate(path.rglob("*")):
            if count > MAX_FILES:
                raise InputError(f"{path} holds over {MAX_FILES:,} files.", "Give a part of it.")
            if not any(part[0] == "." for part in file.relative_to(path).parts):
                files += [file] * (not file.is_dir())
    return natsorted(files, key=str)


def polarimetry_of(maps: Maps) -> Polarimetry:
    info = maps.info
    stokes = maps.stokes / np.float32(info.white_dn - info.black_dn) if info.white_dn else None
    return Polarimetry(maps.dolp, maps.aolp, stokes)


def read_sample(found: TrainingSet, sample: Sample) -> tuple[Polarimetry, np.ndarray]:
    truth = found.read_truth(sample)
    assert truth
    return Polarimetry(truth.dolp, truth.aolp, truth.stokes), truth.mask


def _read_file(path: Path) -> tuple[Polarimetry, np.ndarray]:
    maps = read_maps(path)
    return polarimetry_of(maps), maps.valid


def _is_rejected(maps_path: Path) -> bool:
    path = review_path_for(maps_path.with_name(f"{maps_name(maps_path)}.h5"))
    if not path.exists():
        return False
    review, (info, _) = load_record(path, Review), read_maps_info(maps_path)
    return (review.decision, review.capture_id) == ("rejected", info.capture_id)


def find_truths(path: Path, split: str | None) -> list[TrueSample]:
    if is_set(path):
        found = open_set(path)
        truths = [
            TrueSample(
                s.name, s.split, s.capture_id, s.window, s.simulated, partial(read_sample, found, s)
            )
            for s in (found.in_split(split) if split else found.samples)
            if s.has_truth
        ]
        if not truths:
            held = Counter(sample.split for sample in found.samples if sample.has_truth)
            raise InputError(
                f"{path} has no sample with ground truth{f' in {split}' * bool(split)}.",
                f"Give a --split that has some: {', '.join(held)}." if held else "",
            )
        return truths
    if is_set(path.absolute().parent) and path.is_dir():
        raise InputError(
            f"{path} is only a part of a set.", f"Give {path.parent} and --split {path.name}."
        )
    files = files_under(path)
    if split:
        raise InputError(f"{path} is not an exported set, so it has no splits.", "Drop --split.")
    if path.is_dir():
        files = [file for file in files if file.suffix.lower() in HDF_SUFFIXES]
        files = list(filter(is_truth_file, files)) or [f for f in files if file_kind(f) == "maps"]
        files = [file for file in files if not _is_rejected(file)]
    if not files:
        raise InputError(
            f"{path} is not an exported set, and holds no maps file that is not rejected.",
            "Give the folder that stokeslab export wrote, or maps such as a shot's NAME.truth.h5.",
        )
    uses, truths = Counter(key_of(maps_name(file)) for file in files), []
    for file in files:
        info, name = read_maps_info(file)[0], maps_name(file)
        if uses[key_of(name)] > 1:
            name = file.relative_to(path).as_posix()
        read = partial(_read_file, file)
        truths.append(TrueSample(name, "", info.capture_id, None, info.simulated, read))
    return truths
