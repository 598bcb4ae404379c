"""Which file is a prediction of which sample."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import InputError
from ...storage.hdf import file_kind
from ...storage.maps_file import read_maps_info
from ...storage.outside.sources import IMAGE_SUFFIXES
from ...storage.project import RECORD_NAME
from ..sets import is_set, open_set
from .truths import HDF_SUFFIXES, TrueSample, files_under, is_truth_file, key_of, maps_name

PARTS = {
    **dict.fromkeys(("target", "encoding", "polarization_encoding"), "target"),
    **dict.fromkeys(("dolp", "dop", "rho"), "dolp"),
    **dict.fromkeys(("aolp", "aop", "phi", "aolp_rad"), "aolp"),
    **{name: name for name in ("aolp_deg", "stokes", "s0", "s1", "s2")},
    **{name: f"i{a}" for a in (0, 45, 90, 135) for name in (f"i{a}", f"pol{a:03d}")},
}
"""What a file, its folder or an array in an .npz may be called, and what it then holds."""
_DECODED_FOLDERS = {"aolp_16bit": "aolp_centred", "dolp_16bit": "dolp"}
"""PolarAnything's decoded results. Other programs use the same names for files from 0 to 180°."""
_NOT_PREDICTIONS = ("rgb", "mask", "pictures", "left", "right", "disparity")
_ENDING = re.compile(rf"(.+?)[-_. ]({'|'.join(PARTS)}|pred|prediction|predicted)")

PredictionFiles = dict[str, Path]
"""One prediction's files by what they hold: a part, or else maps, set or arrays."""


@dataclass
class Matches:
    files: dict[TrueSample, PredictionFiles] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    """The names of files and samples that are not scored."""

    def add(self, truth: TrueSample, part: str, path: Path) -> None:
        files = self.files.setdefault(truth, {})
        whole = {"maps", "set", "arrays"}
        if clash := files.get(part) or next((files[p] for p in files if {p, part} & whole), None):
            raise InputError(
                f"{truth.name} is predicted twice: by {clash} and by {path}.",
                "Move one of them away, or give the folder of one model only.",
            )
        files[part] = path


def match_predictions(path: Path, truths: Sequence[TrueSample]) -> Matches:
    by_name, matches = {key_of(truth.name): truth for truth in truths}, Matches()
    if is_set(path):
        for sample in open_set(path).samples:
            if sample.has_truth and (truth := by_name.get(key_of(sample.name))):
                matches.add(truth, "set", path)
            else:
                matches.unmatched.append(sample.name)
        return matches
    by_capture: dict[str, list[TrueSample]] = {}
    for truth in truths:
        by_capture.setdefault(truth.capture_id, []).append(truth)
    files, is_project = files_under(path), (path / RECORD_NAME).exists()
    # A project holds its truth beside its maps; a folder of nothing else is what is meant.
    has_other_maps = any(file.name.lower().endswith(".maps.h5") for file in files)
    for file in files:
        owners, part, suffix = [], "maps", file.suffix.lower()
        if suffix in HDF_SUFFIXES:
            if file != path and (
                (has_other_maps and is_truth_file(file)) or file_kind(file) != "maps"
            ):
                continue
            capture_id = read_maps_info(file)[0].capture_id
            owners = by_capture.get(capture_id, []) if capture_id else []
            named = by_name.get(key_of(maps_name(file)))
            owners = [named] if named and (named in owners or not owners) else owners
        elif suffix in (*IMAGE_SUFFIXES, ".npy", ".npz"):
            if file.parent.name.endswith(("-pictures", "-tiff")) and has_other_maps:
                continue
            folders = file.absolute().parts[len(path.absolute().parts) - 1 - path.is_file() : -1]
            guesses = list(_guesses(file, [key_of(folder) for folder in folders]))
            known = [(name, part) for name, part in guesses if name in by_name]
            name, part = (known or guesses or [("", "target")])[0]
            owners, part = [by_name[name]] if known else [], "arrays" if suffix == ".npz" else part
        elif file == path:
            raise InputError(
                f"{path} is not a kind of file that holds a prediction.",
                "Save it as .npy, .npz, PNG or TIFF, or give a maps file.",
            )
        elif is_project:  # its settings, reviews and calibrations
            continue
        if file == path and len(truths) == 1:
            owners = truths
        for truth in owners:
            matches.add(truth, part, file)
        if not owners:
            matches.unmatched.append(file.name if file == path else str(file.relative_to(path)))
    return matches


def _guesses(file: Path, folders: list[str]) -> Iterator[tuple[str, str]]:
    """The sample and the part that a path may stand for, as PART/NAME, NAME_PART or NAME/PART."""
    stem, parent = key_of(file.stem), folders[-1] if folders else ""
    if parent in _NOT_PREDICTIONS or (parent == "img" and {"left", "right"} & set(folders[-2:])):
        return
    if decoded := [_DECODED_FOLDERS[folder] for folder in folders if folder in _DECODED_FOLDERS]:
        if ending := _ENDING.fullmatch(stem):
            yield ending[1], decoded[-1]
        yield stem, decoded[-1]
        return
    if stem in PARTS:
        yield from ((folder, PARTS[stem]) for folder in reversed(folders))
    if ending := _ENDING.fullmatch(stem):
        yield ending[1], PARTS.get(ending[2]) or PARTS.get(parent, "target")
    yield stem, PARTS.get(parent, "target")
