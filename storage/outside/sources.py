"""Decoding the frames of an outside stack, exactly as they are stored."""

import contextlib
import struct
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from ...core.errors import InputError
from ..files import reporting_read_errors

TIFF_SUFFIXES = (".tif", ".tiff")
JPEG_SUFFIXES = (".jpg", ".jpeg")
IMAGE_SUFFIXES = (*TIFF_SUFFIXES, *JPEG_SUFFIXES, ".png", ".bmp", ".pgm", ".ppm", ".pnm")
MAX_PIXELS = 2**28


@dataclass(frozen=True)
class FrameSource:
    names: tuple[str, ...]
    read: Callable[[int], np.ndarray]
    is_jpeg: bool = False


@contextlib.contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with reporting_read_errors(path):
        try:
            yield
        except (ValueError, RuntimeError, IndexError, EOFError, struct.error, cv2.error) as error:
            raise InputError(
                f"{path} is cut short, damaged, or not what its name says.",
                "Copy it again from its source, or move it out of the way.",
            ) from error


def require_sane_size(path: Path, shape: Sequence[int]) -> None:
    if np.prod(shape, dtype=float) > 3 * MAX_PIXELS:
        raise InputError(
            f"{path} holds images of shape {tuple(shape)}, past the limit of 268 megapixels.",
            "Crop or bin them.",
        )


def read_image(path: Path) -> np.ndarray:
    """(H, W) or (H, W, 3) in R, G, B order, in the file's own type and without alpha."""
    with _decoding(path):
        if path.suffix.lower() == ".npy":
            mapped = np.lib.format.open_memmap(path, mode="r")
            require_sane_size(path, mapped.shape)
            if np.squeeze(mapped).ndim not in (2, 3):
                raise InputError(f"{path} holds an array of shape {mapped.shape}, not an image.")
            return np.array(mapped).squeeze()
        if path.suffix.lower() in TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as tiff:
                pages = _full_pages(tiff)
                if len(pages) > 1:
                    raise InputError(
                        f"{path} holds {len(pages)} pages, where one image was expected.",
                        "If it is the stack, give the file itself rather than its folder.",
                    )
                return _read_page(pages[0], path)
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if image is None:
            raise ValueError("not an image")
    return image if image.ndim == 2 else image[..., 2::-1]


def _full_pages(tiff: tifffile.TiffFile) -> list[Any]:
    return [page for page in tiff.pages if not getattr(page, "is_reduced", False)]


def _read_page(page: Any, path: Path) -> np.ndarray:
    require_sane_size(path, page.shape)
    kind = page.photometric.name
    # A grey ramp is how ImageJ and others label plain 8-bit values.
    ramp = kind == "PALETTE" and np.all(np.diff(page.colormap.astype(int)) > 0)
    decoded_to_rgb = kind == "YCBCR" and page.compression.name == "JPEG"
    if kind not in ("MINISBLACK", "RGB", "CFA") and not ramp and not decoded_to_rgb:
        raise InputError(
            f"{path} stores its pixels as {kind.lower()}, not as intensities.",
            "Save it as a grey or RGB image.",
        )
    image = page.asarray()
    if "S" not in page.axes:
        return image
    image = np.moveaxis(image, page.axes.index("S"), -1)
    return image[..., :3] if image.shape[-1] > 2 else image[..., 0]


def folder_source(folder: Path, names: Sequence[str]) -> FrameSource:
    return FrameSource(
        tuple(names),
        lambda index: read_image(folder / names[index]),
        any(name.lower().endswith(JPEG_SUFFIXES) for name in names),
    )


def tiff_source(path: Path) -> FrameSource:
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
        pages = _full_pages(tiff)
        count, truncated = len(pages), tiff.series[0].is_truncated
        require_sane_size(path, pages[0].shape)
        series = tiff.series[0]
        if len(series.shape) - len(pages[0].shape) > 1:
            raise InputError(
                f"{path} is a hyperstack with axes {series.axes} and shape {series.shape}.",
                "Save one channel, or RGB images, with one page for each angle.",
            )
        # ImageJ describes only the first page of a huge stack, and NumPy arrays of three or four
        # frames are often saved as the planes of one page.
        if count == 1 and (truncated or (tiff.is_shaped and pages[0].axes == "SYX")):
            count = tiff.series[0].shape[0]
    if count == 1:
        raise InputError(
            f"{path} holds a single image, or is cut short.",
            "Give the folder that holds one image for each angle.",
        )
    return FrameSource(tuple(f"page {index + 1}" for index in range(count)), read)


def npy_source(path: Path) -> FrameSource:
    def mapped() -> np.ndarray:
        """Mapped anew for each frame, so that frames already read leave the process's memory."""
        with _decoding(path):
            return np.lib.format.open_memmap(path, mode="r")

    shape = mapped().shape
    if len(shape) < 3 or shape[3:] not in ((), (1,), (3,)) or 0 in shape:
        raise InputError(
            f"{path} holds an array of shape {shape}.", "Save it as (N, H, W) or (N, H, W, 3)."
        )
    require_sane_size(path, shape[1:])
    frame_shape = shape[1:3] if shape[3:] == (1,) else shape[1:]
    return FrameSource(
        tuple(f"frame {index}" for index in range(shape[0])),
        lambda index: np.array(mapped()[index]).reshape(frame_shape),
    )
