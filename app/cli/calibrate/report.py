"""stokeslab calibrate report, and the report that the other commands can save"""

from pathlib import Path
from typing import TYPE_CHECKING

from .. import options as opt
from ..terminal import print_result

if TYPE_CHECKING:
    from ....core.calibration_record import CalibrationRecord

REPORT = opt.value("FILE.pdf", "Also save the verdicts and figures, even if a check fails.")


def report(
    source: Path = opt.argument("NAME.json", "A calibration, or its record."),
    output: Path = opt.output("FILE.pdf", "The report to write."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Save a calibration's verdicts, its figures and its checks over the days as a PDF.

    \b
    Example:
      stokeslab calibrate report calibrations/rig-20260312-091500.json -o report.pdf
    """
    from ....core.calibration_record import CalibrationRecord
    from ....core.errors import InputError
    from ....storage.calibration_file import record_path_for
    from ....storage.records import load_record, read_values

    require_report_name(output, force)
    path = source
    if read_values(source).get("kind") in ("rig calibration", "sweep calibration"):
        path = record_path_for(source)
        if not path.exists():
            raise InputError(f"{source} has no record.", f"Copy {path.name} beside it.")
    save_report(record := load_record(path, CalibrationRecord), output, force)
    result = {"kind": "report", "output": str(output), "simulated": record.setup.simulated}
    print_result(result, [f"Saved {output}"], as_json)


def require_report_name(path: Path, force: bool) -> None:
    from ....core.errors import InputError
    from ....storage.files import require_writable

    if path.suffix.lower() != ".pdf":
        raise InputError(f"{path} is not the name of a PDF.", "End the name with .pdf.")
    require_writable(path, force)


def save_report(record: "CalibrationRecord", path: Path, force: bool) -> None:
    from ....calibration.steps.report import report_pdf
    from ....storage.files import write_file
    from ....storage.zero_history import ZeroHistory, history_path

    setup, zeros = record.setup, []
    if setup.instrument == "sweep" and len(setup.serials) == 2 and not setup.simulated:
        camera, mount = setup.serials
        zeros = ZeroHistory(history_path(mount, camera)).entries()
    write_file(path, report_pdf(record, zeros), force)
