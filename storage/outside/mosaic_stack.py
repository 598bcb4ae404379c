"""One raw frame of a polarization camera, as a `MosaicStack`."""

import contextlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.bayer import BayerPattern, split_cells
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.frames import clip_level_dn
from ...core.polarization_mosaic import SITES, MosaicKind, mosaic_kind
from ...core.white_level import infer_white
from .angle_names import NameReading
from .choosing import choose
from .folder_listing import images_in
from .linear_frames import LinearFrames
from .listing import StackListing
from .options import ReadOptions
from .readers.contents import StoredImage
from .sources import JPEG_SUFFIXES, open_images

MIN_SIDE_PX = 8


def list_mosaics(path: Path, options: ReadOptions) -> StackListing:
    """Each file of a folder, or each page of a file, is a scene, unless they are repeats."""
    if path.is_dir():
        names = images_in(path, options)
        if not names:
            raise InputError(f"{path} holds no frames.", "Give the camera's raw frame.")
        scenes = {Path(name).stem: name for name in names}
        scenes = scenes if len(scenes) == len(names) else dict(zip(names, names, strict=True))
        pages = {}
    else:
        found = open_images(path, options.array)
        pages = {page.name if len(found) > 1 else path.name: page for page in found}
        scenes = {str(number): name for number, name in enumerate(pages, 1)}
    scene, names = "", tuple(scenes.values())
    if options.scene is not None or (len(scenes) > 1 and not options.repeats):
        wanted = {name: key for key, name in scenes.items()}.get(options.scene or "", options.scene)
        scene = choose(path, "scene", list(scenes), wanted, remedies.AS_REPEATS)
        names = (scenes[scene],)
    return StackListing(path, names, NameReading(names, None), frames=pages, scene=scene)


def mosaic_seen_in(path: Path, options: ReadOptions) -> MosaicKind | None:
    """The kind of mosaic that a file or a folder's first image shows, if it can be read."""
    with contextlib.suppress(InputError, IndexError):
        first = path / images_in(path, options)[0] if path.is_dir() else path
        return mosaic_kind(_one_plane(open_images(first, options.array)[0].read()))
    return None


class OutsideMosaic:
    """The listed frames, averaged, and as the sensor lay: turning them would change the layout."""

    cell_colours: BayerPattern | None

    def __init__(self, listing: StackListing, options: ReadOptions) -> None:
        self._images = images = _images_of(listing, options)
        self._frames = frames = LinearFrames(images, options, listing.path, turn=False)
        name, is_colour = images[0].name, options.mosaic == "colour"
        if len(frames.frame_shape) > 2:
            raise InputError(
                f"{name} is a colour image, so it is no raw mosaic.",
                f"Give the camera's raw frame, with one value in each pixel. {remedies.NO_MOSAIC}",
            )
        if min(frames.frame_shape) < MIN_SIDE_PX:
            raise InputError(f"{name} is too small.", f"Give at least {MIN_SIDE_PX} px each way.")
        self.cell_colours = (frames.info.bayer or "RGGB") if is_colour else None
        self.frame_shape = frames.frame_shape + (3,) * is_colour
        layout = "90° and 45° above 135° and 0°"
        layout += f", in {self.cell_colours} cells" if is_colour else ""
        applied = [f"scene {listing.scene}"] if listing.scene else []
        applied += [f"{options.mosaic} polarization mosaic interpolated ({layout})"]
        applied += [f"{len(images)} frames averaged"] if len(images) > 1 else []
        findings, white_dn = list(frames.info.findings), frames.info.white_dn
        if any((listing.path / each.name).suffix.lower() in JPEG_SUFFIXES for each in images):
            message = "JPEG compression spoils the differences between a mosaic's pixels."
            remedy = "Save the raw frame as PNG or TIFF."
            findings.append(Finding(code="jpeg", severity="check", message=message, remedy=remedy))
        if white_dn is None and len(images) > 1:  # the mean no longer shows it
            first = frames.read(0)
            white_dn, note = infer_white(first.astype(np.float32), first.dtype.kind != "f")
            findings.append(note)
        self.info = frames.info.model_copy(
            update={
                "bayer": None,
                "white_dn": white_dn,
                "angles_deg": tuple(map(float, SITES)),
                "source": listing.path.absolute().name,
                "applied": (*applied, *frames.info.applied),
                "findings": tuple(findings),
            }
        )

    def read_mosaic(self) -> np.ndarray:
        return self._mosaic

    def read_frame(self, index: int) -> np.ndarray:
        row, column = list(SITES.values())[index]
        own = self._mosaic[row::2, column::2]
        own, period_px = (split_cells(own, self.cell_colours), 4) if self.cell_colours else (own, 2)
        for axis in (0, 1):
            own = own.take(np.arange(self.frame_shape[axis]) // period_px, axis, mode="clip")
        return own

    @cached_property
    def _mosaic(self) -> np.ndarray:
        first, count = self._frames.read(0), len(self._images)
        if count == 1:
            return first
        assert self.info.white_dn
        total, peak = first.astype(float), first
        for frame in map(self._frames.read, range(1, count)):
            total, peak = total + frame, np.fmax(peak, frame)
        return np.where(peak >= clip_level_dn(self.info.white_dn), peak, total / count)


def _images_of(listing: StackListing, options: ReadOptions) -> list[StoredImage]:
    images = []
    for name in listing.images:
        path = listing.path / name
        pages = [listing.frames[name]] if listing.frames else open_images(path, options.array)
        if len(pages) > 1 and not options.repeats:
            raise InputError(
                f"{path} holds {len(pages)} pages.", f"Give the file itself. {remedies.AS_REPEATS}"
            )
        images += [
            replace(page, name=name, read=lambda read=page.read: _one_plane(read()))
            for page in pages
        ]
    return images


def _one_plane(image: np.ndarray) -> np.ndarray:
    """Some programs save a grey image as three equal channels."""
    return image[..., 0] if image.ndim == 3 and (image == image[..., :1]).all() else image
