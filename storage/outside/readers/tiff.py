"""TIFF files, through tifffile, with what ImageJ and cameras write into them."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ....core.angles import MAX_ANGLES
from ....core.bayer import BAYER_PATTERNS
from .camera_raw import read_camera_raw
from .contents import (
    FileContents,
    Stated,
    StoredArray,
    StoredImage,
    deferred,
    not_intensities,
    require_sane_count,
    require_sane_size,
)
from .pictures import decode_jpeg
from .tags import LINEAR, is_ramp, positive, profile_curve, stated_in_exif

_LOSSLESS_JPEG = b"\xff\xc3"
"""The marker of lossless JPEG, whose colours the strict decoder cannot convert."""
_EXIF_FRACTIONS = ("ExposureTime", "FNumber", "ShutterSpeedValue", "ApertureValue", "Gamma")
_IMAGEJ_POLYNOMIALS, _IMAGEJ_POWER = range(4), 5
"""Among ImageJ's numbers for its calibration functions."""

ValueMap = Callable[[np.ndarray], np.ndarray]


def read_tiff(path: Path) -> FileContents:
    with tifffile.TiffFile(path) as tiff:
        full = (page for page in tiff.pages if not getattr(page, "is_reduced", False))
        pages: list[Any] = list(itertools.islice(full, MAX_ANGLES + 1))
        if tiff.pages.first.is_dng or not pages:  # a camera's raw file under another name
            return read_camera_raw(path)
        require_sane_count(path, len(pages))
        for page in pages:
            _require_intensities(page, path)
        calibrate, by_imagej = _imagej_calibration(tiff.imagej_metadata or {}, pages[0].dtype)
        first_tags = _tags(pages[0])  # many programs describe the first page alone
        images = tuple(
            StoredImage(
                name,
                deferred(path, lambda page: calibrate(_decode(page, path)), page),
                replace(_stated(page, first_tags | _tags(page)), **by_imagej),
            )
            for name, page in zip(_page_names(tiff, path, len(pages)), pages, strict=True)
        )
        if not _is_array(tiff, pages):
            return FileContents(images)
        shape = tiff.series[0].shape
    mapped = functools.cache(lambda: tifffile.imread(path, series=0, out="memmap"))
    take = deferred(path, lambda part: calibrate(np.array(mapped()[part])))
    # Only as an array do a hyperstack and a huge ImageJ stack, which has one page, show all frames.
    are_frames = len(shape) - len(pages[0].shape) == (len(pages) > 1)
    return FileContents(images * are_frames, (StoredArray("", shape, take, images[0].stated),))


def _page_names(tiff: tifffile.TiffFile, path: Path, count: int) -> list[str]:
    """ImageJ labels the slices of a stack with the names of the files that they came from."""
    if count == 1:
        return [path.name]
    labels = (tiff.imagej_metadata or {}).get("Labels", ())
    names = [label.partition("\n")[0] for label in labels] if isinstance(labels, list) else []
    is_named = len(names) == len(set(names)) == count
    return names if is_named else [f"page {number}" for number in range(1, count + 1)]


def _is_array(tiff: tifffile.TiffFile, pages: list[Any]) -> bool:
    """Whether its pages may be something else than one image each."""
    if len(pages) == 1 and (tiff.is_ome or tiff.is_micromanager):
        return False  # its series runs through the other files of the folder
    first, series = pages[0], tiff.series[0]
    if len(series.shape) - len(first.shape) > (len(pages) > 1):
        return True
    if len(pages) > 1:
        return tiff.is_shaped and len(tiff.series) == 1
    # tifffile saves an array of three or four frames as the colours of one page.
    is_rgb = first.photometric.name != "MINISBLACK"
    is_plain_colour = is_rgb and (not tiff.is_shaped or first.shape[2:] == (3,))
    return first.samplesperpixel > 2 and not is_plain_colour


def _require_intensities(page: Any, path: Path) -> None:
    require_sane_size(path, page.shape)
    kind = page.photometric.name
    # ImageJ stores its look-up table, or that it is inverted, beside the plain values.
    is_tinted = page.parent.is_imagej or (kind == "PALETTE" and is_ramp(page.colormap.T))
    is_look_up = kind in ("PALETTE", "MINISWHITE") and is_tinted
    decoded_to_rgb = kind == "YCBCR" and page.compression.name == "JPEG"
    if kind not in ("MINISBLACK", "RGB", "CFA") and not is_look_up and not decoded_to_rgb:
        raise not_intensities(path, kind.lower())
    if 0 in page.shape or 0 in page.databytecounts:
        raise ValueError("pixels are missing")  # tifffile would fill them with zeros


def _tags(page: Any) -> dict[str, Any]:
    """By name, with those of EXIF, and with the fractions that are used as numbers."""
    tags = {tag.name: tag.value for tag in page.tags if tag.code > 273}
    tags |= exif if isinstance(exif := tags.get("ExifTag"), dict) else {}
    for name in _EXIF_FRACTIONS:
        if isinstance(value := tags.get(name), tuple) and len(value) == 2:
            tags[name] = value[1] and value[0] / value[1]
    if black := page.tags.get("BlackLevel"):
        values = np.ravel(black.value)
        tags["BlackLevel"] = values[::2] / values[1::2] if len(values) > black.count else values
    return tags


def _stated(page: Any, tags: dict[str, Any]) -> Stated:
    stated = stated_in_exif(tags, profile_curve(tags.get("InterColorProfile")))
    if isinstance(acquired := tags.get("MicroManagerMetadata"), dict):
        exposure_ms = positive(acquired.get("Exposure-ms"))
        stated = replace(
            stated, exposure_s=stated.exposure_s or (exposure_ms and exposure_ms / 1e3)
        )
    if page.photometric.name == "CFA":
        cell = "".join("RGBCMYW"[colour] for colour in tags.get("CFAPattern", ())[-4:])
        bayer = next((pattern for pattern in BAYER_PATTERNS if pattern == cell), None)
        stated = replace(stated, bayer=bayer, curve=LINEAR)
    if "BlackLevel" in tags:
        black_dn = tuple(tags["BlackLevel"].tolist())
        is_per_place = len(black_dn) == (4 if page.samplesperpixel == 1 else 3)
        stated = replace(stated, black_dn=black_dn if is_per_place else (np.mean(black_dn),))
    if "WhiteLevel" in tags:
        return replace(stated, white_dn=float(np.min(tags["WhiteLevel"])))
    is_packed = page.dtype.kind == "u" and page.bitspersample in (10, 12, 14)
    return replace(stated, white_dn=2**page.bitspersample - 1) if is_packed else stated


def _imagej_calibration(said: dict[str, Any], dtype: np.dtype) -> tuple[ValueMap, dict[str, Any]]:
    """What turns stored values into those that ImageJ shows, and the fields of `Stated` for it."""
    kind, terms = said.get("cf"), [said[f"c{n}"] for n in range(5) if f"c{n}" in said]
    if kind is None or dtype.kind != "u" or dtype.itemsize > 2:
        return np.asarray, {}
    stored = np.arange(np.iinfo(dtype).max + 1, dtype=float)
    if kind in _IMAGEJ_POLYNOMIALS and len(terms) > 1:
        table = np.polynomial.polynomial.polyval(stored, terms)
    elif kind == _IMAGEJ_POWER and len(terms) > 1 and terms[1] > 0:
        table = terms[0] * stored ** terms[1]
    else:
        table = np.zeros(2)
    if table[1] <= table[0]:  # an optical density, say
        doubt = "ImageJ's calibration was not applied, since it is no rising polynomial or power."
        return np.asarray, {"doubt": doubt}
    is_offset = kind == 0 and terms[1] == 1 and terms[0] % 1 == 0 and abs(terms[0]) < 2**24
    table = table.astype(np.int32 if is_offset else np.float32)
    what = f"offset of {terms[0]:g}" if is_offset else "calibration"
    fields = {"applied": (f"ImageJ's {what} applied",), "curve": LINEAR}
    # Sixteen bits are seldom filled, so their top says nothing of where the sensor clips.
    return table.__getitem__, fields | {"white_dn": float(table[-1]) if dtype == "u1" else None}


def _decode(page: Any, path: Path) -> np.ndarray:
    # Opened for each page: a folder may hold more files than a process can keep open.
    with contextlib.closing(file := page.parent.filehandle):
        file.open()
        is_jpeg = page.compression.name == "JPEG"
        if is_jpeg and page.bitspersample == 8 and page.samplesperpixel in (1, 3):
            _require_sound_jpeg(page, path)
        image = page.asarray()
    if "S" not in page.axes:
        return image
    image = np.moveaxis(image, page.axes.index("S"), -1)
    return image[..., :3] if image.shape[-1] > 2 else image[..., 0]


def _require_sound_jpeg(page: Any, path: Path) -> None:
    """Each strip or tile is a JPEG, whose tables may be stored once for all of them."""
    start = (page.jpegtables or b"\xff\xd8\xff\xd9")[:-2]
    for segment, _ in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
        if _LOSSLESS_JPEG not in segment:
            decode_jpeg(path, start + segment[2:], "GRAY")
