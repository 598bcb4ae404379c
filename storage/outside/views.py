"""The rig's three views, or a disparity map, from another program's files."""

from pathlib import Path

import numpy as np

from ...core.bayer import parse_bayer
from ...core.errors import InputError
from ...core.rig import MIDDLE, Views
from ...core.stack import StackInfo
from ..files import PathLike
from .sources import read_image
from .stack import describe_image, interpreted, linearized


def read_views(
    left: PathLike,
    middle: PathLike,
    right: PathLike,
    *,
    bayer: str | None = None,
    black_dn: float = 0.0,
    white_dn: float | None = None,
    undo_srgb: bool = False,
) -> Views:
    """Read the rig's views from three image files of one size, (H, W) or (H, W, 3).

    `black_dn` and `white_dn` are in the files' own counts. `undo_srgb` makes sRGB images linear.
    """
    paths = [Path(path) for path in (left, middle, right)]
    images = [read_image(path) for path in paths]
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
    stated = {"black_dn": black_dn, "white_dn": white_dn, "srgb_undone": undo_srgb}
    stated |= {"bayer": parse_bayer(bayer) if bayer else None, "source": paths[MIDDLE].name}
    info = StackInfo.checked(stated | {"frame_names": [p.name for p in paths]}, "The options")
    info = interpreted(info, images[MIDDLE], paths, paths[MIDDLE])
    return Views(tuple(map(linearized, images, [info] * 3, paths)), info)


def read_disparity(path: Path) -> np.ndarray:
    """(H, W) pixels, from an .npy, a PFM or a float TIFF."""
    disparity = np.squeeze(read_image(path))
    if disparity.ndim != 2 or (disparity.dtype.kind != "f" and path.suffix.lower() != ".npy"):
        raise InputError(
            f"{path} holds {disparity.dtype} values of shape {disparity.shape}.",
            "Give disparity as one plane of floats, in pixels: whole numbers are often scaled.",
        )
    return disparity.astype(np.float32)
