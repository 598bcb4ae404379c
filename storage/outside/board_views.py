"""Images of a board by two or three cameras, paired by the number in their names."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from ...core.errors import InputError
from ...core.wording import first_few
from .listing import visible_files
from .sources import IMAGE_SUFFIXES, read_image

log = logging.getLogger(__name__)
_PLACES = {"l": 0, "m": 1, "c": 1, "r": 2}
"""By the first letter of left, middle, centre and right."""


class BoardViews:
    """The images in a folder for each camera, or in one folder for all.

    `labels` has each pose's number. Files that belong to no pose are named in `left_out`.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        if len(folders) not in (1, 2, 3):
            raise InputError(
                f"The number of folders is {len(folders)}.", "Give two or three, one per camera."
            )
        if len({folder.resolve() for folder in folders}) < len(folders):
            raise InputError("One folder is given twice.", "Give each camera's own.")
        self.left_out: list[str] = []
        if len(folders) == 1:
            cameras = self._cameras_in(folders[0])
        else:
            names = [folder.resolve().name for folder in folders]
            names = names if len(set(names)) == len(folders) else map(str, folders)
            cameras = dict(zip(names, map(self._images_in, folders), strict=True))
        self.names = list(cameras)
        self._paths = [self._numbered(paths) for paths in cameras.values()]
        counts = Counter(number for paths in self._paths for number in paths)
        self._numbers = sorted(number for number, count in counts.items() if count > 1)
        if not self._numbers:
            raise InputError(
                "No two cameras have images with the same number.",
                "Number the images of one pose alike: left/07.png and right/07.png.",
            )
        for paths in self._paths:
            for number in sorted(paths.keys() - self._numbers):
                self._leave_out(paths[number], "no other camera has its number")
        self.labels = ["-".join(map(str, number)) for number in self._numbers]
        self.shape = (0, 0)
        """(H, W), once an image has been read."""

    def read(self, pose: int, camera: int) -> np.ndarray | None:
        """None where the image is missing or damaged."""
        if not (path := self._paths[camera].get(self._numbers[pose])):
            return None
        try:
            image = read_image(path)
        except InputError as error:
            return self._leave_out(path, error.cause.replace(str(path), "it").rstrip("."))
        height, width = image.shape[:2]
        if self.shape not in ((0, 0), (height, width)):
            raise InputError(
                f"{path} is {width} × {height} px, and those before it are "
                f"{self.shape[1]} × {self.shape[0]} px.",
                "Give images of one size.",
            )
        self.shape = height, width
        return image

    def _leave_out(self, path: Path, reason: str) -> None:
        if str(path) not in self.left_out:
            self.left_out.append(str(path))
            log.warning("%s is left out: %s.", path, reason)

    def _images_in(self, folder: Path, required: bool = True) -> list[Path]:
        if folder.is_file():
            raise InputError(f"{folder} is a file.", "Give the folder of a camera's images.")
        paths = []
        for path in (folder / name for name in sorted(visible_files(folder))):
            if path.suffix.lower() not in (*IMAGE_SUFFIXES, ".npy"):
                self._leave_out(path, "it is no image")
            elif not _numbers_in(path):
                self._leave_out(path, "its name has no number")
            else:
                paths.append(path)
        if required and not paths:
            raise InputError(
                f"{folder} holds no numbered images.", "Give a folder of 01.png, 02.png and so on."
            )
        return paths

    def _cameras_in(self, folder: Path) -> dict[str, list[Path]]:
        """The images of each camera, which their names or else their sub-folders tell apart."""
        paths = self._images_in(folder, required=False)
        if not (cameras := _split_by_camera(paths)):
            inner = (one for one in folder.iterdir() if one.is_dir() and one.name[0] != ".")
            cameras = _largest({one.name: self._images_in(one, required=False) for one in inner})
        if len(cameras) not in (2, 3):
            found = f"{len(cameras)} cameras ({first_few(sorted(cameras), 4)})"
            raise InputError(
                f"The images of {folder} are of {found}."
                if len(cameras) > 3
                else f"The names in {folder} do not tell two or three cameras apart.",
                "Name the images like left07.png and right07.png, or give each camera's folder.",
            )
        for path in sorted(set(paths).difference(*cameras.values())):
            self._leave_out(path, "its name is unlike those of the cameras")
        return {name: cameras[name] for name in _from_left_to_right(list(cameras))}

    def _numbered(self, paths: Sequence[Path]) -> dict[tuple[int, ...], Path]:
        found: dict[tuple[int, ...], Path] = {}
        for path, number in _pose_numbers(paths).items():
            if found.setdefault(number, path) != path:
                self._leave_out(path, f"{found[number].name} has the same number")
        return found


def _numbers_in(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall("[0-9]+", path.stem)]


def _form_of(path: Path) -> str:
    return re.sub("[0-9]+", "#", path.stem.lower())


def _grouped(paths: Iterable[Path], key: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(key(path), []).append(path)
    return groups


def _largest(groups: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """The groups that are large enough to be a camera's, rather than strays or copies."""
    most = max(map(len, groups.values()), default=0)
    return {key: paths for key, paths in groups.items() if len(paths) > most / 3}


def _pose_numbers(paths: Sequence[Path]) -> dict[Path, tuple[int, ...]]:
    """The commonest form of name goes first, so that a copy never replaces its original."""
    families = _grouped(paths, _form_of)
    found = {}
    for form in sorted(families, key=lambda form: (-len(families[form]), len(form))):
        rows = [_numbers_in(path) for path in families[form]]
        place = _pose_number_position(rows)
        found |= {path: tuple(row[place]) for path, row in zip(families[form], rows, strict=True)}
    return found


def _split_by_camera(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """By the words of the names or by one of their numbers, whichever pairs up the most poses."""
    families = _largest(_grouped(paths, _form_of))
    splits = [families]
    for form, family in families.items():
        for place in range(form.count("#")):
            splits.append(_largest(_grouped(family, partial(_form_with_number, place))))

    def merit(split: dict[str, list[Path]]) -> tuple[int, int]:
        poses = Counter(n for group in split.values() for n in set(_pose_numbers(group).values()))
        paired = [count for count in poses.values() if count > 1]
        # Cameras and poses pair up alike, but there are fewer cameras.
        return (len(paired) >= len(split)) * len(paired), sum(paired)

    best = max(splits, key=merit)
    names = [re.sub(r"[\W_]+", " ", form).strip() or form for form in best]
    names = names if len(set(names)) == len(best) else list(best)
    return dict(zip(names, best.values(), strict=True)) if merit(best)[0] else {}


def _form_with_number(place: int, path: Path) -> str:
    parts = _form_of(path).split("#")
    return f"{'#'.join(parts[: place + 1])}{_numbers_in(path)[place]}{'#'.join(parts[place + 1 :])}"


def _from_left_to_right(names: list[str]) -> list[str]:
    """By where the names first differ, if that tells left from right; else in natural order."""
    letters = zip(*(name.lower() for name in names), strict=False)
    start = next((at for at, column in enumerate(letters) if len(set(column)) > 1), 0)
    places = {name: _PLACES.get(name[start : start + 1].lower()) for name in names}
    if None in places.values():
        return natsorted(names, alg=ns.IGNORECASE)
    return sorted(names, key=lambda name: places[name] or 0)


def _pose_number_position(rows: list[list[int]]) -> slice:
    """Which numbers of the names count the poses, rather than name a camera, a date or a time."""
    columns = list(zip(*rows, strict=True))
    unique = [
        i for i, column in enumerate(columns) if len(set(column)) == len(set(map(tuple, rows)))
    ]
    if not unique:
        varying = [i for i, column in enumerate(columns) if len(set(column)) > 1]
        return slice(varying[0], varying[-1] + 1)
    place = min(reversed(unique), key=lambda i: max(columns[i]) - min(columns[i]))
    return slice(place, place + 1)
