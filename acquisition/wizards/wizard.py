"""What both wizards share: taking a step, keeping the record, and publishing the calibration."""

import zlib
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from ...calibration.figures.parts import StepFigure
from ...calibration.staging.glimpse import Staging
from ...calibration.steps.due import DueCheck
from ...calibration.steps.records import calibration_of, calibration_so_far, plan_of, solve_step
from ...calibration.steps.results import as_past_check, figures_of, past_checks
from ...core.calibration_record import CalibrationRecord, Setup, StepRecord
from ...core.errors import InputError
from ...core.operator import Operator, Target
from ...core.zero import ZeroEntry
from ...storage.calibration_file import record_path_for, save_calibration
from ...storage.files import PathLike
from ...storage.records import load_record, save_record
from ..hooks import Hooks, Progress
from ..operators import Operators
from .glimpses import GlimpseTaker


class Wizard(ABC):
    """A wizard resumes the draft in `folder` that was begun with these devices, region and gain."""

    glimpses: GlimpseTaker
    """Prepares live frames for the judge of the present staging."""

    def __init__(
        self, folder: PathLike, setup: Setup, in_force: str | None, operator: Operator
    ) -> None:
        self.folder, self._in_force, self._own_operator = Path(folder), in_force, operator
        key = zlib.crc32(setup.model_dump_json().encode())
        self._draft = self.folder / f"{setup.instrument}-draft-{key:08x}.record.json"
        theirs = record_beside(in_force)
        if self._draft.exists():
            self.record = load_record(self._draft, CalibrationRecord)
        elif theirs and theirs.setup == setup:
            self.record = theirs  # so another project's calibration can be checked here
        else:
            self.record = CalibrationRecord(setup=setup)
        self.record = self.record.with_history(past_checks(self.record))
        if theirs and theirs.setup == setup:  # other projects may have checked it meanwhile
            self.record = self.record.with_history(past_checks(theirs))
        self.plan = plan_of(self.record)
        """The steps by name, in the order in which they are taken."""
        self.hooks = Hooks()
        self._published: list[Path] = []

    def take(self, name: str, hooks: Hooks | None = None) -> StepRecord:
        """Collect a step's evidence, solve it and save the record. A stop changes no step."""
        step = self.plan[name]
        if not self.record.can_take(name, self.plan):
            needs = " and ".join(self.plan[need].title for need in step.needs)
            raise InputError(f"{step.title} must wait for {needs}.", "Take that first.")
        self.hooks = hooks or Hooks()
        self.glimpses.rest()
        self.stage(self.staging_of(name))
        self.say(step.title)
        with self._devices_set():
            try:
                evidence = step.collect(self, calibration_so_far(self.record, before=name))
            finally:
                self.show(Target("scene"))
        self.say("Solving")
        record = solve_step(self.record, step, evidence)
        if check := as_past_check(record, name):
            record = record.with_history([check])
        save_record(self._draft, record)
        self.record = record
        return record.steps[name]

    def staging_of(self, name: str) -> Staging:
        """How the bench must stand when a step starts. One that must wait is not judged."""
        try:
            staging = self.plan[name].staging(self, calibration_so_far(self.record, before=name))
        except (InputError, ValueError):  # taking the step says what is wrong with the record
            return Staging()
        is_ready = self.record.can_take(name, self.plan)
        return staging if is_ready else replace(staging, judge=None, target=None)

    def stage(self, staging: Staging) -> None:
        """Say how the bench must stand from now on, for whoever draws it and judges it live."""
        self.glimpses.staging = staging

    def keep_unfinished(self, evidence: dict[str, Any]) -> None:
        """Save what a long step has gathered so far, by its name, in place of what was kept."""
        self.record = self.record.model_copy(update={"unfinished": to_jsonable_python(evidence)})
        save_record(self._draft, self.record)

    def publish(self) -> Path:
        """Save the finished calibration under a new name, beside its record; return its path."""
        stem = f"{self.record.setup.instrument}-{datetime.now():%Y%m%d-%H%M%S}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 1000))
        name = next(name for name in names if not (self.folder / f"{name}.json").exists())
        calibration = calibration_of(self.record, name)
        path = self.folder / f"{name}.json"
        save_record(record_path_for(path), self.record)
        save_calibration(path, calibration)
        self._published.append(path)
        return path

    def is_in_force(self) -> bool:
        """Whether the calibration that the settings name has this record's results."""
        theirs = record_beside(self._in_force)
        return theirs is not None and self._has_results_of(theirs)

    def figures(self, name: str) -> list[StepFigure]:
        """A step's result as pictures; those of the daily check end with the history."""
        return figures_of(self.record, name, self._zeros() if name == "daily" else ())

    def report(self) -> bytes:
        """Every step's verdicts and figures, as a PDF."""
        from ...calibration.steps.report import report_pdf  # it loads matplotlib

        return report_pdf(self.record, self._zeros())

    @abstractmethod
    def due_check(self, now: datetime | None = None) -> DueCheck | None:
        """The check that the calibration in force needs before the next capture, if any."""

    def _zeros(self) -> list[ZeroEntry]:
        return []

    def _has_results_of(self, other: CalibrationRecord) -> bool:
        ours, theirs = (
            {name: result for name, result in record.results(self.plan).items() if result}
            for record in (self.record, other)
        )
        return ours == theirs

    def say(self, note: str, done: int = 0, planned: int = 0, **shown: Any) -> None:
        """Report a step's `Progress`, with its `marks` and `coverage` if they are given."""
        self.hooks.on_progress(Progress("calibrating", done, planned, note=note, **shown))

    def show(self, target: Target) -> None:
        """Have a target put in front of the cameras by any operator who can."""
        Operators(self._own_operator, self.hooks).show(target)

    def request(self, instruction: str, handles: tuple[np.ndarray, ...] = ()) -> None:
        """Wait until the person, if there is one, has followed `instruction`."""
        Operators(self._own_operator, self.hooks).request(instruction, handles)
        self.glimpses.rest()

    @property
    def has_person(self) -> bool:
        """Whether somebody answers `request`."""
        return self.hooks.ask is not None

    @abstractmethod
    def _devices_set(self) -> AbstractContextManager[None]:
        """Set the devices for a step, and restore their exposure after it."""


def record_beside(calibration_path: PathLike | None) -> CalibrationRecord | None:
    """The record of a calibration that a wizard made, if it can be read."""
    if calibration_path:
        with suppress(InputError):
            record = load_record(record_path_for(calibration_path), CalibrationRecord)
            return None if record.base else record
    return None
