"""Deciding which images form an outside stack, and at which angles, before any is decoded."""

import contextlib
import fnmatch
import itertools
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted, ns

from ...core import remedies
from ...core.errors import InputError
from ...core.findings import Finding
from ..files import reporting_read_errors
from .angle_names import NameReading, read_names
from .headers import require_sane_count
from .sources import IMAGE_SUFFIXES, TIFF_SUFFIXES, file_source

MAX_FILES = 100_000


@dataclass(frozen=True)
class StackListing:
    """`images` are all the candidates in natural order; `reading` is what their names say."""

    path: Path
    images: tuple[str, ...]
    reading: NameReading
    files: tuple[str, ...] = ()
    """Every file in the folder, image or not."""

    def with_angles(
        self, angles_deg: Sequence[float] | None
    ) -> tuple[dict[str, float], tuple[Finding, ...]]:
        """Each image of the stack with its angle: the given one, or else the one in its name."""
        reading = self.reading
        named = dict(zip(reading.names, reading.angles_deg or (), strict=False))
        if angles_deg is None:
            if not named:
                raise InputError(
                    f"The angles of {self.path} are unknown: {reading.doubt}.",
                    remedies.GIVE_ANGLES + (f" {remedies.CHOOSE_IMAGES}" if self.files else ""),
                )
            doubt = f"The angles were read from the file names, but {reading.doubt}."
            return named, _check_angles(doubt) if reading.doubt else ()
        names = next((n for n in (self.images, reading.names) if len(n) == len(angles_deg)), None)
        if names is None:
            raise InputError(
                f"{len(angles_deg)} angles were given for the {len(self.images)} images of "
                f"{self.path} ({self.images[0]} … {self.images[-1]}).",
                "Give one angle for each image, in natural name order."
                + (f" {remedies.CHOOSE_IMAGES}" if self.files else ""),
            )
        given = dict(zip(names, angles_deg, strict=True))
        other = [name for name in given if abs(given[name] - named.get(name, given[name])) > 1]
        if other and not reading.doubt:
            doubt = f"{other[0]} was given {given[other[0]]:g}°, although its name says otherwise."
            return given, _check_angles(doubt)
        return given, ()


def _check_angles(doubt: str) -> tuple[Finding, ...]:
    remedy = "Check the angles that were used. Given ones go by natural name order."
    return (Finding(code="angles-in-doubt", severity="check", message=doubt, remedy=remedy),)


def list_stack(path: Path, glob: str | None = None) -> StackListing:
    with reporting_read_errors(path):
        path.stat()
    if path.is_dir():
        listing = _list_folder(path, glob)
    elif glob:
        raise InputError(f"{path} is a file.", remedies.CHOOSE_IMAGES)
    elif path.suffix.lower() in (".npy", *TIFF_SUFFIXES):
        names = file_source(path).names
        listing = StackListing(path, names, NameReading(names, None, "its frames have no names"))
    else:
        raise InputError(
            f"{path} is not a stack.",
            "Give a capture, a folder of images, a multi-page TIFF or an .npy file.",
        )
    require_sane_count(path, len(listing.reading.names))
    return listing


def list_stack_around(path: Path) -> StackListing:
    """As `list_stack`, but a single image stands for the folder that it lies in."""
    suffix = path.suffix.lower()
    is_image = path.is_file() and suffix in IMAGE_SUFFIXES
    if is_image and suffix in TIFF_SUFFIXES:
        with contextlib.suppress(InputError):
            return list_stack(path)
    return list_stack(path.parent if is_image else path)


def visible_files(folder: Path) -> list[str]:
    """Hidden files include the ._ twins that macOS leaves beside images."""
    with reporting_read_errors(folder), os.scandir(folder) as entries:
        names = (entry.name for entry in entries if entry.name[0] != "." and entry.is_file())
        found = list(itertools.islice(names, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise InputError(
            f"{folder} holds over {MAX_FILES} files.", "Give the images their own folder."
        )
    return found


def _list_folder(folder: Path, glob: str | None) -> StackListing:
    found = visible_files(folder)
    files = tuple(natsorted(found, key=lambda name: Path(name).stem, alg=ns.IGNORECASE))
    images = tuple(
        name
        for name in files
        if name.lower().endswith(IMAGE_SUFFIXES)
        and fnmatch.fnmatchcase(_folded(name), _folded(glob or "*"))
    )
    if not images:
        raise InputError(
            f"{folder} holds no images" + (f" that match '{glob}'." if glob else "."),
            "Give the folder with one TIFF, PNG, BMP, JPEG or PGM image for each angle.",
        )
    return StackListing(folder, images, read_names(images), files)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
