"""The small pictures of a project's contact sheet."""

import contextlib
import zlib

import cv2
import numpy as np

from ...core.bayer import split_cells
from ...core.rig import MIDDLE
from ...reconstruction.display.layers import map_layer, rgb_layer
from ...storage.offloaded import offload_of
from ...storage.shot_file import AnyCapture, Shot
from ...storage.side_files import maps_path_for, rgb_path_for
from .inspection import own_maps

SIDE_PX = 240


def thumbnail_jpeg(capture: AnyCapture) -> bytes:
    """The scene beside its AoLP, cached in the folder `.thumbnails`; empty without a frame."""
    sources = (capture.path, maps_path_for(capture.path), rgb_path_for(capture.path))
    stamps = [path.stat().st_mtime_ns for path in sources if path.exists()]
    frames = 1 if isinstance(capture, Shot) else capture.frames_done
    key = zlib.crc32(repr((capture.header.capture_id, frames, stamps)).encode())
    cached = capture.path.parent / ".thumbnails" / f"{capture.path.name}.jpg"
    # The key follows the picture, where decoders ignore it; a cut file thus counts as stale.
    with contextlib.suppress(OSError):
        if (jpeg := cached.read_bytes()).endswith(b"%08x" % key):
            return jpeg
        if offload_of(capture.path):  # drawn as it was offloaded; a card never waits for the backup
            return jpeg
    if not frames:
        return b""
    jpeg = cv2.imencode(".jpg", _draw(capture)[..., ::-1])[1].tobytes() + b"%08x" % key
    with contextlib.suppress(OSError):  # a read-only project simply has no cache
        cached.parent.mkdir(exist_ok=True)
        cached.write_bytes(jpeg)
    return jpeg


def _draw(capture: AnyCapture) -> np.ndarray:
    sensor, (height, width) = capture.header.sensor, capture.header.region.shape
    stride = max(max(height, width) // (2 * SIDE_PX), 1)
    if isinstance(capture, Shot):
        mosaic = capture.read_frames().frames[MIDDLE].pixels
    else:
        mosaic = rgb.pixels if (rgb := capture.read_rgb()) else capture.read_frame(0)
    layers = [rgb_layer(split_cells(mosaic, sensor.bayer, stride) - sensor.black_dn)]
    if maps := own_maps(capture, 2 * stride):
        layers.append(map_layer(maps, "aolp"))
    scale = SIDE_PX / max(height, width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return np.hstack([layer.with_checks(size) for layer in layers])
