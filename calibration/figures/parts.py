"""What a figure is made of. It is described here in numbers, and `drawing.py` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from ...core.measure import Measure

ROLE_COLOURS = ("#4f86f7", "#1a9ba8", "#b868ea")
"""Left, middle and right. None is green, amber or red, which say whether a limit is kept."""
Ink = int | Literal["text", "muted", "ok", "warn", "fail"]
"""A colour by its meaning. A number is that of a camera, which has one colour in every figure."""
ImageShape = tuple[int, int]
"""Height and width, in pixels."""
Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Trace:
    """Points of a graph. NaN breaks a line, and `events` are upright lines that need no y."""

    kind: Literal["line", "dashes", "bars", "points", "rings", "specks", "crosses", "events"]
    x: Numbers | Sequence[datetime]
    y: Numbers
    ink: Ink = "text"
    label: str = ""


@dataclass(frozen=True)
class Graph:
    """Traces on two axes. The measures' limits are drawn across it."""

    title: str
    traces: Sequence[Trace]
    x_label: str = ""
    y_label: str = ""
    x_limits: Measure | None = None
    y_limits: Measure | None = None
    y_shows: float = 0
    """With `y_limits`: a value that the axis reaches too, to share its scale with another."""
    x_names: Sequence[str] = ()
    """What stands at 0, 1, 2… along x."""
    notes: Sequence[tuple[float, float, str]] = ()
    """Words, each centred at its x and y."""
    scale: Literal["linear", "log", "equal", "degrees"] = "linear"
    """`log` is for y, `equal` keeps shapes, and `degrees` has half a turn along x."""
    days: tuple[datetime, datetime] | None = None
    """The ends of an x axis of local times."""


@dataclass(frozen=True)
class CellMap:
    """Values across a camera's image, with traces over them in pixels."""

    title: str
    shape_px: ImageShape
    cells: np.ndarray | None = None
    """(rows, columns), NaN where there is no value. If boolean, the true cells are tinted."""
    unit: str = ""
    limits: Measure | None = None
    """The colours end at its limits, and cells beyond them are marked."""
    span: tuple[float, float] = (0, 1)
    """The ends of the colours, without `limits`."""
    contours: Numbers = ()
    traces: Sequence[Trace] = ()


@dataclass(frozen=True)
class Gauges:
    """Each measure as a mark on a bar that shows its limits."""

    measures: Sequence[Measure]
    title: str = ""


@dataclass(frozen=True)
class Swatches:
    """The patches of a colour chart, each in a stripe for each camera."""

    title: str
    colours: np.ndarray
    """(rows, columns, cameras, 3), encoded for display, from 0 to 1."""
    left_out: np.ndarray
    """(rows, columns, cameras): the stripes that are crossed out."""


Part = Graph | CellMap | Gauges | Swatches


@dataclass(frozen=True)
class StepFigure:
    """One picture of a step's result. The parts of each row share its width."""

    title: str
    caption: str
    rows: Sequence[Sequence[Part]]
    judged: Sequence[Measure] = ()
    """The measures whose verdict it shows, besides those of its gauges."""

    @property
    def status(self) -> Literal["ok", "warn", "fail"]:
        gauges = (part for row in self.rows for part in row if isinstance(part, Gauges))
        measures = [*self.judged, *(measure for part in gauges for measure in part.measures)]
        statuses = {measure.status for measure in measures}
        return "fail" if "fail" in statuses else "warn" if "warn" in statuses else "ok"


def heading(name: str) -> str:
    """A camera's name with a capital, and otherwise as the user wrote it."""
    return name[:1].upper() + name[1:]
