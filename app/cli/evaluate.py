"""stokeslab evaluate"""

from pathlib import Path

from ..details import SIMULATED
from . import options as opt
from .terminal import ProgressLine, print_result, tell


def evaluate(
    predictions: Path = opt.argument("PREDICTIONS", "A folder of files named after their samples."),
    truth: Path = opt.argument("TRUTH", "An exported set, or one or more maps files."),
    output: Path | None = opt.output("DIR", "For scores.csv and scores.json.", default=None),
    split: str | None = opt.value("NAME", "train, validation or test (default: as predicted)."),
    channels: str | None = opt.value("ORDER", "Of encodings (default: dolp,cos,sin)."),
    zero_to_one: bool = opt.flag("--zero-to-one", "Floats hold (cos + 1) / 2 and (sin + 1) / 2."),
    true_s0: bool = opt.flag("--true-s0", "Make I0, I45, S1 and S2 with the truth's S0."),
    all_pixels: bool = opt.flag("--all-pixels", "Score also where the truth is clipped or dark."),
    allow_missing: bool = opt.flag("--allow-missing", "Go on if samples have no prediction."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Score predictions by the measures of the DensePol and EasyPolar papers.

    A prediction is a maps file, a PolarAnything encoding as PNG, or an array of [DoLP, cos 2 AoLP,
    sin 2 AoLP] as .npy or TIFF. docs/evaluation.md lists the other forms and defines each measure.

    \b
    Examples:
      stokeslab evaluate predictions my-set --split test -o scores
      stokeslab evaluate cup.maps.h5 cup.truth.h5
    """
    from ...export import evaluation
    from ...export.evaluation import report
    from ...export.folders import require_all_writable

    if output:
        require_all_writable(output, report.FILE_NAMES, force)
    with ProgressLine() as progress:
        found = evaluation.evaluate(
            predictions,
            truth,
            split and split.strip().lower(),
            evaluation.Reading(channels, zero_to_one),
            allow_missing=allow_missing,
            all_pixels=all_pixels,
            true_s0=true_s0,
            on_progress=progress.titled("Scoring"),
        )
    lines = ([SIMULATED] if found.simulated else []) + report.table_lines(found)
    if output:
        report.save_evaluation(found, output, force)
        lines.append(f"Saved in {output}: {', '.join(report.FILE_NAMES)}")
    print_result(report.as_record(found), lines, as_json)
    for warning in found.warnings:
        tell(f"Warning: {warning}")
