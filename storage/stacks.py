"""Opening any stack: one of our captures, or another lab's images."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core import remedies
from ..core.bayer import parse_bayer
from ..core.calibration import SweepCalibration
from ..core.errors import InputError
from ..core.stack import Stack, StackInfo
from .capture_reader import Capture
from .files import PathLike
from .outside.listing import list_stack
from .outside.stack import OutsideStack


def is_hdf(path: Path) -> bool:
    """Whether the file is HDF5, or is named as if it were."""
    return not path.is_dir() and (path.suffix.lower() in (".h5", ".hdf5") or h5py.is_hdf5(path))


class _Reinterpreted:
    """A capture, read with other levels or angles than it states."""

    def __init__(self, capture: Capture, info: StackInfo) -> None:
        self.capture, self.info, self.frame_shape = capture, info, capture.frame_shape
        self.read_repeat, self.read_rgb = capture.read_repeat, capture.read_rgb
        self.read_window, self.bracket_ratio = capture.read_window, capture.bracket_ratio

    def read_frame(self, index: int, *, long: bool = False) -> np.ndarray:
        return self.capture.read_frame(index, long=long)


def open_stack(
    path: PathLike | Capture,
    *,
    angles_deg: Sequence[float] | None = None,
    glob: str | None = None,
    bayer: str | None = None,
    black_dn: float | None = None,
    white_dn: float | None = None,
    undo_srgb: bool = False,
    calibration: SweepCalibration | None = None,
) -> Stack:
    """Open a capture, a folder of images, a multi-page TIFF or an .npy stack.

    `angles_deg` gives one angle for each image, in natural name order. Whatever is left out
    comes from the capture or, for a folder, from the file names. A `Capture` may be the `path`.
    `glob` chooses among a folder's images, and the levels are in the images' own counts.
    """
    opened, path = (path, path.path) if isinstance(path, Capture) else (None, Path(path))
    given: dict[str, Any] = {
        "angles_deg": None if angles_deg is None else tuple(angles_deg),
        "bayer": parse_bayer(bayer) if bayer else None,
        "black_dn": black_dn,
        "white_dn": white_dn,
    }
    given = {name: value for name, value in given.items() if value is not None}
    stated = StackInfo.checked({"srgb_undone": undo_srgb} | given, "The options")
    if not is_hdf(path):
        if calibration:
            raise InputError(
                "A calibration applies only to our own captures.", remedies.GIVE_ANGLES
            )
        listing = list_stack(path, glob)
        angles, findings = listing.with_angles(None if angles_deg is None else stated.angles_deg)
        return OutsideStack(listing, angles, stated.model_copy(update={"findings": findings}))
    capture = opened or Capture(path)
    if glob or undo_srgb:
        raise InputError(f"{path} is a capture of linear frames.", remedies.NO_IMAGE_OPTIONS)
    if angles_deg is not None and len(angles_deg) == len(capture.is_sound):
        angles_deg = tuple(itertools.compress(stated.angles_deg, capture.is_sound))
        stated = stated.model_copy(update={"angles_deg": angles_deg})
    if angles_deg is not None and len(angles_deg) != capture.frames_done:
        raise InputError(
            f"{len(angles_deg)} angles were given for the {capture.frames_done} frames of {path}.",
            remedies.NO_ANGLES,
        )
    changes = {name: getattr(stated, name) for name in given}
    info = capture.info_with(calibration).model_copy(update=changes)
    return _Reinterpreted(capture, info)
