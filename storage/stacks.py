"""Opening any stack: one of our captures, or another lab's images."""

import itertools
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core import remedies
from ..core.angles import parse_angles
from ..core.calibration import SweepCalibration
from ..core.errors import InputError
from ..core.stack import Stack, StackInfo
from .capture_reader import Capture
from .files import PathLike
from .outside.listing import list_stack
from .outside.options import ReadOptions
from .outside.stack import OutsideStack

_LEVELS = ("bayer", "black_dn", "white_dn")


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
    options: ReadOptions | None = None,
    *,
    calibration: SweepCalibration | None = None,
    **fields: Any,
) -> Stack:
    """Open a capture, a folder of images, a multi-page TIFF or an .npy stack.

    `options` says how to read it, and so do its `fields` as keywords: `angles_deg=(0, 60, 120)`.
    Whatever is left out comes from the files and their names. A `Capture` may be the `path`.
    """
    opened, path = (path, path.path) if isinstance(path, Capture) else (None, Path(path))
    options = (options or ReadOptions()).changed(**fields)
    if not is_hdf(path):
        if calibration:
            raise InputError(
                "A calibration applies only to our own captures.", remedies.GIVE_ANGLES
            )
        listing = list_stack(path, options.glob)
        angles, findings = listing.with_angles(_angles_deg(options))
        levels = {name: value for name, value in options.given.items() if name in _LEVELS}
        info = StackInfo(srgb_undone=options.undo_srgb, findings=findings, **levels)
        return OutsideStack(listing, angles, info)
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


def capture_changes(capture: Capture, options: ReadOptions) -> dict[str, Any]:
    """The angles and levels that replace a capture's own. It refuses the other options."""
    changes = options.changed(angles=None, angles_deg=_angles_deg(options)).given
    if changes.keys() - {"angles_deg", *_LEVELS}:
        raise InputError(
            f"{capture.path} is a capture of linear frames.", remedies.NO_IMAGE_OPTIONS
        )
    return changes


def _angles_deg(options: ReadOptions) -> tuple[float, ...] | None:
    return options.angles_deg if options.angles is None else parse_angles(options.angles)
