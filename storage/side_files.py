"""The files beside a capture. They are named after it, but belong to it by its id."""

import contextlib
from pathlib import Path

from ..core.errors import InputError, StorageError
from .files import move_file
from .owners import (
    CAPTURE,
    CHOICES,
    MAPS,
    REVIEW,
    RGB,
    SIDE_SUFFIXES,
    TRUTH,
    TRUTH_SWEEP,
    files_of,
    identity_of,
    owner_of,
    stamp_of,
    stem_of,
    suffix_of,
)
from .sharing import taking_turns

PICTURE_FOLDER_SUFFIXES = ("-pictures", "-tiff")
"""Of the folders that are drawn from a maps file, and named after it."""


def beside(capture_path: Path, suffix: str) -> Path:
    """A name made from a capture's.

    >>> beside(Path("cup.v2.h5"), ".maps.h5").name
    'cup.v2.maps.h5'
    """
    if not capture_path.name:
        raise InputError(f"'{capture_path}' is a folder.", "Give the name of a file.")
    is_hdf = capture_path.suffix.lower() in (".h5", ".hdf5")
    return capture_path.with_name((capture_path.stem if is_hdf else capture_path.name) + suffix)


def side_path(capture_path: Path, suffix: str) -> Path:
    """Where a capture's side file lies, or else where it may be written. Nothing is changed."""
    named = beside(capture_path, suffix)
    if not (capture_id := identity_of(capture_path).capture_id):
        return named
    owner = owner_of(named)
    if owner == capture_id or (not owner and stamp_of(named)):  # its reader reports the damage
        return named
    if strays := _renamed_side_files(capture_path, capture_id, suffix):
        return strays[0]
    # Maps whose capture is gone may be overwritten.
    if not owner or (suffix_of(named.name) == MAPS and not files_of(owner, CAPTURE, named)):
        return named
    return _spare_path(capture_path, capture_id, suffix)


def maps_path_for(capture_path: Path) -> Path:
    return side_path(capture_path, MAPS)


def review_path_for(capture_path: Path) -> Path:
    return side_path(capture_path, REVIEW)


def choices_path_for(capture_path: Path) -> Path:
    """How the capture is to be processed."""
    return side_path(capture_path, CHOICES)


def rgb_path_for(sweep_path: Path) -> Path:
    """A retaken RGB frame."""
    return side_path(sweep_path, RGB)


def truth_path_for(shot_path: Path) -> Path:
    """A shot's ground truth, which is a maps file."""
    return side_path(shot_path, TRUTH)


def truth_sweep_path_for(shot_path: Path) -> Path:
    """The raw sweep behind a shot's ground truth."""
    return side_path(shot_path, TRUTH_SWEEP)


def lock_path_for(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


def side_paths(capture_path: Path) -> list[Path]:
    """The side files of a capture that exist."""
    return [path for suffix in SIDE_SUFFIXES if (path := side_path(capture_path, suffix)).exists()]


def _renamed_side_files(capture_path: Path, capture_id: str, suffix: str) -> list[Path]:
    """A capture's side files of one kind under any name, the latest first."""
    spare = _spare_path(capture_path, capture_id, suffix)
    found = set(files_of(capture_id, suffix, capture_path))
    if owner_of(spare) == capture_id:
        found.add(spare)
    if suffix == MAPS:
        found = {path for path in found if _is_named_by_us(path)}
    return sorted(found, key=lambda path: ((stamp_of(path) or [0])[0], path.name), reverse=True)


def _is_named_by_us(maps_path: Path) -> bool:
    """Whether maps bear a side file's name, rather than one that the user chose."""
    maps, stem = identity_of(maps_path), stem_of(maps_path.name)
    if stem == stem_of(maps.source) or stem.endswith(f".{short_id(maps.capture_id)}"):
        return True
    others = (maps_path.with_name(stem + suffix) for suffix in SIDE_SUFFIXES if suffix != MAPS)
    return maps.capture_id in map(owner_of, others)


def short_id(capture_id: str) -> str:
    return "".join(filter(str.isalnum, capture_id))[:8]


def _spare_path(capture_path: Path, capture_id: str, suffix: str) -> Path:
    """The name for a side file whose proper name is taken by another capture's."""
    return beside(capture_path, f".{short_id(capture_id)}{suffix}")


def set_aside(capture_path: Path, side: Path) -> Path:
    """Move a side file out of the way, to a name under which its capture still finds it."""
    suffix, owner = suffix_of(side.name) or "", owner_of(side) or "unknown"
    while (spare := _spare_path(capture_path, owner, suffix)).exists():
        capture_path = beside(capture_path, ".old.h5")
    move_file(side, spare)
    return spare


def gather_side_files(capture_path: Path) -> None:
    """Give a renamed capture's side files its present name, where the disk allows."""
    if not (capture_id := identity_of(capture_path).capture_id):
        return
    if all(side_path(capture_path, one) == beside(capture_path, one) for one in SIDE_SUFFIXES):
        return
    with contextlib.suppress(StorageError), taking_turns(capture_path.parent):
        for suffix, found in {one: side_path(capture_path, one) for one in SIDE_SUFFIXES}.items():
            named = beside(capture_path, suffix)
            if found == named or _serves_a_copy(found, capture_id):
                continue
            if named.exists():
                _move_pictures(named, set_aside(capture_path, named))
            if found.exists():
                move_file(found, named)
                _move_pictures(found, named)


def release_name(capture_path: Path) -> None:
    """Before a new capture takes this name, captures that once had it take their files along."""
    own_id = identity_of(capture_path).capture_id
    owners = {owner_of(beside(capture_path, suffix)) for suffix in SIDE_SUFFIXES}
    for owner in owners - {own_id}:
        for renamed in files_of(owner, CAPTURE, capture_path)[:1]:
            gather_side_files(renamed)


def _serves_a_copy(side: Path, capture_id: str) -> bool:
    return identity_of(side.with_name(f"{stem_of(side.name)}.h5")).capture_id == capture_id


def _move_pictures(old_maps: Path, new_maps: Path) -> None:
    for suffix in PICTURE_FOLDER_SUFFIXES:
        old, new = beside(old_maps, suffix), beside(new_maps, suffix)
        if old.is_dir() and not new.exists():
            move_file(old, new)


def capture_of(side: Path) -> Path | None:
    """The capture in its folder that a side file belongs to."""
    named = side.with_name(f"{stem_of(side.name)}.h5")
    if (owner := owner_of(side)) and owner != identity_of(named).capture_id:
        return next(iter(files_of(owner, CAPTURE, side)), None)
    return named if named.exists() else None


def why_orphaned(side: Path) -> str:
    """Why no capture uses this side file; empty if one does, or if it is no side file."""
    if not (suffix := suffix_of(side.name)):
        return ""
    if not (capture := capture_of(side)):
        named = side.with_name(f"{stem_of(side.name)}.h5")
        if not (owner_of(side) or suffix == TRUTH_SWEEP) or (
            named.exists() and not identity_of(named).capture_id
        ):
            return ""  # another program's file, or damage that is reported as such
        return f"{side} belongs to no capture in its folder."
    if suffix != MAPS and (used := side_path(capture, suffix)) != side and not used.samefile(side):
        return f"{side} is not used, since {capture.name} has {used.name}."
    return ""
