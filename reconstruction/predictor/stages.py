"""What the predictor's stages are given, and how their tiles are joined. Training shares it.

Stage I sees squares of the picture at a small working size. Stage II sees every pixel.
"""

import math
from collections.abc import Callable, Iterable
from itertools import product

import cv2
import numpy as np

from ...core.errors import InputError
from ..display.colours import subsample
from ..polarization import dolp_and_aolp

INPUTS_VERSION = 1
MEAN_LIGHT = 0.2
LIGHT_FLOOR = 0.005
"""Added to light before its logarithm, so that the noise of black is not stretched."""
MAX_ASPECT = 20
REFINER_REACH_PX = 8
REFINER_TILE_PX = 512
Area = tuple[slice, slice]


def gains_of(colour: np.ndarray) -> np.ndarray:
    """(3,) factors that make linear (H, W, 3) light a mid grey on average.

    So neither the exposure nor the white balance of a picture changes its prediction.
    """
    means = subsample(colour, 512).mean((0, 1), np.float64)
    if not means.max() > 0:
        raise InputError("The picture is black.", "Give one that shows something.")
    return (MEAN_LIGHT / np.maximum(means, means.max() / 100)).astype(np.float32)


def resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    method = cv2.INTER_AREA if shape[0] < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def working_light(colour: np.ndarray, gains: np.ndarray, short_side_px: int) -> np.ndarray:
    """The balanced picture at Stage I's working size."""
    height, width = colour.shape[:2]
    if max(height, width) > MAX_ASPECT * min(height, width):
        raise InputError(
            f"The picture of {width} × {height} px is over {MAX_ASPECT} times as long as wide.",
            "Cut it into pieces.",
        )
    shape = tuple(round(side * short_side_px / min(height, width)) for side in (height, width))
    return np.maximum(resized(colour, shape) * gains, 0)


def squares_of(shape: tuple[int, ...], side_px: int) -> list[Area]:
    """Squares that cover an image, and overlap by half or more.

    >>> [columns.start for _, columns in squares_of((100, 180), 100)]
    [0, 40, 80]
    """
    tops, lefts = (
        np.linspace(0, size - side_px, math.ceil(2 * size / side_px) - 1, dtype=int).tolist()
        for size in shape[:2]
    )
    return [np.s_[y : y + side_px, x : x + side_px] for y, x in product(tops, lefts)]


def coarse_planes(light: np.ndarray, predicted: Iterable[np.ndarray], side_px: int) -> np.ndarray:
    """Stage I's (3, side, side) results for `squares_of` the working light, as one image.

    It is (h, w, 4): DoLP, a vector at twice the AoLP, and the light that this DoLP belongs to.
    A square's weight fades to nothing at its border, so that none shows.
    """
    fade = np.sin(np.pi * (np.arange(side_px, dtype=np.float32) + 0.5) / side_px) ** 2
    weight = np.outer(fade, fade)[..., None]
    sums = np.zeros((*light.shape[:2], 4), np.float32)
    for square, values in zip(squares_of(light.shape, side_px), predicted, strict=True):
        sums[square] += np.dstack([np.moveaxis(values, 0, -1) * weight, weight])
    return np.dstack([sums[..., :3] / sums[..., 3:], cv2.GaussianBlur(light.mean(-1), (0, 0), 1.5)])


def refiner_planes(
    colour: np.ndarray, gains: np.ndarray, coarse: np.ndarray, area: Area
) -> np.ndarray:
    """(h, w, 7) for an area of the picture: the coarse planes, enlarged, and the balanced light."""
    for axis, part in enumerate(area):
        size, last = colour.shape[axis], coarse.shape[axis] - 1
        places = ((np.arange(*part.indices(size)) + 0.5) * (last + 1) / size - 0.5).clip(0, last)
        below = places.astype(int)
        share = np.expand_dims((places - below).astype(np.float32), (1 - axis, 2))
        low, high = (coarse.take(index, axis, mode="clip") for index in (below, below + 1))
        coarse = low + share * (high - low)
    return np.dstack([coarse, np.maximum(colour[area] * gains, 0)])


def full_size(
    colour: np.ndarray,
    gains: np.ndarray,
    coarse: np.ndarray,
    refine: Callable[[np.ndarray], np.ndarray] | None,
    tile_px: int = REFINER_TILE_PX,
) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) DoLP and AoLP. `refine` is Stage II, from (1, h, w, 7) planes to (1, h, w) DoLP."""
    height, width = colour.shape[:2]
    dolp, aolp = np.empty((2, height, width), np.float32)
    for top, left in product(range(0, height, tile_px), range(0, width, tile_px)):
        y0, x0 = max(top - REFINER_REACH_PX, 0), max(left - REFINER_REACH_PX, 0)
        end = tile_px + REFINER_REACH_PX
        planes = refiner_planes(colour, gains, coarse, np.s_[y0 : top + end, x0 : left + end])
        degree = refine(planes[None])[0] if refine else planes[..., 0]
        tile = np.s_[top : top + tile_px, left : left + tile_px]
        core = np.s_[top - y0 : top - y0 + tile_px, left - x0 : left - x0 + tile_px]
        dolp[tile] = degree[core].clip(0, 1)
        aolp[tile] = dolp_and_aolp(np.moveaxis(planes[core][..., :3], -1, 0))[1]
    return dolp, aolp
