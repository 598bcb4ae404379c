"""The maps as pictures, each with what its legend must say."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from ..core.maps import Maps
from .colours import (
    bright_level,
    colourise,
    colourise_aolp,
    grey_world_gains,
    thin,
    to_display,
)
from .polarization import dolp_and_aolp, sum_channels, through_analyzer

LAYER_TITLES = {
    "rgb": "RGB, polarizer off",
    "s0": "S0, total intensity",
    "s1": "S1, 0° minus 90°",
    "s2": "S2, 45° minus 135°",
    "dolp": "DoLP, degree of polarization",
    "aolp": "AoLP, angle of polarization",
    "residual": "Residual of the fit",
    "mask": "Mask of valid pixels",
    "polarizer": "Virtual polarizer",
    "unpolarized": "Glare removed",
}
MAP_LAYERS = ("s0", "s1", "s2", "dolp", "aolp", "residual", "mask")
INVALID_GREY = 70
VALID_GREY = 220


@dataclass(frozen=True)
class Scale:
    """A legend: a colour bar from `low` to `high`, the AoLP wheel, or the mask's two colours."""

    kind: Literal["bar", "wheel", "mask"]
    label: str
    low: float = 0.0
    high: float = 1.0
    table: str = "gray"


@dataclass(frozen=True)
class Layer:
    """`image` is (H, W, 3) uint8 to look at; `values` is (H, W[, C]) to measure."""

    name: str
    title: str
    image: np.ndarray
    values: np.ndarray
    scale: Scale | None = None


def shrunk(maps: Maps, side_px: int) -> Maps:
    """The maps at no more than `side_px`, from averaged Stokes values rather than angles."""
    height, width = maps.dolp.shape
    factor = -(-max(height, width) // side_px)
    if factor == 1:
        return maps
    size = (max(width // factor, 1), max(height // factor, 1))

    def average(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, size, interpolation=cv2.INTER_AREA)

    stokes = np.stack([average(plane).reshape(size[1], size[0], -1) for plane in maps.stokes])
    valid = average(maps.valid * np.uint8(255)) == 255
    return Maps(
        stokes, *dolp_and_aolp(sum_channels(stokes)), valid, average(maps.residual), maps.info
    )


def display_white(maps: Maps) -> np.ndarray:
    """The S0 of each channel that shows as white. Raw mosaics get a grey-world balance."""
    s0 = thin(maps.stokes[0])
    gains = grey_world_gains(s0) if maps.info.bayer else np.ones(s0.shape[-1], np.float32)
    return bright_level(s0 * gains) / gains


def rgb_layer(colour_dn: np.ndarray) -> Layer:
    """The polarizer-off frame, from its (H, W, 3) counts above black."""
    gains = grey_world_gains(colour_dn)
    image = to_display(colour_dn, bright_level(thin(colour_dn) * gains) / gains)
    return Layer("rgb", LAYER_TITLES["rgb"], image, colour_dn)


def map_layer(
    maps: Maps, name: str, polarizer_deg: float = 0.0, scaled_like: Maps | None = None
) -> Layer:
    """One of `LAYER_TITLES` but `rgb`. Invalid pixels are grey, or in AoLP black."""
    title, like = LAYER_TITLES[name], scaled_like or maps
    if name == "s0":
        return Layer(name, title, to_display(maps.stokes[0], display_white(like)), maps.stokes[0])
    if name == "polarizer":  # shown twice as bright, so that unpolarized things look as in S0
        values = through_analyzer(maps.stokes, polarizer_deg)
        image = to_display(values, display_white(like) / 2)
        return Layer(name, f"{title} at {polarizer_deg:g}°", image, values)
    if name == "unpolarized":
        s0, s1, s2 = maps.stokes
        values = np.maximum(s0 - np.sqrt(s1 * s1 + s2 * s2), 0)
        return Layer(name, title, to_display(values, display_white(like)), values)
    if name in ("s1", "s2"):
        values = maps.stokes[int(name[1])]
        mean = sum_channels(values) / values.shape[-1]
        limit = bright_level(np.abs(thin(like.stokes[int(name[1])]).mean(-1)))
        scale = Scale("bar", "counts", -limit, limit, "RdBu_r")
        return Layer(name, title, colourise(mean, -limit, limit, scale.table), values, scale)
    if name == "aolp":
        image = colourise_aolp(maps.aolp, maps.dolp * maps.valid)
        scale = Scale("wheel", "degrees", 0, 180, "aolp")
        return Layer(name, title, image, np.degrees(maps.aolp), scale)
    if name == "mask":
        image = np.repeat(maps.valid[..., None] * np.uint8(VALID_GREY), 3, -1)
        return Layer(name, title, image, maps.valid, Scale("mask", ""))
    values, label, table = {
        "dolp": (maps.dolp, "DoLP", "viridis"),
        "residual": (maps.residual, "RMS / mean", "magma"),
    }[name]
    highest = bright_level(thin(getattr(like, name)) * thin(like.valid))
    high = next((top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if top >= highest), 1.0)
    image = colourise(values, 0, high, table)
    np.copyto(image, np.uint8(INVALID_GREY), where=~maps.valid[..., None])
    return Layer(name, title, image, values, Scale("bar", label, 0, high, table))
