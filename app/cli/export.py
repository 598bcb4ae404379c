"""stokeslab export"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer.core import TyperCommand, TyperOption

from . import options as opt
from .audit import run_audit
from .reading import FROM_FLAGS, with_reading_flags
from .summaries import Summary
from .terminal import ProgressLine, conclude

if TYPE_CHECKING:
    from ...export.sets import Exported, Recipe, SetPlan
    from ...storage.outside.options import ReadOptions


class ExportCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """The layouts are looked up only now, since their table loads the engine."""
        from ...export.sets.layouts import LAYOUTS

        for option in self.params:
            if option.name == "layout" and isinstance(option, TyperOption):
                option.help = f"One of {', '.join(LAYOUTS)}."
        super().format_help(ctx, formatter)


@with_reading_flags()
def export(
    sources: list[Path] = opt.argument(
        "INPUT...", "Captures, project folders, or other labs' stacks."
    ),
    output: Path | None = opt.output("DIR", "A new folder for the set.", None),
    only_kept: bool = opt.flag("--only-kept", "Leave out unreviewed captures, even sound ones."),
    collection: str | None = opt.value("NAME", "Take only the captures of this collection."),
    dry_run: bool = opt.flag(
        "--dry-run", "Only print the counts, splits and size, and what is left out."
    ),
    layout: str = opt.value("NAME", "How samples are stored.", default="stokeslab"),
    whole: bool = opt.flag("--whole", "Keep sweeps whole, rather than in four quadrants."),
    tile: int | None = opt.value("PX", "Cut sweeps into square tiles of this side."),
    splits: str = opt.value(
        "SHARES", "Of the objects: train, validation, test.", default="80,10,10"
    ),
    seed: int = opt.value("N", "Draws each object's split.", default=0),
    with_retakes: bool = opt.flag(
        "--with-retakes", "Include unreviewed captures, flawed or to retake."
    ),
    with_simulated: bool = opt.flag("--with-simulated", "Let simulated captures join real ones."),
    with_private: bool = opt.flag(
        "--with-private",
        "Write operators, notes, full paths and left-out captures' names into the set.",
    ),
    audit: bool = opt.flag(
        "--audit/--no-audit",
        "Look for one scene in two splits, as stokeslab audit does.",
        default=True,
    ),
    calibration: list[Path] | None = opt.CALIBRATIONS,
    correct: bool | None = opt.CORRECT,
    as_taken: bool = opt.AS_TAKEN,
    reading: "ReadOptions" = FROM_FLAGS,
    workers: int | None = opt.WORKERS,
    scheduler: str | None = opt.SCHEDULER,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Turn captures into a training set, with splits, a manifest and a data card.

    All poses of an object share a split. Rejected and partial captures are left out, and so are
    those with a flaw that could not be corrected, unless they were kept in the library. After a
    stop, the same command goes on. If a capture is damaged, the set is made without it, and the
    exit status is 1.

    Every scene of another lab's images counts as a capture, and is read as by stokeslab stokes.
    Its input image is derived from the fit.

    \b
    Examples:
      stokeslab export my-project -o my-set
      stokeslab export my-project --only-kept --collection glass --dry-run
      stokeslab export spring autumn -o tiles --layout polaranything --tile 512
      stokeslab export their-dataset -o their-set --whole --srgb
    """
    from ...core.errors import InputError
    from ...export.sets import export_set, plan_set

    recipe = _recipe(
        layout,
        whole,
        tile,
        splits,
        seed=seed,
        with_retakes=with_retakes,
        with_simulated=with_simulated,
        with_private=with_private,
        only_kept=only_kept,
        collection=collection,
    )
    processing = opt.processing_from(calibration, correct, None, None, as_taken)
    if dry_run:
        plan = plan_set(sources, recipe, processing, reading=reading)
        conclude(*_summarize_plan(plan), plan.problems, as_json)
        return
    if output is None:
        raise InputError("The set needs a folder.", "Give --output, or --dry-run.")
    with ProgressLine() as progress:
        exported = export_set(
            sources,
            output,
            recipe,
            processing,
            reading=reading,
            workers=workers,
            scheduler=scheduler,
            overwrite=force,
            on_progress=progress.titled("Exporting"),
        )
        result, lines = _summarize(exported)
        if audit:
            result["audit"], audit_lines = run_audit(exported.set.folder, progress)
            lines += audit_lines
    conclude(result, lines, exported.problems, as_json)


def _recipe(layout: str, whole: bool, tile: int | None, splits: str, **values: Any) -> "Recipe":
    from ...core.errors import InputError
    from ...export.sets import Recipe
    from ...export.sets.splits import parse_shares

    if whole and tile is not None:
        raise InputError("Sweeps cannot be both whole and in tiles.", "Give --whole or --tile.")
    values |= {"layout": layout.strip().lower(), "shares": parse_shares(splits)}
    if whole:
        values["cut"] = "whole"
    if tile is not None:
        values |= {"cut": "tiles", "tile_px": tile}
    return Recipe.checked(values, "The options")


def _summarize_plan(plan: "SetPlan") -> Summary:
    result = {
        "kind": "set plan",
        "simulated": any(entry.simulated for entry in plan.taken),
        "layout": plan.recipe.layout,
        "captures": len(plan.taken),
        "kept": plan.kept_count,
        "samples": plan.sample_count,
        "size_bytes": plan.size_bytes,
        "splits": plan.splits,
        "taken": [str(entry.path) for entry in plan.taken],
        "left_out": {why: list(map(str, paths)) for why, paths in plan.left_out.items()},
        "unjudged": list(map(str, plan.unjudged)),
    }
    return result, [plan.size_line, *plan.split_lines, *plan.left_out_lines, *plan.cautions]


def _summarize(exported: "Exported") -> Summary:
    from ...core import remedies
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
        "left_out": {why: list(map(str, paths)) for why, paths in exported.left_out.items()},
        "flaws": [
            {"path": str(path), "findings": [flaw.model_dump() for flaw in flaws]}
            for path, flaws in exported.flaws.items()
        ],
        "cautions": cautions(manifest),
        "warnings": exported.warning_lines,
    }
    lines = [f"Training set: {made.folder}", *summary_lines(manifest), *exported.warning_lines]
    if exported.flaws:
        lines.append(remedies.WITH_RETAKES)
    if "simulated" in exported.left_out:
        lines.append(remedies.WITH_SIMULATED)
    return result, lines
