"""Figures of the rig's analyzers, the sweep's zero, and the grey card of either."""

from collections.abc import Sequence

import numpy as np

from ...core.errors import InputError
from ...core.measure import Measure
from ...core.rig import NOMINAL_ANALYZERS_DEG, ROLES, SIDES
from ..polarizers.film import FilmSample, fit_curves
from ..polarizers.zero import FilmReading
from .parts import CellMap, Gauges, Graph, ImageShape, Ink, StepFigure, Trace, heading

HALF_TURN_DEG = np.linspace(-90, 90, 91)


def analyzers_figure(samples: Sequence[FilmSample], film_dolp: float) -> StepFigure:
    """Views that settle no fit are shown without one."""
    try:
        curves, mounting = fit_curves(samples, film_dolp)
    except InputError:
        curves, mounting = [None, None], None
    flipped = np.array([sample.flipped for sample in samples], bool)
    mounting_deg, graphs, gauges = mounting.value if mounting else 0, [], []
    for k, (side, curve) in enumerate(zip(SIDES, curves, strict=True)):
        centre_deg, title = NOMINAL_ANALYZERS_DEG[side] or 0, f"{heading(ROLES[side])} analyzer"
        axes_deg = np.array([sample.axes_deg(mounting_deg)[k] for sample in samples])
        axes_deg = (axes_deg - centre_deg + 90) % 180 + centre_deg - 90
        contrasts = np.array([sample.contrasts[k] for sample in samples])
        traces = [
            Trace("points", axes_deg[~flipped], contrasts[~flipped], side, "views"),
            Trace("rings", axes_deg[flipped], contrasts[flipped], side, "flipped"),
        ]
        if curve:
            title += f": {curve.angle.value:.2f}°"
            along_deg = centre_deg + HALF_TURN_DEG
            traces.insert(0, Trace("line", along_deg, curve.at(along_deg), side, "fit"))
            gauges.append(Gauges([curve.angle, curve.uncertainty, curve.efficiency]))
        axes = "Direction of the film's axis", "Contrast"
        graphs.append(Graph(title, traces, *axes, curve and curve.angle, scale="degrees"))
    caption = (
        "A side camera's contrast peaks where the film lies along its analyzer, which should be "
        "within the band. A view off the curve had glare, or film that was not flat."
    )
    last = [Gauges([mounting])] if mounting else []
    return StepFigure("Fitted curves", caption, [graphs, gauges, last])


def card_figure(
    dolp: np.ndarray, limit: Measure, shape: ImageShape, measures: Sequence[Measure], caption: str
) -> StepFigure:
    """A matte card's DoLP in (rows, columns) cells, beside all that its step measured."""
    field = CellMap("The card's DoLP across the field", shape, dolp, "DoLP", limit)
    return StepFigure("Grey card", caption, [[field, Gauges(measures, "Against the limits")]])


def films_figure(
    title: str, caption: str, films: dict[str, FilmReading], turn: Measure, shape: ImageShape
) -> StepFigure:
    """Two readings of film, named, of which the second should lie within `turn` of the first."""
    first, second = films.values()
    traces = []
    inks: tuple[Ink, Ink] = 0, 2
    for (name, film), peak_deg, ink in zip(films.items(), (0, turn.value), inks, strict=True):
        label = f"{name}, {first.aolp_deg + peak_deg:.2f}°"
        light = 1 + film.dolp * np.cos(2 * np.radians(HALF_TURN_DEG - peak_deg))
        traces.append(Trace("line", first.aolp_deg + HALF_TURN_DEG, light, ink, label))
        traces.append(Trace("points", [first.aolp_deg + peak_deg], [1 + film.dolp], ink))
    low, high = (first.aolp_deg + limit_deg for limit_deg in turn.limits)
    band = Measure(name=turn.name, value=first.aolp_deg + turn.value, low=low, high=high, unit="°")
    axes = "The mount's angle", "Light, against its mean"
    graph = Graph("Fitted curves", traces, *axes, x_limits=band, scale="degrees")
    rows = [[graph, _film_places(films, shape)], [Gauges([turn]), Gauges([second.strength])]]
    return StepFigure(title, caption, rows)


def patch_figure(film: FilmReading, shape: ImageShape) -> StepFigure:
    rows = [[_film_places({"patch": film}, shape), Gauges([film.strength], "Against its limit")]]
    return StepFigure("Fixed patch", "Keep this part of the image free in every scene.", rows)


def _film_places(films: dict[str, FilmReading], shape: ImageShape) -> CellMap:
    traces = []
    for ink, (name, film) in zip((0, 2), films.items(), strict=False):
        top, bottom, left, right = film.window_px
        x, y = [left, right, right, left, left], [top, top, bottom, bottom, top]
        traces.append(Trace("dashes" if traces else "line", x, y, ink, name))
    return CellMap("Where the film was read", shape, traces=traces)
