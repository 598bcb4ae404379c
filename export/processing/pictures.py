"""Saving maps for people and for other programs: PNG pictures and float TIFF."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.bayer import split_cells
from ...core.maps import PLANE_NAMES, Maps
from ...core.stack import StackInfo
from ...core.threads import map_on_threads
from ...reconstruction.demosaic import demosaic
from ...reconstruction.display.layers import (
    LAYER_TITLES,
    Layer,
    best_normals,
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
DRAWING_THREADS = 3
"""Each takes about 30 MB."""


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
    write_pictures(draw_pictures(maps, capture), Path(folder), overwrite)


def draw_pictures(maps: Maps, capture: Capture | None) -> dict[str, bytes]:
    """The content of each PNG file, by its name."""
    side_px, caption = 2 * PICTURE_SIDE_PX, caption_for(maps)
    layers: dict[str, Layer] = {}
    if capture:  # ahead of the others, since it takes the most memory
        info, stride = with_rgb_examined(maps, capture).info, int(max(maps.valid.shape) > side_px)
        if rgb := read_rgb_layer(capture, info, stride):
            layers["rgb"] = rgb = _bare(rgb)
    small = downscale(replace(maps, stokes_error=None, dolp_unbiased=None), side_px)
    names = [*layers, *layer_names(small, derived=False)]
    shape = "depth", best_normals(maps), "confidence"
    lower = shape if maps.info.method else ("s1", "s2", "residual")
    overview = [name for name in ("s0", "dolp", "aolp", *lower) if name in names]

    def layer_of(name: str) -> Layer:
        return layers.get(name) or _bare(map_layer(small, name))

    def draw(name: str) -> bytes:
        if name == "overview":
            return picture_png([layers[each] for each in overview], caption, OVERVIEW_SIDE_PX)
        return picture_png([layer_of(name)], caption, PICTURE_SIDE_PX)

    layers.update(zip(overview, map_on_threads(layer_of, overview, DRAWING_THREADS), strict=True))
    names.insert(0, "overview")  # the slowest first
    pngs = map_on_threads(draw, names, DRAWING_THREADS)
    return {f"{name}.png": png for name, png in zip(names, pngs, strict=True)}


def _bare(layer: Layer) -> Layer:
    """Without its values, which may be a copy."""
    return replace(layer, values=np.empty(0), levels=None)


def write_pictures(pictures: dict[str, bytes], folder: Path, overwrite: bool) -> None:
    """Write what `draw_pictures` gave, or nothing if one of the names is refused."""
    require_all_writable(folder, PICTURE_FILES, overwrite)
    map_on_threads(lambda name: write_file(folder / name, pictures[name], overwrite), [*pictures])
    for name in {"rgb.png", "dolp_error.png", "aolp_error.png"} - set(pictures):
        (folder / name).unlink(missing_ok=True)  # an earlier run's, of another scene


def write_tiff(path: Path, values: np.ndarray, description: str, overwrite: bool) -> None:
    """Write (H, W) or (H, W, C) values as float32, unscaled."""
    import tifffile  # here, since few commands need it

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
