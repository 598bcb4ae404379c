"""Layers as PNG pictures with legends."""

import math
from collections.abc import Sequence

import numpy as np

from .canvas import Canvas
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

PANEL_INCHES = 5.0
LEGEND_INCHES = 1.75
MARGIN_INCHES = 0.15
TITLE_INCHES = 0.4
CAPTION_INCHES = 0.5
BAR_INCHES = 0.2
BALL_INCHES = 1.15
LINE_INCHES = 0.011
CAPTION_GREY = 77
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
    height_px, width_px = layers[0].image.shape[:2]
    inches_per_px = PANEL_INCHES / max(height_px, width_px)
    image_width, image_height = width_px * inches_per_px, height_px * inches_per_px
    body_height = max(image_height, 2.0)
    cell_width = MARGIN_INCHES + max(image_width, 2.5) + LEGEND_INCHES
    cell_height = TITLE_INCHES + body_height
    columns = min(len(layers), 3)
    bottom = math.ceil(len(layers) / columns) * cell_height + CAPTION_INCHES
    canvas = Canvas(columns * cell_width, bottom + MARGIN_INCHES, panel_px / PANEL_INCHES)
    for index, layer in enumerate(layers):
        left = MARGIN_INCHES + index % columns * cell_width
        top = index // columns * cell_height + TITLE_INCHES
        own_height, own_width = layer.image.shape[:2]
        zoom = min(image_width / own_width, image_height / own_height)
        pixels = layer.with_checks(
            (canvas.to_px(own_width * zoom), canvas.to_px(own_height * zoom))
        )
        if layer.strokes is not None:
            draw_strokes(pixels, layer.strokes * zoom * canvas.dpi)
        canvas.paste(pixels, left, top)
        canvas.write(layer.title, left, top - 0.1, 12)
        if layer.scale:
            _draw_legend(canvas, layer.scale, left + image_width, top, body_height)
    if any(layer.invalid is not None for layer in layers):
        side_px = canvas.to_px(0.14)
        canvas.paste(checks((side_px, 2 * side_px)), MARGIN_INCHES, bottom - 0.32)
        note = f"Invalid: {INVALID_MEANS}"
        canvas.write(note, MARGIN_INCHES + 0.35, bottom - 0.21, 8, grey=CAPTION_GREY)
    canvas.write(caption, MARGIN_INCHES, bottom, 8, grey=CAPTION_GREY)
    return canvas.png()


def _draw_legend(canvas: Canvas, scale: Scale, left: float, top: float, height: float) -> None:
    radius = BALL_INCHES / 2
    middle = left + 0.2 + radius
    if scale.kind == "wheel":
        canvas.paste(aolp_wheel(canvas.to_px(BALL_INCHES)), middle - radius, top + 0.3)
        for angle_deg in (0, 45, 90, 135):
            x = middle + 1.25 * radius * math.cos(math.radians(angle_deg))
            y = top + 0.3 + radius - 1.2 * radius * math.sin(math.radians(angle_deg))
            canvas.write(f"{angle_deg}°", x, y, 9, "mm")
        dim, full = scale.dimming
        canvas.write(f"dim towards DoLP {dim:.3g},", middle + 0.06, top + 1.65, 8, "ms")
        canvas.write(f"full from {full:.3g}", middle + 0.06, top + 1.79, 8, "ms")
    elif scale.kind == "normals":
        canvas.paste(normals_ball(canvas.to_px(BALL_INCHES)), middle - radius, top + 0.1)
        canvas.write("as a ball shows", middle, top + 1.45, 8, "ms")
    elif scale.kind == "mask":
        grey = np.full((1, 3), VALID_GREY, np.uint8)
        _draw_bar(canvas, grey, {0.5: "valid"}, left + 0.15, top, BAR_INCHES)
    else:
        ticks = bar_ticks(scale.low, scale.high, most=min(round(height / 0.45), 9))
        right = _draw_bar(canvas, colour_table(scale.table), ticks, left + 0.15, top, height)
        label = f"{scale.label}; {scale.note}".strip("; ")
        canvas.write(label, right + 0.13, top + height / 2, 9, "mm", upwards=True)


def _draw_bar(
    canvas: Canvas,
    table: np.ndarray,
    ticks: dict[float, str],
    left: float,
    top: float,
    height: float,
) -> float:
    """Draw (n, 3) colours upwards in a frame, and return the right edge of the ticks' labels."""
    rows, line_px = canvas.to_px(height), canvas.to_px(LINE_INCHES)
    entries = ((np.arange(rows)[::-1] + 0.5) * len(table) / rows).astype(int)
    bar = np.repeat(table[entries, None], canvas.to_px(BAR_INCHES), 1)
    bar[:line_px] = bar[-line_px:] = bar[:, :line_px] = bar[:, -line_px:] = 0
    canvas.paste(bar, left, top)
    edge, widest = left + BAR_INCHES, 0.0
    for share, label in ticks.items():
        y = top + (1 - share) * (height - line_px / canvas.dpi)
        canvas.fill(edge, y, 0.05, LINE_INCHES)
        widest = max(widest, canvas.write(label, edge + 0.1, y, 9, "lm"))
    return edge + 0.1 + widest


def bar_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """Round values in at `most` so many steps, each under its share of the way from low to high.

    >>> bar_ticks(-0.25, 0.25, 4)
    {0.1: '−0.2', 0.5: '0.0', 0.9: '0.2'}
    """
    span = high - low
    if not 0 < span < math.inf:
        return {0.5: f"{low:g}"}
    power = math.floor(math.log10(span / most))
    factor = next(each for each in (1, 2, 2.5, 5, 10) if each * 10**power * most >= span)
    step, last_digit = factor * 10**power, power + {2.5: -1, 10: 1}.get(factor, 0)
    first_digit = math.floor(math.log10(max(abs(low), abs(high))))
    is_plain = last_digit >= -6 and first_digit < 6
    style = f".{max(-last_digit, 0)}f" if is_plain else f".{max(first_digit - last_digit, 0)}e"
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return {
        round((count * step - low) / span, 9): format(count * step, style).replace("-", "−")
        for count in counts
    }
