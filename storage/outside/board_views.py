"""Images of a board, in one folder for each camera, paired by the number in their names."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from .listing import visible_files
from .sources import IMAGE_SUFFIXES, read_image

log = logging.getLogger(__name__)


class BoardViews:
    """`labels` has each pose's number. Files that belong to no pose are named in `left_out`."""

    def __init__(self, folders: Sequence[Path]) -> None:
        if len(folders) not in (2, 3):
            raise InputError(
                f"The number of folders is {len(folders)}.", "Give two or three, one per camera."
            )
        if len({folder.resolve() for folder in folders}) < len(folders):
            raise InputError("One folder is given twice.", "Give each camera's own.")
        self.left_out: list[str] = []
        self.names = [folder.resolve().name for folder in folders]
        if len(set(self.names)) < len(folders):
            self.names = [str(folder) for folder in folders]
        self._paths = [self._numbered(folder) for folder in folders]
        counts = Counter(number for paths in self._paths for number in paths)
        self._numbers = sorted(number for number, count in counts.items() if count > 1)
        if not self._numbers:
            raise InputError(
                "No two folders hold images with the same number.",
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
        self.left_out.append(str(path))
        log.warning("%s is left out: %s.", path, reason)

    def _numbered(self, folder: Path) -> dict[tuple[int, ...], Path]:
        if folder.is_file():
            raise InputError(f"{folder} is a file.", "Give the folder of a camera's images.")
        paths = [folder / name for name in sorted(visible_files(folder))]
        families: dict[str, dict[Path, list[int]]] = {}
        for path in paths:
            numbers = [int(digits) for digits in re.findall("[0-9]+", path.stem)]
            if path.suffix.lower() not in (*IMAGE_SUFFIXES, ".npy"):
                self._leave_out(path, "it is no image")
            elif not numbers:
                self._leave_out(path, "its name has no number")
            else:
                form = re.sub("[0-9]+", "#", path.stem.lower())
                families.setdefault(form, {})[path] = numbers
        if not families:
            raise InputError(
                f"{folder} holds no numbered images.", "Give a folder of 01.png, 02.png and so on."
            )
        found: dict[tuple[int, ...], Path] = {}
        # The commonest form of name goes first, so that a copy never replaces its original.
        ranked = sorted(families.items(), key=lambda item: (-len(item[1]), len(item[0])))
        for _, family in ranked:
            place = _pose_number_position(list(family.values()))
            for path, numbers in family.items():
                number = tuple(numbers[place])
                if found.setdefault(number, path) != path:
                    self._leave_out(path, f"{found[number].name} has the same number")
        return found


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
