"""What both wizards do alike: keep the record, and put its result in force."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import numpy as np
from pydantic_core import to_jsonable_python

from ...calibration.steps.records import calibration_of, plan_of, solve_step
from ...core.calibration_record import CalibrationRecord, Setup, StepRecord
from ...core.errors import CancelledError, InputError
from ...storage.calibration_file import record_path_for, save_calibration
from ...storage.files import PathLike
from ...storage.records import load_record, save_record
from ..hooks import Hooks, Progress, Prompt


class Wizard(ABC):
    """It goes on from the draft in `folder` that was begun with these devices, region and gain."""

    def __init__(self, folder: PathLike, setup: Setup, in_force: str | None) -> None:
        self.folder, self._in_force = Path(folder), in_force
        key = zlib.crc32(setup.model_dump_json().encode())
        self._draft = self.folder / f"{setup.instrument}-draft-{key:08x}.record.json"
        if self._draft.exists():
            self.record = load_record(self._draft, CalibrationRecord)
        elif (theirs := _record_of(in_force)) and theirs.setup == setup:
            self.record = theirs  # such as another project's, which can so be checked here
        else:
            self.record = CalibrationRecord(setup=setup)
        self.plan = plan_of(self.record)
        self.hooks = Hooks()
        self._published: list[Path] = []

    def take(self, name: str, hooks: Hooks | None = None) -> StepRecord:
        """Collect a step's evidence, solve it and save the record. A stop changes no step."""
        if not self.record.can_take(name, self.plan):
            needs = " and ".join(self.plan[need].title for need in self.plan[name].needs)
            raise InputError(f"{self.plan[name].title} must wait for {needs}.", "Take that first.")
        self.hooks = hooks or Hooks()
        self.say(self.plan[name].title)
        with self.hand_at_work():
            evidence = getattr(self, f"_collect_{name}")()
        self.say("Solving")
        record = solve_step(self.record, name, evidence)
        save_record(self._draft, record)
        self.record = record
        if name == "daily" and record.setup.instrument == "rig":
            self._report_daily_check()
        return record.steps[name]

    def _report_daily_check(self) -> None:
        """Put a failure, or the pass that ends it, beside the calibration, where shots find it."""
        for path in {*self._published, *([Path(self._in_force)] if self._in_force else [])}:
            theirs = _record_of(path)
            if not (theirs and self._amounts_to(theirs)):
                continue
            if "failed" in (one.status("daily", self.plan) for one in (self.record, theirs)):
                step = self.record.steps["daily"]
                checked = theirs.with_step("daily", step.evidence, step.result, list(step.checks))
                save_record(record_path_for(path), checked)

    def keep_unfinished(self, evidence: dict[str, object]) -> None:
        """Save what a long step has gathered so far, by its name, in place of what was kept."""
        self.record = self.record.model_copy(update={"unfinished": to_jsonable_python(evidence)})
        save_record(self._draft, self.record)

    def publish(self) -> Path:
        """Save the finished calibration under a new name, beside a copy of its record."""
        stem = f"{self.record.setup.instrument}-{datetime.now():%Y%m%d-%H%M%S}"
        names = (stem + f"-{number}" * (number > 1) for number in range(1, 1000))
        name = next(name for name in names if not (self.folder / f"{name}.json").exists())
        calibration = calibration_of(self.record, name)
        path = self.folder / f"{name}.json"
        save_record(record_path_for(path), self.record)
        save_calibration(path, calibration)
        self._published.append(path)
        return path

    def is_in_force(self) -> bool:
        """Whether the settings' calibration is the one that this record amounts to."""
        theirs = _record_of(self._in_force)
        return theirs is not None and self._amounts_to(theirs)

    def _amounts_to(self, other: CalibrationRecord) -> bool:
        ours, theirs = (
            {name: result for name, result in record.results(self.plan).items() if result}
            for record in (self.record, other)
        )
        return ours == theirs

    def say(
        self,
        note: str,
        done: int = 0,
        planned: int = 0,
        marks: tuple[np.ndarray, ...] = (),
        coverage: np.ndarray | None = None,
    ) -> None:
        self.hooks.on_progress(
            Progress("calibrating", done, planned, note=note, marks=marks, coverage=coverage)
        )

    def request(self, instruction: str, handles: tuple[np.ndarray, ...] = ()) -> None:
        """Wait for the operator, if there is one."""
        if self.hooks.ask and not self.hooks.ask(
            Prompt("do", instruction=instruction, handles=handles)
        ):
            raise CancelledError

    @abstractmethod
    @contextmanager
    def hand_at_work(self) -> Iterator[None]:
        """Set the devices for a step; afterwards, clear a simulated bench of its targets."""


def _record_of(calibration_path: PathLike | None) -> CalibrationRecord | None:
    if calibration_path:
        with suppress(InputError):
            return load_record(record_path_for(calibration_path), CalibrationRecord)
    return None
