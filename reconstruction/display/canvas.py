"""A white picture to put images and text on, and its PNG file.

Matplotlib would take ten times as long to load and to draw, so only its font is used.
"""

import functools
import importlib.util
import struct
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_FILTER_UP = 2
_NO_LETTER = "\U0010fffd"


@functools.lru_cache(32)
def _font(size_px: float) -> ImageFont.FreeTypeFont:
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).with_name("mpl-data") / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(str(path), max(size_px, 1), layout_engine=ImageFont.Layout.BASIC)


def _rendered(text: str, size_px: float, anchor: str) -> tuple[Image.Image, int, int]:
    font = _font(size_px)
    left, top, right, bottom = map(int, font.getbbox(text, anchor=anchor))
    mask = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, font, anchor)
    return mask, left, top


@functools.lru_cache(1024)
def _glyph(letter: str) -> bytes:
    return _rendered(letter, 16, "ls")[0].tobytes()


def drawable(text: str) -> str:
    """The text, with ? for each letter that the font lacks."""

    def is_known(letter: str) -> bool:
        return letter.isascii() or _glyph(letter) != _glyph(_NO_LETTER)

    return "".join(letter if letter.isprintable() and is_known(letter) else "?" for letter in text)


@functools.lru_cache(256)
def _lettering(text: str, size_px: float, anchor: str) -> tuple[np.ndarray, int, int]:
    """A line's (h, w) uint8 opacity, and the x and y of its corner from the anchor."""
    mask, left, top = _rendered(drawable(text), size_px, anchor)
    return np.asarray(mask), left, top


class Canvas:
    """Places and sizes are in inches from the top left corner, and type sizes in points."""

    def __init__(self, width: float, height: float, dpi: float) -> None:
        self.dpi = dpi
        self.pixels = np.full((self.to_px(height), self.to_px(width), 3), 255, np.uint8)

    def to_px(self, inches: float) -> int:
        return max(round(inches * self.dpi), 1)

    def paste(self, image: np.ndarray, left: float, top: float) -> None:
        """Put down (h, w, 3) RGB or (h, w, 4) RGBA uint8."""
        self._blend(image, self.to_px(left), self.to_px(top))

    def fill(self, left: float, top: float, width: float, height: float, grey: int = 0) -> None:
        x, y = self.to_px(left), self.to_px(top)
        self.pixels[y : y + self.to_px(height), x : x + self.to_px(width)] = grey

    def write(
        self,
        text: str,
        x: float,
        y: float,
        points: float,
        anchor: str = "ls",
        grey: int = 0,
        upwards: bool = False,
    ) -> float:
        """Write a line, and return its width. `anchor` is Pillow's; `upwards` needs "mm"."""
        mask, left, top = _lettering(text, points * self.dpi / 72, anchor)
        width = mask.shape[1] / self.dpi
        if upwards:
            mask, left, top = np.rot90(mask), top, left
        image = np.dstack([np.full((*mask.shape, 3), grey, np.uint8), mask])
        self._blend(image, self.to_px(x) + left, self.to_px(y) + top)
        return width

    def _blend(self, image: np.ndarray, x: int, y: int) -> None:
        image = image[max(-y, 0) :, max(-x, 0) :]
        under = self.pixels[max(y, 0) :, max(x, 0) :][: image.shape[0], : image.shape[1]]
        image = image[: under.shape[0], : under.shape[1]]
        if image.shape[2] == 3:
            under[:] = image
            return
        opacity = image[..., 3:].astype(np.uint16)
        under[:] = (image[..., :3] * opacity + under * (255 - opacity) + 127) // 255

    def png(self) -> bytes:
        """The PNG file. It is packed by libdeflate, which is twice as quick as libpng's zlib."""
        height, width = self.pixels.shape[:2]
        rows = self.pixels.reshape(height, -1)
        filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
        filtered[:, 0], filtered[0, 1:] = _FILTER_UP, rows[0]
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
        per_metre = round(self.dpi / 0.0254)
        chunks = (
            b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),  # 8-bit RGB
            b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1),
            b"IDAT" + imagecodecs.deflate_encode(filtered.tobytes(), level=1),
            b"IEND",
        )
        parts = [_PNG_SIGNATURE]
        for chunk in chunks:
            length, check = len(chunk) - 4, imagecodecs.deflate_crc32(chunk)
            parts += [struct.pack(">I", length), chunk, struct.pack(">I", check)]
        return b"".join(parts)
