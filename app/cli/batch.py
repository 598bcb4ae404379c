"""stokeslab batch"""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from .options import MethodName, WeightsFile
from .processing import (
    Calibrations,
    Captures,
    Correct,
    Scheduler,
    Workers,
    conclude,
    processing_from,
)
from .summaries import Summary
from .terminal import AsJson, ProgressLine, reporting_failures, tell

if TYPE_CHECKING:
    from ...export.batch import BatchReport


def batch(
    sources: Captures,
    calibration: Calibrations = None,
    correct: Correct = False,
    method: MethodName = None,
    weights: WeightsFile = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list what is outdated, and why.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Also redo what is up to date.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring the maps beside many captures up to date.

    Maps that are missing, damaged, or made with another calibration or other options are made
    again. Captures are only read. After an interruption, run the same command again.

    \b
    Examples:
      stokeslab batch my-project --calibration rig.json --dry-run
      stokeslab batch /data/my-project --correct --scheduler tcp://head-node:8786
    """
    with reporting_failures(as_json):
        from ...export.batch import run_batch

        processing = processing_from(calibration, correct, method, weights)
        with ProgressLine() as progress:
            report = run_batch(
                sources,
                processing,
                force=force,
                dry_run=dry_run,
                workers=workers,
                scheduler=scheduler,
                on_progress=partial(progress.show, "Processing"),
            )
        if count := sum(maps.reverted for maps in report.maps):
            tell(
                f"Warning: {count} of the maps go back to their capture's own calibration, since "
                "no --calibration was given for their instrument."
            )
        conclude(*_summarize(report, dry_run), report.problems, as_json)


def _summarize(report: "BatchReport", dry_run: bool) -> Summary:
    outdated = [maps for maps in report.maps if maps.reason]
    result = {
        "kind": "batch",
        "made": 0 if dry_run else len(outdated),
        "up_to_date": len(report.maps) - len(outdated),
        "maps": [vars(maps) | {"path": str(maps.path)} for maps in report.maps],
        "left_out": {why: list(map(str, paths)) for why, paths in report.left_out.items()},
    }
    counts = {
        "Outdated" if dry_run else "Maps made": Counter(maps.reason for maps in outdated),
        "Left out": {why: len(paths) for why, paths in report.left_out.items()},
        "Verdicts": Counter(maps.verdict for maps in report.maps if maps.verdict),
    }
    lines = [f"{maps.path}: {maps.reason}" for maps in outdated if dry_run]
    lines.append(f"Up to date already: {result['up_to_date']}")
    for title, tally in counts.items():
        if tally:
            parts = ", ".join(f"{name}: {count}" for name, count in tally.items())
            lines.append(f"{title}: {sum(tally.values())} ({parts})")
    return result, lines + [f"Not processed: {len(report.problems)}"] * bool(report.problems)
