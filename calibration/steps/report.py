"""A calibration's record as a PDF report: a page of verdicts, and then every step's figures."""

import io
import textwrap
from collections.abc import Sequence

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from ...core.calibration_record import CalibrationRecord
from ...core.version import VERSION
from ...core.zero import ZeroEntry
from ..figures.axes import DPI, Inks, PixelBox, plain
from ..figures.drawing import draw_figure
from ..figures.parts import StepFigure
from .records import plan_of
from .results import figures_of

_MARKS = {"ok": "✓", "warn": "!", "fail": "✗", "absent": "–"}
_A4_INCHES = (8.27, 11.69)
_INKS = Inks()
_PER_PAGE = 2


def report_pdf(record: CalibrationRecord, zeros: Sequence[ZeroEntry] = ()) -> bytes:
    """`zeros` is the history of the sweep's bench, if it is at hand."""
    setup, plan = record.setup, plan_of(record)
    state = "complete" if record.is_complete(plan) else "NOT COMPLETE"
    title = f"{'SIMULATED ' * setup.simulated}Calibration of the {setup.instrument}: {state}"
    figures = [(plan[name].title, one) for name in plan for one in figures_of(record, name, zeros)]
    with PdfPages(pdf := io.BytesIO(), metadata={"Title": title}) as pages:
        pages.savefig(_verdicts_page(record, title))
        for number, start in enumerate(range(0, len(figures), _PER_PAGE), 2):
            page = _figures_page(figures[start : start + _PER_PAGE], f"{title}; page {number}")
            pages.savefig(page, dpi=2 * DPI)
    return pdf.getvalue()


def _verdicts_page(record: CalibrationRecord, title: str) -> Figure:
    setup, plan = record.setup, plan_of(record)
    gain = f"{setup.gain:.3g}" if setup.gain else "not stated"
    region = setup.region or "Region not stated"
    # Each line: its indent, text, size and colour.
    lines: list[tuple[float, str, float, str]] = [
        (0, title, 17, _INKS.text),
        (0, f"Devices {', '.join(setup.serials) or 'not stated'}", 9, _INKS.muted),
        (0, f"{region}, gain {gain}; stokeslab {VERSION}", 9, _INKS.muted),
    ]
    for name, step in plan.items():
        if taken := record.steps.get(name):
            when = taken.taken_utc[:16].replace("T", " ")
            heading = f"{step.title}: {record.status(name, plan)}, {when} UTC"
            lines += [(0, "", 5, _INKS.text), (0, heading, 11, _INKS.text)]
            for check in taken.checks:
                colour = _INKS.of("muted" if check.status == "absent" else check.status)
                verdict = f"{_MARKS[check.status]} {check.name}: {check.detail} {check.remedy}"
                wrapped = textwrap.wrap(verdict, 112, subsequent_indent="    ")
                lines += [(0.02, text, 8.5, colour) for text in wrapped]
    page = Figure(figsize=_A4_INCHES)
    points = 72 * _A4_INCHES[1]
    scale, height = min(0.88 * points / sum(1.6 * size for _, _, size, _ in lines), 1), 0.95
    for indent, text, size, colour in lines:
        height -= 1.6 * size * scale / points
        page.text(0.07 + indent, height, plain(text), size=size * scale, color=colour)
    return page


def _figures_page(figures: Sequence[tuple[str, StepFigure]], footer: str) -> Figure:
    page = Figure(figsize=_A4_INCHES, dpi=DPI)
    across, down = (DPI * inches for inches in _A4_INCHES)
    body = PixelBox(0, 0, across, down).inset(36, 40, 36, 40)
    for index, (step_title, shown) in enumerate(figures):
        top = body.top + index * body.height / _PER_PAGE
        heading = shown.title if shown.title == step_title else f"{step_title}: {shown.title}"
        caption = textwrap.fill(shown.caption, 120)
        page.text(0.063, 1 - top / down, heading, size=11, color=_INKS.text, va="top")
        page.text(0.063, 1 - (top + 20) / down, caption, size=8, color=_INKS.muted, va="top")
        box = PixelBox(body.left, top, body.width, body.height / _PER_PAGE)
        draw_figure(page, shown, box.inset(0, 38 + 13 * caption.count("\n"), 0, 16), _INKS)
    page.text(0.5, 0.025, footer, size=8, color=_INKS.muted, ha="center")
    return page
