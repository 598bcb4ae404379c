"""Turning map values into colours, the same way in saved pictures and on screen."""

import functools

import cv2
import numpy as np

from ...core.compiling import kernel

FULL_COLOUR_DOLP = 0.25
"""AoLP is shown at full brightness from this DoLP up, and dimmed below it."""
ColourRange = tuple[float, float]
"""The values at the two ends of a colour scale."""
USUAL_DIMMING: ColourRange = (0.0, FULL_COLOUR_DOLP)
CHECK_GREYS = (72, 136)
CHECK_PX = 4
_RED_TO_BLUE = "67001f b2182b d6604d f4a582 fddbc7 f7f7f7 d1e5f0 92c5de 4393c3 2166ac 053061"
"""ColorBrewer's RdBu, by Cynthia Brewer."""


@functools.cache
def colour_table(name: str) -> np.ndarray:
    """(256, 3) uint8 colours of one of OpenCV's maps, `gray`, `srgb`, `RdBu` or the cyclic `aolp`.

    A name that ends in `_r` gives them in reverse.
    """
    ramp = np.arange(256, dtype=np.uint8)[:, None]
    if name.endswith("_r"):
        return colour_table(name.removesuffix("_r"))[::-1].copy()
    if name == "gray":
        return np.repeat(ramp, 3, 1)
    if name == "RdBu":
        anchors = np.frombuffer(bytes.fromhex(_RED_TO_BLUE), np.uint8).reshape(-1, 3)
        places = np.linspace(0, 255, len(anchors))
        return np.hstack([np.interp(ramp, places, each) for each in anchors.T]).astype(np.uint8)
    if name == "srgb":
        return np.repeat(_srgb_table()[::16, None], 3, 1)
    if name == "aolp":
        # A ring of one lightness in CIELAB, so that only dimming changes the brightness.
        hue = np.radians(30) + np.linspace(0, 2 * np.pi, 256, endpoint=False)
        lab = np.stack([np.full(256, 70.0), 58 * np.cos(hue), 58 * np.sin(hue)], -1)
        ring = cv2.cvtColor(lab[None].astype(np.float32), cv2.COLOR_Lab2RGB)[0]
        return np.round(255 * ring.clip(0, 1)).astype(np.uint8)
    return cv2.applyColorMap(ramp, getattr(cv2, f"COLORMAP_{name.upper()}"))[:, 0, ::-1].copy()


def colourise(values: np.ndarray, low: float, high: float, table: str) -> np.ndarray:
    """(H, W) values as (H, W, 3) uint8."""
    index = (values - low) * (256 / (high - low))
    index = index.clip(0, 255, out=index).astype(np.uint8)
    return cv2.applyColorMap(index, colour_table(table)[:, None])


def checks(shape: tuple[int, ...]) -> np.ndarray:
    """(H, W, 3) uint8 grey checks, which stand for invalid pixels at any zoom.

    Every plain colour is a value in some layer, and hatching would pass for a direction.
    """
    rows, columns = (np.arange(size) // CHECK_PX % 2 for size in shape[:2])
    both_rows = np.array(CHECK_GREYS, np.uint8)[[1 - columns, columns]]
    return np.repeat(both_rows[..., None], 3, -1)[rows]


def aolp_brightness(dolp: np.ndarray, dimming: ColourRange = USUAL_DIMMING) -> np.ndarray:
    """0 to 1, as DoLP rises through `dimming`."""
    low, high = dimming
    return np.sqrt(((dolp - low) / (high - low)).clip(0, 1))


def dimmed(image: np.ndarray, dolp: np.ndarray, dimming: ColourRange = USUAL_DIMMING) -> np.ndarray:
    """A picture of angles, dimmed where polarization is too weak for them to mean much."""
    brightness = (255 * aolp_brightness(dolp, dimming)).astype(np.uint8)
    return cv2.multiply(image, cv2.merge([brightness] * 3), scale=1 / 255)


def colourise_normals(normals: np.ndarray) -> np.ndarray:
    """Red is right, green is up, and blue is towards the camera."""
    return (127.5 * normals + 127.5).clip(0, 255).astype(np.uint8)


def subsample(image: np.ndarray, side_px: int = 256) -> np.ndarray:
    """Subsample an image to about `side_px` along its longer side, enough for statistics."""
    stride = max(max(image.shape[:2]) // side_px, 1)
    return image[::stride, ::stride]


def bright_level(values: np.ndarray) -> float:
    """The level to show as white: a few highlights lie above it."""
    return float(np.percentile(subsample(values), 99.5).clip(min=0)) or 1.0


def grey_world_gains(colour: np.ndarray) -> np.ndarray:
    """(3,) factors that make an (H, W, 3) image grey on average."""
    means = np.maximum(subsample(colour).mean((0, 1)), 1e-6)
    return (means[1] / means).clip(0.25, 4).astype(np.float32)


@functools.cache
def _srgb_table() -> np.ndarray:
    linear = np.linspace(0, 1, 4096)
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.round(255 * encoded).astype(np.uint8)


@kernel()
def _look_up(linear: np.ndarray, black: float, scales: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Each row of `linear` has a scale for every value. NaN shows as black."""
    shown, places = np.empty(linear.shape, np.uint8), np.empty(len(scales), np.uint16)
    zero, top = np.float32(0), np.float32(len(table) - 1)
    for y in range(len(linear)):
        row, out = linear[y], shown[y]
        for x in range(len(row)):
            place = (row[x] - np.float32(black)) * scales[x]
            places[x] = np.int32((place if place < top else top) if place > zero else zero)
        for x in range(len(row)):
            out[x] = table[places[x]]
    return shown


def to_display(linear: np.ndarray, white: float | np.ndarray, black: float = 0.0) -> np.ndarray:
    """Linear (H, W, C) light as (H, W, 3) sRGB uint8; `white`, above `black`, may be by channel."""
    height, width, channels = linear.shape
    scales = np.tile(np.broadcast_to(np.asarray(4095 / white, np.float32), channels), width)
    rows = np.ascontiguousarray(linear, np.float32).reshape(height, -1)
    shown = _look_up(rows, float(black), scales, _srgb_table()).reshape(linear.shape)
    return shown if channels == 3 else np.repeat(shown, 3, -1)
