"""An outside stack as a `Stack` of linear frames."""

import contextlib
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.angles import require_three_orientations
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.wave_plates import HALF_WAVE_APPLIED
from ..files import reporting_read_errors
from .angle_file import given_angles
from .dark_frames import unused_dark_frame
from .file_listing import list_file
from .folder_listing import list_folder
from .linear_frames import LinearFrames
from .listing import NamedAngles, StackListing
from .mosaic_stack import list_mosaics
from .options import ReadOptions
from .readers.contents import StoredImage, require_sane_count
from .sources import IMAGE_SUFFIXES, READERS, not_read, open_images
from .wave_plates import analyzer_angles


def list_stack(path: Path, options: ReadOptions) -> StackListing:
    """The images of one scene. `OpenChoiceError` asks for a scene, an array or an axis."""
    with reporting_read_errors(path):
        path.stat()
    if options.mosaic:
        return list_mosaics(path, options)
    given = given_angles(options)
    if path.is_dir():
        listing = list_folder(path, options, given)
        first = path / listing.images[0]
        if len(listing.images) == 1:
            return list_stack(first, options.changed(glob=None))
        if first.suffix.lower() not in IMAGE_SUFFIXES:
            open_images(path / listing.reading.names[0], options.array)  # to ask which array
    elif options.glob:
        raise InputError(f"{path} is a file.", remedies.CHOOSE_IMAGES)
    elif path.suffix.lower() not in READERS:
        raise not_read(path)
    else:
        listing = list_file(path, options, given)
    require_sane_count(path, len(listing.reading.names))
    if options.scene is not None and not listing.scene:
        raise InputError(f"{path} holds a single scene.", "Choose none.")
    return listing


def angles_of(
    listing: StackListing, options: ReadOptions
) -> tuple[NamedAngles, tuple[Finding, ...], tuple[str, ...]]:
    """Each image's angle, any doubt about them, and the file that gave them."""
    if options.images is not None:
        if unknown := [name for name in options.images if name not in listing.images]:
            raise InputError(f"{listing.path} holds no image {unknown[0]}.", "Check the name.")
        return options.images, (), ()
    given = given_angles(options) or (None if listing.reading.angles_deg else listing.own_angles)
    applied = (f"angles from {given.source}",) if given and given.source else ()
    return *listing.with_angles(given, options.repeats), applied


class OutsideStack:
    def __init__(self, listing: StackListing, options: ReadOptions) -> None:
        named, findings, applied = angles_of(listing, options)
        are_given = options.images is not None or given_angles(options) is not None
        named = analyzer_angles(named, options.half_wave, are_given)
        applied += (HALF_WAVE_APPLIED,) * options.half_wave
        require_three_orientations(named.values())
        pairs = [
            (image, angle_deg)
            for name, angle_deg in named.items()
            for image in _images_called(name, listing, options, len(named))
        ]
        require_sane_count(listing.path, len(pairs))
        images, angles_deg = zip(*pairs, strict=True)
        if (distinct := len(set(angles_deg))) < len(images):
            applied += (f"{len(images)} images at {distinct} angles, each fitted",)
        # The pages of one file share its handle.
        are_pictures = all(Path(name).suffix.lower() in IMAGE_SUFFIXES for name in named)
        are_apart = are_pictures and not listing.frames and len(images) == len(named)
        self._turn = contextlib.nullcontext() if are_apart else threading.Lock()
        scene = [f"scene {listing.scene}"] if listing.scene else []
        self._frames = frames = LinearFrames(images, options, listing.path)
        self.frame_shape = frames.frame_shape
        if options.dark is None and options.black_dn is None and not frames.info.black_dn:
            others = [name for name in listing.images if name not in named and not listing.frames]
            findings += unused_dark_frame(listing.path, list(named), others, frames)
        self.info = frames.info.model_copy(
            update={
                "angles_deg": angles_deg,
                "source": listing.path.absolute().name,
                "frame_names": tuple(image.name for image in images),
                "files_left_out": tuple(name for name in listing.files if name not in named),
                "applied": (*scene, *listing.applied, *applied, *frames.info.applied),
                "findings": (*findings, *frames.info.findings),
            }
        )

    def read_frame(self, index: int) -> np.ndarray:
        with self._turn:
            return self._frames.read(index)

    def fill_frame(self, index: int, out: np.ndarray) -> None:
        out[:] = self.read_frame(index)


def _images_called(
    name: str, listing: StackListing, options: ReadOptions, file_count: int
) -> list[StoredImage]:
    """The pages of a file that stands for one angle are repeats."""
    if listing.frames:
        return [listing.frames[name]]
    pages = open_images(listing.path / name, options.array)
    if len(pages) == 1:
        return [replace(pages[0], name=name)]
    if len(pages) == file_count and not (listing.reading.angles_deg or options.repeats):
        raise InputError(
            f"{listing.path / name} holds {len(pages)} pages, one for each angle.",
            f"If it is the stack, give the file itself. {remedies.AS_REPEATS}",
        )
    return [replace(page, name=f"{name}, {page.name}") for page in pages]
