"""Turning images as their EXIF orientation says, with their Bayer pattern."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from ...core.bayer import BayerPattern
from .readers.contents import StoredImage
from .series import thumbnail

TURNS = {
    2: "mirrored left to right",
    3: "turned by 180°",
    4: "mirrored top to bottom",
    5: "transposed",
    6: "turned 90° clockwise",
    7: "transposed and turned by 180°",
    8: "turned 90° anticlockwise",
}


def upright(image: np.ndarray, orientation: int) -> np.ndarray:
    """A view of the image as it is meant to be shown."""
    image = image.swapaxes(0, 1) if orientation > 4 else image
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return image[::down, ::across]


def upright_pattern(pattern: BayerPattern, shape: Sequence[int], orientation: int) -> BayerPattern:
    """The pattern that a stored mosaic of this shape has once it is upright."""
    letters = np.tile(np.reshape(list(pattern), (2, 2)), (2, 2))
    small = letters[: 2 + shape[0] % 2, : 2 + shape[1] % 2]
    return cast(BayerPattern, "".join(upright(small, orientation)[:2, :2].flat))


def orientations_of(images: Sequence[StoredImage]) -> list[int]:
    """Each image's stated orientation, unless it lines up better as the others are turned.

    A camera that looks straight down states a different one at random, without having moved.
    """
    stated = [image.stated.orientation for image in images]
    [(usual, count)] = Counter(stated).most_common(1)
    if count == len(images):
        return stated
    reference = upright(images[stated.index(usual)].read(), usual)
    edges = _edges(reference)

    def best(image: StoredImage) -> int:
        stored = image.read()

        def likeness(orientation: int) -> float:
            turned = upright(stored, orientation)
            return (_edges(turned) * edges).sum() if turned.shape == reference.shape else -np.inf

        return max((image.stated.orientation, usual), key=likeness)

    return [usual if image.stated.orientation == usual else best(image) for image in images]


def _edges(image: np.ndarray) -> np.ndarray:
    """Their strength alone, since polarization can reverse a contrast."""
    strength = np.abs(cv2.Laplacian(thumbnail(image, 128), -1))
    return strength - strength.mean()
