"""The maps as pictures, each with what its legend must say."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from ...core.frames import dark_level_dn
from ...core.maps import PLANE_NAMES, Maps
from ..analysis.shape import CUE_NAMES, USUAL_REFRACTIVE_INDEX, shape_cue
from ..polarization import dolp_and_aolp, sum_channels, through_analyzer
from . import colours
from .colours import bright_level, colourise, subsample, to_display

LAYER_TITLES = {
    "rgb": "RGB, polarizer off",
    "s0": "S0, total intensity",
    "s1": "S1, 0° minus 90°",
    "s2": "S2, 45° minus 135°",
    "dolp": "DoLP, degree of polarization",
    "aolp": "AoLP, angle of polarization",
    "residual": "Residual of the fit",
    "dolp_error": "Error of DoLP",
    "aolp_error": "Error of AoLP",
    "stokes_error": "Error of S1 and S2",
    "dolp_unbiased": "DoLP without noise bias",
    "depth": "Depth",
    "disparity": "Disparity",
    "normals": "Normals",
    "confidence": "Confidence",
    "mask": "Mask of valid pixels",
    "polarizer": "Virtual polarizer",
    "unpolarized": "Glare removed",
    "azimuth_diffuse": "Azimuth if diffuse, or 180° more",
    "zenith_diffuse": "Zenith if diffuse",
    "azimuth_specular": "Azimuth if specular, or 180° more",
    "zenith_specular_low": "Zenith if specular and below Brewster",
    "zenith_specular_high": "Zenith if specular and above Brewster",
}
_OPTIONAL_LAYERS = set(LAYER_TITLES) & set(PLANE_NAMES)
_DERIVED_LAYERS = ("stokes_error", "dolp_unbiased", "polarizer", "unpolarized", *CUE_NAMES)
_FROM_ZERO = {
    "dolp": ("DoLP", "viridis"),
    "dolp_unbiased": ("DoLP", "viridis"),
    "residual": ("RMS / mean", "magma"),
    "dolp_error": ("standard error", "magma"),
}
_SCALE_TOPS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
AOLP_ERROR_TOP_DEG = 10
INVALID_GREY = 70
VALID_GREY = 220


@dataclass(frozen=True)
class Scale:
    """A legend: a colour bar from `low` to `high`, the AoLP wheel, a mask's, or a ball."""

    kind: Literal["bar", "wheel", "mask", "normals"]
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


def layer_names(maps: Maps, derived: bool = True) -> list[str]:
    """The layers that these maps have; `derived` ones are only other views of them."""
    absent = {"rgb", *(_OPTIONAL_LAYERS - set(maps.planes)), *(() if derived else _DERIVED_LAYERS)}
    return [name for name in LAYER_TITLES if name not in absent]


def downscale(maps: Maps, side_px: int) -> Maps:
    """The maps at no more than `side_px`, from averaged Stokes values rather than angles.

    Errors are averaged too: they stay those of the single pixels.
    """
    height, width = maps.dolp.shape
    factor = -(-max(height, width) // side_px)
    if factor == 1:
        return maps
    size = (max(width // factor, 1), max(height // factor, 1))

    def average(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, size, interpolation=cv2.INTER_AREA)

    stokes = np.stack([average(plane).reshape(size[1], size[0], -1) for plane in maps.stokes])
    dolp, aolp = dolp_and_aolp(sum_channels(stokes))
    made = {"dolp": dolp, "aolp": aolp, "valid": average(maps.valid * np.uint8(255)) == 255}
    others = {name: average(plane) for name, plane in maps.planes.items() if name not in made}
    return replace(maps, stokes=stokes, **made, **others)


def display_white(maps: Maps) -> np.ndarray:
    """The S0 of each channel that shows as white. Raw mosaics get a grey-world balance."""
    s0 = subsample(maps.stokes[0])
    gains = colours.grey_world_gains(s0) if maps.info.bayer else np.ones(s0.shape[-1], np.float32)
    return bright_level(s0 * gains) / gains


def rgb_layer(colour_dn: np.ndarray) -> Layer:
    """The polarizer-off frame, from its (H, W, 3) counts above black."""
    gains = colours.grey_world_gains(colour_dn)
    image = to_display(colour_dn, bright_level(subsample(colour_dn) * gains) / gains)
    return Layer("rgb", LAYER_TITLES["rgb"], image, colour_dn)


def map_layer(
    maps: Maps,
    name: str,
    polarizer_deg: float = 0.0,
    scaled_like: Maps | None = None,
    refractive_index: float = USUAL_REFRACTIVE_INDEX,
) -> Layer:
    """Draw any layer of `LAYER_TITLES` but `rgb`, on the colour scale of `scaled_like`.

    A sweep's invalid pixels are grey, or in AoLP black. The rig's hold estimates, which are shown.
    """
    title, like = LAYER_TITLES[name], scaled_like or maps
    shown = maps.valid if maps.info.method in ("", "prior") else _lit(maps)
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
        limit = bright_level(np.abs(subsample(like.stokes[int(name[1])]).mean(-1)))
        scale = Scale("bar", "counts", -limit, limit, "RdBu_r")
        return Layer(name, title, colourise(mean, -limit, limit, scale.table), values, scale)
    if name == "aolp":
        image = colours.colourise_aolp(maps.aolp, maps.dolp * shown)
        scale = Scale("wheel", "degrees", 0, 180, "aolp")
        return Layer(name, title, image, np.degrees(maps.aolp), scale)
    if name == "mask":
        image = np.repeat(maps.valid[..., None] * np.uint8(VALID_GREY), 3, -1)
        return Layer(name, title, image, maps.valid, Scale("mask", ""))
    if name in CUE_NAMES:
        return _shape_layer(maps, name, refractive_index)
    values, usual = maps.planes[name], subsample(like.planes[name])
    if name == "normals":
        return Layer(name, title, colours.colourise_normals(values), values, Scale("normals", ""))
    if name in ("depth", "disparity"):
        usual = usual[subsample(like.valid)] if subsample(like.valid).any() else usual
        low, high = np.percentile(usual, (1, 99)).tolist()
        low, high = (low, min(high, 8 * low)) if name == "depth" else (low, high)
        label, table = ("metres", "turbo_r") if name == "depth" else ("pixels", "turbo")
        scale = Scale("bar", label, low, max(high, 1.01 * low), table)
    elif name == "confidence":
        scale = Scale("bar", "confidence", 0, 1, "cividis")
    elif name == "aolp_error":
        values, scale = np.degrees(values), Scale("bar", "degrees", 0, AOLP_ERROR_TOP_DEG, "magma")
    elif name == "stokes_error":
        values = sum_channels(values[..., 1:]) / 2
        scale = Scale(
            "bar", "counts", 0, bright_level(usual[..., 1] * subsample(like.valid)), "magma"
        )
    else:
        usual = subsample(like.dolp) if name == "dolp_unbiased" else usual  # to compare the two
        highest = bright_level(usual * subsample(like.valid))
        high = next((top for top in _SCALE_TOPS if top >= highest), 1.0)
        label, table = _FROM_ZERO[name]
        scale = Scale("bar", label, 0, high, table)
    image = colourise(values, scale.low, scale.high, scale.table)
    if name not in ("depth", "disparity", "confidence"):
        _grey_out(image, ~shown)
    return Layer(name, title, image, values, scale)


def _shape_layer(maps: Maps, name: str, refractive_index: float) -> Layer:
    cue = shape_cue(maps, name, refractive_index)
    values, title, known = np.degrees(cue), LAYER_TITLES[name], ~np.isnan(cue)
    if name.startswith("azimuth"):
        image = colours.colourise_aolp(np.nan_to_num(cue), maps.dolp * known)
        return Layer(name, title, image, values, Scale("wheel", "degrees", 0, 180, "aolp"))
    brewster_deg = round(math.degrees(math.atan(refractive_index)))
    spans = {"zenith_specular_low": (0, brewster_deg), "zenith_specular_high": (brewster_deg, 90)}
    scale = Scale("bar", "degrees", *spans.get(name, (0, 90)), "plasma")
    image = colourise(np.nan_to_num(values), scale.low, scale.high, scale.table)
    _grey_out(image, ~known)
    return Layer(name, f"{title}, n = {refractive_index:g}", image, values, scale)


def _grey_out(image: np.ndarray, where: np.ndarray) -> None:
    cv2.copyTo(np.full(image.shape, INVALID_GREY, np.uint8), where.view(np.uint8), image)


def _lit(maps: Maps) -> np.ndarray:
    level_dn = dark_level_dn(maps.info.black_dn, maps.info.white_dn or 0) * maps.stokes.shape[-1]
    return sum_channels(maps.stokes[0]) >= level_dn / maps.info.bracket_ratio
