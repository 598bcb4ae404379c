"""The sweep's calibration, step by step: what each step needs, and how its evidence is solved."""

from collections.abc import Callable

import numpy as np

from ...core.calibration import SweepCalibration
from ...core.calibration_record import CalibrationRecord, Plan, WizardStep
from ...core.checks import Check
from ..photometry.fields import FieldSample, solve_dark
from ..polarizers.zero import FilmReading, judge_floor, solve_recheck, solve_zero
from .rig import Evidence, Solved

SWEEP_PLAN: Plan = {
    "dark": WizardStep("Dark level", "Cap the lens."),
    "zero": WizardStep(
        "Zero and sense",
        "Uncap the lens. Stand polarizing film before white paper, facing the camera, with its "
        "axis exactly along the dashed line. You will then tilt it.",
        ("dark",),
    ),
    "patch": WizardStep(
        "Fixed patch",
        "Fasten a small piece of film, at any angle, where it will stay in view of every scene. "
        "Take the other film away, and leave the polarizer alone.",
        ("zero",),
        optional=True,
    ),
    "floor": WizardStep(
        "DoLP floor", "Fill the view with a matte card that faces the camera.", ("dark",)
    ),
    "daily": WizardStep(
        "Recheck the zero",
        "Homing and refitting the polarizer move the zero. See that the fixed patch is in view.",
        ("patch",),
        optional=True,
    ),
}


def sweep_calibration(
    record: CalibrationRecord, name: str = "draft", before: str | None = None
) -> SweepCalibration:
    """What the steps that hold amount to; with `before`, only those ahead of that step."""
    values = record.setup.model_dump(include={"serials", "region", "gain", "simulated"})
    for result in record.results(SWEEP_PLAN, before).values():
        values |= result
    return SweepCalibration.model_validate(values | {"calibration_id": name})


def _dark(evidence: Evidence, _: CalibrationRecord) -> Solved:
    short, long = (FieldSample.model_validate(evidence[key]) for key in ("short", "long"))
    grid, check = solve_dark(short, long, "Camera")
    return {"black_dn": round(float(np.mean(grid)), 2)}, [check]


def _zero(evidence: Evidence, _: CalibrationRecord) -> Solved:
    level, tilted = (FilmReading.model_validate(evidence[key]) for key in ("level", "tilted"))
    zero_deg, clockwise, check = solve_zero(level, tilted)
    return {"zero_deg": zero_deg, "clockwise": clockwise}, [check]


def _patch(evidence: Evidence, _: CalibrationRecord) -> Solved:
    reading = FilmReading.model_validate(evidence)
    top, bottom, left, right = reading.window_px
    detail = (
        f"Found at x {(left + right) // 2}, y {(top + bottom) // 2}, with DoLP {reading.dolp:.2f}."
    )
    return {}, [Check(name="Fixed patch", status="ok", detail=detail)]


def _floor(evidence: Evidence, _: CalibrationRecord) -> Solved:
    return {"dolp_floor": float(np.median(evidence["dolp"]))}, [judge_floor(evidence["dolp"])]


def _daily(evidence: Evidence, record: CalibrationRecord) -> Solved:
    then, now = map(FilmReading.model_validate, (record.steps["patch"].evidence, evidence))
    shift_deg, check = solve_recheck(then, now)
    return {"zero_deg": record.steps["zero"].result["zero_deg"] + shift_deg}, [check]


SWEEP_SOLVERS: dict[str, Callable[[Evidence, CalibrationRecord], Solved]] = dict(
    zip(SWEEP_PLAN, (_dark, _zero, _patch, _floor, _daily), strict=True)
)
