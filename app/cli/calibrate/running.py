"""Running a calibration step on evidence from files, and saving the calibration and its record."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from ....calibration.steps.records import calibration_of, plan_of, solve_step
from ....calibration.steps.step import CalibrationStep, EvidenceT, ResultT
from ....core.calibration import RigCalibration, SweepCalibration, new_calibration_id
from ....core.calibration_record import CalibrationRecord, StepOutline
from ....core.checks import Check
from ....core.errors import InputError
from ....core.rig import ROLES, Views
from ....storage.calibration_file import load_calibration, record_path_for, save_calibration
from ....storage.files import require_writable
from ....storage.records import load_record, save_record
from ..terminal import print_result, tell
from .inputs import read_inputs
from .report import require_report_name, save_report

CAMERA_NAMES = tuple(f"{role} camera" for role in ROLES)


class StepRun:
    """One command's steps. An output that cannot be written is refused before any work."""

    record: CalibrationRecord

    def __init__(self, output: Path, force: bool, report: Path | None = None) -> None:
        self._output, self._force, self._report = output, force, report
        if report:
            require_report_name(report, force)
        self.checks: list[Check] = []
        require_writable(output, force)
        # A record that an earlier command left is replaced; a wizard's cannot be made again.
        require_writable(record_path_for(output), force or bool(_command_record_beside(output)))

    def extend(self, path: Path, old: RigCalibration | SweepCalibration, step: StepOutline) -> None:
        """Start from `old`, read from `path`, keeping the evidence of the commands that made it.

        Evidence of `step` itself, or of a step that builds on it, would no longer solve to `old`.
        """
        self.record = CalibrationRecord.extending(old)
        earlier, affected = _command_record_beside(path), {step.name}
        for other in plan_of(self.record).values():
            if affected.intersection(other.needs):
                affected.add(other.name)
        if earlier and affected.isdisjoint(earlier.steps):
            with suppress(InputError):
                if calibration_of(earlier, old.calibration_id).digest == old.digest:
                    self.record = earlier

    def extend_rig(
        self,
        path: Path,
        step: StepOutline,
        sources: Sequence[Path],
        levels: tuple[str | None, float | None, float | None],
    ) -> tuple[RigCalibration, list[Views]]:
        """The calibration to extend, and the inputs, read with `levels`: Bayer, black and white."""
        old = load_calibration(path, RigCalibration)
        inputs = read_inputs(sources, old, *levels)
        self.extend(path, old, step)
        assert isinstance(self.record.base, RigCalibration)
        base = _with_devices_of(self.record.base, inputs)
        self.record = CalibrationRecord.extending(base, self.record.steps)
        return old, inputs

    def take(
        self, step: CalibrationStep[Any, Any, EvidenceT, ResultT], evidence: EvidenceT
    ) -> ResultT:
        self.record = solve_step(self.record, step, evidence)
        taken = self.record.steps[step.name]
        if not (taken.result or taken.passed):
            self._save_report()
            raise InputError(taken.checks[0].detail, taken.checks[0].remedy)
        self.checks += taken.checks
        return step.result_in(self.record)

    def finish(self, as_json: bool, lines: Sequence[str] = (), **more: Any) -> None:
        self._save_report()
        finish(self.record, self.checks, self._output, self._force, as_json, lines, **more)

    def _save_report(self) -> None:
        if self._report:
            save_report(self.record, self._report, self._force)


def _command_record_beside(calibration_path: Path) -> CalibrationRecord | None:
    with suppress(InputError):
        record = load_record(record_path_for(calibration_path), CalibrationRecord)
        return record if record.base else None
    return None


def _with_devices_of(calibration: RigCalibration, inputs: Sequence[Views]) -> RigCalibration:
    """Shots state the serials, region and gain that a calibration from image files lacks."""
    views = inputs[0]
    serials = zip(calibration.cameras, views.serials or ("",) * 3, strict=True)
    values = {
        "simulated": calibration.simulated or any(each.info.simulated for each in inputs),
        "region": calibration.region or views.region,
        "gain": calibration.gain or views.gain,
        "cameras": [dict(old) | {"serial": old.serial or serial} for old, serial in serials],
    }
    return calibration.checked(dict(calibration) | values, "The new calibration")


def check_lines(checks: Sequence[Check]) -> list[str]:
    lines = []
    for check in checks:
        lines.append(f"{check.status:<5} {check.name}: {check.detail}")
        if check.remedy:
            lines.append(f"      {check.remedy}")
    return lines


def finish(
    record: CalibrationRecord,
    checks: Sequence[Check],
    output: Path,
    force: bool,
    as_json: bool,
    lines: Sequence[str] = (),
    keep_record: bool = True,
    **more: Any,
) -> None:
    """Print the checks, and save the calibration unless one failed. `more` joins the JSON."""
    failed = [check for check in checks if check.status == "fail"]
    result = more | {"kind": "calibration", "simulated": record.setup.simulated}
    result["checks"] = [check.model_dump() for check in checks]
    lines = [*lines, *check_lines(checks)]
    if failed:
        result |= {"output": None, "error": failed[0].detail, "remedy": failed[0].remedy}
        if as_json:
            print_result(result, [], as_json)
        tell("\n".join([*lines, f"Error: a check failed, so {output} is not saved."]))
        raise typer.Exit(1)
    calibration = calibration_of(record, new_calibration_id())
    save_calibration(output, calibration, force)
    if keep_record:
        save_record(record_path_for(output), record)
    for check in checks:
        if as_json and check.status == "warn":
            tell(f"Warning: {check.detail} {check.remedy}")
    result |= {"output": str(output), "calibration_id": calibration.calibration_id}
    print_result(result, [*lines, f"Saved {output}"], as_json)
