"""The samples that predictions are scored against."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from natsort import natsorted

from ...core import remedies
from ...core.errors import InputError
from ...core.findings import verdict_of
from ...core.stack import StackInfo
from ...reconstruction.analysis.scores import Polarimetry, polarimetry_of
from ...reconstruction.rig.truth import is_turned
from ...storage.files import reporting_read_errors
from ...storage.hdf import file_kind
from ...storage.maps_file import read_maps, read_maps_info
from ...storage.owners import REVIEW, files_of
from ...storage.records import load_record
from ...storage.review import Decision, Review
from ...storage.side_files import capture_of, review_path_for
from ..sets import Sample, TrainingSet, is_set, open_set
from ..sets.manifest import SampleWindow

HDF_SUFFIXES = (".h5", ".hdf5")
MAX_FILES = 2_000_000
_PREDICTED = "the maps are predicted, not measured"
_GIVE_MEASURED = "Give the predictions first, and then what was measured."


@dataclass(frozen=True, eq=False)
class TrueSample:
    name: str
    split: str
    """Empty for a maps file."""
    capture_id: str
    window: SampleWindow | None
    simulated: bool
    read: Callable[[], tuple[Polarimetry, np.ndarray]]
    """Reads the true polarization and its (H, W) mask."""
    flaw: str = ""


def key_of(name: str) -> str:
    """A name's form for matching, whatever its case and however a file system stores accents."""
    return unicodedata.normalize("NFC", name).casefold()


def maps_name(path: Path) -> str:
    """The name of the capture that a maps file is named after.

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
            if not (any(part[0] == "." for part in file.relative_to(path).parts) or file.is_dir()):
                files.append(file)
    return natsorted(files, key=str)


def read_sample(opened: TrainingSet, sample: Sample) -> tuple[Polarimetry, np.ndarray]:
    truth = opened.read_truth(sample)
    assert truth
    return Polarimetry(truth.dolp, truth.aolp, truth.stokes), truth.mask


def _read_file(path: Path) -> tuple[Polarimetry, np.ndarray]:
    maps = read_maps(path)
    return polarimetry_of(maps), maps.valid


def _decision(maps_path: Path, capture_id: str) -> Decision:
    capture = capture_of(maps_path)
    paths = [review_path_for(capture)] if capture else files_of(capture_id, REVIEW, maps_path)
    reviews = (load_record(path, Review) for path in paths if path.exists())
    review = next((one for one in reviews if one.capture_id == capture_id), None)
    return review.decision if review else "unreviewed"


def _fit_for_truth(files: list[Path]) -> tuple[list[Path], dict[str, list[str]]]:
    """The files of a folder that can be scored against, and by reason the names of the others."""
    infos = {file: read_maps_info(file)[0] for file in files}
    reasons: dict[Path, str] = {}
    for file, info in infos.items():
        if info.predicted:
            reasons[file] = _PREDICTED
        elif (decision := _decision(file, info.capture_id)) == "rejected":
            reasons[file] = "their capture was rejected"
        elif decision != "kept" and (flaw := _flaw_of(info)):
            reasons[file] = flaw
    if not all(infos[file].simulated for file in files if file not in reasons):
        for file in (file for file in files if infos[file].simulated):
            reasons.setdefault(file, "they are simulated, and others are real")
    left_out: dict[str, list[str]] = {}
    for file, reason in reasons.items():
        left_out.setdefault(reason, []).append(maps_name(file))
    return [file for file in files if file not in reasons], left_out


def _flaw_of(truth: StackInfo) -> str:
    if verdict_of(truth.findings) == "retake":
        return "the truth's verdict is retake"
    return "the truth is turned against the rig's AoLP" if is_turned(truth) else ""


def find_truths(path: Path, split: str | None) -> tuple[list[TrueSample], dict[str, list[str]]]:
    """The true samples at `path`, and by reason the names of the maps files that are left out."""
    if is_set(path):
        opened = open_set(path)
        pool = opened.in_split(split) if split else opened.samples
        readers = ((s, partial(read_sample, opened, s)) for s in pool if s.has_truth)
        truths = [
            TrueSample(s.name, s.split, s.capture_id, s.window, s.simulated, read)
            for s, read in readers
        ]
        if not truths:
            held = Counter(sample.split for sample in opened.samples if sample.has_truth)
            cause = f"{path} has no sample with ground truth{f' in {split}' if split else ''}."
            remedy = f"These splits have some: {', '.join(held)}. {remedies.CHOOSE_SPLIT}"
            raise InputError(cause, remedy if held else "")
        return truths, {}
    if is_set(path.absolute().parent) and path.is_dir():
        raise InputError(
            f"{path} is only a part of a set.",
            f"Give {path.parent}, of which {path.name} is a split. {remedies.CHOOSE_SPLIT}",
        )
    files = files_under(path)
    if split:
        raise InputError(f"{path} is not an exported set, so it has no splits.", remedies.NO_SPLIT)
    left_out: dict[str, list[str]] = {}
    if path.is_dir():
        files = [file for file in files if file.suffix.lower() in HDF_SUFFIXES]
        files = list(filter(is_truth_file, files)) or [f for f in files if file_kind(f) == "maps"]
        files, left_out = _fit_for_truth(files)
    if left_out and not files:
        raise InputError(
            f"Every maps file in {path} is left out, since {', or '.join(left_out)}.",
            _GIVE_MEASURED
            if set(left_out) == {_PREDICTED}
            else "Keep a capture, or name one file, to score against it all the same.",
        )
    if not files:
        raise InputError(
            f"{path} is not an exported set, and holds no maps file.",
            f"{remedies.GIVE_SET} Or give maps, such as a shot's NAME.truth.h5.",
        )
    uses, truths = Counter(key_of(maps_name(file)) for file in files), []
    for file in files:
        info, name = read_maps_info(file)[0], maps_name(file)
        if info.predicted:
            raise InputError(f"{file} is no truth, since {_PREDICTED}.", _GIVE_MEASURED)
        if uses[key_of(name)] > 1:
            name = file.relative_to(path).as_posix()
        read, flaw = partial(_read_file, file), _flaw_of(info)
        truths.append(TrueSample(name, "", info.capture_id, None, info.simulated, read, flaw))
    return truths, left_out
