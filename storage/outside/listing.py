"""Which images form an outside stack, and at which angles."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ...core import remedies
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.wording import folded
from ..files import reporting_read_errors
from .angle_file import GivenAngles
from .angle_names import NameReading
from .readers.contents import StoredImage

MAX_FILES = 100_000

NamedAngles = dict[str, float]


@dataclass(frozen=True)
class StackListing:
    """`images` are all the candidates in natural order; `reading` is what their names say."""

    path: Path
    images: tuple[str, ...]
    reading: NameReading
    files: tuple[str, ...] = ()
    """Every file in the folder, image or not, but for those of other scenes."""
    positions: tuple[int, ...] = ()
    """Where there are repeats: for each of `reading.names`, a number that its repeats share."""
    frames: Mapping[str, StoredImage] = field(default_factory=dict)
    """The images by name, if one file holds them all."""
    own_angles: GivenAngles | None = None
    """Those of an array or a text file that lies beside the images."""
    scene: str = ""
    """Which scene this is, where there are several."""
    applied: tuple[str, ...] = ()
    """Which array and axis hold the images."""

    def with_angles(
        self, given: GivenAngles | None, repeats: bool = False
    ) -> tuple[NamedAngles, tuple[Finding, ...]]:
        """Each image of the stack with its angle: the given one, or else the one in its name."""
        reading = self.reading
        named = dict(zip(reading.names, reading.angles_deg or (), strict=False))
        if given is None:
            if not named:
                raise InputError(
                    f"The angles of {self.path} are unknown: {reading.doubt}.",
                    remedies.GIVE_ANGLES + (f" {remedies.CHOOSE_IMAGES}" if self.files else ""),
                )
            doubt = f"The angles were read from the names, but {reading.doubt}."
            return named, _check_angles(doubt) if reading.doubt else ()
        angles = self._by_name(given) or self._in_order(given.degrees, repeats)
        doubt = ""
        if not angles and given.stop_deg is not None:
            angles = self._in_order((*given.degrees, given.stop_deg), repeats)
            doubt = (
                f"A range leaves out its STOP, but there is one image more, so {given.stop_deg:g}° "
                "was taken for the last."
            )
        if not angles:
            raise self._count_error(len(given.degrees))
        if named and not reading.doubt:
            other = [
                name for name in angles if abs(angles[name] - named.get(name, angles[name])) > 1
            ]
            if other:
                doubt = (
                    f"{other[0]} was given {angles[other[0]]:g}°, although its name says otherwise."
                )
            elif angles.keys() == named.keys():
                doubt = ""
        return angles, _check_angles(doubt) if doubt else ()

    def _in_order(self, angles_deg: Sequence[float], repeats: bool) -> NamedAngles:
        alike, count = self.reading.names, len(angles_deg)
        for names in (self.images, alike):
            if len(names) == count:
                return dict(zip(names, angles_deg, strict=True))
        positions = self.positions
        if repeats and not positions and count and len(alike) % count == 0:
            positions = [index * count // len(alike) for index in range(len(alike))]
        if len(distinct := dict.fromkeys(positions)) != count:
            return {}
        angle_at = dict(zip(distinct, angles_deg, strict=True))
        return {name: angle_at[position] for name, position in zip(alike, positions, strict=False)}

    def _by_name(self, given: GivenAngles) -> NamedAngles:
        """Empty if the texts beside the angles are something else than names of images."""
        known: dict[str, list[str]] = {}
        for name in self.images:
            path = PurePosixPath(name)
            for alias in {path.name, path.stem, str(path.parent)}:
                known.setdefault(folded(alias), []).append(name)
        typed = [PurePosixPath(name.replace("\\", "/")) for name in given.names]
        found = [known.get(folded(each.name)) or known.get(folded(each.stem)) for each in typed]
        if not any(found):
            return {}
        angles: NamedAngles = {}
        for name, images, angle_deg in zip(given.names, found, given.degrees, strict=True):
            if not images or angles.keys() & images:
                fault = "twice" if images else f"which is not in {self.path}"
                raise InputError(f"{given.source} names {name}, {fault}.", "Correct that line.")
            angles |= dict.fromkeys(images, angle_deg)
        return {name: angles[name] for name in self.images if name in angles}

    def _count_error(self, count: int) -> InputError:
        images, remedy = self.images, "Give one angle for each image, in natural name order."
        if 0 < count < len(self.reading.names) and len(self.reading.names) % count == 0:
            remedy += f" Images that follow each other can share one. {remedies.AS_REPEATS}"
        return InputError(
            f"{count} angles were given for the {len(images)} images of {self.path} "
            f"({images[0]} … {images[-1]}).",
            remedy + (f" {remedies.CHOOSE_IMAGES}" if self.files else ""),
        )


def visible_files(folder: Path, of_folders: bool = False) -> list[str]:
    """Hidden files include the ._ twins that macOS leaves beside images."""
    with reporting_read_errors(folder), os.scandir(folder) as entries:
        wanted = (entry for entry in entries if (entry.is_dir if of_folders else entry.is_file)())
        names = (entry.name for entry in wanted if entry.name[0] != ".")
        found = list(itertools.islice(names, MAX_FILES + 1))
    require_few_files(folder, len(found))
    return found


def require_few_files(folder: Path, files: int) -> None:
    if files > MAX_FILES:
        raise InputError(
            f"{folder} holds over {MAX_FILES} files.", "Give the images their own folder."
        )


def _check_angles(doubt: str) -> tuple[Finding, ...]:
    remedy = "Check the angles that were used. Given ones go by natural name order."
    return (Finding(code="angles-in-doubt", severity="check", message=doubt, remedy=remedy),)
