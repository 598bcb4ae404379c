"""A wizard's record: every step's evidence, result and verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from .checks import Check
from .control import now_utc
from .frames import Region, SensorFormat
from .model import Model

StepStatus = Literal["waiting", "ready", "done", "failed", "stale"]
"""`waiting` is for a step that it needs; `stale` is done, but on a step that was since redone."""


@dataclass(frozen=True)
class WizardStep:
    title: str
    instruction: str
    needs: tuple[str, ...] = ()
    optional: bool = False


Plan = Mapping[str, WizardStep]


class Setup(Model):
    """What a calibration is made for."""

    instrument: Literal["rig", "sweep"]
    serials: tuple[str, ...]
    region: Region
    gain: float
    sensor: SensorFormat
    simulated: bool


class StepRecord(Model):
    taken_utc: str = Field(default_factory=now_utc)
    number: int
    """Rises with every step taken, which shows what came after what."""
    evidence: dict[str, Any]
    result: dict[str, Any]
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.status != "fail" for check in self.checks)


class CalibrationRecord(Model):
    kind: Literal["calibration record"] = "calibration record"
    setup: Setup
    steps: dict[str, StepRecord] = Field(default_factory=dict)
    unfinished: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The evidence so far of a step that was interrupted."""

    def status(self, name: str, plan: Plan) -> StepStatus:
        needs = plan[name].needs
        is_ready = all(self.status(need, plan) == "done" for need in needs)
        if (step := self.steps.get(name)) is None:
            return "ready" if is_ready else "waiting"
        if not is_ready or any(self.steps[need].number > step.number for need in needs):
            return "stale"
        return "done" if step.passed else "failed"

    def can_take(self, name: str, plan: Plan) -> bool:
        return all(self.status(need, plan) == "done" for need in plan[name].needs)

    def is_complete(self, plan: Plan) -> bool:
        return all(self.status(name, plan) == "done" or plan[name].optional for name in plan)

    def results(self, plan: Plan, before: str | None = None) -> dict[str, dict[str, Any]]:
        """Of the steps that hold, in order; with `before`, only of those ahead of that step."""
        names = list(plan)[: list(plan).index(before) if before else None]
        return {
            name: self.steps[name].result for name in names if self.status(name, plan) == "done"
        }

    def with_step(
        self, name: str, evidence: dict[str, Any], result: dict[str, Any], checks: list[Check]
    ) -> "CalibrationRecord":
        number = 1 + max((step.number for step in self.steps.values()), default=0)
        step = StepRecord(number=number, evidence=evidence, result=result, checks=tuple(checks))
        return self.model_copy(update={"steps": self.steps | {name: step}})
