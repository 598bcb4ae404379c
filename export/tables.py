"""Tables as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.maps import Maps
from ..reconstruction.analysis.probes import PixelCurve, pixel_values
from ..reconstruction.analysis.profiles import LineProfile
from ..storage.files import write_file

MAX_ROWS = 1_000_000


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Rows as CSV. NaN and None are empty cells, and no text becomes a formula."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.6g}"
        is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_formula else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode(errors="replace").decode()  # file names may not be Unicode


def save_table(
    path: Path, columns: Mapping[str, np.ndarray | float], maps: Maps, overwrite: bool
) -> None:
    """Save columns as CSV. A single value is repeated in every row, as are the maps' marks."""
    named = {**columns, "simulated": maps.info.simulated}
    named |= {"predicted": True} if maps.info.predicted else {}
    table = np.column_stack(np.broadcast_arrays(*(np.ravel(values) for values in named.values())))
    text = io.StringIO()
    np.savetxt(text, table, "%.7g", ",", header=",".join(named), comments="")
    write_file(path, text.getvalue(), overwrite)


def _by_channel(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    suffixes = ("_r", "_g", "_b") if values.shape[-1] == 3 else ("",)
    return {name + suffix: values[..., channel] for channel, suffix in enumerate(suffixes)}


def curve_columns(curve: PixelCurve) -> dict[str, np.ndarray | float]:
    angles_deg = curve.angles_deg if curve.angles_deg.size else np.arange(180.0)  # predicted maps
    return {
        "x_px": curve.column,
        "y_px": curve.row,
        "angle_deg": angles_deg,
        **({} if curve.samples is None else _by_channel("sample", curve.samples)),
        **_by_channel("fit", curve.fitted(angles_deg)),
    }


def pixel_columns(maps: Maps, rows: slice, columns: slice) -> dict[str, np.ndarray | float]:
    ys, xs = np.arange(maps.dolp.shape[0])[rows], np.arange(maps.dolp.shape[1])[columns]
    if len(ys) * len(xs) > MAX_ROWS:
        raise InputError(
            f"The region has {len(ys) * len(xs):,} pixels, and a table at most {MAX_ROWS:,} rows.",
            "Make the region smaller, or save the maps as TIFF.",
        )
    return _columns_at(maps, np.repeat(ys, len(xs)), np.tile(xs, len(ys)))


def profile_columns(profile: LineProfile, maps: Maps) -> dict[str, np.ndarray | float]:
    return {"distance_px": profile.distance_px} | _columns_at(maps, profile.rows, profile.columns)


def _columns_at(maps: Maps, rows: np.ndarray, columns: np.ndarray) -> dict[str, np.ndarray | float]:
    table: dict[str, np.ndarray | float] = {"x_px": columns, "y_px": rows}
    for index, plane in enumerate(maps.stokes):
        table |= _by_channel(f"s{index}", plane[rows, columns])
    return table | pixel_values(maps, rows, columns)
