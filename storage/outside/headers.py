"""What an image says of itself before any pixel is decoded, and the limits on its size."""

import contextlib
import math
import re
from collections.abc import Sequence
from pathlib import Path

from PIL.BmpImagePlugin import BmpImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile

from ...core.angles import MAX_ANGLES
from ...core.errors import InputError

MAX_PIXELS = 2**28


def require_sane_size(path: Path, shape: Sequence[int]) -> None:
    sides = sorted(int(side) for side in shape)
    if math.prod(sides[-2:]) > MAX_PIXELS or math.prod(sides) > 4 * MAX_PIXELS:
        raise InputError(
            f"{path} holds images of shape {tuple(shape)}, past the limit of 268 megapixels.",
            "Crop or bin them.",
        )


def require_sane_count(path: Path, frames: int) -> None:
    if frames > MAX_ANGLES:
        raise InputError(f"{path} holds more than {MAX_ANGLES} frames.", "Use fewer of them.")


def pixel_mode(path: Path) -> str:
    """Pillow's name for how a PNG, JPEG, BMP or PNM of a sane size stores its pixels."""
    return _header(path).mode


def states_a_curve(path: Path) -> bool:
    """Whether a PNG says that its values are not linear."""
    stated = _header(path).info
    if profile := stated.get("icc_profile"):
        return is_curved_profile(profile)
    return "srgb" in stated or abs(stated.get("gamma", 1) - 1) > 0.02


def is_curved_profile(profile: bytes) -> bool:
    """Linear ICC profiles say so in their names, in ASCII or UTF-16."""
    return not re.search(rb"(?i)linear|-g10|gamma ?1\.0", profile.replace(b"\0", b""))


def _header(path: Path) -> ImageFile:
    # Not Image.open, whose own limit on size is lower and is shared by the whole process.
    for reader in (PngImageFile, JpegImageFile, BmpImageFile, PpmImageFile):
        with path.open("rb") as file, contextlib.suppress(SyntaxError):
            header = reader(file)
            require_sane_size(path, header.size[::-1])
            return header
    raise ValueError("not an image")
