"""Cameras' raw files, through LibRaw: the sensor's own counts, never a developed picture."""

from pathlib import Path
from typing import Any, cast

import numpy as np

from ....core.bayer import BAYER_PATTERNS, BayerPattern
from ....core.errors import InputError
from .contents import FileContents, Stated, StoredImage, deferred, require_sane_size
from .tags import positive

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def read_camera_raw(path: Path) -> FileContents:
    with _opened(path) as raw:
        bayer, black_dn = _cell(raw, path)
        # LibRaw's white level is often just the top of the bit depth, and the camera's is lower.
        whites_dn = [raw.white_level, *(raw.camera_white_level_per_channel or ())]
        stated = Stated(
            bayer=bayer,
            black_dn=black_dn,
            white_dn=min(white for white in whites_dn if white > raw.white_level / 2),
            orientation=_ORIENTATION_OF_FLIP[raw.sizes.flip % 8],
            exposure_s=positive(raw.other.shutter_speed),
            iso=positive(raw.other.iso_speed),
            f_number=positive(raw.other.aperture),
        )
    return FileContents((StoredImage(path.name, deferred(path, _decode, path), stated),))


def _opened(path: Path) -> Any:
    import rawpy  # here, since it takes long to load and few inputs need it

    with path.open("rb") as file:
        try:
            raw: Any = rawpy.imread(file)
        except rawpy.LibRawFileUnsupportedError as error:
            raise InputError(
                f"{path} is damaged, or from a camera that LibRaw does not know.",
                "Update rawpy, or convert the files to DNG.",
            ) from error
    require_sane_size(path, (raw.sizes.raw_height, raw.sizes.raw_width))
    return raw


def _cell(raw: Any, path: Path) -> tuple[BayerPattern | None, tuple[float, ...]]:
    """The pattern and the black levels, from the first pixel that is visible."""
    blacks_dn = raw.black_level_per_channel
    if raw.raw_pattern is None:
        return None, tuple(blacks_dn[:3])
    if raw.raw_pattern.size == 1:
        return None, tuple(blacks_dn[:1])
    top, left = raw.sizes.top_margin, raw.sizes.left_margin
    cell = [raw.raw_color(top + row, left + column) for row in (0, 1) for column in (0, 1)]
    pattern = "".join(chr(raw.color_desc[index]) for index in cell)
    if raw.raw_pattern.shape != (2, 2) or pattern not in BAYER_PATTERNS:
        raise InputError(
            f"{path} is from a sensor whose colour filters form no Bayer pattern, such as X-Trans.",
            "Develop the files into linear 16-bit TIFFs, all with the same settings.",
        )
    return cast(BayerPattern, pattern), tuple(blacks_dn[index] for index in cell)


def _decode(path: Path) -> np.ndarray:
    with _opened(path) as raw:
        visible = raw.raw_image_visible
        return np.array(visible if visible.ndim == 2 else visible[..., :3])
