"""stokeslab export"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .audit import run_audit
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
from .terminal import AsJson, Force, ProgressLine, reporting_failures

if TYPE_CHECKING:
    from ...export.sets import Exported, Recipe


def export(
    sources: Captures,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder for the set.")
    ],
    layout: Annotated[
        str, typer.Option(metavar="NAME", help="stokeslab, polaranything or easypolar.")
    ] = "stokeslab",
    whole: Annotated[
        bool, typer.Option("--whole", help="Keep sweeps whole, rather than in four quadrants.")
    ] = False,
    tile: Annotated[
        int | None, typer.Option(metavar="PX", help="Cut sweeps into square tiles of this side.")
    ] = None,
    splits: Annotated[
        str, typer.Option(metavar="SHARES", help="Of the objects: train, validation, test.")
    ] = "80,10,10",
    seed: Annotated[int, typer.Option(metavar="N", help="Draws each object's split.")] = 0,
    with_retakes: Annotated[
        bool, typer.Option("--with-retakes", help="Include unreviewed captures judged retake.")
    ] = False,
    audit: Annotated[
        bool, typer.Option(help="Look for one scene in two splits, as stokeslab audit does.")
    ] = True,
    calibration: Calibrations = None,
    correct: Correct = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Turn captures into a training set, with splits, a manifest and a data card.

    All poses of an object share a split. Rejected and partial captures are left out. After a stop,
    the same command goes on. If a capture is damaged, the set is made without it, and the exit
    status is 1.

    \b
    Examples:
      stokeslab export my-project -o my-set
      stokeslab export spring autumn -o tiles --layout polaranything --tile 512
    """
    with reporting_failures(as_json):
        from ...export.sets import export_set

        recipe = _recipe(layout, whole, tile, splits, seed, with_retakes)
        processing = processing_from(calibration, correct, None, None)
        with ProgressLine() as progress:
            exported = export_set(
                sources,
                output,
                recipe,
                processing,
                workers=workers,
                scheduler=scheduler,
                overwrite=force,
                on_progress=partial(progress.show, "Exporting"),
            )
            result, lines = _summarize(exported)
            if audit:
                result["audit"], audit_lines = run_audit(exported.set.folder, progress)
                lines += audit_lines
        conclude(result, lines, exported.problems, as_json)


def _recipe(
    layout: str, whole: bool, tile: int | None, splits: str, seed: int, with_retakes: bool
) -> "Recipe":
    from ...core.errors import InputError
    from ...export.sets import Recipe
    from ...export.sets.splits import parse_shares

    if whole and tile is not None:
        raise InputError("Sweeps cannot be both whole and in tiles.", "Give --whole or --tile.")
    values: dict[str, Any] = {
        "layout": layout.strip().lower(),
        "shares": parse_shares(splits),
        "seed": seed,
        "with_retakes": with_retakes,
    }
    if whole:
        values["cut"] = "whole"
    if tile is not None:
        values |= {"cut": "tiles", "tile_px": tile}
    return Recipe.checked(values, "The options")


def _summarize(exported: "Exported") -> Summary:
    from ...export.sets import SPLITS
    from ...export.sets.card import cautions, split_counts, summary_lines
    from ...export.sets.manifest import CARD_NAME, MANIFEST_NAME

    made, manifest = exported.set, exported.set.manifest
    result = {
        "kind": "set",
        "simulated": manifest.simulated,
        "folder": str(made.folder),
        "manifest": str(made.folder / MANIFEST_NAME),
        "data_card": str(made.folder / CARD_NAME),
        "layout": manifest.layout,
        **split_counts(made.samples),
        "splits": {split: split_counts(made.in_split(split)) for split in SPLITS},
        "left_out": manifest.left_out,
        "cautions": cautions(manifest),
        "warnings": exported.warning_lines,
    }
    lines = [f"Training set: {made.folder}", *summary_lines(manifest), *exported.warning_lines]
    return result, lines
