"""A stored raw frame as a layer."""

from dataclasses import replace

import numpy as np

from ...core.bayer import split_cells
from ...core.frames import clip_level_dn
from ...core.maps import Maps
from ..demosaic import demosaic
from .colours import ColourRange
from .layers import Layer, display_white, light_layer, not_below

FRAME = "frame"


def frame_layer(
    pixels: np.ndarray,
    title: str,
    maps: Maps,
    stride: int = 1,
    limits: ColourRange | None = None,
    white: np.ndarray | None = None,
) -> Layer:
    """A raw frame of `maps`, or a part of one that starts on a Bayer cell; clipping is invalid.

    All frames share one scale, so that a change of brightness shows. One of another exposure
    or balance needs its own `white`. A `stride` thins the pixels.
    """
    info = maps.info
    clip_dn = clip_level_dn(info.white_dn or np.inf)
    if info.bayer and stride > 1:
        light = split_cells(pixels, info.bayer, -(-stride // 2))
        invalid = not_below(light, clip_dn)
    elif info.bayer:
        light, invalid = demosaic(pixels, info.bayer), not_below(pixels[..., None], clip_dn)
    else:
        light = np.atleast_3d(pixels[::stride, ::stride]).astype(np.float32)
        invalid = not_below(light, clip_dn)
    light -= info.black_dn
    if white is None:  # no frame is brighter than S0, or than the sensor's white
        of_s0 = display_white(maps)
        white = of_s0 * min((clip_dn - info.black_dn) / float(of_s0[len(of_s0) // 2]), 1)
    return replace(light_layer(FRAME, title, light, white, limits), invalid=invalid)
