"""PNG, JPEG, BMP and PNM files. Pillow reads their headers, but would cut 16-bit colour to 8."""

import contextlib
import struct
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile

from ....core.errors import InputError
from .contents import (
    COPY_AGAIN,
    FileContents,
    StoredImage,
    deferred,
    not_intensities,
    require_sane_size,
)
from .tags import SRGB, is_ramp, power_curve, profile_curve, stated_in_exif


def read_picture(path: Path) -> FileContents:
    with picture_header(path) as header:
        if header.mode == "CMYK":
            raise not_intensities(path, header.mode)
        info, curve = header.info, profile_curve(header.info.get("icc_profile"))
        if not curve and ("srgb" in info or header.format == "JPEG"):
            curve = SRGB
        elif not curve and info.get("gamma"):
            curve = power_curve(1 / info["gamma"])
        stated = stated_in_exif(_exif_tags(header), curve)
        codec, _, _, arguments = header.tile[0]
        if codec == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255:
            stated = replace(stated, white_dn=arguments[-1])
    return FileContents((StoredImage(path.name, deferred(path, _decode, path), stated),))


@contextlib.contextmanager
def picture_header(path: Path) -> Iterator[ImageFile]:
    """The file as Pillow opens it, if its size is sane."""
    # Not Image.open, whose own limit on size is lower and is shared by the whole process.
    with path.open("rb") as file:
        for reader in (PngImageFile, JpegImageFile, BmpImageFile, PpmImageFile):
            file.seek(0)
            try:
                header = reader(file)
            except SyntaxError:
                continue
            require_sane_size(path, header.size[::-1])
            yield header
            return
    raise ValueError("not an image")


def _exif_tags(header: ImageFile) -> dict[str, Any]:
    tags = {}
    # Editors often leave malformed tags beside sound pixels.
    with warnings.catch_warnings(), contextlib.suppress(SyntaxError, struct.error, OSError):
        warnings.simplefilter("ignore")
        exif = Image.Image.getexif(header)  # the PNG reader's own method decodes the pixels
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    return {ExifTags.TAGS.get(code, ""): value for code, value in tags.items()}


def _decode(path: Path) -> np.ndarray:
    with picture_header(path) as header:
        mode = header.mode
        if mode == "P":
            return _palette_values(path, header)
    content = np.fromfile(path, np.uint8)
    if header.format == "JPEG":
        image = decode_jpeg(path, content, "GRAY" if mode == "L" else "RGB")
        return image[..., 0] if mode == "L" else image
    image = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("not an image")
    if image.ndim == 2:
        return image
    return image[..., 0] if mode == "LA" else image[..., 2::-1]  # OpenCV gives LA as colour


def _palette_values(path: Path, header: ImageFile) -> np.ndarray:
    indices = np.array(header)
    colours = np.array(header.getpalette(), np.uint8).reshape(-1, 3)
    if not np.ptp(colours[np.unique(indices)], axis=1).any():
        return colours[:, 0][indices]
    if not is_ramp(colours):
        raise not_intensities(path, "a palette of colours")
    return indices


def decode_jpeg(path: Path, content: Any, colours: str) -> np.ndarray:
    """Decode strictly: OpenCV and tifffile ignore a damaged JPEG, and fill in what is lost."""
    try:
        return simplejpeg.decode_jpeg(content, colours, strict=True)
    except ValueError as error:
        raise InputError(f"{path} is cut short or damaged ({error}).", COPY_AGAIN) from error
