"""What polarization says about a smooth dielectric's surface normal, and what it leaves open."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.maps import Maps

USUAL_REFRACTIVE_INDEX = 1.5
REFRACTIVE_INDEX_RANGE = (1.05, 4.0)
AMBIGUITIES = (
    "Each azimuth may be 180° off. The image does not tell diffuse from specular reflection, nor "
    "which side of Brewster's angle a specular surface is on. Zeniths hold only for a smooth "
    "non-metal in unpolarized light, with one kind of reflection alone."
)
_TABLE_STEPS = 2048


@dataclass(frozen=True)
class ShapeCues:
    """Candidates for each pixel's normal, as (H, W) float32 radians; NaN where it is invalid.

    An azimuth lies in [0, π), runs as AoLP does, and may be π off. A zenith is the angle between
    the normal and the line of sight.
    """

    azimuth_diffuse: np.ndarray
    """The azimuth if the reflection is diffuse: AoLP."""
    zenith_diffuse: np.ndarray
    """The zenith if it is diffuse; NaN also where DoLP is more than that can give."""
    azimuth_specular: np.ndarray
    """The azimuth if the reflection is specular: AoLP + π/2."""
    zenith_specular_low: np.ndarray
    """The zenith if it is specular, and below Brewster's angle."""
    zenith_specular_high: np.ndarray
    """The zenith if it is specular, and above Brewster's angle."""


def shape_cues(maps: Maps, refractive_index: float = USUAL_REFRACTIVE_INDEX) -> ShapeCues:
    """Candidate normals of a smooth non-metal in unpolarized light, by Fresnel's equations."""
    return ShapeCues(**{name: shape_cue(maps, name, refractive_index) for name in CUE_NAMES})


CUE_NAMES = tuple(ShapeCues.__annotations__)


def shape_cue(
    maps: Maps, name: str, refractive_index: float, window: tuple[slice, ...] = ()
) -> np.ndarray:
    """One of `CUE_NAMES`, for the whole image or a window of it."""
    least, most = REFRACTIVE_INDEX_RANGE
    if not least <= refractive_index <= most:
        raise InputError(
            f"The refractive index {refractive_index:g} is not between {least:g} and {most:g}.",
            "Most plastics, paints and glass are near 1.5.",
        )
    if name.startswith("azimuth"):
        cue = (maps.aolp[window] + (math.pi / 2 if name == "azimuth_specular" else 0.0)) % math.pi
    else:
        dolp = maps.dolp if maps.dolp_unbiased is None else maps.dolp_unbiased
        cue = _zenith(dolp[window], name, refractive_index)
    return np.where(maps.valid[window], cue, np.nan).astype(np.float32, copy=False)


def _zenith(dolp: np.ndarray, name: str, n: float) -> np.ndarray:
    """Invert Fresnel's DoLP by a table, over a range of zeniths in which it only rises."""
    brewster = math.atan(n)
    start, end = {
        "zenith_diffuse": (0, math.pi / 2),
        "zenith_specular_low": (0, brewster),
        "zenith_specular_high": (math.pi / 2, brewster),
    }[name]
    zenith = np.linspace(start, end, _TABLE_STEPS)
    is_specular = name != "zenith_diffuse"
    beyond = None if is_specular else np.nan
    return np.interp(dolp, fresnel_dolp(zenith, n, is_specular), zenith, right=beyond)


def fresnel_dolp(zenith_rad: np.ndarray, n: float, is_specular: bool) -> np.ndarray:
    """The DoLP of purely specular or purely diffuse light, at the refractive index `n`."""
    sine2 = np.sin(zenith_rad) ** 2
    both_cosines = np.cos(zenith_rad) * np.sqrt(n * n - sine2)
    if is_specular:
        return 2 * sine2 * both_cosines / (both_cosines**2 + sine2**2)
    return (n - 1 / n) ** 2 * sine2 / (2 + 2 * n * n - (n + 1 / n) ** 2 * sine2 + 4 * both_cosines)
