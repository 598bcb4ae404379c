"""What a record has to show: each step's figures, and its checks over the days."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ...core.calibration_record import CalibrationRecord, PastCheck
from ...core.errors import InputError
from ...core.zero import ZeroEntry
from ..figures.history import checks_figure, zeros_figure
from ..figures.parts import StepFigure
from .records import calibration_so_far, plan_of
from .step import Earlier

log = logging.getLogger(__name__)
T = TypeVar("T")


def figures_of(
    record: CalibrationRecord, name: str, zeros: Sequence[ZeroEntry] = ()
) -> list[StepFigure]:
    """A step's figures, and after the daily check's the history. `zeros` is the sweep's."""
    figures = _from_evidence(record, name, plan_of(record)[name].figures)
    if name != "daily":
        return figures
    checks = past_checks(record)
    is_rig = record.setup.instrument == "rig"
    return figures + (checks_figure(checks) if is_rig else zeros_figure(zeros, checks))


def past_checks(record: CalibrationRecord) -> tuple[PastCheck, ...]:
    """The record's history. Early records kept none, but hold their last proof and check."""
    taken = sorted(
        record.steps.keys() & plan_of(record), key=lambda name: record.steps[name].number
    )
    return record.history or tuple(one for name in taken if (one := as_past_check(record, name)))


def as_past_check(record: CalibrationRecord, name: str) -> PastCheck | None:
    """A step as the history keeps it; None for a step that is not followed over the days."""
    step, taken = plan_of(record)[name], record.steps[name]
    if not step.has_history or record.status(name, plan_of(record)) == "stale":
        return None
    measures = _from_evidence(record, name, step.history_measures)
    finite = tuple(measure for measure in measures if math.isfinite(measure.value))
    return PastCheck(taken_utc=taken.taken_utc, step=name, passed=taken.passed, measures=finite)


def _from_evidence(
    record: CalibrationRecord, name: str, derive: Callable[[Any, Earlier[Any]], list[T]]
) -> list[T]:
    """Nothing for a stale step: the earlier results against which it was judged are gone."""
    plan = plan_of(record)
    if record.status(name, plan) not in ("done", "failed"):
        return []
    try:
        earlier = Earlier(calibration_so_far(record, before=name), record)
        return derive(plan[name].evidence_in(record), earlier)
    except (InputError, LookupError, ValueError) as error:
        log.info("The evidence of the step '%s' shows nothing: %s", name, error)
        return []
