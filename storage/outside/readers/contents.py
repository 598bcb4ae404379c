"""What every reader returns: images and arrays that are not yet decoded, and what a file states."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ....core.angles import MAX_ANGLES
from ....core.bayer import BayerPattern
from ....core.errors import InputError
from ...files import reporting_read_errors

MAX_PIXELS = 2**28
COPY_AGAIN = "Copy it again from its source, or move it out of the way."


@dataclass(frozen=True)
class ToneCurve:
    name: str
    to_linear: Callable[[np.ndarray], np.ndarray] = field(compare=False)
    """From stored values to light, both as shares of the full scale."""


@dataclass(frozen=True)
class Stated:
    """What a file says about one image. None stands for what it does not say."""

    bayer: BayerPattern | None = None
    black_dn: tuple[float, ...] | None = None
    """One value; or three, for R, G and B; or four, for the top left cell row by row."""
    white_dn: float | None = None
    orientation: int = 1
    """EXIF's code, 1 to 8, for how the stored pixels are turned to be shown."""
    curve: ToneCurve | None = None
    exposure_s: float | None = None
    iso: float | None = None
    f_number: float | None = None
    applied: tuple[str, ...] = ()
    """What the reader itself does to the values."""
    doubt: str = ""
    """Something stated that the reader cannot follow."""


@dataclass(frozen=True)
class StoredImage:
    name: str
    read: Callable[[], np.ndarray]
    """Decodes it: (H, W) or (H, W, 3) in R, G, B order, in the file's own type, without alpha."""
    stated: Stated = Stated()


@dataclass(frozen=True)
class StoredArray:
    """An array whose axes the file does not explain."""

    name: str
    shape: tuple[int, ...]
    take: Callable[[tuple[Any, ...]], np.ndarray]
    """Reads the part that a tuple of slices, one for each axis, picks."""
    stated: Stated = Stated()

    def whole(self) -> np.ndarray:
        return self.take((slice(None),) * len(self.shape))


@dataclass(frozen=True)
class FileContents:
    images: tuple[StoredImage, ...] = ()
    arrays: tuple[StoredArray, ...] = ()


@contextlib.contextmanager
def decoding(path: Path) -> Iterator[None]:
    with reporting_read_errors(path):
        path.open("rb").close()
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the decoders raise errors of every type on damaged files
        cause = f"{path} is cut short, damaged, or not what its name says."
        raise InputError(cause, COPY_AGAIN) from error


def deferred(path: Path, decode: Callable[..., np.ndarray], *first: Any) -> Callable[..., Any]:
    """`decode` with its first arguments, to be called later; a failure then names the file."""
    return functools.partial(decoding(path)(decode), *first)


def not_intensities(path: Path, kind: str) -> InputError:
    return InputError(
        f"{path} stores its pixels as {kind}, not as intensities.",
        "Save it as a grey or RGB image.",
    )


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
