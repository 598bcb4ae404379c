"""Decoding the frames of an outside stack, exactly as they are stored."""

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
import tifffile

from ...core.angles import MAX_ANGLES
from ...core.errors import InputError
from ..files import reporting_read_errors
from . import headers

TIFF_SUFFIXES = (".tif", ".tiff")
JPEG_SUFFIXES = (".jpg", ".jpeg")
IMAGE_SUFFIXES = (*TIFF_SUFFIXES, *JPEG_SUFFIXES, ".png", ".bmp", ".pgm", ".ppm", ".pnm")
_COPY_AGAIN = "Copy it again from its source, or move it out of the way."
_LOSSLESS_JPEG = b"\xff\xc3"
"""The marker of lossless JPEG, whose colours the strict decoder cannot convert."""


@dataclass(frozen=True)
class FrameSource:
    names: tuple[str, ...]
    read: Callable[[int], np.ndarray]


@contextlib.contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with reporting_read_errors(path):
        path.open("rb").close()
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the decoders raise errors of every type on damaged files
        cause = f"{path} is cut short, damaged, or not what its name says."
        raise InputError(cause, _COPY_AGAIN) from error


def _not_intensities(path: Path, kind: str) -> InputError:
    return InputError(
        f"{path} stores its pixels as {kind}, not as intensities.",
        "Save it as a grey or RGB image.",
    )


def mapped_array(path: Path) -> np.ndarray:
    """An .npy file of real numbers, mapped rather than read."""
    with _decoding(path), np.errstate(over="raise"):  # of the size that a damaged header claims
        mapped = np.lib.format.open_memmap(path, mode="r")
    if mapped.dtype.kind not in "buif":
        raise _not_intensities(path, str(mapped.dtype))
    return mapped


def read_image(path: Path) -> np.ndarray:
    """(H, W) or (H, W, 3) in R, G, B order, in the file's own type and without alpha."""
    with _decoding(path):
        if path.suffix.lower() == ".npy":
            mapped = mapped_array(path)
            headers.require_sane_size(path, mapped.shape)
            if np.squeeze(mapped).ndim not in (2, 3) or not mapped.size:
                raise InputError(
                    f"{path} holds an array of shape {mapped.shape}, not an image.",
                    "Save it as (H, W) or (H, W, 3).",
                )
            return np.array(mapped).squeeze()
        if path.suffix.lower() in TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as tiff:
                pages = _full_pages(tiff, path)
                if len(pages) > 1:
                    raise InputError(
                        f"{path} holds {len(pages)} pages, where one image was expected.",
                        "If it is the stack, give the file itself rather than its folder.",
                    )
                return _read_page(pages[0], path)
        return _decode(path)


def _decode(path: Path) -> np.ndarray:
    if (mode := headers.pixel_mode(path)) == "CMYK":
        raise _not_intensities(path, mode)
    content = np.fromfile(path, np.uint8)
    if content[:2].tobytes() == b"\xff\xd8":
        image = _decode_jpeg(path, content, "GRAY" if mode == "L" else "RGB")
        return image[..., 0] if mode == "L" else image
    image = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("not an image")
    if image.ndim == 2:
        return image
    # OpenCV expands palettes and grey with alpha to colour. A colour palette holds no intensities.
    if mode == "P" and np.ptp(image[..., :3], axis=2).any():
        raise _not_intensities(path, "a palette of colours")
    return image[..., 0] if mode in ("P", "LA") else image[..., 2::-1]


def _decode_jpeg(path: Path, content: Any, colours: str) -> np.ndarray:
    """Decode strictly: OpenCV and tifffile ignore a damaged JPEG, and fill in what is lost."""
    try:
        return simplejpeg.decode_jpeg(content, colours, strict=True)
    except ValueError as error:
        raise InputError(f"{path} is cut short or damaged ({error}).", _COPY_AGAIN) from error


def _require_sound_jpeg(page: Any, path: Path) -> None:
    """Each strip or tile is a JPEG, whose tables may be stored once for all of them."""
    start = (page.jpegtables or b"\xff\xd8\xff\xd9")[:-2]
    for segment, _ in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
        if _LOSSLESS_JPEG not in segment:
            _decode_jpeg(path, start + segment[2:], "GRAY")


def _full_pages(tiff: tifffile.TiffFile, path: Path) -> list[Any]:
    full = (page for page in tiff.pages if not getattr(page, "is_reduced", False))
    pages = list(itertools.islice(full, MAX_ANGLES + 1))
    headers.require_sane_count(path, len(pages))
    return pages


def _read_page(page: Any, path: Path) -> np.ndarray:
    headers.require_sane_size(path, page.shape)
    kind = page.photometric.name
    # A grey ramp is how ImageJ and others label plain 8-bit values.
    ramp = kind == "PALETTE" and np.all(np.diff(page.colormap.astype(int)) > 0)
    decoded_to_rgb = kind == "YCBCR" and page.compression.name == "JPEG"
    if kind not in ("MINISBLACK", "RGB", "CFA") and not ramp and not decoded_to_rgb:
        raise _not_intensities(path, kind.lower())
    if 0 in page.shape or 0 in page.databytecounts:
        raise ValueError("pixels are missing")  # tifffile would fill them with zeros
    is_jpeg = page.compression.name == "JPEG"
    if is_jpeg and page.bitspersample == 8 and page.samplesperpixel in (1, 3):
        _require_sound_jpeg(page, path)
    image = page.asarray()
    if "S" not in page.axes:
        return image
    image = np.moveaxis(image, page.axes.index("S"), -1)
    return image[..., :3] if image.shape[-1] > 2 else image[..., 0]


def folder_source(folder: Path, names: Sequence[str]) -> FrameSource:
    return FrameSource(tuple(names), lambda index: read_image(folder / names[index]))


def sign_of_gamma(paths: Sequence[Path]) -> str:
    """The start of a warning, if the images are likely to be gamma-encoded; else empty."""
    if any(path.suffix.lower() in JPEG_SUFFIXES for path in paths):
        return "JPEG images are nearly always"
    path, suffix = paths[0], paths[0].suffix.lower()
    with _decoding(path):
        if suffix == ".png":
            curved = headers.states_a_curve(path)
        elif suffix in TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as tiff:
                profile = tiff.pages.first.tags.valueof("InterColorProfile")
            curved = profile is not None and headers.is_curved_profile(profile)
        else:
            curved = False
    return "By their colour profile these images are" if curved else ""


def file_source(path: Path) -> FrameSource:
    return _npy_source(path) if path.suffix.lower() == ".npy" else _tiff_source(path)


def _tiff_source(path: Path) -> FrameSource:
    with _decoding(path):
        tiff = tifffile.TiffFile(path)

        def read(index: int) -> np.ndarray:
            with _decoding(path):
                if len(pages) > 1:
                    return _read_page(pages[index], path)
                if truncated:
                    return np.array(tifffile.memmap(path, mode="r")[index])
                return pages[0].asarray()[index]

        weakref.finalize(read, tiff.close)
        pages = _full_pages(tiff, path)
        series = tiff.series[0]
        count, truncated = len(pages), series.is_truncated
        headers.require_sane_size(path, pages[0].shape)
        if len(series.shape) - len(pages[0].shape) > 1:
            raise InputError(
                f"{path} is a hyperstack with axes {series.axes} and shape {series.shape}.",
                "Save one channel, or RGB images, with one page for each angle.",
            )
        # ImageJ describes only the first page of a huge stack, and NumPy arrays of three or four
        # frames are often saved as the planes of one page.
        if count == 1 and (truncated or (tiff.is_shaped and pages[0].axes == "SYX")):
            count = series.shape[0]
    headers.require_sane_count(path, count)
    if count == 1:
        raise InputError(
            f"{path} holds a single image, or is cut short.",
            "Give the folder that holds one image for each angle.",
        )
    return FrameSource(tuple(f"page {index + 1}" for index in range(count)), read)


def _npy_source(path: Path) -> FrameSource:
    """Mapped anew for each frame, so that frames already read leave the process's memory."""
    shape = mapped_array(path).shape
    if len(shape) < 3 or shape[3:] not in ((), (1,), (3,)) or 0 in shape:
        raise InputError(
            f"{path} holds an array of shape {shape}.", "Save it as (N, H, W) or (N, H, W, 3)."
        )
    headers.require_sane_count(path, shape[0])
    headers.require_sane_size(path, shape[1:])
    frame_shape = shape[1:3] if shape[3:] == (1,) else shape[1:]
    return FrameSource(
        tuple(f"frame {index}" for index in range(shape[0])),
        lambda index: np.array(mapped_array(path)[index]).reshape(frame_shape),
    )
