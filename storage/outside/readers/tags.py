"""What EXIF tags, colour profiles and look-up tables say about an image's values."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import imagecodecs
import numpy as np

from .contents import Stated, ToneCurve

SAME_CURVE = 0.002
"""Curves that lie this close, as a share of the full scale, are the same one."""


def _srgb_to_linear(encoded: np.ndarray) -> np.ndarray:
    curved = ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curved)


SRGB = ToneCurve("sRGB curve", _srgb_to_linear)
LINEAR = ToneCurve("no curve", np.asarray)


def power_curve(gamma: float) -> ToneCurve:
    if abs(gamma - 1) < 0.02:
        return LINEAR
    return ToneCurve(f"gamma {gamma:.3g}", lambda encoded: np.maximum(encoded, 0) ** gamma)


@functools.lru_cache(4)
def profile_curve(profile: bytes | None) -> ToneCurve | None:
    """What an ICC profile does to greys. None if there is none, or if it cannot be read."""
    if not profile:
        return None
    ramp = np.linspace(0, 1, 1024, dtype=np.float32)
    space = "gray" if profile[16:20] == b"GRAY" else "rgb"
    greys = ramp[None] if space == "gray" else np.dstack([ramp] * 3)
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    try:
        (light,) = imagecodecs.cms_transform(
            greys, profile, linear, colorspace=space, outcolorspace="gray", intent=1
        )
    except imagecodecs.CmsError:
        return None
    for curve in (LINEAR, SRGB):
        if np.abs(light - curve.to_linear(ramp)).max() < SAME_CURVE:
            return curve
    return ToneCurve("colour profile's curve", lambda encoded: np.interp(encoded, ramp, light))


def is_ramp(colours: np.ndarray) -> bool:
    """Whether a (256, 3) palette only tints the values, as ImageJ's Grays and Green do."""
    return len(colours) >= 256 and bool(np.all(np.diff(colours.astype(int), axis=0) >= 0))


def positive(value: Any) -> float | None:
    """Cameras write 0, or 0/0, for what they do not know."""
    number = float(value) if isinstance(value, int | float) or hasattr(value, "denominator") else 0
    return number if 0 < number < math.inf else None


def stated_in_exif(tags: Mapping[str, Any], curve: ToneCurve | None) -> Stated:
    """From tags by their EXIF names. A `curve` that is stated elsewhere goes before EXIF's."""

    def number(name: str) -> float | None:
        value = tags.get(name)
        return positive(value[0] if isinstance(value, tuple) and value else value)

    # APEX values count stops.
    shutter, aperture = number("ShutterSpeedValue"), number("ApertureValue")
    gamma, orientation = number("Gamma"), tags.get("Orientation", 1)
    is_srgb = tags.get("ColorSpace") == 1
    return Stated(
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        curve=curve or (SRGB if is_srgb else power_curve(gamma) if gamma else None),
        exposure_s=number("ExposureTime") or (2**-shutter if shutter and shutter < 32 else None),
        iso=number("ISOSpeedRatings"),
        f_number=number("FNumber") or (2 ** (aperture / 2) if aperture and aperture < 32 else None),
    )
