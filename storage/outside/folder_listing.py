"""Listing a stack that lies in a folder, or in its sub-folders."""

import contextlib
import fnmatch
import functools
import itertools
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from natsort import natsorted, ns

from ...core import remedies
from ...core.errors import InputError
from ..hdf import file_kind
from .angle_file import GivenAngles, read_angle_file
from .angle_names import NameReading, read_names
from .choosing import choose
from .listing import StackListing, require_few_files, visible_files
from .options import ReadOptions
from .series import SortedImages, are_repeats, sort_files, sort_folders
from .sources import (
    ARRAY_READERS,
    IMAGE_SUFFIXES,
    JPEG_SUFFIXES,
    NOT_READ,
    RAW_SUFFIXES,
    READERS,
    not_read,
    open_images,
)

_ANGLE_FILE = re.compile(r"(?i)(.*[ _-])?angles?([ _-].*)?\.(txt|csv|tsv)")

# A folder is listed again for each of its scenes, so what follows from names alone is kept.
_KEPT_FOLDERS = 4096
_read_names = functools.lru_cache(4)(read_names)
_sort_files = functools.lru_cache(4)(sort_files)


@functools.lru_cache(4)
def _sort_folders(folders: tuple[tuple[str, tuple[str, ...]], ...]) -> SortedImages | None:
    return sort_folders(dict(folders))


@functools.lru_cache(_KEPT_FOLDERS)
def _in_natural_order(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(natsorted(names, key=lambda name: Path(name).stem, alg=ns.IGNORECASE))


def list_folder(folder: Path, options: ReadOptions, given: GivenAngles | None) -> StackListing:
    files = _files_in(folder, options)
    images = _images_among(folder, files, options.glob)
    reading = _read_names(images) if images else NameReading((), None)
    listing = StackListing(folder, images, reading, files)
    lists = [name for name in files if _ANGLE_FILE.fullmatch(name)]
    if reading.angles_deg or (given and len(images) > 2 and _suits(listing, given)):
        return listing
    if found := _sort_files(images):
        listing = _of_one_scene(listing, found, options)
    else:
        if len(images) < 3:  # they may be previews of frames that we cannot read
            _require_read(folder, [name for name in files if _suffix(name) in NOT_READ], 3)
        listing = _list_sub_folders(listing, options) or listing
    if not listing.images:
        is_filtered = options.glob and any(_suffix(name) in READERS for name in files)
        if visible_files(folder, of_folders=True):  # a note beside them is not the stack
            files = [name for name in files if _suffix(name) in NOT_READ]
        _require_read(folder, () if is_filtered else files, 1)
        raise InputError(
            f"{folder} holds no images"
            + (f" that match '{options.glob}'." if options.glob else "."),
            "Give the folder with one image, or one sub-folder, for each angle; or one capture.",
        )
    if len(lists) == 1 and not (given or listing.reading.angles_deg):
        return replace(listing, own_angles=read_angle_file(folder / lists[0]))
    return listing


def images_in(folder: Path, options: ReadOptions) -> tuple[str, ...]:
    """The names of the folder's own images, in natural order."""
    return _images_among(folder, _files_in(folder, options), options.glob)


def _suits(listing: StackListing, given: GivenAngles) -> bool:
    return bool({len(listing.images), len(listing.reading.names)} & set(given.counts))


def _require_read(folder: Path, names: Iterable[str], least: int) -> None:
    """Name the format of these files, if at least so many are of one that we do not read."""
    by_suffix = defaultdict(list)
    for name in names:
        by_suffix[_suffix(name)].append(name)
    unread = [each for suffix, each in by_suffix.items() if suffix not in READERS]
    if unread and max(map(len, unread)) >= least:
        raise not_read(folder, itertools.chain(*unread))


def _files_in(folder: Path, options: ReadOptions) -> tuple[str, ...]:
    """In natural order, and without the dark frame."""
    names = visible_files(folder)
    if (dark := options.dark) and dark.parent.resolve() == folder.resolve():
        names = [name for name in names if _folded(name) != _folded(dark.name)]
    return _in_natural_order(tuple(names))


@functools.lru_cache(_KEPT_FOLDERS)
def _images_among(folder: Path, files: tuple[str, ...], glob: str | None) -> tuple[str, ...]:
    """Of files with one name, a camera's raw goes before any other, and a JPEG last."""
    outer, _, inner = _folded(glob or "*").replace("\\", "/").rpartition("/")
    if not fnmatch.fnmatchcase(_folded(folder.name), outer or "*"):
        return ()
    names = [name for name in files if fnmatch.fnmatchcase(_folded(name), inner)]
    images = [name for name in names if _suffix(name) in IMAGE_SUFFIXES]
    if len(images) < 3:  # beside more, arrays are results
        arrays = [name for name in names if _suffix(name) in ARRAY_READERS]
        arrays = [name for name in arrays if not _is_ours(folder / name)]
        images = max(images, arrays, key=len)
    best: dict[str, int] = defaultdict(int)
    for name in images:
        best[_stem(name)] = max(best[_stem(name)], _rank(name))
    return tuple(name for name in images if _rank(name) == best[_stem(name)])


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(InputError):
        return _suffix(path.name) in (".h5", ".hdf5") and bool(file_kind(path))
    return False


def _rank(name: str) -> int:
    return 2 if _suffix(name) in RAW_SUFFIXES else 0 if _suffix(name) in JPEG_SUFFIXES else 1


def _list_sub_folders(top: StackListing, options: ReadOptions) -> StackListing | None:
    inside: dict[str, tuple[str, ...]] = {}
    count = 0
    for name in natsorted(visible_files(top.path, of_folders=True), alg=ns.IGNORECASE):
        if os.access(top.path / name, os.R_OK):
            inside[name] = _files_in(top.path / name, options)
            require_few_files(top.path, count := count + len(inside[name]))
    folders = {name: _images_among(top.path / name, inside[name], options.glob) for name in inside}
    folders = {name: images for name, images in folders.items() if images}
    files = (*top.files, *(f"{folder}/{name}" for folder in inside for name in inside[folder]))
    found = _sort_folders(tuple(folders.items())) if folders else None
    are_angles = found and found.angles_deg and not found.takes.keys() <= folders.keys()
    if found and (are_angles or len(top.images) < 3):
        images = tuple(f"{folder}/{name}" for folder in folders for name in folders[folder])
        return _of_one_scene(replace(top, images=images, files=files), found, options)
    if not top.images and folders:
        raise InputError(
            f"The images of {top.path} lie in sub-folders, such as {next(iter(folders))}, that "
            "are neither one for each angle nor one for each scene.",
            "Give the sub-folder that holds the stack. If each is one angle, name a scene's "
            "images alike in all.",
        )
    if not top.images:
        _require_read(top.path, files, 3)
    return None


def _of_one_scene(whole: StackListing, found: SortedImages, options: ReadOptions) -> StackListing:
    takes, scene, doubt = found.takes, "", found.doubt

    def are_one_scene() -> bool:
        return options.repeats or are_repeats(
            takes, lambda name: open_images(whole.path / name, options.array)[0].read()
        )

    if options.scene is None and (len(takes) == 1 or are_one_scene()):
        chosen = {name: position for take in takes.values() for name, position in take.items()}
    else:
        # The name of any of its images stands for a scene.
        scene_of = {
            alias: key
            for key in takes
            for name in takes[key]
            for alias in (name, name.rpartition("/")[2])
        }
        wanted = scene_of.get(options.scene or "", options.scene)
        scene = choose(whole.path, "scene", list(takes), wanted, remedies.AS_REPEATS)
        chosen = takes[scene]
        if found.paired_by_order:
            doubt = doubt or "only their order tells which images show one scene"
    missing = set(range(len(found.angles_deg or ()))) - set(chosen.values())
    if found.angles_deg and missing:
        doubt = (
            doubt or f"no image at {found.angles_deg[min(missing)]:g}° is named as this scene's are"
        )
    others = {name for take in takes.values() for name in take} - chosen.keys()
    names = tuple(name for name in whole.images if name in chosen)
    positions = tuple(chosen[name] for name in names)
    angles_deg = found.angles_deg and tuple(found.angles_deg[at] for at in positions)
    files = tuple(name for name in whole.files if name not in others)
    reading = NameReading(names, angles_deg, doubt)
    return StackListing(whole.path, names, reading, files, positions, scene=scene)


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _stem(name: str) -> str:
    return _folded(PurePosixPath(name).stem)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
