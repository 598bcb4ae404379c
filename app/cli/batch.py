"""stokeslab batch"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from . import options as opt
from .summaries import Summary
from .terminal import ProgressLine, conclude, tell

if TYPE_CHECKING:
    from ...export.upkeep.batch import BatchReport


def batch(
    sources: list[Path] = opt.CAPTURES,
    calibration: list[Path] | None = opt.CALIBRATIONS,
    correct: bool | None = opt.CORRECT,
    method: str | None = opt.METHOD_NAME,
    weights: Path | None = opt.WEIGHTS_FILE,
    as_taken: bool = opt.AS_TAKEN,
    workers: int | None = opt.WORKERS,
    scheduler: str | None = opt.SCHEDULER,
    dry_run: bool = opt.flag("--dry-run", "Only list what is outdated, and why."),
    force: bool = opt.flag("--force", "Also redo what is up to date."),
    as_json: bool = opt.AS_JSON,
) -> None:
    """Bring the maps beside many captures up to date.

    Maps that are missing, damaged, or made with another calibration or other options are made
    again. What you choose here is remembered for each capture, also by export and the viewer. A
    sweep calibration also repairs a shot's ground truth whose zero was wrong.

    Captures are only read, and maps to which you added anything are left as they are. After an
    interruption, run the same command again.

    \b
    Examples:
      stokeslab batch my-project --calibration rig.json --dry-run
      stokeslab batch my-project/cup.h5 --as-taken
      stokeslab batch /data/my-project --scheduler tcp://head-node:8786
    """
    from ...export.upkeep.batch import run_batch

    processing = opt.processing_from(calibration, correct, method, weights, as_taken)
    with ProgressLine() as progress:
        report = run_batch(
            sources,
            processing,
            force=force,
            dry_run=dry_run,
            workers=workers,
            scheduler=scheduler,
            on_progress=progress.titled("Processing"),
        )
    for warning in report.warnings:
        tell(f"Warning: {warning}")
    conclude(*_summarize(report, dry_run), report.problems, as_json)


def _summarize(report: "BatchReport", dry_run: bool) -> Summary:
    outdated = [maps for maps in report.maps if maps.reason]
    result = {
        "kind": "batch",
        "made": 0 if dry_run else len(outdated),
        "up_to_date": len(report.maps) - len(outdated),
        "maps": [vars(maps) | {"path": str(maps.path)} for maps in report.maps],
        "warnings": report.warnings,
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
    if report.problems:
        lines.append(f"Not processed: {len(report.problems)}")
    return result, lines
