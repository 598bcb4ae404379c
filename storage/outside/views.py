"""The rig's three views, or a disparity map, from another program's files."""

from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.rig import MIDDLE, Views
from ..files import PathLike
from .linear_frames import LinearFrames, describe_image
from .options import ReadOptions
from .sources import open_image, read_image


def read_views(
    left: PathLike,
    middle: PathLike,
    right: PathLike,
    *,
    bayer: str | None = None,
    black_dn: float | None = None,
    white_dn: float | None = None,
    undo_srgb: bool = False,
    linear: bool = False,
) -> Views:
    """Read the rig's views from three image files of one size, (H, W) or (H, W, 3).

    The keywords are those of `ReadOptions`, and what they leave out comes from the files. A stated
    orientation is not applied, since a calibration belongs to the sensor's rows and columns.
    """
    paths = [Path(path) for path in (left, middle, right)]
    stored = [open_image(path) for path in paths]
    images = [each.read() for each in stored]
    if len({path.resolve() for path in paths}) < 3:
        raise InputError("One image is given twice.", "Give the left, middle and right views.")
    kinds = [describe_image(image.shape, image.dtype) for image in images]
    # Halved or corrected side views are often saved as floats, so only whole types must agree.
    whole_types = {image.dtype for image in images if image.dtype.kind != "f"}
    if len({image.shape for image in images}) > 1 or len(whole_types) > 1:
        listed = ", ".join(
            f"{path.name} is {kind}" for path, kind in zip(paths, kinds, strict=True)
        )
        raise InputError(
            f"The views differ in size or type: {listed}.", "Give three images of one shot."
        )
    levels = {"bayer": bayer, "black_dn": black_dn, "white_dn": white_dn}
    options = ReadOptions().changed(**levels, undo_srgb=undo_srgb, linear=linear)
    middle_first = [stored[MIDDLE], stored[0], stored[2]]  # the first one's type implies the white
    frames = LinearFrames(middle_first, options, paths[MIDDLE], turn=False)
    names = {"source": paths[MIDDLE].name, "frame_names": tuple(path.name for path in paths)}
    converted = tuple(map(frames.convert, images, (1, 0, 2)))
    return Views(converted, frames.info.model_copy(update=names))


def read_disparity(path: Path) -> np.ndarray:
    """(H, W) pixels, from an .npy, a PFM or a float TIFF."""
    disparity = np.squeeze(read_image(path))
    if disparity.ndim != 2 or (disparity.dtype.kind != "f" and path.suffix.lower() != ".npy"):
        raise InputError(
            f"{path} holds {disparity.dtype} values of shape {disparity.shape}.",
            "Give disparity as one plane of floats, in pixels: whole numbers are often scaled.",
        )
    return disparity.astype(np.float32)
