"""Figures of the dark frames, the flat fields and the colour chart."""

from collections.abc import Sequence

import numpy as np

from ...core.calibration import Grid
from ...core.measure import Measure
from ...core.rig import MIDDLE, ROLES, SIDES
from ..photometry.chart_colours import COLUMNS, IS_GREY, PATCH_NAMES, REFLECTANCES, ROWS
from ..photometry.colour import fit_colour, measure_patch_count
from ..photometry.fields import FieldSample, measure_dark, measure_flat
from ..photometry.patches import Patches
from .parts import CellMap, Gauges, Graph, ImageShape, StepFigure, Swatches, Trace, heading


def dark_figure(
    shorts: Sequence[FieldSample],
    longs: Sequence[FieldSample],
    bad_pixels: Sequence[Sequence[tuple[int, int]]],
    shape: ImageShape,
    names: Sequence[str],
) -> StepFigure:
    maps, gauges = [], []
    for short, long, pixels, name in zip(shorts, longs, bad_pixels, names, strict=True):
        measures, cells = measure_dark(short, long), np.mean(long.means_dn, 2)
        x, y = np.reshape(pixels, (-1, 2)).T
        hot = Trace("rings" if len(x) < 100 else "specks", x, y, 1, f"hot pixels: {len(x)}")
        title, unit = f"{heading(name)}: {cells.mean():.5g} DN", "DN above the darkest cell"
        maps.append(CellMap(title, shape, cells - cells.min(), unit, measures[2], traces=[hot]))
        gauges.append(Gauges(measures))
    caption = (
        "The long exposure under the cap. Light that leaks in has a shape, and grows with the "
        "exposure; the black level does neither."
    )
    return StepFigure("Dark frames", caption, [maps, gauges] if len(maps) > 1 else [maps + gauges])


def flat_figures(
    samples: Sequence[FieldSample],
    darks: Sequence[Grid | None],
    shape: ImageShape,
    names: Sequence[str],
) -> list[StepFigure]:
    readings = list(map(measure_flat, samples, darks))
    fields = [100 * reading.flat.mean(2) for reading in readings]
    span = min(np.min(fields), 90), max(np.max(fields), 100)
    step = 5 if np.ptp(span) < 35 else 20
    unit, contours = (
        "% of the centre's light",
        [*range(0, 100, step), *range(100 + step, 200, step)],
    )
    maps, lighting, leftovers, evenness = [], [], [], []
    for name, field, read in zip(map(heading, names), fields, readings, strict=True):
        # Without light the field comes out perfectly even, which would look like a success.
        is_lit = all(level.holds for level in read.brightness)
        lit = CellMap(name, shape, field, unit, span=span, contours=contours)
        maps.append(lit if is_lit else CellMap(f"{name}: too dark", shape))
        lighting.append(Gauges([*read.slopes, *read.brightness, read.clipped]))
        either_way = Measure.around("", read.blotch.value, read.blotch.high or 0, "%")
        leftovers.append(CellMap(name, shape, read.residuals, "% from a smooth field", either_way))
        evenness.append(Gauges([read.ripple, read.blotch, *read.roughness]))
    smooth = "How each lens dims an even light, which should peak near the centre."
    rest = "What a smooth field does not explain: shadows, stains, or the edge of the card."
    return [
        StepFigure("Flat fields", smooth, [maps, lighting]),
        StepFigure("Evenness", rest, [leftovers, evenness]),
    ]


def colour_figures(patches: Sequence[Patches], names: Sequence[str]) -> list[StepFigure]:
    before = np.array([one.means for one in patches]) * np.reshape((2, 1, 2), (3, 1, 1))
    after, left_out = before.copy(), ~np.array([one.usable for one in patches])
    bars_before, bars_after, gauges, limit = [], [], [], None
    for side in SIDES:
        fit = fit_colour(patches[side], patches[MIDDLE], names[side])
        after[side], left_out[side] = before[side] @ np.transpose(fit.matrix), ~fit.used
        gauges.append(Gauges([*fit.errors, measure_patch_count(fit.used)], heading(names[side])))
        if fit.false_dolp is not None:
            used, limit = np.flatnonzero(fit.used), fit.errors[0]
            uncorrected = before[side, used].sum(1) / before[MIDDLE, used].sum(1) - 1
            label = heading(ROLES[side])
            bars_before.append(Trace("bars", used, np.abs(uncorrected), side, label))
            bars_after.append(Trace("bars", used, np.abs(fit.false_dolp[used]), side, label))
    # One white balance for all, the middle camera's if it can be, so that the others' casts show.
    white = max((MIDDLE, *SIDES), key=lambda camera: (IS_GREY & patches[camera].usable).any())
    greys = usable if (usable := IS_GREY & patches[white].usable).any() else IS_GREY
    gains = REFLECTANCES[greys].sum(0) / np.maximum(before[white, greys].sum(0), 1e-9)

    def chart(title: str, means: np.ndarray) -> Swatches:
        colours = (means * gains).clip(0, 1).transpose(1, 0, 2) ** (1 / 2.2)
        crossed = left_out.T.reshape(ROWS, COLUMNS, 3)
        return Swatches(title, colours.reshape(ROWS, COLUMNS, 3, 3), crossed)

    charts = [chart("Before", before), chart("After", after)]
    caption = (
        "Each patch as the left, middle and right camera see it. After the matrices its three "
        "stripes should merge. Crossed stripes were left out of the fit."
    )
    figures = [StepFigure("Chart before and after", caption, [charts, gauges])]
    if limit:
        worst = max(np.max(bars.y) for bars in (*bars_before, *bars_after))
        rows = [
            [Graph(title, bars, "", "False DoLP", y_limits=limit, y_shows=worst, x_names=shown)]
            for title, bars, shown in (
                ("Before", bars_before, [""] * len(PATCH_NAMES)),
                ("After", bars_after, PATCH_NAMES),
            )
        ]
        caption = (
            "The DoLP that each unpolarized patch would read. After, it is judged by a matrix "
            "that left it out. The limit is for the RMS of all patches."
        )
        figures.append(StepFigure("False DoLP by patch", caption, rows))
    return figures
