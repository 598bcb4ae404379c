"""Drawing the parts of a figure that have axes: graphs, maps of the image and colour charts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, dates, ticker
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, Normalize, PowerNorm, to_rgba
from matplotlib.figure import Figure

from ...core.measure import Measure
from ...reconstruction.display.canvas import drawable
from .parts import ROLE_COLOURS, CellMap, Graph, Ink, Swatches, Trace

DPI = 96
TEXT_PT, TITLE_PT = 8.5, 9.5
LETTER_PX = 6.6
BEYOND_COLOUR = "#f0342a"
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"lw": 1.2},
    "dashes": {"lw": 1.2, "ls": "--"},
    "bars": {"ls": "", "marker": "s", "ms": 6},  # as the legend shows them
    "points": {"ls": "", "marker": "o", "ms": 5},
    "rings": {"ls": "", "marker": "o", "ms": 6, "mfc": "none", "mew": 1.3},
    "specks": {"ls": "", "marker": "o", "ms": 2, "mew": 0},
    "events": {"lw": 1, "ls": ":"},
    "crosses": {"ls": "", "marker": "x", "ms": 5, "mew": 1.3},
}


@dataclass(frozen=True)
class Inks:
    """The colours that follow the window's theme. The defaults are for paper."""

    paper: str = "#ffffff"
    line: str = "#c5cad3"
    text: str = "#1a1d23"
    muted: str = "#5a6270"
    ok: str = "#15804a"
    warn: str = "#946000"
    fail: str = "#c22b22"

    def of(self, ink: Ink) -> str:
        return ROLE_COLOURS[ink] if isinstance(ink, int) else getattr(self, ink)


@dataclass(frozen=True)
class PixelBox:
    """A rectangle in pixels, from the figure's top left corner."""

    left: float
    top: float
    width: float
    height: float

    def inset(self, left: float, top: float, right: float, bottom: float) -> "PixelBox":
        width, height = max(self.width - left - right, 10), max(self.height - top - bottom, 10)
        return PixelBox(self.left + left, self.top + top, width, height)

    def fitted(self, shape: Sequence[int]) -> "PixelBox":
        """The largest box of these proportions, height first, at the top and centred."""
        width = min(self.width, self.height * shape[1] / shape[0])
        return PixelBox(
            self.left + (self.width - width) / 2, self.top, width, width * shape[0] / shape[1]
        )

    def axes(self, figure: Figure) -> Axes:
        across, down = figure.get_size_inches() * DPI
        bottom = 1 - (self.top + self.height) / down
        return figure.add_axes(
            (self.left / across, bottom, self.width / across, self.height / down)
        )


def plain(text: str) -> str:
    """Users' names as matplotlib must get them, to read no mathematics into them."""
    return drawable(text).replace("$", r"\$")


def shortened(text: str, letters: float) -> str:
    """The text with its middle left out, if it is too long."""
    half = max(int(letters - 1) // 2, 1)
    return text if len(text) <= letters else f"{text[:half]}…{text[-half:]}"


def write(
    axes: Axes, x: float, y: float, text: str, colour: str, size: float = TEXT_PT, **style: Any
) -> None:
    axes.text(x, y, plain(text), color=colour, size=size, va="center", **style)


def _framed(figure: Figure, box: PixelBox, title: str, inks: Inks, drop_px: float = 0) -> Axes:
    axes = box.axes(figure)
    axes.set_facecolor("none")
    axes.spines[:].set_color(inks.line)
    axes.tick_params(which="both", color=inks.line, labelcolor=inks.muted, labelsize=TEXT_PT)
    words = {"color": inks.text, "size": TITLE_PT, "weight": "bold"}
    title = plain(shortened(title, (box.width + 24) / 7.5))
    axes.set_title(title, loc="left", y=1, pad=5 + 0.75 * drop_px, **words)
    return axes


def _draw_traces(axes: Axes, traces: Sequence[Trace], inks: Inks, **legend: Any) -> None:
    traces, handles, labels = [trace for trace in traces if len(trace.x)], [], []
    bars = [trace for trace in traces if trace.kind == "bars"]
    is_grouped = any(len(trace.x) > 1 for trace in bars)
    for trace in traces:
        x, y, colour = np.asarray(trace.x), np.asarray(trace.y), inks.of(trace.ink)
        if trace.kind == "bars":
            width = 0.8 / len(bars) if is_grouped else 0.6
            lefts = x - (
                0.4 - width * [b is trace for b in bars].index(True) if is_grouped else 0.3
            )
            # One collection draws many times faster than a patch for each bar.
            floor = y.min() / 1e3 if axes.get_yscale() == "log" else 0
            outlines = [
                [(a, floor), (a, b), (a + width, b), (a + width, floor)]
                for a, b in zip(lefts, y, strict=True)
            ]
            axes.add_collection(PolyCollection(outlines, color=colour, lw=0), autolim=False)
            axes.update_datalim(np.c_[x, y])
            x = y = np.zeros(0)
        elif trace.kind == "events":
            axes.vlines(x, 0, 1, colour, ":", lw=1, transform=axes.get_xaxis_transform())
            x = x[:0]
        (line,) = axes.plot(x, y, color=colour, rasterized=len(x) > 3000, **_STYLES[trace.kind])
        if trace.label:
            handles.append(line)
            labels.append(f" {plain(shortened(trace.label, 20))}")  # a leading _ would hide it
    if labels:
        looks: dict[str, Any] = {"fontsize": TEXT_PT, "labelcolor": inks.muted, "frameon": False}
        looks |= {"handlelength": 1.2, "handletextpad": 0.1, "columnspacing": 0.9}
        axes.legend(handles, labels, borderaxespad=0.2, borderpad=0.1, **looks, **legend)


def draw_graph(figure: Figure, graph: Graph, box: PixelBox, inks: Inks) -> None:
    limits_px = 62 * bool(graph.y_limits)
    names, room = graph.x_names, box.width - 76 - limits_px
    is_slanted = max(map(len, names), default=0) > max(3, room / max(len(names), 1) / LETTER_PX)
    below_px = 24 + 16 * bool(graph.x_label) + 54 * is_slanted
    labels = [trace.label[:20] for trace in graph.traces if trace.label and len(trace.x)]
    legend_px = sum(LETTER_PX * len(label) + 28 for label in labels)
    per_row = max(min(int(len(labels) * box.width / (legend_px + 1)), len(labels)), 1)
    # A legend that does not fit beside the title goes beneath it.
    drop_px = 16 * math.ceil(len(labels) / per_row) * (len(graph.title) * 8 + legend_px > room)
    box = box.inset(64, 24 + drop_px, 12 + limits_px, below_px)
    axes = _framed(figure, box, graph.title, inks, drop_px)
    axes.spines[["top", "right"]].set_visible(False)
    if graph.scale == "log":
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 3), numticks=12))
        axes.yaxis.set_minor_locator(ticker.NullLocator())
    else:
        axes.ticklabel_format(style="plain", useOffset=False)
        axes.locator_params(nbins=5)
    _draw_traces(axes, graph.traces, inks, loc="lower right", bbox_to_anchor=(1, 1), ncols=per_row)
    for x, y, text in graph.notes:
        write(axes, x, y, text, inks.text, ha="center")
        axes.update_datalim([(x, y)])
    axes.set_xlabel(graph.x_label, color=inks.muted, size=TEXT_PT, labelpad=2)
    axes.set_ylabel(graph.y_label, color=inks.muted, size=TEXT_PT, labelpad=3)
    if graph.y_limits:
        _draw_limits(axes, graph.y_limits, graph.y_shows, inks)
    if band := graph.x_limits:
        axes.axvspan(*band.limits, color=inks.ok, alpha=0.15, lw=0)
    if names:
        every = math.ceil(len(names) * (14 if is_slanted else 22) / room)
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
        shown = [plain(shortened(name, 13)) for name in names[::every]]
        axes.set_xticks(range(0, len(names), every), shown, **slant)
        axes.set_xlim(-0.6, len(names) - 0.4)
    if graph.days:
        day_count = (graph.days[1] - graph.days[0]).days
        every = math.ceil(day_count * 56 / box.width)
        start, end = dates.date2num(graph.days)
        axes.set_xlim(start, end + day_count / 50)
        axes.set_xticks(np.arange(end - 0.5, start, -every))  # each at its day's noon
        axes.xaxis.set_major_formatter(dates.DateFormatter("%d %b"))
    if graph.scale == "equal":
        axes.set_aspect("equal", "datalim")
    elif graph.scale == "degrees":
        axes.margins(x=0.02, y=0.08)
        axes.xaxis.set_major_locator(ticker.MultipleLocator(45))
        axes.xaxis.set_major_formatter("{x:g}°")


def _draw_limits(axes: Axes, measure: Measure, shown: float, inks: Inks) -> None:
    """A line at each limit, with the axis stretched to show it."""
    is_log, (lowest, highest) = axes.get_yscale() == "log", axes.dataLim.intervaly
    colour = inks.warn if measure.warns_within else inks.fail
    lines = [(limit, "limit", colour) for limit in measure.limits]
    if is_log and measure.warns_within:
        lines.append((measure.warns_within[1], "fails", inks.fail))
    lowest, highest = min(lowest, *measure.limits), max(highest, shown, *(y for y, _, _ in lines))
    if is_log:
        axes.set_ylim(max(lowest / 2, highest / 1e4), 2 * highest)
    else:
        lowest = lowest if measure.low is not None else 0
        spare = 0.12 * (highest - lowest)
        axes.set_ylim(lowest - spare * (1 if lowest < 0 else 0.3), highest + spare)
    if measure.unit == "%":
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    for y, word, colour in lines:
        axes.axhline(y, color=colour, ls="--", lw=1)
        said = f" {word} {measure.text(y, with_unit=measure.unit == '%')}"
        write(axes, 1, y, said, colour, transform=axes.get_yaxis_transform())


def draw_map(figure: Figure, shown: CellMap, box: PixelBox, inks: Inks) -> None:
    (height_px, width_px), cells = shown.shape_px, shown.cells
    has_scale = cells is not None and cells.dtype != bool
    has_legend = any(trace.label and len(trace.x) for trace in shown.traces)
    box = box.inset(14, 24, 14, 8 + 42 * has_scale + 18 * has_legend).fitted(shown.shape_px)
    axes = _framed(figure, box, shown.title, inks)
    axes.set_facecolor(to_rgba(inks.line, 0.25))
    looks = {"extent": (0, width_px, height_px, 0), "aspect": "auto", "interpolation": "nearest"}
    if cells is not None and not has_scale:
        tints = ListedColormap([(0, 0, 0, 0), to_rgba(inks.warn, 0.3)])
        axes.imshow(cells, tints, vmin=0, vmax=1, **looks)
    elif cells is not None:
        limit, table, norm = shown.limits, colormaps["viridis"], Normalize(*shown.span)
        if limit and limit.low is not None:
            table, norm = colormaps["BrBG"], Normalize(limit.low, limit.high)
        elif limit:  # good values lie far below their limit, and would all look alike
            norm = PowerNorm(0.5, 0, limit.high)
        table = table.with_extremes(
            over=BEYOND_COLOUR, under=BEYOND_COLOUR if limit and limit.low else None
        )
        image = axes.imshow(cells, table, norm, **looks)
        bar = PixelBox(box.left, box.top + box.height + 6 + 18 * has_legend, box.width, 8)
        _draw_scale(figure, image, shown, bar, inks)
        _write_on_cells(axes, shown, cells, image.to_rgba(cells), box.width)
    _draw_traces(axes, shown.traces, inks, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)
    axes.set(xlim=(0, width_px), ylim=(height_px, 0), xticks=[], yticks=[])


def _draw_scale(figure: Figure, image: Any, shown: CellMap, box: PixelBox, inks: Inks) -> None:
    limit, axes = shown.limits, _framed(figure, box, "", inks)
    beyond = "neither" if limit is None else "max" if limit.low is None else "both"
    ends = {"extend": beyond, "extendfrac": 0.15, "extendrect": True}
    bar = figure.colorbar(image, axes, orientation="horizontal", **ends)
    axes.spines[:].set_visible(False)
    bar.set_label(shown.unit, color=inks.muted, size=TEXT_PT, labelpad=1)
    if limit:
        between = [0] if limit.low else [0, limit.limits[0] / 4]
        marks = {at: limit.text(at, with_unit=False) for at in between}
        marks |= {at: f"limit {limit.text(at, with_unit=False)}" for at in limit.limits}
        bar.set_ticks(list(marks), labels=list(marks.values()))


def _write_on_cells(
    axes: Axes, shown: CellMap, cells: np.ndarray, colours: np.ndarray, width_px: float
) -> None:
    """The contours of a smooth field, or the value of each cell where there is room."""
    (rows, columns), (down, across) = cells.shape, shown.shape_px
    if levels := [level for level in shown.contours if cells.min() < level < cells.max()]:
        x, y = np.linspace(0, across, columns), np.linspace(0, down, rows)
        lines = axes.contour(x, y, cells, levels, colors="black", linewidths=0.6)
        lines.clabel(fontsize=TEXT_PT - 1, fmt="%d")
    elif shown.limits and width_px / columns > 39:
        digits = max(2 - math.floor(math.log10(shown.limits.limits[0])), 0)
        for row, column in np.argwhere(np.isfinite(cells)):
            colour = "black" if colours[row, column, 1] > 0.6 else "white"
            x, y = (column + 0.5) * across / columns, (row + 0.5) * down / rows
            write(axes, x, y, f"{cells[row, column]:.{digits}f}", colour, TEXT_PT - 1, ha="center")


def draw_swatches(figure: Figure, chart: Swatches, box: PixelBox, inks: Inks) -> None:
    rows, columns, cameras = chart.left_out.shape
    axes = _framed(figure, box.inset(14, 24, 14, 8).fitted((rows, columns)), chart.title, inks)
    axes.set_facecolor("#111111")
    row, column, camera = np.indices(chart.left_out.shape).reshape(3, -1)
    width = 0.84 / cameras
    corners = np.c_[column + 0.08 + width * camera, row + 0.08]
    outlines = corners[:, None] + np.array([(0, 0), (width, 0), (width, 0.84), (0, 0.84)])
    colours = chart.colours.reshape(-1, 3)  # smoothed edges would show as seams between stripes
    axes.add_collection(PolyCollection(list(outlines), color=colours, lw=0.5, antialiased=False))
    x, y = (corners + np.array([width / 2, 0.42]))[chart.left_out.ravel()].T
    axes.plot(x, y, "X", color="white", mec="black", mew=0.7, ms=8)
    axes.set(xlim=(0, columns), ylim=(rows, 0), xticks=[], yticks=[])
