"""Which axes of an array hold the angles, the image and its colours, and its frames by them."""

import functools
import math
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from .readers.contents import StoredArray, StoredImage, require_sane_count, require_sane_size

BLOCK_BYTES = 256 * 2**20
LEAST_SIDE_PX = 8
"""Beside larger ones, an array with a shorter side is a matrix or a table, and no image."""

# N counts the angles, Y and X are the image, S is its colours, and C counts scenes or channels.
_USUAL_ORDERS = ("NYX", "YXN", "NYXS", "YXSN", "NSYX", "YXNS")
_SCENE_ORDERS = ("CNYX", "NCYX", "CYXN", "YXNC", "YXCN", "CNYXS", "YXSNC", "CNSYX")
_ORDERS_ON_REQUEST = ("YNX", "SNYX", "YNXS")


def _kept_axes(shape: Sequence[int]) -> list[int]:
    """Axes of length one do not count, as long as three are left."""
    single = [axis for axis, size in enumerate(shape) if size == 1][::-1][: max(len(shape) - 3, 0)]
    return [axis for axis in range(len(shape)) if axis not in single]


def axis_orders(
    shape: Sequence[int], counts: Collection[int], angle_axis: int | None = None
) -> dict[int, dict[str, int]]:
    """For each axis that could hold one of these `counts` of angles: what every axis then holds.

    With no count to go by, the image is taken to lie on the two longest axes if it can.
    """
    axes = _kept_axes(shape)
    longest = sorted(shape)[-2:]
    for orders in (_USUAL_ORDERS, _SCENE_ORDERS, _ORDERS_ON_REQUEST * (angle_axis is not None)):
        found: dict[int, dict[str, int]] = {}
        for order in (order for order in orders if len(order) == len(axes) and 0 not in shape):
            at = dict(zip(order, axes, strict=True))
            sizes = {letter: shape[axis] for letter, axis in at.items()}
            is_longest = sorted([sizes["Y"], sizes["X"]]) == longest
            if angle_axis is not None:
                holds_angles = angle_axis in (at["N"], at["N"] - len(shape))
            elif counts:
                holds_angles = sizes["N"] in counts
            else:
                holds_angles = sizes["N"] >= 3 and (is_longest or order[0] == "N")
            if holds_angles and sizes.get("S", 3) == 3 and (is_longest or "C" not in order):
                found.setdefault(at["N"], at)
        if not counts and len(found) > 1:
            plain = {n: at for n, at in found.items() if shape[n] < min(longest)}
            found = plain or found
        if found:
            return found
    return {}


def frames_of(
    path: Path, array: StoredArray, at: dict[str, int], scene: int = 0
) -> list[StoredImage]:
    """The array's frames, given the axis `at` which each letter of its order lies."""
    count, image_axes = array.shape[at["N"]], [at[letter] for letter in "YXS" if letter in at]
    frame_shape = [array.shape[axis] for axis in image_axes]
    require_sane_count(path, count)
    require_sane_size(path, frame_shape)
    # A frame along a late axis lies scattered over the whole file, so many are read in one pass.
    step = max(BLOCK_BYTES // (4 * math.prod(frame_shape)), 1) if at["N"] > at["Y"] else 1

    @functools.lru_cache(step > 1)
    def block(first: int) -> np.ndarray:
        part = [slice(None)] * len(array.shape)
        part[at["N"]] = slice(first, first + step)
        if "C" in at:
            part[at["C"]] = slice(scene, scene + 1)
        axes = [at["N"], *image_axes]
        values = np.moveaxis(array.take(tuple(part)), axes, range(len(axes)))
        return np.ascontiguousarray(values).reshape(-1, *frame_shape)

    def read(index: int) -> np.ndarray:
        return block(index - index % step)[index % step]

    return [
        StoredImage(f"frame {index}", functools.partial(read, index), array.stated)
        for index in range(count)
    ]


def _image_sides(shape: Sequence[int]) -> list[int]:
    """The height and the width, if the shape is that of one grey or colour image."""
    sides = [size for size in shape if size != 1]
    if len(sides) == 3 and 3 in (sides[0], sides[2]):
        return sides[:2] if sides[2] == 3 else sides[1:]
    return sides if len(sides) == 2 and 0 not in sides else []


def images_among(arrays: Sequence[StoredArray]) -> list[StoredArray]:
    images = [array for array in arrays if _image_sides(array.shape)]
    large = [array for array in images if min(_image_sides(array.shape)) >= LEAST_SIDE_PX]
    return large or images


def image_of(path: Path, array: StoredArray) -> StoredImage:
    require_sane_size(path, array.shape)

    def read() -> np.ndarray:
        image = array.whole().squeeze()
        return np.moveaxis(image, 0, -1) if image.ndim == 3 and image.shape[2] != 3 else image

    return StoredImage(array.name or path.name, read, array.stated)
