"""Numbers from one pixel, or one region, of the maps."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.maps import Maps
from ..demosaic import demosaic
from ..polarization import dolp_and_aolp, through_analyzer

ReadWindow = Callable[[slice, slice], np.ndarray]
"""Gives (N, h, w[, 3]) raw values: the same rows and columns of every frame."""
PixelIndex = int | slice | np.ndarray


@dataclass(frozen=True)
class PixelCurve:
    """`stokes` is (3, C). `samples` is (N, C) counts above black, or None without the frames."""

    row: int
    column: int
    stokes: np.ndarray
    dolp: float
    aolp_deg: float
    extras: dict[str, float]
    """The errors, with a sweep's residual or a shot's depth and confidence."""
    valid: bool
    angles_deg: np.ndarray
    samples: np.ndarray | None

    def fitted(self, angles_deg: np.ndarray) -> np.ndarray:
        """(len(angles_deg), C) values of the fitted curve."""
        return through_analyzer(self.stokes[:, None], angles_deg[:, None])


def extra_planes(maps: Maps) -> dict[str, np.ndarray]:
    planes = {"residual": maps.residual, "depth_m": maps.depth, "confidence": maps.confidence}
    return {name: plane for name, plane in planes.items() if plane is not None}


def errors_at(maps: Maps, rows: PixelIndex, columns: PixelIndex) -> dict[str, np.ndarray]:
    """Standard errors and the unbiased DoLP by name, as far as the maps have them."""
    planes = maps.planes
    names = "dolp_unbiased", "dolp_error"
    errors = {name: planes[name][rows, columns] for name in names if name in planes}
    if maps.aolp_error is not None:
        errors["aolp_error_deg"] = np.degrees(maps.aolp_error[rows, columns])
    if maps.stokes_error is not None:
        errors |= {f"s{n}_sum_error": maps.stokes_error[rows, columns, n] for n in range(3)}
    return errors


def pixel_values(maps: Maps, rows: np.ndarray, columns: np.ndarray) -> dict[str, np.ndarray]:
    """All but the Stokes values of some pixels, by names that carry their units."""
    return {
        "dolp": maps.dolp[rows, columns],
        "aolp_deg": np.degrees(maps.aolp[rows, columns]),
        **{name: plane[rows, columns] for name, plane in extra_planes(maps).items()},
        **errors_at(maps, rows, columns),
        "valid": maps.valid[rows, columns],
    }


def with_error(value: float, error: float) -> str:
    """A value and its error as text, rounded to the error's first digit.

    >>> with_error(0.3127, 0.011), with_error(0.3127, 0.0042), with_error(41.3, 52)
    ('0.31 ± 0.01', '0.313 ± 0.004', '41 ± 52')
    """
    places = min(max(math.ceil(-math.log10(max(error, 1e-9) / 0.95)), 0), 4)
    return f"{value:.{places}f} ± {error:.{places}f}"


def pixel_curve(maps: Maps, row: int, column: int, read_window: ReadWindow | None) -> PixelCurve:
    """One pixel's fit and samples. A mosaic's are demosaiced, to be just what was fitted."""
    samples = None
    if read_window and (bayer := maps.info.bayer):
        top, left = (max(at - 2, 0) // 2 * 2 for at in (row, column))
        patches = read_window(slice(top, row + 2), slice(left, column + 2))
        # All frames as one tall mosaic, each mirrored at its ends and of an even height.
        patches = np.pad(patches, ((0, 0), (2, 2 - patches.shape[1] % 2), (0, 0)), "reflect")
        colour = demosaic(np.concatenate(patches), bayer)
        samples = colour.reshape(*patches.shape, 3)[:, 2 + row - top, column - left]
    elif read_window:
        values = read_window(slice(row, row + 1), slice(column, column + 1))
        samples = values.reshape(len(values), -1).astype(np.float32)
    extras = {name: plane[row, column] for name, plane in extra_planes(maps).items()}
    return PixelCurve(
        row,
        column,
        maps.stokes[:, row, column],
        float(maps.dolp[row, column]),
        float(np.degrees(maps.aolp[row, column])),
        {name: float(value) for name, value in (extras | errors_at(maps, row, column)).items()},
        bool(maps.valid[row, column]),
        np.array(maps.info.angles_deg),
        None if samples is None else samples - maps.info.black_dn,
    )


def region_statistics(maps: Maps, rows: slice, columns: slice) -> dict[str, float]:
    """Statistics of a region's valid pixels.

    `dolp` and `aolp_deg` come from the mean Stokes values. `extra_planes` give medians.
    """
    valid = maps.valid[rows, columns]
    top, left = rows.indices(len(maps.valid))[0], columns.indices(maps.valid.shape[1])[0]
    count = int(np.count_nonzero(valid))
    statistics: dict[str, float] = {
        "left_px": left,
        "top_px": top,
        "width_px": valid.shape[1],
        "height_px": valid.shape[0],
        "valid_pixels": count,
    }
    if not count:
        return statistics
    mean = np.array([plane[rows, columns][valid].mean(dtype=float) for plane in maps.stokes])
    dolp, aolp = dolp_and_aolp(mean[:, None])
    pixel_dolp = maps.dolp[rows, columns][valid]
    statistics |= {f"s{number}": float(value) for number, value in enumerate(mean)}
    statistics["dolp"], statistics["aolp_deg"] = float(dolp[0]), float(np.degrees(aolp[0]))
    statistics["pixel_dolp_mean"] = float(pixel_dolp.mean(dtype=float))
    statistics["pixel_dolp_sd"] = float(pixel_dolp.std(dtype=float))
    for name, plane in extra_planes(maps).items():
        statistics[name] = float(np.median(plane[rows, columns][valid]))
    return statistics
