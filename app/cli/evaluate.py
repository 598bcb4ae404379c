"""stokeslab evaluate"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .summaries import SIMULATED
from .terminal import AsJson, Force, ProgressLine, print_result, reporting_failures, tell


def evaluate(
    predictions: Annotated[
        Path,
        typer.Argument(metavar="PREDICTIONS", help="A folder of files named after their samples."),
    ],
    truth: Annotated[
        Path, typer.Argument(metavar="TRUTH", help="An exported set, or one or more maps files.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="For scores.csv and scores.json."),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="train, validation or test (default: as predicted)."),
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="ORDER", help="Of encodings (default: dolp,cos,sin).")
    ] = None,
    zero_to_one: Annotated[
        bool, typer.Option("--zero-to-one", help="Floats hold (cos + 1) / 2 and (sin + 1) / 2.")
    ] = False,
    true_s0: Annotated[
        bool, typer.Option("--true-s0", help="Make I0, I45, S1 and S2 with the truth's S0.")
    ] = False,
    all_pixels: Annotated[
        bool, typer.Option("--all-pixels", help="Score also where the truth is clipped or dark.")
    ] = False,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Go on if samples have no prediction.")
    ] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Score predictions by the measures of the DensePol and EasyPolar papers.

    A prediction is a maps file, a PolarAnything encoding as PNG, or an array of [DoLP, cos 2 AoLP,
    sin 2 AoLP] as .npy or TIFF. docs/evaluation.md lists the other forms and defines each measure.

    \b
    Examples:
      stokeslab evaluate predictions my-set --split test -o scores
      stokeslab evaluate cup.maps.h5 cup.truth.h5
    """
    with reporting_failures(as_json):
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
                on_progress=partial(progress.show, "Scoring"),
            )
        lines = ([SIMULATED] if found.simulated else []) + report.table_lines(found)
        if output:
            report.save_evaluation(found, output, force)
            lines.append(f"Saved in {output}: {', '.join(report.FILE_NAMES)}")
        print_result(report.as_record(found), lines, as_json)
        for warning in found.warnings:
            tell(f"Warning: {warning}")
