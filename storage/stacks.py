"""Opening any stack: one of our captures, or another lab's images."""

import itertools
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core import remedies
from ..core.calibration import SweepCalibration
from ..core.errors import InputError
from ..core.stack import Stack, StackInfo
from .capture_reader import Capture
from .files import PathLike
from .hdf import ForeignFileError, file_kind
from .outside.angle_file import given_angles
from .outside.choosing import OpenChoiceError
from .outside.mosaic_stack import OutsideMosaic, mosaic_seen_in
from .outside.options import ReadOptions
from .outside.stack import OutsideStack, list_stack

_LEVELS = ("bayer", "black_dn", "white_dn")


def is_own_file(path: Path) -> bool:
    """Whether the file is one of ours, or is HDF5 by its name and too damaged to tell."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".mat" or not (suffix in (".h5", ".hdf5") or h5py.is_hdf5(path)):
        return False
    try:
        file_kind(path)
    except InputError as error:
        return not isinstance(error, ForeignFileError)
    return True


class _Reinterpreted:
    """A capture, read with other levels or angles than it states."""

    def __init__(self, capture: Capture, info: StackInfo) -> None:
        self.capture, self.info, self.frame_shape = capture, info, capture.frame_shape
        self.read_repeat, self.read_rgb = capture.read_repeat, capture.read_rgb
        self.read_window, self.bracket_ratio = capture.read_window, capture.bracket_ratio
        self.fill_frame = capture.fill_frame

    def read_frame(self, index: int, *, long: bool = False) -> np.ndarray:
        return self.capture.read_frame(index, long=long)


def open_stack(
    path: PathLike | Capture,
    options: ReadOptions | None = None,
    *,
    calibration: SweepCalibration | None = None,
    **fields: Any,
) -> Stack:
    """Open a capture, or another lab's images: a folder, a multi-page TIFF or a file of arrays.

    `options` says how to read it, and so do its `fields` as keywords: `angles_deg=(0, 60, 120)`.
    Whatever is left out comes from the files and their names. A `Capture` may be the `path`.
    With `mosaic="mono"` or `"colour"`, the stack is one raw frame of a polarization camera.
    """
    opened, path = (path, path.path) if isinstance(path, Capture) else (None, Path(path))
    options = (options or ReadOptions()).changed(**fields)
    if not (opened or is_own_file(path)):
        if calibration:
            raise InputError(
                "A calibration applies only to our own captures.", remedies.GIVE_ANGLES
            )
        return _open_outside(path, options)
    capture = opened or Capture(path)
    changes = capture_changes(capture, options)
    if (angles_deg := changes.get("angles_deg")) is not None:
        if len(angles_deg) == len(capture.is_sound):
            changes["angles_deg"] = tuple(itertools.compress(angles_deg, capture.is_sound))
        elif len(angles_deg) != capture.frames_done:
            raise InputError(
                f"{len(angles_deg)} angles were given for the {capture.frames_done} frames of "
                f"{path}.",
                remedies.NO_ANGLES,
            )
    return _Reinterpreted(capture, capture.info_with(calibration).model_copy(update=changes))


def _open_outside(path: Path, options: ReadOptions) -> Stack:
    if options.mosaic:
        return OutsideMosaic(list_stack(path, options), options)
    try:
        return OutsideStack(list_stack(path, options), options)
    except InputError as error:
        is_described = isinstance(error, OpenChoiceError) or options.bayer
        if is_described or not (kind := mosaic_seen_in(path, options)):
            raise
        raise InputError(
            f"{error.cause} It seems to hold the raw mosaic of a {kind} polarization camera.",
            f"{remedies.GIVE_MOSAIC} If it does not: {error.remedy[:1].lower()}{error.remedy[1:]}",
        ) from error


def capture_changes(capture: Capture, options: ReadOptions) -> dict[str, Any]:
    """The angles and levels that replace a capture's own. It refuses the other options."""
    given = given_angles(options)
    changes = options.changed(angles=None, angles_deg=given and given.degrees).given
    if changes.keys() - {"angles_deg", *_LEVELS}:
        raise InputError(
            f"{capture.path} is a capture of linear frames.", remedies.NO_IMAGE_OPTIONS
        )
    return changes
