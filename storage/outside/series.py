"""Sorting a folder's images by angle and by scene, from their names and those of sub-folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import cv2
import numpy as np

from .angle_names import NameReading, read_names, split_name

REPEATS_AGREE = 0.05
"""Repeats differ by less than this share of the level, once their noise is averaged out."""
_REPEAT_WORD = re.compile(r"(?<![a-z])rep(eat|etition)?(?![a-z])")
_SCENE_WORD = re.compile(r"(?<![a-z])(scene|obj(ect)?|pose|view)(?![a-z])")


@dataclass(frozen=True)
class SortedImages:
    """A `take` is one image at each position of the polarizer: a scene, or a repeat of one."""

    takes: dict[str, dict[str, int]]
    """For each take, its files with the index of their position."""
    angles_deg: tuple[float, ...] | None
    """The angle of each position, if the names give them."""
    doubt: str = ""
    paired_by_order: bool = False
    """Whether only their order, and not their names, says which files form a take."""


def sort_files(names: Sequence[str]) -> SortedImages | None:
    """Files such as `cup_0`, `bowl_0`, … or `0_1`, `0_2`, …; None unless of several takes."""
    families: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in names:
        families[tuple(split_name(name)[::2])].append(name)
    keyed: dict[float, list[tuple[str, str]]] = defaultdict(list)
    doubts = []
    for family in families.values():
        if found := _angle_place(family):
            place, angles_deg, doubt = found
            doubts.append(doubt)
            for name in family:
                parts = split_name(name)
                keyed[angles_deg[parts[place]]].append((_key(parts, place), name))
    if sum(len(files) > 1 for files in keyed.values()) < 3:
        return None
    angles = sorted(keyed)
    return _takes([keyed[angle] for angle in angles], tuple(angles), max(doubts))


def _angle_place(family: list[str]) -> tuple[int, dict[str, float], str] | None:
    """Which part of these like names is the angle, if only one can be, and each one's value."""
    parts, found = [split_name(name) for name in family], []
    for place in range(1, len(parts[0]), 2):
        numbers = list(dict.fromkeys(each[place] for each in parts))
        before, after = "".join(parts[0][:place]), "".join(parts[0][place + 1 :])
        reading = read_names(
            [f"{before}{number}{after}{PurePosixPath(family[0]).suffix}" for number in numbers]
        )
        if reading.angles_deg and len(reading.names) == len(numbers):
            found.append(
                (place, dict(zip(numbers, reading.angles_deg, strict=True)), reading.doubt)
            )
    found = [each for each in found if not each[2]] or found
    return found[0] if len(found) == 1 else None


def sort_folders(folders: Mapping[str, Sequence[str]]) -> SortedImages | None:
    """One sub-folder for each angle, or else one for each scene; None if they are neither."""
    by_name = read_plain_names(list(folders))
    inside = {folder: read_names(names) for folder, names in folders.items()}
    stacks = {folder: each for folder, each in inside.items() if each.angles_deg}
    if stacks and not by_name.angles_deg:
        angles = sorted({angle for each in stacks.values() for angle in each.angles_deg or ()})
        takes = {
            folder: {
                f"{folder}/{name}": angles.index(angle)
                for name, angle in zip(each.names, each.angles_deg or (), strict=True)
            }
            for folder, each in stacks.items()
        }
        return SortedImages(takes, tuple(angles), max(each.doubt for each in stacks.values()))
    if len(by_name.names) < 3:
        return None
    doubt = by_name.doubt
    if any(not each.doubt for each in stacks.values()):
        doubt = "both the sub-folders and the files in them are named like angles"
    angles_deg = by_name.angles_deg or [None] * len(by_name.names)
    # A file may repeat its folder's angle, before or after other numbers.
    tries = [
        [
            [(_key_without(name, angle, which), f"{folder}/{name}") for name in folders[folder]]
            for folder, angle in zip(by_name.names, angles_deg, strict=True)
        ]
        for which in (None, -1, 0)
    ]
    keyed = min(tries, key=lambda each: len({key for files in each for key, _ in files}))
    return _takes(keyed, by_name.angles_deg, doubt)


def read_plain_names(names: Sequence[str]) -> NameReading:
    """As `read_names`, for the names of folders or arrays, in which a dot starts no suffix."""
    as_files = {f"{name.replace('/', '_')}.tif": name for name in names}
    reading = read_names(list(as_files))
    own = tuple(as_files[name] for name in reading.names)
    return NameReading(own, reading.angles_deg, reading.doubt.replace(".tif", ""))


def _key(parts: list[str], place: int | None) -> str:
    """A name without its angle."""
    pieces = [part if index != place else " " for index, part in enumerate(parts)]
    text = re.sub(r" [ _-]?(deg(rees?)?|°)", " ", "".join(pieces))
    return re.sub(r"[\s_=()-]+", "_", text).strip("_") or "unnamed"


def _key_without(name: str, angle_deg: float | None, which: int | None) -> str:
    parts = split_name(name)
    places = [
        place
        for place in range(1, len(parts), 2)
        if abs(float(re.sub("[,p]", ".", parts[place]))) == abs(angle_deg or 0)
    ]
    is_named = places and which is not None and angle_deg is not None
    return _key(parts, places[which or 0] if is_named else None)


def _takes(
    keyed: list[list[tuple[str, str]]], angles_deg: tuple[float, ...] | None, doubt: str
) -> SortedImages | None:
    """From each position's files, with the key that those of one take share."""
    takes: dict[str, dict[str, int]] = defaultdict(dict)
    for position, files in enumerate(keyed):
        if len(dict(files)) < len(files):
            return None
        for key, name in files:
            takes[key][name] = position
    whole = {key: files for key, files in takes.items() if len(files) >= 3}
    if whole and any(len(files) > 1 for files in keyed):
        return SortedImages(whole, angles_deg, doubt)
    if len({len(files) for files in keyed}) > 1:
        return None
    in_order = {
        row[0][0]: {name: position for position, (_, name) in enumerate(row)}
        for row in zip(*keyed, strict=True)
    }
    return SortedImages(in_order, angles_deg, doubt, paired_by_order=len(in_order) > 1)


def are_repeats(takes: Mapping[str, Mapping[str, int]], read: Callable[[str], np.ndarray]) -> bool:
    """Whether takes show one scene. `0_1` and `0_2` may be either, so their images are compared."""
    if len({re.sub("[0-9_]+", "", key) for key in takes}) > 1:
        return False
    first, *others = takes.values()
    if _SCENE_WORD.search(key := next(iter(takes))) or _REPEAT_WORD.search(key):
        return not _SCENE_WORD.search(key)
    names = list(first)
    # At two angles, since scenes that differ in polarization alone can agree at one.
    for name in (names[0], names[max(len(names) // 4, 1)]):
        twins = [each for take in others for each, at in take.items() if at == first[name]]
        own = thumbnail(read(name))
        limit = REPEATS_AGREE * (np.abs(own) + np.abs(own).mean()) / 2
        for other in (thumbnail(read(twin)) for twin in twins):
            if other.shape != own.shape or np.mean(np.abs(other - own) > limit) > 0.01:
                return False
    return True


def thumbnail(image: np.ndarray, cells: int = 24) -> np.ndarray:
    """A grey image of at most so many cells a side, each of at least 8 × 8 pixels."""
    size = [min(max(side // 8, 1), cells) for side in image.shape[1::-1]]
    small = cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.nan_to_num(np.atleast_3d(small), posinf=0, neginf=0).mean(2, dtype=float)
