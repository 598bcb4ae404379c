"""stokeslab calibrate solve"""

from pathlib import Path

from .. import options as opt
from ..terminal import tell
from .report import REPORT, save_report


def solve(
    record_file: Path = opt.argument("NAME.record.json", "The record of a calibration."),
    output: Path = opt.output("FILE", "The calibration to write."),
    report: Path | None = REPORT,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Solve a calibration's record again, from its evidence.

    \b
    Example:
      stokeslab calibrate solve calibrations/rig-20260312-091500.record.json -o rig.json
    """
    from ....calibration.steps.records import calibration_of, plan_of, solve_again
    from ....core.calibration_record import CalibrationRecord
    from ....storage.files import require_writable
    from ....storage.records import load_record
    from .running import check_lines, finish

    require_writable(output, force)
    record = solve_again(load_record(record_file, CalibrationRecord))
    checks = [check for step in record.steps.values() for check in step.checks]
    if report:
        save_report(record, report, force)
    if not record.is_complete(plan_of(record)):
        tell("\n".join(check_lines(checks)))
        calibration_of(record, "")  # refuses, and names the steps that it lacks
    finish(record, checks, output, force, as_json, keep_record=False)
