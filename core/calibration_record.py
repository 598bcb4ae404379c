"""The record of a calibration: every step's evidence, result and checks."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from .calibration import EitherCalibration, RigCalibration
from .checks import Check
from .control import now_utc
from .formats import Format, only_added
from .frames import Region, SensorFormat
from .measure import Measure
from .model import Model

HISTORY_LENGTH = 1000
StepStatus = Literal["waiting", "ready", "done", "failed", "stale"]
"""A step is `waiting` for one that it needs, and `stale` if such a one was redone after it."""


class StepOutline:
    """How a calibration step appears to the operator, and which steps must pass before it."""

    name: str
    title: str
    instruction: str
    needs: tuple[str, ...] = ()
    optional: bool = False


CalibrationPlan = Mapping[str, StepOutline]
"""An instrument's steps by name, in the order in which they are taken."""


class Setup(Model):
    """The devices and settings that a calibration is made for. Image files may state none."""

    instrument: Literal["rig", "sweep"]
    serials: tuple[str, ...]
    region: Region | None
    gain: float | None
    sensor: SensorFormat | None
    simulated: bool


class StepRecord(Model):
    """A step that was taken. Its evidence and result are stored as plain values."""

    taken_utc: str = Field(default_factory=now_utc)
    number: int
    """Rises with every step taken, which shows their order."""
    evidence: dict[str, Any]
    result: dict[str, Any]
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.status != "fail" for check in self.checks)


class PastCheck(Model):
    """A proof or a daily check, as it is kept once the step has been taken again."""

    taken_utc: str
    step: str
    passed: bool
    measures: tuple[Measure, ...]


class CalibrationRecord(Model):
    """The steps taken so far, from which the calibration can be solved again."""

    FORMAT = Format(only_added, only_added, only_added)

    kind: Literal["calibration record"] = "calibration record"
    setup: Setup
    base: EitherCalibration | None = None
    """The calibration that steps on saved images extend. It stands in for the steps that they
    need. A wizard's record has none, and must hold every step itself."""
    steps: dict[str, StepRecord] = Field(default_factory=dict)
    unfinished: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The evidence so far of a step that was interrupted."""
    history: tuple[PastCheck, ...] = ()
    """The checks of these devices, oldest first, under this calibration and those before it."""

    @classmethod
    def extending(
        cls, base: EitherCalibration, steps: Mapping[str, StepRecord] | None = None
    ) -> "CalibrationRecord":
        """A record for steps on saved images."""
        if isinstance(base, RigCalibration):
            instrument, serials = "rig", [one.serial for one in base.cameras if one.serial]
        else:
            instrument, serials = "sweep", base.serials
        setup = base.model_dump(include={"region", "gain", "simulated"})
        setup |= {"instrument": instrument, "serials": serials, "sensor": None}
        return cls(setup=Setup.model_validate(setup), base=base, steps=dict(steps or {}))

    def status(self, name: str, plan: CalibrationPlan) -> StepStatus:
        is_ready = self.can_take(name, plan)
        if (step := self.steps.get(name)) is None:
            return "ready" if is_ready else "waiting"
        needed = [self.steps[need] for need in plan[name].needs if need in self.steps]
        if not is_ready or any(earlier.number > step.number for earlier in needed):
            return "stale"
        return "done" if step.passed else "failed"

    def can_take(self, name: str, plan: CalibrationPlan) -> bool:
        needs = plan[name].needs
        return self.base is not None or all(self.status(need, plan) == "done" for need in needs)

    def lacking(self, plan: CalibrationPlan) -> list[str]:
        """The names of the steps that have yet to pass before the calibration can be used."""
        required = self.steps if self.base else [name for name in plan if not plan[name].optional]
        return [name for name in plan if name in required and self.status(name, plan) != "done"]

    def is_complete(self, plan: CalibrationPlan) -> bool:
        return not self.lacking(plan)

    def results(self, plan: CalibrationPlan, before: str | None = None) -> dict[str, Any]:
        """The results of the steps that are done, in order, up to the step named `before`."""
        names = list(plan)[: list(plan).index(before) if before else None]
        return {
            name: self.steps[name].result for name in names if self.status(name, plan) == "done"
        }

    def with_history(self, checks: Sequence[PastCheck]) -> "CalibrationRecord":
        """The record with those of these checks that it lacks."""
        history = sorted(dict.fromkeys([*self.history, *checks]), key=lambda one: one.taken_utc)
        return self.model_copy(update={"history": tuple(history[-HISTORY_LENGTH:])})

    def with_step(
        self, name: str, evidence: dict[str, Any], result: dict[str, Any], checks: Sequence[Check]
    ) -> "CalibrationRecord":
        number = 1 + max((step.number for step in self.steps.values()), default=0)
        step = StepRecord(number=number, evidence=evidence, result=result, checks=tuple(checks))
        return self.model_copy(update={"steps": self.steps | {name: step}})
