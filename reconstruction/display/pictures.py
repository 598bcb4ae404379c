"""Layers as PNG pictures with legends."""

import io
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .colours import (
    FULL_COLOUR_DOLP,
    aolp_brightness,
    checks,
    colour_table,
    colourise,
    colourise_normals,
)
from .layers import VALID_GREY, Layer, Scale
from .strokes import draw_strokes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANEL_INCHES = 5.0
LEGEND_INCHES = 1.75
MARGIN_INCHES = 0.15
TITLE_INCHES = 0.4
CAPTION_INCHES = 0.5
INVALID_MEANS = "clipped, too dark, hidden from a camera, or without such a value"


def aolp_wheel(size_px: int) -> np.ndarray:
    """(size, size, 4) RGBA: each direction has its own colour, dimmed towards the centre."""
    up, right = np.mgrid[1 : -1 : size_px * 1j, -1 : 1 : size_px * 1j]
    radius = np.hypot(right, up)
    hues = colourise(np.arctan2(up, right) % np.pi, 0, np.pi, "aolp")
    colours = hues * aolp_brightness(radius * FULL_COLOUR_DOLP)[..., None]
    opacity = 255 * ((1 - radius) * size_px / 2).clip(0, 1)
    return np.dstack([colours, opacity]).astype(np.uint8)


def normals_ball(size_px: int) -> np.ndarray:
    """(size, size, 4) RGBA: the normals of a ball."""
    up, right = np.mgrid[1 : -1 : size_px * 1j, -1 : 1 : size_px * 1j]
    radius = np.hypot(right, up)
    colours = colourise_normals(np.dstack([right, up, np.sqrt((1 - radius**2).clip(0))]))
    return np.dstack([colours, 255 * ((1 - radius) * size_px / 2).clip(0, 1)]).astype(np.uint8)


def picture_png(layers: Sequence[Layer], caption: str, panel_px: int) -> bytes:
    """The layers in a grid, each `panel_px` along its longer side, above a caption."""
    from matplotlib.figure import Figure

    height_px, width_px = layers[0].image.shape[:2]
    inches_per_px = PANEL_INCHES / max(height_px, width_px)
    image_width, image_height = width_px * inches_per_px, height_px * inches_per_px
    body_height = max(image_height, 2.0)
    cell_width = MARGIN_INCHES + max(image_width, 2.5) + LEGEND_INCHES
    cell_height = TITLE_INCHES + body_height
    columns = min(len(layers), 3)
    rows = math.ceil(len(layers) / columns)
    size = (columns * cell_width, rows * cell_height + CAPTION_INCHES + MARGIN_INCHES)
    dpi = panel_px / PANEL_INCHES
    figure = Figure(figsize=size, dpi=dpi)
    for index, layer in enumerate(layers):
        left = MARGIN_INCHES + index % columns * cell_width
        top = size[1] - index // columns * cell_height - TITLE_INCHES
        own_height, own_width = layer.image.shape[:2]
        zoom = dpi * min(image_width / own_width, image_height / own_height)
        pixels = layer.with_checks(
            (max(round(own_width * zoom), 1), max(round(own_height * zoom), 1))
        )
        if layer.strokes is not None:
            draw_strokes(pixels, layer.strokes * zoom)
        figure.figimage(pixels, round(left * dpi), round(top * dpi) - len(pixels))
        title = drawable(layer.title)
        figure.text(left / size[0], (top + 0.1) / size[1], title, size=12, parse_math=False)
        if layer.scale:
            _draw_legend(figure, layer.scale, left + image_width, top, body_height)
    if any(layer.invalid is not None for layer in layers):
        side_px, up = math.ceil(0.14 * dpi), MARGIN_INCHES + 0.18
        figure.figimage(checks((side_px, 2 * side_px)), round(MARGIN_INCHES * dpi), round(up * dpi))
        position = (MARGIN_INCHES + 0.35) / size[0], (up + 0.03) / size[1]
        figure.text(*position, f"Invalid: {INVALID_MEANS}", size=8, color="0.3")
    # Captions hold file names, which must not be read as mathematics.
    position = (MARGIN_INCHES / size[0], MARGIN_INCHES / size[1])
    figure.text(*position, drawable(caption), size=8, color="0.3", parse_math=False)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi, pil_kwargs={"compress_level": 1})
    figure.clear()  # its images would otherwise wait for the garbage collector
    return png.getvalue()


def _draw_legend(figure: "Figure", scale: Scale, left: float, top: float, height: float) -> None:
    def axes_at(indent: float, drop: float, width: float, tall: float) -> "Axes":
        across, up = figure.get_size_inches()
        return figure.add_axes(
            ((left + indent) / across, (top - drop - tall) / up, width / across, tall / up)
        )

    if scale.kind == "wheel":
        axes = axes_at(0.2, 0.3, 1.15, 1.15)
        axes.imshow(aolp_wheel(256), extent=(-1, 1, -1, 1))
        axes.set_axis_off()
        for angle_deg in (0, 45, 90, 135):
            x, y = 1.25 * np.cos(np.radians(angle_deg)), 1.2 * np.sin(np.radians(angle_deg))
            axes.text(x, y, f"{angle_deg}°", size=9, ha="center", va="center")
        note = "dim towards DoLP {:.3g},\nfull from {:.3g}".format(*scale.dimming)
        axes.text(0.1, -1.15, note, size=8, ha="center", va="top")
        return
    if scale.kind == "normals":
        axes = axes_at(0.2, 0.1, 1.15, 1.15)
        axes.imshow(normals_ball(256), extent=(-1, 1, -1, 1))
        axes.set_axis_off()
        axes.text(0, -1.15, "as a ball shows", size=8, ha="center", va="top")
        return
    if scale.kind == "mask":
        axes = axes_at(0.15, 0, 0.2, 0.2)
        axes.imshow([[VALID_GREY]], cmap="gray", vmin=0, vmax=255, aspect="auto")
        axes.set_yticks([0], ["valid"])
    else:
        axes = axes_at(0.15, 0, 0.2, height)
        bar = colour_table(scale.table)[:, None]
        axes.imshow(bar, aspect="auto", origin="lower", extent=(0, 1, scale.low, scale.high))
        axes.set_ylabel(f"{scale.label}; {scale.note}".strip("; "), size=9)
    axes.set_xticks([])
    axes.yaxis.tick_right()
    axes.yaxis.set_label_position("right")
    axes.tick_params(labelsize=9)


def drawable(text: str) -> str:
    """The text, with ? for each letter that the font lacks."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    known = get_font(findfont(FontProperties())).get_charmap()
    return "".join(letter if ord(letter) in known else "?" for letter in text)
