"""Figures of the checks and of the polarizer's zero over the days."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, time, timedelta

import numpy as np

from ...core.calibration_record import PastCheck
from ...core.measure import Measure
from ...core.zero import UNCERTAIN_DEG, ZeroEntry, wrapped_deg
from ..polarizers.zero import tells_zero
from .parts import Graph, Ink, StepFigure, Trace

LEAST_DAYS, MOST_DAYS = 7, 180
TITLE = "Over the days"
_SOURCES: dict[str, tuple[Ink, str]] = {
    "film": (0, "by the fixed film"),
    "scene": (2, "by the last scene"),
    "level film": (1, "by level film"),
    "stated": ("muted", "as calibrated"),
}


def _local(time_utc: str) -> datetime:
    return datetime.fromisoformat(time_utc).astimezone().replace(tzinfo=None)


def _days(times: Sequence[datetime]) -> tuple[datetime, datetime]:
    """Whole days that end with the last of these times."""
    end = datetime.combine(max(times).date(), time()) + timedelta(1)
    return end - timedelta(min(max((end - min(times)).days + 1, LEAST_DAYS), MOST_DAYS)), end


def checks_figure(checks: Sequence[PastCheck]) -> list[StepFigure]:
    if not any(check.measures for check in checks):
        return []
    graphs = _check_graphs(checks, _days([_local(check.taken_utc) for check in checks]))
    caption = (
        "Every proof and daily check. A slow drift towards a limit shows here before a check "
        "fails. A ring is a proof, which follows a new calibration."
    )
    return [StepFigure(TITLE, caption, [graphs[:2], graphs[2:]])]


def _check_graphs(checks: Sequence[PastCheck], days: tuple[datetime, datetime]) -> list[Graph]:
    """A graph for each measure, with its latest limits. Each point is judged by its own."""
    checks = [check for check in checks if _local(check.taken_utc) >= days[0]]
    taken: defaultdict[str, list[tuple[PastCheck, Measure]]] = defaultdict(list)
    for check in checks:
        for measure in check.measures:
            taken[measure.name].append((check, measure))
    graphs = []
    for name, found in sorted(taken.items(), key=lambda item: item[1][0][1].unit == "°"):
        times = np.array([_local(check.taken_utc) for check, _ in found])
        values = np.array([measure.value for _, measure in found])
        is_proof = np.array([check.step == "proof" for check, _ in found])
        statuses = np.array([measure.status for _, measure in found])
        traces = [Trace("line", times, values, "muted")]
        for status in ("ok", "warn", "fail"):
            daily, proof = (some & (statuses == status) for some in (~is_proof, is_proof))
            traces.append(Trace("points", times[daily], values[daily], status))
            traces.append(Trace("rings", times[proof], values[proof], status))
        if not graphs:  # a check can fail with no measure to show for it, as without its film
            other = [check for check in checks if not check.passed]
            times = [_local(check.taken_utc) for check in other]
            traces.append(Trace("events", times, (), "fail", "check failed"))
        latest = found[-1][1]
        unit = latest.unit.replace("°", "Degrees")
        graphs.append(Graph(name, traces, y_label=unit, y_limits=latest, days=days))
    return graphs


def zeros_figure(entries: Sequence[ZeroEntry], rechecks: Sequence[PastCheck]) -> list[StepFigure]:
    timed = [(_local(entry.time_utc), entry) for entry in entries if tells_zero(entry)]
    if not (times := [at for at, _ in timed] + [_local(check.taken_utc) for check in rechecks]):
        return []
    days = _days(times)
    timed = [(at, entry) for at, entry in timed if at >= days[0]]
    zeros, errors = [], []
    for source, (ink, label) in _SOURCES.items():
        own = [(at, e) for at, e in timed if e.source == source and e.zero_deg is not None]
        kind, times = "points" if len(timed) < 200 else "specks", [at for at, _ in own]
        zeros_deg = [wrapped_deg(entry.zero_deg or 0) for _, entry in own]
        zeros.append(Trace(kind, times, zeros_deg, ink, label))
        errors.append(Trace(kind, times, [entry.error_deg for _, entry in own], ink))
    lost = [at for at, entry in timed if entry.zero_deg is None]
    zeros.append(Trace("events", lost, (), "fail", "unknown"))
    top, bottom = [], _check_graphs(rechecks, days)
    if timed:
        limit = Measure(
            name="Its uncertainty",
            value=timed[-1][1].error_deg,
            high=UNCERTAIN_DEG,
            unit="°",
            warns_within=(0, 90),
        )
        top = [Graph("The polarizer's zero", zeros, y_label="Degrees", days=days)]
        bottom.insert(0, Graph(limit.name, errors, y_label="Degrees", y_limits=limit, days=days))
    caption = (
        "The zero may lie anywhere after a refit, and is measured each time. Its uncertainty "
        "grows with each refit that no fixed film shows."
    )
    return [StepFigure(TITLE, caption, [top, bottom])]
