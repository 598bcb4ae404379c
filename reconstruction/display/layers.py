"""The maps as pictures, each with what its legend must say."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from ...core.maps import PLANE_NAMES, Maps
from ..analysis.shape import CUE_NAMES, USUAL_REFRACTIVE_INDEX, shape_cue
from ..binning import shrunk
from ..polarization import dolp_and_aolp, sum_channels, through_analyzer
from . import colours
from .colours import ColourRange, bright_level, colourise, subsample, to_display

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
    "fused_normals": "Normals by stereo and polarization",
    "normals": "Normals by stereo alone",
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
VALID_GREY = 220
DIM_NOTE = "dim = low DoLP"
COUNTS = "counts"
LAYERS_IN_COUNTS = ("frame", "rgb", "s0", "s1", "s2", "stokes_error", "polarizer", "unpolarized")


@dataclass(frozen=True)
class Scale:
    """A legend: a colour bar from `low` to `high`, the AoLP wheel, a mask's, or a ball."""

    kind: Literal["bar", "wheel", "mask", "normals"]
    label: str
    low: float = 0.0
    high: float = 1.0
    table: str = "gray"
    dimming: ColourRange = colours.USUAL_DIMMING
    """The DoLP at which a wheel's colours are black, and that at which they are full."""
    note: str = ""

    @property
    def limits(self) -> ColourRange | None:
        """What a user can adjust: a bar's ends, or a wheel's dimming."""
        return {"bar": (self.low, self.high), "wheel": self.dimming}.get(self.kind)

    def within(self, limits: ColourRange | None) -> "Scale":
        if limits is None:
            return self
        if self.kind == "wheel":
            return replace(self, dimming=limits)
        return replace(self, low=limits[0], high=limits[1])


@dataclass(frozen=True)
class Layer:
    """`image` is (H, W, 3) uint8 to look at; `values` is (H, W[, C]) to measure."""

    name: str
    title: str
    image: np.ndarray
    values: np.ndarray
    scale: Scale | None = None
    invalid: np.ndarray | None = None
    """(H, W) bool: where `see_through` and `with_checks` hide the image."""
    levels: np.ndarray | None = None
    """(H, W): the quantity that the scale's limits apply to."""
    strokes: np.ndarray | None = None
    """What `aolp_strokes` gives, for a saved picture."""

    def see_through(self) -> np.ndarray:
        """The image for a screen: RGBA, clear at the invalid pixels, if there are any."""
        if self.invalid is None or not self.invalid.any():
            return self.image
        image = cv2.cvtColor(self.image, cv2.COLOR_RGB2RGBA)
        return cv2.copyTo(image, (~self.invalid).view(np.uint8))

    def with_checks(self, size: tuple[int, int]) -> np.ndarray:
        """The image at this width and height, with checks at the invalid pixels."""
        method = cv2.INTER_AREA if size[0] < self.image.shape[1] else cv2.INTER_NEAREST
        image = cv2.resize(self.image, size, interpolation=method)
        if self.invalid is None or not self.invalid.any():
            return image
        share = cv2.resize(self.invalid.astype(np.float32), size, interpolation=method)
        return cv2.blendLinear(colours.checks(image.shape), image, share, 1 - share)


def layer_names(maps: Maps, derived: bool = True) -> list[str]:
    """The layers that these maps have; `derived` ones are only other views of them."""
    absent = {"rgb", *(_OPTIONAL_LAYERS - set(maps.planes)), *(() if derived else _DERIVED_LAYERS)}
    return [name for name in LAYER_TITLES if name not in absent]


def best_normals(maps: Maps) -> str:
    """The name of a shot's most accurate normals. Older maps have only stereo's."""
    return "normals" if maps.fused_normals is None else "fused_normals"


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
        return shrunk(values, size)

    stokes = np.empty((3, size[1], size[0], maps.stokes.shape[3]), maps.stokes.dtype)
    for plane, small in zip(maps.stokes, stokes, strict=True):
        small[:] = average(plane).reshape(small.shape)
    dolp, aolp = dolp_and_aolp(sum_channels(stokes))
    made = {"dolp": dolp, "aolp": aolp, "valid": average(maps.valid * np.uint8(255)) == 255}
    others = {name: average(plane) for name, plane in maps.planes.items() if name not in made}
    return replace(maps, stokes=stokes, **made, **others)


def crop(maps: Maps, window: tuple[slice, slice]) -> Maps:
    """A part of the maps, which shares their memory."""
    planes = {name: plane[window] for name, plane in maps.planes.items()}
    return replace(maps, stokes=maps.stokes[:, window[0], window[1]], **planes)


def display_white(maps: Maps) -> np.ndarray:
    """The S0 of each channel that shows as white. Raw mosaics get a grey-world balance."""
    return white_of(maps.stokes[0], is_raw=bool(maps.info.bayer))


def white_of(light: np.ndarray, is_raw: bool = True) -> np.ndarray:
    """The level of each channel of (H, W, C) light that shows as white."""
    light = subsample(light)
    gains = colours.grey_world_gains(light) if is_raw else np.ones(light.shape[-1], np.float32)
    return bright_level(light * gains) / gains


def light_layer(
    name: str, title: str, light: np.ndarray, white: np.ndarray, limits: ColourRange | None
) -> Layer:
    """(H, W, C) counts above black as a photograph. Its scale is in the counts of green."""
    green = len(white) // 2
    scale = Scale("bar", COUNTS, 0, float(white[green]), "srgb").within(limits)
    gains = (white[green] / white).astype(np.float32)
    if scale.low:
        image = to_display(light * gains, scale.high - scale.low, scale.low)
    else:
        image = to_display(light, scale.high / gains)
    return Layer(name, title, image, light, scale, levels=light[..., green])


def rgb_layer(
    colour_dn: np.ndarray,
    clip_dn: float | None = None,
    limits: ColourRange | None = None,
    scaled_like: np.ndarray | None = None,
) -> Layer:
    """The polarizer-off frame, from (H, W, 3) counts above black. It is invalid from `clip_dn`."""
    white = white_of(colour_dn if scaled_like is None else scaled_like)
    layer = light_layer("rgb", LAYER_TITLES["rgb"], colour_dn, white, limits)
    return layer if clip_dn is None else replace(layer, invalid=not_below(colour_dn, clip_dn))


def not_below(light: np.ndarray, level_dn: float) -> np.ndarray:
    """(H, W) bool: where a channel of (H, W, C) light reaches the level, or is NaN."""
    return ~np.logical_and.reduce([plane < level_dn for plane in np.moveaxis(light, -1, 0)])


def map_layer(
    maps: Maps,
    name: str,
    polarizer_deg: float = 0.0,
    scaled_like: Maps | None = None,
    refractive_index: float = USUAL_REFRACTIVE_INDEX,
    limits: ColourRange | None = None,
) -> Layer:
    """Draw any layer of `LAYER_TITLES` but `rgb`, within `limits` or as for `scaled_like`."""
    if name in CUE_NAMES:
        return _shape_layer(maps, name, refractive_index, limits)
    title, like = LAYER_TITLES[name], scaled_like or maps
    if name == "s0":
        layer = light_layer(name, title, maps.stokes[0], display_white(like), limits)
    elif name == "polarizer":  # shown twice as bright, so that unpolarized things look as in S0
        light = through_analyzer(maps.stokes, polarizer_deg)
        title = f"{title} at {polarizer_deg:g}°"
        layer = light_layer(name, title, light, display_white(like) / 2, limits)
    elif name == "unpolarized":
        s0, s1, s2 = maps.stokes
        light = np.maximum(s0 - np.sqrt(s1 * s1 + s2 * s2), 0)
        layer = light_layer(name, title, light, display_white(like), limits)
    elif name == "aolp":
        layer = _wheel_layer(name, maps.aolp, maps.dolp, limits)
    elif name == "mask":
        image = np.repeat(maps.valid[..., None] * np.uint8(VALID_GREY), 3, -1)
        layer = Layer(name, title, image, maps.valid, Scale("mask", ""))
    elif name in ("normals", "fused_normals"):
        normals = maps.planes[name].astype(np.float32, copy=False)
        image = colours.colourise_normals(normals)
        layer = Layer(name, title, image, normals, Scale("normals", ""))
    else:
        layer = bar_layer(name, title, _values(maps, name), _usual_scale(like, name).within(limits))
    return replace(layer, invalid=~maps.valid)


def channel_mean(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 2 else sum_channels(values) / values.shape[-1]


def bar_layer(name: str, title: str, values: np.ndarray, scale: Scale) -> Layer:
    """(H, W) values, or the mean of (H, W, C) ones, in the colours of a bar."""
    levels = channel_mean(values)
    image = colourise(levels, scale.low, scale.high, scale.table)
    return Layer(name, title, image, values, scale, levels=levels)


def _values(maps: Maps, name: str) -> np.ndarray:
    if name in ("s1", "s2"):
        return maps.stokes[int(name[1])]
    plane = maps.planes[name]
    if name == "stokes_error":
        return channel_mean(plane[..., 1:])
    return np.degrees(plane) if name == "aolp_error" else plane


def _usual_scale(maps: Maps, name: str) -> Scale:
    if name in ("s1", "s2"):
        limit = bright_level(np.abs(subsample(maps.stokes[int(name[1])]).mean(-1)))
        return Scale("bar", COUNTS, -limit, limit, "RdBu_r")
    if name == "confidence":
        return Scale("bar", "confidence", 0, 1, "cividis")
    if name == "aolp_error":
        return Scale("bar", "degrees", 0, AOLP_ERROR_TOP_DEG, "magma")
    # The unbiased DoLP has the scale of DoLP, so that the two can be compared.
    usual, valid = subsample(maps.planes[name.removesuffix("_unbiased")]), subsample(maps.valid)
    if name in ("depth", "disparity"):
        low, high = np.percentile(usual[valid] if valid.any() else usual, (1, 99)).tolist()
        low, high = (low, min(high, 8 * low)) if name == "depth" else (low, high)
        label, table = ("metres", "turbo_r") if name == "depth" else ("pixels", "turbo")
        return Scale("bar", label, low, max(high, 1.01 * low), table)
    if name == "stokes_error":
        return Scale("bar", COUNTS, 0, bright_level(usual[..., 1] * valid), "magma")
    highest = bright_level(usual * valid)
    label, table = _FROM_ZERO[name]
    return Scale("bar", label, 0, next((top for top in _SCALE_TOPS if top >= highest), 1.0), table)


def _wheel_layer(
    name: str, angle_rad: np.ndarray, dolp: np.ndarray, limits: ColourRange | None
) -> Layer:
    scale = Scale("wheel", "degrees", 0, 180, "aolp").within(limits)
    image = colours.dimmed(colourise(angle_rad, 0, np.pi, "aolp"), dolp, scale.dimming)
    angle_deg = angle_rad * (180 / math.pi)  # np.degrees takes twenty times as long
    return Layer(name, LAYER_TITLES[name], image, angle_deg, scale, levels=dolp)


def _shape_layer(
    maps: Maps, name: str, refractive_index: float, limits: ColourRange | None
) -> Layer:
    cue = shape_cue(maps, name, refractive_index)
    if name.startswith("azimuth"):
        layer = _wheel_layer(name, np.nan_to_num(cue), maps.dolp, limits)
    else:
        brewster = round(math.degrees(math.atan(refractive_index)))
        spans = {"zenith_specular_low": (0, brewster), "zenith_specular_high": (brewster, 90)}
        scale = Scale("bar", "degrees", *spans.get(name, (0, 90)), "plasma").within(limits)
        title = f"{LAYER_TITLES[name]}, n = {refractive_index:g}"
        layer = bar_layer(name, title, np.degrees(np.nan_to_num(cue)), scale)
    return replace(layer, values=np.degrees(cue), invalid=np.isnan(cue))
