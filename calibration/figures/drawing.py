"""Drawing a step's figure with matplotlib, alike for the window and for the report.

Nothing global is set, so it may run on any thread. Lengths are in pixels, 96 to the inch.
"""

import math
from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from .axes import (
    DPI,
    TITLE_PT,
    Inks,
    PixelBox,
    draw_graph,
    draw_map,
    draw_swatches,
    shortened,
    write,
)
from .parts import CellMap, Gauges, Graph, Part, StepFigure

GAUGE_PX, TITLE_PX, GAP_PX = 31, 20, 14
MAX_GAUGE_WIDTH_PX = 460


def figure_pixels(
    shown: StepFigure, size_px: tuple[int, int], inks: Inks, zoom: float = 1
) -> np.ndarray:
    """(height, width, 4) RGBA of `size_px`, width first, with text `zoom` times its usual size."""
    width, height = (side_px / zoom for side_px in size_px)
    figure = Figure((width / DPI, height / DPI), DPI * zoom, facecolor=inks.paper)
    draw_figure(figure, shown, PixelBox(0, 0, width, height), inks)
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.array(canvas.buffer_rgba())


def draw_figure(figure: Figure, shown: StepFigure, box: PixelBox, inks: Inks) -> None:
    """Gauges get the height that they need, and the other rows share the rest."""
    rows = [row for row in shown.rows if row]
    needs = [max(_height_px(part, box.width / len(row)) for part in row) for row in rows]
    is_fixed = [all(isinstance(part, Gauges) for part in row) for row in rows]
    room = box.height - sum(need for need, fixed in zip(needs, is_fixed, strict=True) if fixed)
    heights, left = list(needs), is_fixed.count(False)
    for index in sorted(np.flatnonzero(np.logical_not(is_fixed)), key=needs.__getitem__):
        heights[index] = min(needs[index], max(room / left, 120))
        room, left = room - heights[index], left - 1
    top = box.top + max(room, 0) / 3
    for row, height in zip(rows, heights, strict=True):
        width = box.width / len(row)
        for index, part in enumerate(row):
            _draw_part(figure, part, PixelBox(box.left + index * width, top, width, height), inks)
        top += height


def _height_px(part: Part, width_px: float) -> float:
    """The most that a part can make use of."""
    if isinstance(part, Gauges):
        return GAUGE_PX * len(part.measures) + TITLE_PX * bool(part.title) + 6
    if isinstance(part, Graph):
        return math.inf
    if isinstance(part, CellMap):
        return width_px * part.shape_px[0] / part.shape_px[1] + 70
    return width_px * part.colours.shape[0] / part.colours.shape[1] + 30


def _draw_part(figure: Figure, part: Part, box: PixelBox, inks: Inks) -> None:
    if isinstance(part, Gauges):
        _draw_gauges(figure, part, box, inks)
    elif isinstance(part, Graph):
        draw_graph(figure, part, box, inks)
    elif isinstance(part, CellMap):
        draw_map(figure, part, box, inks)
    else:
        draw_swatches(figure, part, box, inks)


def _draw_gauges(figure: Figure, gauges: Gauges, box: PixelBox, inks: Inks) -> None:
    """A bar for each measure: green where it holds, amber where it warns, red where it fails."""
    side_px = max(GAP_PX, (box.width - MAX_GAUGE_WIDTH_PX) / 2)
    box = box.inset(side_px, 4, side_px, 0)
    axes = box.axes(figure)
    axes.set(xlim=(0, 1), ylim=(box.height, 0))
    axes.set_axis_off()
    write(axes, 0, 8, gauges.title, inks.text, TITLE_PT, weight="bold")
    for index, measure in enumerate(gauges.measures):
        y, limits = TITLE_PX * bool(gauges.title) + GAUGE_PX * index + 7, measure.limits
        low = -math.inf if measure.low is None else measure.low
        high = math.inf if measure.high is None else measure.high
        value = measure.value if math.isfinite(measure.value) else 0
        bare = partial(measure.text, with_unit=False)
        if len(limits) == 2:
            ends = low - (high - low) / 4, high + (high - low) / 4
            allowed = f"{bare(low)} to {bare(high)}"
            allowed = f"±{bare(high)}" if low == -high else allowed
        else:
            ends = 0, max(1.25 * limits[0], 1.1 * value)
            allowed = f"{'≤' if high in limits else '≥'} {bare(limits[0])}"
        ends = min(ends[0], value), max(ends[1], value)
        warn_low, warn_high = measure.warns_within or (low, high)
        edges = [-math.inf, min(warn_low, low), low, high, max(warn_high, high), math.inf]
        at = np.interp(np.clip([*edges, value], *ends), ends, (0, 1))
        zones = [inks.fail, inks.warn, inks.ok, inks.warn, inks.fail]
        bars = list(zip(at[:5], np.diff(at[:6]), strict=True))
        axes.broken_barh(bars, (y + 9, 6), facecolors=zones, alpha=0.4, linewidth=0)
        ink = inks.of(measure.status)
        axes.plot(at[6], y + 12, "o", color=ink, mec=inks.paper, ms=7.5, clip_on=False)
        said = f"{measure.text(measure.value)} ({allowed})"
        write(axes, 0, y, shortened(measure.name, box.width / 5.8 - len(said)), inks.text)
        write(axes, 1, y, said, inks.muted if measure.holds else ink, ha="right")
