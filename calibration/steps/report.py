"""A calibration's record as a one-page PDF report."""

import io
import textwrap

from ...core.calibration_record import CalibrationRecord
from ...core.version import VERSION
from .records import plan_of

_MARKS = {
    "ok": ("✓", "#15804a"),
    "warn": ("!", "#946000"),
    "fail": ("✗", "#c22b22"),
    "absent": ("–", "0.4"),
}
_A4_INCHES = (8.27, 11.69)


def report_pdf(record: CalibrationRecord) -> bytes:
    from matplotlib.figure import Figure

    setup, plan = record.setup, plan_of(record)
    state = "complete" if record.is_complete(plan) else "NOT COMPLETE"
    title = f"Calibration of the {setup.instrument}: {state}"
    gain = f"{setup.gain:.3g}" if setup.gain else "not stated"
    # Each line: its indent, text, size and colour.
    lines: list[tuple[float, str, float, str]] = [
        (0, f"SIMULATED {title}" if setup.simulated else title, 17, "black"),
        (0, f"Devices {', '.join(setup.serials) or 'not stated'}", 9, "0.3"),
        (0, f"{setup.region or 'Region not stated'}, gain {gain}; stokeslab {VERSION}", 9, "0.3"),
    ]
    for name, step in plan.items():
        if taken := record.steps.get(name):
            when = taken.taken_utc[:16].replace("T", " ")
            heading = f"{step.title}: {record.status(name, plan)}, {when} UTC"
            lines += [(0, "", 5, "black"), (0, heading, 11, "black")]
            for check in taken.checks:
                mark, colour = _MARKS[check.status]
                verdict = f"{mark} {check.name}: {check.detail} {check.remedy}"
                wrapped = textwrap.wrap(verdict, 112, subsequent_indent="    ")
                lines += [(0.02, text, 8.5, colour) for text in wrapped]
    figure = Figure(figsize=_A4_INCHES)
    points = 72 * _A4_INCHES[1]
    scale, height = min(0.88 * points / sum(1.6 * size for _, _, size, _ in lines), 1), 0.95
    for indent, text, size, colour in lines:
        height -= 1.6 * size * scale / points
        figure.text(0.07 + indent, height, text, size=size * scale, color=colour, parse_math=False)
    pdf = io.BytesIO()
    figure.savefig(pdf, format="pdf")
    return pdf.getvalue()
