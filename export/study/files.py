"""The angle study as tables and a figure."""

import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.wording import counted
from ...reconstruction.analysis.angle_study import COUNTS, DENSE_COUNT, METRICS, MIN_DOLP_FOR_AOLP
from ...reconstruction.analysis.study_summary import Curve
from ...storage.files import PathLike
from ..folders import write_files
from ..tables import csv_text
from .run import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FILE_NAMES = ("study.csv", "stacks.csv", "study.pdf", "study.png")
SPARSE = np.array(COUNTS[:-1])
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "0.35"
PANELS = {
    "qu_{}": "(a) Distance in (q, u)",
    "dolp_{}": "(b) DoLP difference",
    "aolp_{}_deg": "(c) AoLP difference (°)",
}


def save_study(study: Study, folder: PathLike, overwrite: bool = False) -> None:
    """Save study.csv, each stack's own scores as stacks.csv, and the figure as PDF and PNG."""
    rows = [row | {"simulated": int(study.simulated)} for row in table_rows(study)]
    table = csv_text([list(rows[0]), *(list(row.values()) for row in rows)]).encode()
    # The byte order mark makes spreadsheets read the names as UTF-8.
    stacks = csv_text(_stack_rows(study)).encode("utf-8-sig")
    contents = table, stacks, *_figure_files(study)
    write_files(Path(folder), dict(zip(FILE_NAMES, contents, strict=True)), overwrite)


def table_rows(study: Study) -> list[dict[str, float | None]]:
    """A row for each count of angles; None where a figure or an interval does not exist."""
    columns = {"angles": list(COUNTS)}
    for name, curve in study.curves.items():
        for suffix, values in (("", curve.mean), ("_low", curve.low), ("_high", curve.high)):
            columns[name + suffix] = values.tolist()
    rows = (zip(columns, row, strict=True) for row in zip(*columns.values(), strict=True))
    return [{name: None if math.isnan(value) else value for name, value in row} for row in rows]


def describe_sample(study: Study) -> str:
    return f"{counted(len(study.stacks), 'stack')} of {counted(study.objects, 'object')}"


def _stack_rows(study: Study) -> Iterable[Sequence[object]]:
    yield "stack", "object", "pixels", "simulated", "angles", *METRICS
    for stack in study.stacks:
        about = str(stack.path), stack.object, stack.pixels, int(stack.simulated)
        for count, scores in zip(COUNTS, stack.scores.tolist(), strict=True):
            yield *about, count, *scores


def _figure_files(study: Study) -> tuple[bytes, bytes]:
    import matplotlib

    pdf, png = io.BytesIO(), io.BytesIO()
    # Publishers refuse the Type 3 fonts that are the default.
    with matplotlib.rc_context({"font.size": 7, "pdf.fonttype": 42, "axes.linewidth": 0.6}):
        figure = _figure(study)
        figure.savefig(pdf, format="pdf")
        figure.savefig(png, format="png", dpi=300)
    return pdf.getvalue(), png.getvalue()


def _figure(study: Study) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    figure = Figure(figsize=(7.1, 2.45))  # two columns of a journal
    margins = {"left": 0.065, "right": 0.99, "bottom": 0.3, "top": 0.91, "wspace": 0.36}
    *panels, last = figure.subplots(1, 4, gridspec_kw=margins)
    for axes, (pattern, title) in zip(panels, PANELS.items(), strict=True):
        deviation, pair = (study.curves[pattern.format(k)] for k in ("deviation", "disagreement"))
        _style(axes, title)
        if not (deviation.mean[:-1] > 0).all():
            absent = np.isnan(deviation.mean[0])
            note = f"No DoLP\nover {MIN_DOLP_FOR_AOLP}" if absent else "No deviation"
            axes.text(0.5, 0.5, note, ha="center", va="center", transform=axes.transAxes)
            axes.set_yticks([])
            continue
        _draw(axes, deviation, BLUE, "o", "Against the 180-angle fit")
        _draw(axes, pair, ORANGE, "s", "Between two disjoint fits")
        if axes is panels[0]:  # DoLP and AoLP are not linear in the noise
            law = np.sqrt(1 / SPARSE - 1 / DENSE_COUNT)
            label = "Noise alone, scaled to 90 angles"
            axes.plot(SPARSE, law * deviation.mean[-2] / law[-1], ":", c="k", lw=1, label=label)
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=99))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    _style(last, "(d) Held-out NRMSE")
    last.locator_params("y", nbins=5, steps=[1, 2, 5, 10])
    held_out = study.curves["held_out_nrmse"]
    _draw(last, held_out, GREEN, "D", "Frames left out of the fit")
    last.axhline(held_out.mean[-1], ls="--", c=GREY, lw=0.7, label="Leave one out")
    lines = [line for axes in (panels[0], last) for line in axes.get_legend_handles_labels()[0]]
    bands = "; bands are 95 % intervals over objects" if study.objects > 1 else ""
    figure.legend(
        handles=lines,
        loc="lower center",
        ncols=5,
        frameon=False,
        fontsize=6.3,
        columnspacing=1.2,
        handletextpad=0.5,
        title=("SIMULATED: " if study.simulated else "") + describe_sample(study) + bands,
        title_fontsize=6.3,
    )
    return figure


def _style(axes: "Axes", title: str) -> None:
    axes.set(xscale="log", xlabel="Angles in the fit", xlim=(SPARSE[0] / 1.2, SPARSE[-1] * 1.2))
    axes.set_title(title, loc="left", y=1, fontsize=7.5)
    axes.set_xticks(SPARSE, [str(count) for count in SPARSE])
    axes.minorticks_off()
    axes.tick_params(width=0.6, length=2.5)
    axes.grid(color="0.92", lw=0.5)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def _draw(axes: "Axes", curve: Curve, colour: str, marker: str, label: str) -> None:
    axes.fill_between(SPARSE, curve.low[:-1], curve.high[:-1], fc=colour, alpha=0.18)
    axes.plot(SPARSE, curve.mean[:-1], c=colour, marker=marker, ms=2.8, lw=1, label=label)
