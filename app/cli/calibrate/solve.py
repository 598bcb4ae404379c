"""stokeslab calibrate solve"""

from pathlib import Path
from typing import Annotated

import typer

from ..terminal import AsJson, Force, reporting_failures, tell


def solve(
    record_file: Annotated[
        Path, typer.Argument(metavar="NAME.record.json", help="The record of a calibration.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The calibration to write.")
    ],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.pdf", help="Also save a one-page report.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Solve a calibration's record again, from its evidence.

    \b
    Example:
      stokeslab calibrate solve calibrations/rig-20260312-091500.record.json -o rig.json
    """
    with reporting_failures(as_json):
        from ....calibration.steps.records import calibration_of, plan_of, solve_again
        from ....calibration.steps.report import report_pdf
        from ....core.calibration_record import CalibrationRecord
        from ....storage.files import require_writable, write_file
        from ....storage.records import load_record
        from .running import check_lines, finish

        require_writable(output, force)
        record = solve_again(load_record(record_file, CalibrationRecord))
        checks = [check for step in record.steps.values() for check in step.checks]
        if report:
            write_file(report, report_pdf(record), force)
        if not record.is_complete(plan_of(record)):
            tell("\n".join(check_lines(checks)))
            calibration_of(record, "")  # refuses, and names the steps that it lacks
        finish(record, checks, output, force, as_json, keep_record=False)
