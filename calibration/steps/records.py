"""Each instrument's list of steps, and the calibration that a record of them amounts to."""

from collections.abc import Mapping
from typing import Any

from ...core.calibration import RigCalibration, SweepCalibration
from ...core.calibration_record import CalibrationRecord, Setup
from ...core.checks import Check
from ...core.control import now_utc
from ...core.errors import InputError
from ...core.model import Model, plain_values
from .rig_geometry import GeometryStep, RolesStep, unmeasured_rig
from .rig_photometry import ColourStep, DarkStep, FlatStep
from .rig_polarizers import AnalyzersStep, DailyCheckStep, ProofStep
from .step import CalibrationStep, Earlier, EvidenceT
from .sweep import DarkLevelStep, FloorStep, PatchStep, RecheckStep, ZeroStep

AnyStep = CalibrationStep[Any, Any, Any, Any]


def _by_name(*steps: AnyStep) -> Mapping[str, AnyStep]:
    return {step.name: step for step in steps}


PLANS = {
    "rig": _by_name(
        RolesStep(),
        DarkStep(),
        FlatStep(),
        GeometryStep(),
        ColourStep(),
        AnalyzersStep(),
        ProofStep(),
        DailyCheckStep(),
    ),
    "sweep": _by_name(DarkLevelStep(), ZeroStep(), PatchStep(), FloorStep(), RecheckStep()),
}


def plan_of(record: CalibrationRecord) -> Mapping[str, AnyStep]:
    return PLANS[record.setup.instrument]


def solve_step(
    record: CalibrationRecord, step: CalibrationStep[Any, Any, EvidenceT, Any], evidence: EvidenceT
) -> CalibrationRecord:
    """The record with this step in it. Evidence that cannot be solved makes a failed step."""
    so_far = calibration_so_far(record, before=step.name)
    try:
        solved, checks = step.solve(evidence, Earlier(so_far, record))
        result = _stored_values(solved)
    except InputError as error:
        result, checks = {}, [Check.failed(step.title, error)]
    # An interrupted step's evidence ends with the step, and with the redoing of one that it needs.
    unfinished = {
        name: kept
        for name, kept in record.unfinished.items()
        if step.name not in (name, *plan_of(record)[name].needs)
    }
    record = record.model_copy(update={"unfinished": unfinished})
    return record.with_step(step.name, _stored_values(evidence), result, checks)


def _stored_values(model: Model) -> dict[str, Any]:
    """Only the fields that were set, so that a result overwrites nothing but what it measured."""
    return plain_values(model.model_dump(exclude_unset=True))


def solve_again(record: CalibrationRecord) -> CalibrationRecord:
    """Solve the stored evidence with this version's solvers. Stale steps are left out."""
    plan = plan_of(record)
    solved = CalibrationRecord(setup=record.setup, base=record.base, history=record.history)
    for name, step in plan.items():
        if record.status(name, plan) in ("done", "failed") and solved.can_take(name, plan):
            try:
                solved = solve_step(solved, step, step.evidence_in(record))
            except (LookupError, ValueError, TypeError) as error:
                raise InputError(
                    f"The evidence of the step '{name}' is damaged.", "Take it again."
                ) from error
    # A check of long ago must not pass for one of today.
    steps = {
        name: step.model_copy(update={"taken_utc": record.steps[name].taken_utc})
        for name, step in solved.steps.items()
    }
    return solved.model_copy(update={"steps": steps})


def calibration_so_far(
    record: CalibrationRecord, before: str | None = None
) -> RigCalibration | SweepCalibration:
    """The results of the steps that are done, up to the step named `before`, as a calibration."""
    start = record.base or _unmeasured(record.setup)
    values = start.model_dump()
    for result in record.results(plan_of(record), before).values():
        values |= {key: result[key] for key in result if key in values and key != "cameras"}
        for index, fields in enumerate(result.get("cameras", ())):
            values["cameras"][index].update(fields)
    return start.checked(values, "The new calibration")


def _unmeasured(setup: Setup) -> RigCalibration | SweepCalibration:
    values = setup.model_dump(include={"region", "gain", "simulated"}) | {"calibration_id": "draft"}
    if setup.instrument == "sweep":
        return SweepCalibration.model_validate(values | {"serials": setup.serials})
    if setup.region is None or setup.sensor is None:
        raise InputError("The record lacks its region or sensor.", "Restore it from a copy.")
    rig = unmeasured_rig(setup.region.shape, setup.serials)
    return RigCalibration.model_validate(dict(rig) | values | {"white_dn": setup.sensor.white_dn})


def calibration_of(record: CalibrationRecord, name: str) -> RigCalibration | SweepCalibration:
    """The finished calibration, with `name` as its id; an unfinished record is refused."""
    plan = plan_of(record)
    if lacking := record.lacking(plan):
        titles = ", ".join(plan[step].title for step in lacking)
        raise InputError(
            f"The calibration is not finished: it lacks {titles}.", "Take those steps."
        )
    identity = {"calibration_id": name, "created_utc": now_utc()}
    return calibration_so_far(record).model_copy(update=identity)
