"""The maps' values along a line."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...core.maps import Maps
from ...core.zero import wrapped_deg
from ..polarization import sum_channels
from .probes import pixel_values

Point = tuple[float, float]
"""x and y in pixels, with y down and pixel edges at whole numbers."""


@dataclass(frozen=True)
class LineProfile:
    """The pixels that a line crosses. They are not interpolated, so their errors hold."""

    rows: np.ndarray
    columns: np.ndarray
    distance_px: np.ndarray
    """From the line's start."""
    values: dict[str, np.ndarray]
    """`pixel_values`, and `s0` with `s0_error` as the channels' mean; NaN at invalid pixels."""


def line_profile(maps: Maps, start: Point, end: Point) -> LineProfile:
    """One pixel for each column that the line spans or, if it is steep, each row.

    Parts of the line outside the image are left out.
    """
    first, last = np.floor(start), np.floor(end)
    way = np.linspace(first, last, int(np.abs(last - first).max()) + 1)
    pixels = np.floor(way + 0.5).astype(int)
    inside = ((pixels >= 0) & (pixels < maps.valid.shape[::-1])).all(1)
    columns, rows = pixels[inside].T
    values, channels = pixel_values(maps, rows, columns), maps.stokes.shape[-1]
    values["s0"] = sum_channels(maps.stokes[0, rows, columns]) / channels
    if "s0_sum_error" in values:
        values["s0_error"] = values["s0_sum_error"] / channels
    valid = values.pop("valid")
    values = {name: np.where(valid, each, np.nan) for name, each in values.items()}
    return LineProfile(rows, columns, np.hypot(*(way[inside] - first).T), values)


def central_aolp_deg(profiles: Iterable[LineProfile]) -> float:
    """The profiles' mean AoLP, by DoLP. A plot centred on it has its seam out of the way."""
    total = sum(
        np.nansum(one.values["dolp"] * np.exp(2j * np.radians(one.values["aolp_deg"])))
        for one in profiles
    )
    return float(np.degrees(np.angle(total)) / 2 % 180)


def aolp_around(aolp_deg: np.ndarray, centre_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """The angles within 90° of a centre, and for each whether a plot may join it to the next.

    >>> angles, joined = aolp_around(np.array([178.0, 2.0, 80.0, 100.0]), 0)
    >>> angles.tolist(), joined.tolist()
    ([-2.0, 2.0, 80.0, -80.0], [True, True, False, False])
    """
    around = centre_deg + wrapped_deg(aolp_deg - centre_deg)
    return around, np.abs(np.diff(around, append=np.nan)) < 90
