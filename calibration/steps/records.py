"""Solving a record of either instrument."""

from pydantic_core import to_jsonable_python

from ...core.calibration import Calibration
from ...core.calibration_record import CalibrationRecord, Plan
from ...core.checks import Check
from ...core.control import now_utc
from ...core.errors import InputError
from .rig import RIG_PLAN, RIG_SOLVERS, rig_calibration
from .sweep import SWEEP_PLAN, SWEEP_SOLVERS, sweep_calibration

PLANS = {"rig": RIG_PLAN, "sweep": SWEEP_PLAN}


def plan_of(record: CalibrationRecord) -> Plan:
    return PLANS[record.setup.instrument]


def solve_step(record: CalibrationRecord, name: str, evidence: object) -> CalibrationRecord:
    """The record with this step in it. Evidence that cannot be solved makes a failed step."""
    solver = (RIG_SOLVERS if record.setup.instrument == "rig" else SWEEP_SOLVERS)[name]
    stored, plan = to_jsonable_python(evidence), plan_of(record)
    try:
        result, checks = solver(stored, record)
    except InputError as error:
        result, checks = {}, [Check.failed(plan[name].title, error)]
    kept = {k: v for k, v in record.unfinished.items() if name not in (k, *plan[k].needs)}
    record = record.model_copy(update={"unfinished": kept})
    return record.with_step(name, stored, to_jsonable_python(result), checks)


def solve_again(record: CalibrationRecord) -> CalibrationRecord:
    """From the evidence alone, as this version of the solvers sees it. Stale steps are left out."""
    plan, solved = plan_of(record), CalibrationRecord(setup=record.setup)
    for name in plan:
        if record.status(name, plan) in ("done", "failed") and solved.can_take(name, plan):
            try:
                solved = solve_step(solved, name, record.steps[name].evidence)
            except (KeyError, ValueError, TypeError) as error:
                raise InputError(
                    f"The evidence of the step '{name}' is damaged.", "Take it again."
                ) from error
    return solved


def calibration_of(record: CalibrationRecord, name: str) -> Calibration:
    plan = plan_of(record)
    if not record.is_complete(plan):
        left = [
            step.title
            for key, step in plan.items()
            if not step.optional and record.status(key, plan) != "done"
        ]
        raise InputError(
            f"The calibration is not finished: it lacks {', '.join(left)}.", "Take those steps."
        )
    made = (rig_calibration if record.setup.instrument == "rig" else sweep_calibration)(
        record, name
    )
    return made.model_copy(update={"created_utc": now_utc()})
