"""Saving maps for people and for other programs: PNG pictures and float TIFF."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from ...core.bayer import split_cells
from ...core.maps import PLANE_NAMES, Maps
from ...core.stack import StackInfo
from ...reconstruction.demosaic import demosaic
from ...reconstruction.display.layers import (
    LAYER_TITLES,
    Layer,
    downscale,
    layer_names,
    map_layer,
    rgb_layer,
)
from ...reconstruction.display.pictures import picture_png
from ...reconstruction.sweep.bracket import unclipped_range_dn
from ...reconstruction.sweep.quality.rgb import aligned_rgb, repaired_rgb, with_rgb_examined
from ...storage.capture_reader import Capture
from ...storage.files import PathLike, atomic_output, write_file
from ..folders import require_all_writable

PICTURE_FILES = [f"{name}.png" for name in ("overview", *LAYER_TITLES)]
TIFF_FILES = [f"{name}.tif" for name in ("s0", "s1", "s2", *PLANE_NAMES)]
PICTURE_SIDE_PX = 900
OVERVIEW_SIDE_PX = 480


def caption_for(maps: Maps) -> str:
    info = maps.info
    how = f"{info.method} method" if info.method else f"{len(info.angles_deg)} angles"
    parts = ["SIMULATED" if info.simulated else "", info.source, how]
    if info.predicted:
        parts = ["PREDICTED, not measured", *parts[:2]]
    if info.corrections:
        parts.append("corrected")
    if info.capture_id and info.calibration == "none":
        parts.append("uncalibrated")
    return "  ·  ".join(filter(None, parts))


def read_rgb_colour(capture: Capture, info: StackInfo, stride: int = 0) -> np.ndarray | None:
    """The polarizer-off frame as (h, w, 3) counts above black, aligned with the maps of `info`.

    It is whole, or has a pixel for every `stride`-th Bayer cell.
    """
    if (frame := capture.read_rgb()) is None:
        return None
    bayer, mosaic = capture.header.sensor.bayer, repaired_rgb(frame.pixels, info)
    colour = split_cells(mosaic, bayer, stride) if stride else demosaic(mosaic, bayer)
    colour -= capture.header.sensor.black_dn
    return aligned_rgb(colour, info, 1 / max(2 * stride, 1))


def read_rgb_layer(capture: Capture, info: StackInfo, stride: int = 0) -> Layer | None:
    colour = read_rgb_colour(capture, info, stride)
    return None if colour is None else rgb_layer(colour, unclipped_range_dn(info))


def save_pictures(
    maps: Maps, folder: PathLike, capture: Capture | None = None, overwrite: bool = False
) -> None:
    """Save a PNG with a legend for each map, and an overview; a `capture` adds its RGB frame."""
    folder = Path(folder)
    require_all_writable(folder, PICTURE_FILES, overwrite)
    # Without their values, which would keep the shrunk maps in memory while drawing.
    layers = {
        layer.name: replace(layer, values=np.empty(0), levels=None)
        for layer in _small_layers(maps, capture)
    }
    caption = caption_for(maps)
    pictures = {name: picture_png([layers[name]], caption, PICTURE_SIDE_PX) for name in layers}
    lower = ("depth", "normals", "confidence") if maps.info.method else ("s1", "s2", "residual")
    overview = [layers[name] for name in ("s0", "dolp", "aolp", *lower) if name in layers]
    pictures["overview"] = picture_png(overview, caption, OVERVIEW_SIDE_PX)
    for name, png in pictures.items():
        write_file(folder / f"{name}.png", png, overwrite)
    for name in {"rgb", "dolp_error", "aolp_error"} - set(pictures):
        (folder / f"{name}.png").unlink(missing_ok=True)  # an earlier run's, of another scene


def _small_layers(maps: Maps, capture: Capture | None) -> Iterator[Layer]:
    small = downscale(maps, 2 * PICTURE_SIDE_PX)
    for name in layer_names(small, derived=False):
        yield map_layer(small, name)
    stride = int(small is not maps)
    del small
    if capture and (
        layer := read_rgb_layer(capture, with_rgb_examined(maps, capture).info, stride)
    ):
        yield layer


def write_tiff(path: Path, values: np.ndarray, description: str, overwrite: bool) -> None:
    """Write (H, W) or (H, W, C) values as float32, unscaled."""
    is_colour = values.ndim == 3 and values.shape[2] == 3
    with atomic_output(path, overwrite) as temporary:
        tifffile.imwrite(
            temporary,
            np.asarray(values if is_colour else values.reshape(values.shape[:2]), np.float32),
            photometric="rgb" if is_colour else "minisblack",
            description=description.replace("  ·  ", "; ").encode("ascii", "replace").decode(),
            metadata=None,
        )


def save_tiffs(maps: Maps, folder: PathLike, overwrite: bool = False) -> None:
    """Save every map as NAME.tif: float32, (H, W) or (H, W, 3), in the units of `Maps`."""
    folder = Path(folder)
    require_all_writable(folder, TIFF_FILES, overwrite)
    planes = dict(zip(("s0", "s1", "s2"), maps.stokes, strict=True)) | maps.planes
    for name, values in planes.items():
        label = f"{name} in radians" if name.startswith("aolp") else name
        description = f"{label}; {caption_for(maps)}"
        write_tiff(folder / f"{name}.tif", values, description, overwrite)
